// From the charge's spectrum to the potential's. The energy is the sum over k of G(k) |rho(k)|^2 / 2, with
// G = 4 pi spectrum(k rc) B(k) / (V k^2). B undoes the splines and does not depend on the box.
#pragma once

#include "mesh/mesh_layout.h"
#include "model/constants.h"

BEGIN_KERNELS

/// The split's spectrum is tabulated with its derivative at s = n / kSpectrumDensity, and is 0 beyond the table.
enum { kSpectrumDensity = 16, kSpectrumPoints = 96 * kSpectrumDensity };

STRUCT(Wave) {
  int x, y, z;  ///< Indices.
  float3 k;
};

/// Consecutive indices along one axis.
STRUCT(Span) { int first, count; };

/// The index of a point of the spectrum, from its number among those whose y is in the span.
DEVICE int waveIndex(MeshShape mesh, Span ys, int number) {
  const int depth = mesh.z / 2 + 1;
  return number + (number / (ys.count * depth) * (mesh.y - ys.count) + ys.first) * depth;
}

DEVICE Wave waveAt(MeshShape mesh, GLOBAL const Cell* cell, int index) {
  const int depth = mesh.z / 2 + 1;
  Wave wave;
  wave.x = index / (mesh.y * depth);
  wave.y = index / depth % mesh.y;
  wave.z = index % depth;
  const float3 cycles = vec3((float)(2 * wave.x < mesh.x ? wave.x : wave.x - mesh.x),
                             (float)(2 * wave.y < mesh.y ? wave.y : wave.y - mesh.y), (float)wave.z);
  wave.k = (float)(2 * BRISK_PI / (1 << kFractionBits)) * transformBack(cell->toFraction, cycles);
  return wave;
}

/// Per point of the spectrum within `ys`: G and its derivative by k^2. `factors` holds B's factors along x, then y,
/// then z. G(0) is -4 pi moment / V. For charges, it stands for the uniform background that neutralises them.
ITEM_KERNEL(computeInfluence, MeshShape mesh, Span ys, float cutoff, float moment, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const float2* RESTRICT spectrum, GLOBAL const float* RESTRICT factors,
            GLOBAL float* RESTRICT influence, GLOBAL float* RESTRICT influenceSlope) {
  BEGIN_ITEM;
  const int index = waveIndex(mesh, ys, item);
  const Wave wave = waveAt(mesh, cell, index);
  const float unit = (float)(1 << kFractionBits);
  const float volume = unit * cell->toLength.xx * (unit * cell->toLength.yy) * (unit * cell->toLength.zz);
  const float scale =
      (float)(4 * BRISK_PI) / volume * factors[wave.x] * factors[mesh.x + wave.y] * factors[mesh.x + mesh.y + wave.z];
  const float k2 = inner(wave.k, wave.k), s = sqrt(k2) * cutoff, at = s * kSpectrumDensity;
  if (index == 0 || !(at < kSpectrumPoints - 1)) {
    influence[index] = index == 0 ? -scale * moment : 0;
    influenceSlope[index] = 0;
    return;
  }
  // Cubic Hermite interpolation.
  const float2 left = spectrum[(int)at], right = spectrum[(int)at + 1];
  const float t = at - floor(at), chord = (right.x - left.x) * kSpectrumDensity;
  const float square = 3 * chord - 2 * left.y - right.y, cube = left.y + right.y - 2 * chord;
  const float value = left.x + t * (left.y + t * (square + t * cube)) / kSpectrumDensity;
  const float slope = left.y + t * (2 * square + 3 * t * cube);
  influence[index] = scale * value / k2;
  influenceSlope[index] = scale * (0.5F * s * slope - value) / (k2 * k2);
}

// Charges are in the mesh's units.

DEVICE float2 potentialOf(MeshShape mesh, float influence, float2 charge) {
  const float factor = influence * mesh.sign * reciprocal(mesh.chargeUnits);
  return vec2(factor * charge.x, factor * charge.y);
}

/// Adds one wave's energy and virial, and those of its twin in the half of the spectrum that is not stored.
/// Strain changes the volume and k.
DEVICE void measureWave(MeshShape mesh, GLOBAL const Cell* cell, GLOBAL const float* influence,
                        GLOBAL const float* influenceSlope, GLOBAL int64* sums, int index, float2 charge) {
  const Wave wave = waveAt(mesh, cell, index);
  const float unit = reciprocal(mesh.chargeUnits), copies = wave.z == 0 || 2 * wave.z == mesh.z ? 1.0F : 2.0F;
  const float power = 0.5F * mesh.sign * copies * (charge.x * charge.x + charge.y * charge.y) * unit * unit;
  const float energy = power * influence[index];
  const Triangle byVolume = {-0.5F * energy, 0, -0.5F * energy, 0, 0, -0.5F * energy};
  addSum(sums, index, mesh.energySum, energy);
  addTensorSum(sums, index, kSumVirial, addProduct(byVolume, -power * influenceSlope[index], wave.k, wave.k));
}

/// Per point of the mesh from `first`: hands the charge to the transform, and clears it for the next step.
ITEM_KERNEL(takeCharges, int first, GLOBAL int* RESTRICT charges, GLOBAL float* RESTRICT values) {
  BEGIN_ITEM;
  values[first + item] = (float)charges[first + item];
  charges[first + item] = 0;
}

/// Per point of the spectrum within `ys`.
ITEM_KERNEL(solve, MeshShape mesh, Span ys, int measure, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const float* RESTRICT influence, GLOBAL const float* RESTRICT influenceSlope,
            GLOBAL float2* RESTRICT spectrum, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  const int index = waveIndex(mesh, ys, item);
  if (measure) measureWave(mesh, cell, influence, influenceSlope, sums, index, spectrum[index]);
  spectrum[index] = potentialOf(mesh, influence[index], spectrum[index]);
}

END_KERNELS
