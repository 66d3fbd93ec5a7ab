// Cardinal B-splines, which tie atoms to the mesh.
#pragma once

#include "device/dialect.h"

BEGIN_KERNELS

enum { kLeastOrder = 3, kMostOrder = 12 };

/// The first of the mesh points that a fixed-point coordinate touches, and how far past that point it lies, in [0, 1].
DEVICE int meshPoint(int coordinate, int size, float* offset) {
  const uint64 scaled = (uint64)((uint)coordinate << 2) * (uint)size;
  *offset = (float)(uint)scaled * 0x1p-32F;
  return (int)(scaled >> 32);
}

/// The weights of `order` consecutive points and their derivatives by the offset, by de Boor's recursion.
DEVICE void splineWeights(const int order, float offset, float* weights, float* slopes) {
  weights[0] = 1 - offset;
  weights[1] = offset;
  UNROLL for (int n = 3; n <= order; ++n) {
    const float scale = 1.0F / (float)(n - 1), t = offset * scale;
    weights[n - 1] = 0;
    UNROLL for (int k = n - 1; k >= 0; --k) {
      const float before = k > 0 ? weights[k - 1] : 0;
      if (n == order) slopes[k] = before - weights[k];
      const float rising = t + (float)(n - 1 - k) * scale, falling = (float)(k + 1) * scale - t;
      weights[k] = k == 0       ? falling * weights[k]
                   : k == n - 1 ? t * before
                                : mulAdd(rising, before, falling * weights[k]);
    }
  }
}

END_KERNELS
