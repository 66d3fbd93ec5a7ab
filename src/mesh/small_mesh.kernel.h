// Transform, solve and inverse transform in three launches, for meshes so small that an FFT library's launches would
// cost more than its arithmetic. Each axis is a direct Fourier sum in local memory, so any size works.
// The CPU backend always uses its library, so these have no host form.
// `roots` holds exp(2 pi i m / n) for the n points of x, then of y, then of z.
#pragma once

#include "mesh/solve.kernel.h"

BEGIN_KERNELS

#if DEVICE_CODE

/// The sums of values times exp(-2 pi i m k / n) and times its conjugate, which share all their products.
STRUCT(Harmonics) { float2 falling, rising; };

DEVICE Harmonics harmonics(LOCAL const float2* values, int stride, int count, LOCAL const float2* roots, int n, int k) {
  float2 even = vec2(0, 0), odd = vec2(0, 0);
  int root = 0;
  UNROLL_BY_4 for (int m = 0; m < count; ++m) {
    const float2 value = values[m * stride], w = roots[root];
    even = vec2(mulAdd(value.x, w.x, even.x), mulAdd(value.y, w.x, even.y));
    odd = vec2(mulAdd(value.x, w.y, odd.x), mulAdd(value.y, w.y, odd.y));
    root = (int)min((uint)(root + k), (uint)(root + k - n));
  }
  const Harmonics result = {vec2(even.x + odd.y, even.y - odd.x), vec2(even.x - odd.y, even.y + odd.x)};
  return result;
}

DEVICE int mirrored(int k, int n) { return k == 0 || 2 * k == n ? -1 : n - k; }

#endif

/// Along z and y. A group takes one x and `chunk` values of kz.
GROUP_KERNEL(transformPlanes, const MeshShape mesh, const int chunk, GLOBAL const float2* RESTRICT roots,
             GLOBAL const int* RESTRICT charges, GLOBAL float2* RESTRICT spectrum)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const int depth = mesh.z / 2 + 1, x = group % mesh.x, first = group / mesh.x * chunk;
  const int width = min(chunk, depth - first);
  LOCAL float2* rootsY = (LOCAL float2*)localMemory;
  LOCAL float2* rootsZ = rootsY + mesh.y;
  LOCAL float2* halfway = rootsZ + mesh.z;
  LOCAL float* plane = (LOCAL float*)(halfway + mesh.y * chunk);
  UNROLL_BY_4 for (int i = thread; i < mesh.y * mesh.z; i += GROUP_SIZE) plane[i] =
      (float)charges[x * mesh.y * mesh.z + i];
  for (int i = thread; i < mesh.y + mesh.z; i += GROUP_SIZE) rootsY[i] = roots[mesh.x + i];
  groupBarrier();
  for (int i = thread; i < mesh.y * width; i += GROUP_SIZE) {
    LOCAL const float* row = plane + i / width * mesh.z;
    const int k = first + i % width;
    float2 sum = vec2(0, 0);
    int root = 0;
    UNROLL_BY_4 for (int z = 0; z < mesh.z; ++z) {
      const float2 w = rootsZ[root];
      sum = vec2(mulAdd(row[z], w.x, sum.x), mulAdd(-row[z], w.y, sum.y));
      root = (int)min((uint)(root + k), (uint)(root + k - mesh.z));
    }
    halfway[i] = sum;
  }
  groupBarrier();
  for (int i = thread; i < (mesh.y / 2 + 1) * width; i += GROUP_SIZE) {
    const int k = i / width, column = i % width, mirror = mirrored(k, mesh.y);
    const Harmonics h = harmonics(halfway + column, width, mesh.y, rootsY, mesh.y, k);
    GLOBAL float2* out = spectrum + x * mesh.y * depth + first + column;
    out[k * depth] = h.falling;
    if (mirror >= 0) out[mirror * depth] = h.rising;
  }
}
#endif

