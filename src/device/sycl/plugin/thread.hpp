#pragma once

#include <sycl/sycl.hpp>

#include "device/sycl/variants.hpp"

#define BEGIN_KERNELS namespace brisk::sycl_backend {
#define END_KERNELS }
#define DEVICE inline

// SYCL's own vectors reach their elements through functions.
#include "device/vector_types.h"

BEGIN_KERNELS

using sycl::atan2, sycl::cbrt, sycl::cos, sycl::exp, sycl::fabs, sycl::floor, sycl::log, sycl::max, sycl::min,
    sycl::sin, sycl::sqrt;

using Constants = decltype(Choice::values);

/// The float4s at the start of local memory through which emulated sub-groups exchange values.
inline constexpr int kScratchLength = 8;

/// The dialect's functions, for one work-item.
class Thread {
 public:
  Thread(const sycl::nd_item<1>& place, float4* local, const Constants& constants)
      : place_(place), local_(local), constants_(constants) {}

 protected:
  /// An emulated one is a whole work-group of 32, which needs nothing of the device's own sub-groups.
  struct SubGroup {
    bool emulated;
  };

  [[nodiscard]] int specialised(int index) const { return constants_[index]; }
  [[nodiscard]] int itemIndex() const { return static_cast<int>(place_.get_global_id(0)); }
  [[nodiscard]] int groupIndex() const { return static_cast<int>(place_.get_group(0)); }
  [[nodiscard]] int threadIndex() const { return static_cast<int>(place_.get_local_id(0)); }
  [[nodiscard]] float4* kernelLocalMemory() const { return local_ + kScratchLength; }

  static float mulAdd(float a, float b, float c) { return sycl::fma(a, b, c); }
  static float lesser(float a, float b) { return sycl::fmin(a, b); }
  static float greater(float a, float b) { return sycl::fmax(a, b); }
  static float choose(bool condition, float a, float b) { return condition ? a : b; }
  static float inverseRoot(float x) { return sycl::rsqrt(x); }
  static float reciprocal(float x) { return 1.0F / x; }
  static int floatBits(float x) { return sycl::bit_cast<int>(x); }
  static float bitsFloat(int x) { return sycl::bit_cast<float>(x); }
  static int bitCount(uint64 x) { return static_cast<int>(sycl::popcount(x)); }
  static int voteCount(uint votes) { return static_cast<int>(sycl::popcount(votes)); }
  /// C++ leaves a conversion undefined unless the value fits.
  static int64 roundToLong(float x) { return static_cast<int64>(sycl::rint(lesser(greater(x, -0x1p62F), 0x1p62F))); }
  static int roundToInt(float x) { return static_cast<int>(sycl::rint(lesser(greater(x, -0x1p31F), 0x1.fffffep30F))); }

  template <class T>
  using GlobalAtomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device,
                                        sycl::access::address_space::global_space>;
  template <class T>
  using LocalAtomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                                       sycl::access::address_space::local_space>;
  static int atomicAddInt(int* to, int x) { return GlobalAtomic<int>(*to).fetch_add(x); }
  static void atomicAddLong(int64* to, int64 x) { GlobalAtomic<int64>(*to).fetch_add(x); }
  static void atomicOrBits(uint* to, uint x) { GlobalAtomic<uint>(*to).fetch_or(x); }
  static void atomicMaxInt(int* to, int x) { GlobalAtomic<int>(*to).fetch_max(x); }
  static int localAddInt(int* to, int x) { return LocalAtomic<int>(*to).fetch_add(x); }
  static void localAddLong(int64* to, int64 x) { LocalAtomic<int64>(*to).fetch_add(x); }
  static void raiseLocal(int* to, int x) { LocalAtomic<int>(*to).fetch_max(x); }
  static void fetchEarly(const void* /*address*/) {}

  void groupBarrier() const { sycl::group_barrier(place_.get_group()); }
  static void reconverge(SubGroup /*subGroup*/) {}
  [[nodiscard]] float exchange(SubGroup subGroup, float x, int laneMask) const {
    if (!subGroup.emulated) return sycl::permute_group_by_xor(place_.get_sub_group(), x, laneMask);
    auto* scratch = reinterpret_cast<float*>(local_);
    scratch[threadIndex()] = x;
    groupBarrier();
    const float other = scratch[threadIndex() ^ laneMask];
    groupBarrier();
    return other;
  }
  [[nodiscard]] uint vote(SubGroup subGroup, bool yes) const {
    const uint bit = static_cast<uint>(yes) << threadIndex() % 32;
    return subGroup.emulated ? sycl::reduce_over_group(place_.get_group(), bit, sycl::plus<uint>())
                             : sycl::reduce_over_group(place_.get_sub_group(), bit, sycl::plus<uint>());
  }

 private:
  sycl::nd_item<1> place_;
  float4* local_;
  Constants constants_;
};

END_KERNELS

#include "device/vector_operators.h"

#undef BEGIN_KERNELS
#undef END_KERNELS
#undef DEVICE
