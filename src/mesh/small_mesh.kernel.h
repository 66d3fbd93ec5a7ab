// Transform, solve and inverse transform in three launches, for meshes so small that an FFT library's launches would
// cost more than its arithmetic. Each axis is a direct Fourier sum in local memory, so any size works.
// The CPU backend always uses its library, so these have no host form.
//
// Points m and -m of an axis are folded into their sum and difference, which meet only cosines and only sines. Half as
// many terms then give the results for both k and -k. `roots` holds exp(2 pi i m / n) for the n points of x, then of y,
// then of z.
#pragma once

#include "mesh/solve.kernel.h"

BEGIN_KERNELS

#if DEVICE_CODE

DEVICE int halfOf(int n) { return n / 2 + 1; }
/// Whether m and -m are different points.
DEVICE bool hasMirror(int m, int n) { return m != 0 && 2 * m != n; }
/// Exact for the sizes that local memory holds.
DEVICE int quotient(int a, int b) { return (int)(((float)a + 0.5F) * reciprocal((float)b)); }

/// The sums over m of x and y times cos(2 pi m k / n), and of z and w times the sine.
DEVICE float4 harmonic(LOCAL const float4* folded, int stride, LOCAL const float2* roots, int n, int k) {
  float4 sum = vec4(0, 0, 0, 0);
  int root = 0;
  UNROLL_BY_4 for (int m = 0; m < halfOf(n); ++m) {
    const float4 v = folded[m * stride];
    const float2 w = roots[root];
    sum = vec4(mulAdd(v.x, w.x, sum.x), mulAdd(v.y, w.x, sum.y), mulAdd(v.z, w.y, sum.z), mulAdd(v.w, w.y, sum.w));
    root = (int)min((uint)(root + k), (uint)(root + k - n));
  }
  return sum;
}

/// Of two complex numbers; the second is 0 for a point that is its own mirror image.
DEVICE float4 fold(float2 a, float2 b) { return vec4(a.x + b.x, a.y + b.y, a.x - b.x, a.y - b.y); }
/// From the harmonic of folded complex numbers, their sum with exp(-2 pi i m k / n), and with its conjugate.
DEVICE float2 falling(float4 h) { return vec2(h.x + h.w, h.y - h.z); }
DEVICE float2 rising(float4 h) { return vec2(h.x - h.w, h.y + h.z); }

DEVICE float4 loadFolded(GLOBAL const float2* line, int stride, int m, int n) {
  return fold(line[m * stride], hasMirror(m, n) ? line[(n - m) * stride] : vec2(0, 0));
}

DEVICE void storePair(GLOBAL float2* line, int stride, int m, int n, float2 value, float2 mirrored) {
  line[m * stride] = value;
  if (hasMirror(m, n)) line[(n - m) * stride] = mirrored;
}

#endif

/// Along z and y. A group takes one x, counted over the `planes` of all layers, and `chunk` values of kz.
GROUP_KERNEL(transformPlanes, const MeshShape mesh, const int planes, const int chunk,
             GLOBAL const float2* RESTRICT roots, GLOBAL const int* RESTRICT charges, GLOBAL float2* RESTRICT spectrum)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const int rows = halfOf(mesh.y), depth = halfOf(mesh.z), part = quotient(group, planes), x = group - part * planes;
  const int first = part * chunk, width = min(chunk, depth - first);
  LOCAL float4* plane = localMemory;
  LOCAL float4* halfway = plane + rows * depth;
  LOCAL float2* rootsY = (LOCAL float2*)(halfway + rows * chunk);
  GLOBAL const int* given = charges + x * mesh.y * mesh.z;
  NO_UNROLL for (int i = thread; i < mesh.y + mesh.z; i += GROUP_SIZE) startCopy(rootsY + i, roots + mesh.x + i);
  for (int i = thread; i < rows * depth; i += GROUP_SIZE) {
    const int y = quotient(i, depth), z = i - y * depth;
    const bool twoY = hasMirror(y, mesh.y), twoZ = hasMirror(z, mesh.z);
    const int row = y * mesh.z, mirror = (mesh.y - y) * mesh.z;
    const float4 front =
        fold(vec2((float)given[row + z], twoY ? (float)given[mirror + z] : 0),
             vec2(twoZ ? (float)given[row + mesh.z - z] : 0, twoY && twoZ ? (float)given[mirror + mesh.z - z] : 0));
    plane[i] = vec4(front.x + front.y, front.x - front.y, front.z + front.w, front.z - front.w);
  }
  finishCopies();
  groupBarrier();
  NO_UNROLL for (int i = thread; i < rows * width; i += GROUP_SIZE) {
    const int y = quotient(i, width);
    const float4 h = harmonic(plane + y * depth, 1, rootsY + mesh.y, mesh.z, first + i - y * width);
    halfway[i] = vec4(h.x, -h.z, h.y, -h.w);
  }
  groupBarrier();
  NO_UNROLL for (int i = thread; i < rows * width; i += GROUP_SIZE) {
    const int k = quotient(i, width), column = i - k * width;
    const float4 h = harmonic(halfway + column, width, rootsY, mesh.y, k);
    storePair(spectrum + x * mesh.y * depth + first + column, depth, k, mesh.y, falling(h), rising(h));
  }
}
#endif