/// Along x and back. A group takes `chunk` consecutive (ky, kz), and clears its share of the charges.
GROUP_KERNEL(solveLines, const MeshShape mesh, const int chunk, const int measure, GLOBAL const Cell* RESTRICT cell,
             GLOBAL const float2* RESTRICT roots, GLOBAL const float* RESTRICT influence,
             GLOBAL const float* RESTRICT influenceSlope, GLOBAL float2* RESTRICT spectrum,
             GLOBAL int* RESTRICT charges, GLOBAL int64* RESTRICT sums)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const int lines = mesh.y * (mesh.z / 2 + 1), first = group * chunk, width = min(chunk, lines - first);
  LOCAL float2* rootsX = (LOCAL float2*)localMemory;
  LOCAL float2* given = rootsX + mesh.x;
  LOCAL float2* solved = given + mesh.x * chunk;
  UNROLL_BY_4 for (int i = thread; i < mesh.x * width; i += GROUP_SIZE) given[i] =
      spectrum[i / width * lines + first + i % width];
  for (int i = thread; i < mesh.x; i += GROUP_SIZE) rootsX[i] = roots[i];
  const int cleared = min(2 * mesh.x * (first + width), mesh.x * mesh.y * mesh.z);
  for (int i = 2 * mesh.x * first + thread; i < cleared; i += GROUP_SIZE) charges[i] = 0;
  groupBarrier();
  for (int i = thread; i < (mesh.x / 2 + 1) * width; i += GROUP_SIZE) {
    const int k = i / width, column = i % width, mirror = mirrored(k, mesh.x);
    const Harmonics h = harmonics(given + column, width, mesh.x, rootsX, mesh.x, k);
    solved[i] = solvePoint(mesh, measure, cell, influence, influenceSlope, sums, k * lines + first + column, h.falling);
    if (mirror >= 0) {
      solved[mirror * width + column] =
          solvePoint(mesh, measure, cell, influence, influenceSlope, sums, mirror * lines + first + column, h.rising);
    }
  }
  groupBarrier();
  for (int i = thread; i < (mesh.x / 2 + 1) * width; i += GROUP_SIZE) {
    const int x = i / width, column = i % width, mirror = mirrored(x, mesh.x);
    const Harmonics h = harmonics(solved + column, width, mesh.x, rootsX, mesh.x, x);
    spectrum[x * lines + first + column] = h.rising;
    if (mirror >= 0) spectrum[mirror * lines + first + column] = h.falling;
  }
}
#endif

/// Back along y and z. A group takes one x, and `chunk` values of y with their mirror images.
GROUP_KERNEL(restorePlanes, const MeshShape mesh, const int chunk, GLOBAL const float2* RESTRICT roots,
             GLOBAL const float2* RESTRICT spectrum, GLOBAL float* RESTRICT potential)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const int depth = mesh.z / 2 + 1, x = group % mesh.x, first = group / mesh.x * chunk;
  const int rows = min(chunk, mesh.y / 2 + 1 - first);
  LOCAL float2* rootsY = (LOCAL float2*)localMemory;
  LOCAL float2* rootsZ = rootsY + mesh.y;
  LOCAL float2* halfway = rootsZ + mesh.z;
  LOCAL float2* plane = halfway + 2 * chunk * depth;
  UNROLL_BY_4 for (int i = thread; i < mesh.y * depth; i += GROUP_SIZE) plane[i] = spectrum[x * mesh.y * depth + i];
  for (int i = thread; i < mesh.y + mesh.z; i += GROUP_SIZE) rootsY[i] = roots[mesh.x + i];
  groupBarrier();
  for (int i = thread; i < rows * depth; i += GROUP_SIZE) {
    const int kz = i % depth;
    const float copies = mirrored(kz, mesh.z) < 0 ? 1.0F : 2.0F;
    const Harmonics h = harmonics(plane + kz, depth, mesh.y, rootsY, mesh.y, first + i / depth);
    halfway[i] = vec2(copies * h.rising.x, copies * h.rising.y);
    halfway[rows * depth + i] = vec2(copies * h.falling.x, copies * h.falling.y);
  }
  groupBarrier();
  for (int i = thread; i < 2 * rows * depth; i += GROUP_SIZE) {
    const int row = i / depth, z = i % depth, mirror = mirrored(z, mesh.z);
    const int y = row < rows ? first + row : mirrored(first + row - rows, mesh.y);
    if (y < 0) continue;
    const Harmonics h = harmonics(halfway + row * depth, 1, depth, rootsZ, mesh.z, z);
    GLOBAL float* out = potential + (x * mesh.y + y) * mesh.z;
    out[z] = h.rising.x;
    if (mirror >= 0) out[mirror] = h.falling.x;
  }
}
#endif

END_KERNELS
