// Random numbers that follow from a seed, a step and a stream alone.
#pragma once

#include "device/dialect.h"
#include "model/constants.h"

BEGIN_KERNELS

/// The finaliser of SplitMix64 (Steele, Lea and Flood).
DEVICE uint64 scramble(uint64 x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9UL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBUL;
  return x ^ x >> 31;
}

/// The state from which the functions below draw.
DEVICE uint64 randomStream(int64 seed, int64 step, int stream) {
  return scramble(scramble(scramble((uint64)seed) + (uint64)step) + (uint64)stream);
}

/// In (0, 1).
DEVICE double drawUniform(uint64* state) {
  *state += 0x9E3779B97F4A7C15UL;
  return ((double)(scramble(*state) >> 12) + 0.5) * 0x1p-52;
}

DEVICE double drawNormal(uint64* state) {
  const double radius = sqrt(-2 * log(drawUniform(state)));
  return radius * cos(2 * BRISK_PI * drawUniform(state));
}

/// Three normal numbers in single precision, from the start of a stream. Radii have 32 bits, and reach 6.7.
DEVICE float3 drawNormals(uint64 state) {
  float radii[2], angles[2];
  UNROLL for (int k = 0; k < 2; ++k) {
    const uint64 bits = scramble(state + (uint64)(k + 1) * 0x9E3779B97F4A7C15UL);
    radii[k] = sqrt(-2 * log(mulAdd((float)(uint)bits, 0x1p-32F, 0x1p-33F)));
    angles[k] = (float)(int)(bits >> 32) * (float)(BRISK_PI * 0x1p-31);
  }
  return vec3(radii[0] * cos(angles[0]), radii[0] * sin(angles[0]), radii[1] * cos(angles[1]));
}

/// A sum of squared normal numbers, whose count need not be whole, from Marsaglia and Tsang's gamma generator.
DEVICE double drawChiSquared(uint64* state, double count) {
  if (count <= 0) return 0;
  const double shape = count / 2, boost = shape < 1 ? exp(log(drawUniform(state)) / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double x = drawNormal(state), root = 1 + x / sqrt(9 * d), v = root * root * root;
    if (v > 0 && log(drawUniform(state)) < x * x / 2 + d * (1 - v + log(v))) return 2 * d * v * boost;
  }
}

END_KERNELS
