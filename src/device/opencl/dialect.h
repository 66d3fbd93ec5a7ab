// The kernel dialect for OpenCL C 1.2. See device/dialect.h.
// The host describes the device by macros: see opencl/traits.cpp.
#pragma once

#include "device/unrolling.h"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

// Clang defines this for any NVIDIA target, but kernels take it to mean CUDA C++.
#undef __CUDA_ARCH__

#define DEVICE_CODE 1
#define BEGIN_KERNELS
#define END_KERNELS
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define RESTRICT restrict
/// Between two floats of a private array. With ?:, Clang chooses the index instead, and the array leaves the registers.
#define CHOOSE(condition, a, b) select(b, a, (int)(condition))
#define STRUCT(name)        \
  typedef struct name name; \
  struct name
#define WIDE_STRUCT(name)   \
  typedef struct name name; \
  struct __attribute__((aligned(16))) name

// On NVIDIA GPUs, a required size may override the limit on registers.
#ifdef NVIDIA_ARCH
#define KERNEL __kernel
#else
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif
#ifdef SUB_GROUP_WIDTH
#define WIDE_KERNEL KERNEL __attribute__((intel_reqd_sub_group_size(SUB_GROUP_WIDTH)))
#else
#define WIDE_KERNEL KERNEL
#endif

// OpenCL C has no variadic macros, so the host closes these two after the name. The other parameters follow them.
#define ITEM_KERNEL(name) KERNEL void name(const int itemCount,
#define BEGIN_ITEM                        \
  const int item = (int)get_global_id(0); \
  if (item >= itemCount) return
#define GROUP_KERNEL(name) WIDE_KERNEL void name(__local float4* localMemory,
#define BEGIN_GROUP                       \
  DECLARE_SUB_GROUP;                      \
  const int group = (int)get_group_id(0); \
  const int thread = (int)get_local_id(0)

typedef long int64;
typedef ulong uint64;

DEVICE float3 vec3(float x, float y, float z) { return (float3)(x, y, z); }
DEVICE float4 vec4(float x, float y, float z, float w) { return (float4)(x, y, z, w); }
DEVICE float2 vec2(float x, float y) { return (float2)(x, y); }
DEVICE int4 ints4(int x, int y, int z, int w) { return (int4)(x, y, z, w); }

DEVICE float mulAdd(float a, float b, float c) { return fma(a, b, c); }
DEVICE float lesser(float a, float b) { return fmin(a, b); }
DEVICE float greater(float a, float b) { return fmax(a, b); }
DEVICE int floatBits(float x) { return as_int(x); }
DEVICE float bitsFloat(int x) { return as_float(x); }
DEVICE int bitCount(uint64 x) { return (int)popcount(x); }

DEVICE int atomicAddInt(__global int* to, int x) { return atomic_add(to, x); }
DEVICE void atomicAddLong(__global int64* to, int64 x) { atom_add(to, x); }
DEVICE void atomicOrBits(__global uint* to, uint x) { atomic_or(to, x); }
DEVICE void atomicMaxInt(__global int* to, int x) { atomic_max(to, x); }
DEVICE int localAddInt(__local int* to, int x) { return atomic_add(to, x); }
DEVICE void localAddLong(__local int64* to, int64 x) { atom_add(to, x); }

DEVICE void groupBarrier() { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
DEVICE int voteCount(uint votes) { return (int)popcount(votes); }

#include "device/opencl/sub_groups.h"

#if defined(NVIDIA_ARCH) && NVIDIA_ARCH >= 80
#include "device/opencl/ptx.h"
#else

#ifdef NATIVE_ROOTS
DEVICE float inverseRoot(float x) { return native_rsqrt(x); }
DEVICE float reciprocal(float x) { return native_recip(x); }
#else
DEVICE float inverseRoot(float x) { return rsqrt(x); }
DEVICE float reciprocal(float x) { return 1.0F / x; }
#endif
// Not saturating: Intel's CPU runtime lacks those conversions for 32 lanes.
DEVICE int64 roundToLong(float x) { return convert_long(rint(x)); }
DEVICE int roundToInt(float x) { return convert_int(rint(x)); }

DEVICE void raiseLocal(__local int* to, int x) { atomic_max(to, x); }
DEVICE void fetchEarly(__global const void* address) { prefetch((__global const char*)address, 1); }

#include "device/portable_forms.h"

#endif
