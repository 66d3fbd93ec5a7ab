// The kernel dialect for OpenCL C 1.2. See device/dialect.h.
// Sub-groups are emulated through local memory, so a kernel that uses them runs in work-groups of 32.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

#define DEVICE_CODE 1
#define BEGIN_KERNELS
#define END_KERNELS
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define RESTRICT restrict
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define UNROLL_BY_8 _Pragma("unroll 8")
#define STRUCT(name)        \
  typedef struct name name; \
  struct name
#define WIDE_STRUCT(name)   \
  typedef struct name name; \
  struct __attribute__((aligned(16))) name
// OpenCL C has no variadic macros, but every compiler of it takes them.
#define ITEM_KERNEL(name, ...) \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(const int itemCount, __VA_ARGS__)
#define BEGIN_ITEM                        \
  const int item = (int)get_global_id(0); \
  if (item >= itemCount) return
#define GROUP_KERNEL(name, ...) \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(__VA_ARGS__, __local float4* localMemory)
#define BEGIN_GROUP                       \
  __local uint subGroup[32];              \
  const int group = (int)get_group_id(0); \
  const int thread = (int)get_local_id(0)

typedef long int64;
typedef ulong uint64;
typedef volatile __local uint* SubGroup;

DEVICE float3 vec3(float x, float y, float z) { return (float3)(x, y, z); }
DEVICE float4 vec4(float x, float y, float z, float w) { return (float4)(x, y, z, w); }
DEVICE float2 vec2(float x, float y) { return (float2)(x, y); }
DEVICE int4 ints4(int x, int y, int z, int w) { return (int4)(x, y, z, w); }

DEVICE float mulAdd(float a, float b, float c) { return fma(a, b, c); }
DEVICE float lesser(float a, float b) { return fmin(a, b); }
DEVICE float greater(float a, float b) { return fmax(a, b); }
DEVICE float inverseRoot(float x) { return rsqrt(x); }
DEVICE float reciprocal(float x) { return 1.0F / x; }
DEVICE int floatBits(float x) { return as_int(x); }
DEVICE float bitsFloat(int x) { return as_float(x); }
DEVICE int bitCount(uint64 x) { return (int)popcount(x); }
DEVICE int64 roundToLong(float x) { return convert_long_sat(rint(x)); }
DEVICE int roundToInt(float x) { return convert_int_sat(rint(x)); }

DEVICE int atomicAddInt(__global int* to, int x) { return atomic_add(to, x); }
DEVICE void atomicAddLong(__global int64* to, int64 x) { atom_add(to, x); }
DEVICE void atomicOrBits(__global uint* to, uint x) { atomic_or(to, x); }
DEVICE void atomicMaxInt(__global int* to, int x) { atomic_max(to, x); }
DEVICE int localAddInt(__local int* to, int x) { return atomic_add(to, x); }
DEVICE void localAddLong(__local int64* to, int64 x) { atom_add(to, x); }
DEVICE void raiseLocal(__local int* to, int x) { atomic_max(to, x); }
#define startCopy(to, from) (*(to) = *(from))
DEVICE void finishCopies() {}

DEVICE void addToSharedSum(__global int64* to, int64 x) { atom_add(to, x); }
DEVICE int stripeOf(int item) { return item; }
DEVICE int stripedIndex(int stripe, int stripes, int value, int values) { return value * stripes + stripe; }

DEVICE void fetchEarly(__global const void* address) { prefetch((__global const char*)address, 1); }
DEVICE void groupBarrier() { barrier(CLK_LOCAL_MEM_FENCE); }
/// Ends a loop body whose last statement only some lanes run. PoCL 3 otherwise treats all lanes as the first.
DEVICE void reconverge(SubGroup scratch) { groupBarrier(); }
DEVICE float exchange(SubGroup scratch, float x, int laneMask) {
  scratch[get_local_id(0)] = as_uint(x);
  groupBarrier();
  const float other = as_float(scratch[get_local_id(0) ^ laneMask]);
  groupBarrier();
  return other;
}
DEVICE uint vote(SubGroup scratch, bool yes) {
  scratch[get_local_id(0)] = (uint)yes << get_local_id(0);
  groupBarrier();
  uint votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= scratch[lane];
  groupBarrier();
  return votes;
}
DEVICE int voteCount(uint votes) { return (int)popcount(votes); }
