// The kernel dialect for NVRTC. See device/dialect.h.
#pragma once

#include "device/unrolling.h"

#define DEVICE_CODE 1
#define BEGIN_KERNELS
#define END_KERNELS
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
#define CHOOSE(condition, a, b) ((condition) ? (a) : (b))
#define STRUCT(name) struct name
#define WIDE_STRUCT(name) struct alignas(16) name
#define ITEM_KERNEL(name, ...) \
  extern "C" __global__ __launch_bounds__(GROUP_SIZE) void name(const int itemCount, __VA_ARGS__)
#define BEGIN_ITEM                                        \
  const int item = blockIdx.x * GROUP_SIZE + threadIdx.x; \
  if (!awaitEarlierKernels() || item >= itemCount) return
#define GROUP_KERNEL(name, ...) \
  extern "C" __global__ __launch_bounds__(GROUP_SIZE, GROUPS_PER_UNIT) void name(__VA_ARGS__)
#define BEGIN_GROUP                       \
  extern __shared__ float4 localMemory[]; \
  const int group = blockIdx.x;           \
  const int thread = threadIdx.x;         \
  if (!awaitEarlierKernels()) return;     \
  const SubGroup subGroup = {}

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using int64 = long long;
using uint64 = unsigned long long;
struct SubGroup {};

/// A kernel may be started before those that it depends on have ended. The compiler cannot know that the result is
/// always true, so it moves no load from constant data ahead of the wait.
DEVICE bool awaitEarlierKernels() {
  int done = 1;
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; mov.b32 %0, 1;" : "=r"(done)::"memory");
#endif
  return done;
}

DEVICE float mulAdd(float a, float b, float c) { return fmaf(a, b, c); }
DEVICE float lesser(float a, float b) { return fminf(a, b); }
DEVICE float greater(float a, float b) { return fmaxf(a, b); }
DEVICE float inverseRoot(float x) { return rsqrtf(x); }
DEVICE float reciprocal(float x) { return __fdividef(1.0F, x); }
DEVICE int floatBits(float x) { return __float_as_int(x); }
DEVICE float bitsFloat(int x) { return __int_as_float(x); }
DEVICE int bitCount(uint64 x) { return __popcll(x); }
DEVICE int64 roundToLong(float x) { return __float2ll_rn(x); }
DEVICE int roundToInt(float x) { return __float2int_rn(x); }

DEVICE int atomicAddInt(int* to, int x) { return atomicAdd(to, x); }
DEVICE void atomicAddLong(int64* to, int64 x) { atomicAdd((uint64*)to, (uint64)x); }
DEVICE void atomicOrBits(uint* to, uint x) { atomicOr(to, x); }
DEVICE void atomicMaxInt(int* to, int x) { atomicMax(to, x); }
DEVICE int localAddInt(int* to, int x) { return atomicAdd(to, x); }
DEVICE void localAddLong(int64* to, int64 x) { atomicAddLong(to, x); }
/// An atomic maximum. A whole sub-group calls it, with one address.
DEVICE void raiseLocal(int* to, int x) {
#if __CUDA_ARCH__ >= 800
  x = __reduce_max_sync(~0U, x);
  if (threadIdx.x % 32 != 0) return;
#endif
  atomicMax(to, x);
}

/// Copies from global to local memory. The value has arrived when the same thread returns from finishCopies.
template <class T>
DEVICE void startCopy(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
  const uint address = (uint)__cvta_generic_to_shared(to);
  if (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(sizeof(T)));
  }
#else
  *to = *from;
#endif
}
DEVICE void finishCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

#if __CUDA_ARCH__ >= 800
/// The active lanes if they all have this address, or else none.
DEVICE uint lanesSharing(const void* address) {
  int same = 0;
  return __match_all_sync(__activemask(), (uint)(uint64)address, &same);
}
#endif

/// atomicAddLong and atomicAddInt, for lanes that mostly add to the same sum at the same time.
DEVICE void addToSharedSum(int64* to, int64 x) {
#if __CUDA_ARCH__ >= 800
  if (const uint lanes = lanesSharing(to); lanes != 0 && __all_sync(lanes, x >> 47 == x >> 63)) {
    x = (int64)__reduce_add_sync(lanes, (int)(x >> 24)) * (1 << 24) + __reduce_add_sync(lanes, (int)x & 0xFFFFFF);
    if (threadIdx.x % 32 != __ffs(lanes) - 1) return;
  }
#endif
  atomicAddLong(to, x);
}
DEVICE void addToSharedInt(int* to, int x) {
#if __CUDA_ARCH__ >= 800
  if (const uint lanes = lanesSharing(to); lanes != 0) {
    x = __reduce_add_sync(lanes, x);
    if (threadIdx.x % 32 != __ffs(lanes) - 1) return;
  }
#endif
  atomicAddInt(to, x);
}

DEVICE int stripeOf(int) { return blockIdx.x + threadIdx.x / 32; }
DEVICE int stripedIndex(int stripe, int stripes, int value, int /*values*/) { return value * stripes + stripe; }

DEVICE void fetchEarly(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }
DEVICE void groupBarrier() { __syncthreads(); }
DEVICE void reconverge(SubGroup) {}
DEVICE float exchange(SubGroup, float x, int laneMask) { return __shfl_xor_sync(~0U, x, laneMask); }
DEVICE uint vote(SubGroup, bool yes) { return __ballot_sync(~0U, yes); }
DEVICE int voteCount(uint votes) { return __popc(votes); }

#include "device/vector_operators.h"