/// Along x and back. A group takes `chunk` consecutive (ky, kz), has a thread for each of their folded points, and
/// clears its share of the charges.
GROUP_KERNEL(solveLines, const MeshShape mesh, const int groupsPerLayer, const int chunk, const int measure,
             GLOBAL const Cell* RESTRICT cell, GLOBAL const float2* RESTRICT roots,
             GLOBAL const float* RESTRICT influence, GLOBAL const float* RESTRICT influenceSlope,
             GLOBAL float2* RESTRICT spectrum, GLOBAL int* RESTRICT charges, GLOBAL int64* RESTRICT sums)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const int layer = group >= groupsPerLayer, first = (group - layer * groupsPerLayer) * chunk;
  const int lines = mesh.y * halfOf(mesh.z), width = min(chunk, lines - first);
  spectrum += layer * mesh.x * lines;
  charges += layer * mesh.x * mesh.y * mesh.z;
  const int k = quotient(thread, width), column = thread - k * width;
  const bool active = k < halfOf(mesh.x), two = active && hasMirror(k, mesh.x);
  const int index = k * lines + first + column, mirror = (mesh.x - k) * lines + first + column;
  LOCAL float4* given = localMemory;
  LOCAL float4* solved = given + GROUP_SIZE;
  LOCAL float2* rootsX = (LOCAL float2*)(solved + GROUP_SIZE);
  const float factor = active ? influence[index] : 0, mirrorFactor = two ? influence[mirror] : 0;
  NO_UNROLL for (int i = thread; i < mesh.x; i += GROUP_SIZE) startCopy(rootsX + i, roots + i);
  if (active) given[thread] = loadFolded(spectrum + first + column, lines, k, mesh.x);
  const int cleared = min(2 * mesh.x * (first + width), mesh.x * mesh.y * mesh.z);
  NO_UNROLL for (int i = 2 * mesh.x * first + thread; i < cleared; i += GROUP_SIZE) charges[i] = 0;
  finishCopies();
  groupBarrier();
  if (active) {
    const float4 h = harmonic(given + column, width, rootsX, mesh.x, k);
    solved[thread] = fold(potentialOf(mesh, factor, falling(h)), potentialOf(mesh, mirrorFactor, rising(h)));
    NO_UNROLL for (int side = 0; measure && side <= two; ++side) {
      measureWave(mesh, cell, influence, influenceSlope, sums, side ? mirror : index, side ? rising(h) : falling(h));
    }
  }
  groupBarrier();
  if (active) {
    const float4 h = harmonic(solved + column, width, rootsX, mesh.x, k);
    storePair(spectrum + first + column, lines, k, mesh.x, rising(h), falling(h));
  }
}
#endif

/// Back along y and z. A group takes one x, and `chunk` values of y with their mirror images.
GROUP_KERNEL(restorePlanes, const MeshShape mesh, const int planes, const int chunk,
             GLOBAL const float2* RESTRICT roots, GLOBAL const float2* RESTRICT spectrum,
             GLOBAL float* RESTRICT potential)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const int rows = halfOf(mesh.y), depth = halfOf(mesh.z), part = quotient(group, planes), x = group - part * planes;
  const int first = part * chunk, height = min(chunk, rows - first);
  LOCAL float4* plane = localMemory;
  LOCAL float4* halfway = plane + rows * depth;
  LOCAL float2* rootsY = (LOCAL float2*)(halfway + chunk * depth);
  NO_UNROLL for (int i = thread; i < mesh.y + mesh.z; i += GROUP_SIZE) startCopy(rootsY + i, roots + mesh.x + i);
  for (int i = thread; i < rows * depth; i += GROUP_SIZE) {
    const int k = quotient(i, depth);
    plane[i] = loadFolded(spectrum + x * mesh.y * depth + i - k * depth, depth, k, mesh.y);
  }
  finishCopies();
  groupBarrier();
  // The half of the spectrum that is not stored counts too, and only real parts remain.
  NO_UNROLL for (int i = thread; i < height * depth; i += GROUP_SIZE) {
    const int row = quotient(i, depth), kz = i - row * depth;
    const float copies = hasMirror(kz, mesh.z) ? 2.0F : 1.0F;
    const float4 h = harmonic(plane + kz, depth, rootsY, mesh.y, first + row);
    halfway[i] = vec4(copies * h.x, copies * h.w, copies * h.y, copies * h.z);
  }
  groupBarrier();
  NO_UNROLL for (int i = thread; i < height * depth; i += GROUP_SIZE) {
    const int row = quotient(i, depth), y = first + row, z = i - row * depth;
    const float4 h = harmonic(halfway + row * depth, 1, rootsY + mesh.y, mesh.z, z);
    const bool twoY = hasMirror(y, mesh.y), twoZ = hasMirror(z, mesh.z);
    GLOBAL float* near = potential + (x * mesh.y + y) * mesh.z;
    GLOBAL float* far = potential + (x * mesh.y + mesh.y - y) * mesh.z;
    near[z] = (h.x - h.y) - (h.z + h.w);
    if (twoZ) near[mesh.z - z] = (h.x - h.y) + (h.z + h.w);
    if (twoY) far[z] = (h.x + h.y) - (h.z - h.w);
    if (twoY && twoZ) far[mesh.z - z] = (h.x + h.y) + (h.z - h.w);
  }
}
#endif

END_KERNELS
