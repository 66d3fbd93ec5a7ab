// The only kernel code that knows which compiler reads it. Kernels (*.kernel.h) are written in the common subset of
// OpenCL C 1.2 and C++, and come in two kinds:
//
//   ITEM_KERNEL   treats one item per thread. The host compiles the same text as the CPU backend's loop body.
//   GROUP_KERNEL  cooperates through local memory, barriers and 32-wide sub-groups. Its body stands inside
//                 `#if DEVICE_CODE`; the host sees the signature only, and the CPU backend has a form of its own.
//
// No compiler may contract a * b + c, so that flavours of a kernel agree to the bit; kernels ask for it with mulAdd.
#pragma once

#if defined(__OPENCL_VERSION__)
#include "device/opencl/dialect.h"
#elif defined(__CUDACC_RTC__)
#include "device/cuda/dialect.h"
#elif defined(BRISK_SYCL)
#include "device/sycl/dialect.h"
#else
#include "device/cpu/dialect.h"
#endif

BEGIN_KERNELS

enum { kLanes = 32 };  // The width of a sub-group.

DEVICE float3 scaleAdd(float s, float3 a, float3 b) {
  return vec3(mulAdd(s, a.x, b.x), mulAdd(s, a.y, b.y), mulAdd(s, a.z, b.z));
}
DEVICE float inner(float3 a, float3 b) { return mulAdd(a.x, b.x, mulAdd(a.y, b.y, a.z * b.z)); }
DEVICE float3 outer(float3 a, float3 b) {
  return vec3(mulAdd(a.y, b.z, -a.z * b.y), mulAdd(a.z, b.x, -a.x * b.z), mulAdd(a.x, b.y, -a.y * b.x));
}
DEVICE float3 xyz(float4 a) { return vec3(a.x, a.y, a.z); }
DEVICE float4 withW(float3 a, float w) { return vec4(a.x, a.y, a.z, w); }
DEVICE float3 lowest(float3 a, float3 b) { return vec3(lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)); }
DEVICE float3 highest(float3 a, float3 b) { return vec3(greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)); }
DEVICE float largestMagnitude(float3 a) { return greater(fabs(a.x), greater(fabs(a.y), fabs(a.z))); }
DEVICE int clampInt(int value, int low, int high) { return max(low, min(value, high)); }

END_KERNELS
