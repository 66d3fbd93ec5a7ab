// The float3 arithmetic that OpenCL C has built in, for the dialects that are C++.
#pragma once

BEGIN_KERNELS

DEVICE float3 vec3(float x, float y, float z) { return {x, y, z}; }
DEVICE float4 vec4(float x, float y, float z, float w) { return {x, y, z, w}; }
DEVICE float2 vec2(float x, float y) { return {x, y}; }
DEVICE int4 ints4(int x, int y, int z, int w) { return {x, y, z, w}; }
DEVICE float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEVICE float3 operator-(float3 a) { return {-a.x, -a.y, -a.z}; }
DEVICE float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }

END_KERNELS
