// The types that OpenCL C has built in, for the C++ dialects that have a standard library.
#pragma once

BEGIN_KERNELS

// NOLINTBEGIN(readability-identifier-naming): these names are OpenCL's.
using uchar = std::uint8_t;
using ushort = std::uint16_t;
using uint = std::uint32_t;
using int64 = std::int64_t;
using uint64 = std::uint64_t;
struct alignas(8) float2 {
  float x, y;
};
struct float3 {
  float x, y, z;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(16) int4 {
  int x, y, z, w;
};
// NOLINTEND(readability-identifier-naming)

END_KERNELS
