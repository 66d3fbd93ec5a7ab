// The kernel dialect as host C++. See device/dialect.h.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#define DEVICE_CODE 0
#define BEGIN_KERNELS namespace brisk::kernels {
#define END_KERNELS }
#define DEVICE [[gnu::always_inline]] inline
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_BY_8
#define STRUCT(name) struct name
#define WIDE_STRUCT(name) struct alignas(16) name
#define ITEM_KERNEL(name, ...) [[gnu::always_inline]] inline void name(const int item, __VA_ARGS__)
#define BEGIN_ITEM static_cast<void>(item)
#define GROUP_KERNEL(name, ...) void name(int group, __VA_ARGS__)

#include "device/vector_types.h"

BEGIN_KERNELS

using std::cbrt, std::cos, std::exp, std::fabs, std::floor, std::log, std::max, std::min, std::sin, std::sqrt;

DEVICE float mulAdd(float a, float b, float c) { return std::fma(a, b, c); }
DEVICE float lesser(float a, float b) { return a < b ? a : b; }
DEVICE float greater(float a, float b) { return a > b ? a : b; }
DEVICE float inverseRoot(float x) { return 1.0F / std::sqrt(x); }
DEVICE float reciprocal(float x) { return 1.0F / x; }
/// Good to 3e-7. Unlike the library's, it can run across lanes.
DEVICE float atan2(float y, float x) {
  const float larger = greater(fabs(x), fabs(y)), smaller = lesser(fabs(x), fabs(y));
  // atan(t) = pi / 4 + atan((t - 1) / (t + 1)) brings the tangent within tan(pi / 8), where the series is short.
  const bool far = smaller > 0.41421356F * larger;
  const float t = (far ? smaller - larger : smaller) / greater(far ? smaller + larger : larger, 1e-37F);
  float series = 0;
  UNROLL for (int n = 17; n >= 3; n -= 2) series = mulAdd(series, -t * t, 1.0F / static_cast<float>(n));
  constexpr float kPi = std::numbers::pi_v<float>;
  const float octant = mulAdd(series * t, -t * t, t) + (far ? kPi / 4 : 0);
  const float quadrant = fabs(y) > fabs(x) ? kPi / 2 - octant : octant;
  return std::copysign(x < 0 ? kPi - quadrant : quadrant, y);
}
DEVICE int floatBits(float x) { return std::bit_cast<int>(x); }
DEVICE float bitsFloat(int x) { return std::bit_cast<float>(x); }
DEVICE int bitCount(uint64 x) { return std::popcount(x); }
/// To the nearest integer. The result is unspecified, but not undefined, if it does not fit.
DEVICE int64 roundToLong(float x) {
#if defined(__x86_64__)
  return _mm_cvtss_si64(_mm_set_ss(x));
#else
  return std::llrint(x);
#endif
}
DEVICE int roundToInt(float x) { return static_cast<int>(roundToLong(x)); }

// Atomic operations return the earlier value, and wrap around.
DEVICE int atomicAddInt(int* to, int x) { return std::atomic_ref(*to).fetch_add(x, std::memory_order_relaxed); }
DEVICE void atomicAddLong(int64* to, int64 x) { std::atomic_ref(*to).fetch_add(x, std::memory_order_relaxed); }
DEVICE void atomicOrBits(uint* to, uint x) { std::atomic_ref(*to).fetch_or(x, std::memory_order_relaxed); }
DEVICE void atomicMaxInt(int* to, int x) {
  const std::atomic_ref target(*to);
  int seen = target.load(std::memory_order_relaxed);
  while (seen < x && !target.compare_exchange_weak(seen, x, std::memory_order_relaxed)) {
  }
}

/// Sums that all items add to are kept in several stripes. Here a thread keeps to one, in cache lines of its own.
/// Only the last stripe has more than one thread, and needs a lock.
inline constexpr int kLastStripe = 63;
inline thread_local int threadNumber = 0;  ///< Within the launch.
DEVICE int stripeOf(int /*item*/) { return min(threadNumber, kLastStripe); }
DEVICE void addToSharedSum(int64* to, int64 x) {
  if (threadNumber >= kLastStripe) return atomicAddLong(to, x);
  *to = static_cast<int64>(static_cast<uint64>(*to) + static_cast<uint64>(x));
}
DEVICE void addToSharedInt(int* to, int x) { atomicAddInt(to, x); }
DEVICE int stripedIndex(int stripe, int /*stripes*/, int value, int values) { return stripe * values + value; }

/// Code that a group shares with its host form runs there as a group of one thread.
DEVICE void groupBarrier() {}

END_KERNELS

#include "device/vector_operators.h"
