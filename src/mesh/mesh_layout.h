// Real meshes are indexed [x][y][z], and spectra [x][y][z / 2 + 1]. A small mesh may have a second layer, for other
// sources: it follows the first in each array, and the second half of each launch takes it.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

STRUCT(MeshShape) {
  int x, y, z;
  int order;
  /// The charge mesh holds integers: charge times this power of two, which keeps every addend below 2^22.
  float chargeUnits;
  float sign;     ///< Of the potential.
  int energySum;  ///< The scalar sum that takes the energy.
};

/// Index i of an axis with n points, for i in (-n, 3 n).
DEVICE int wrapIndex(int i, int n) {
  i += i < 0 ? n : 0;
  i -= i >= n ? n : 0;
  return i >= n ? i - n : i;
}

END_KERNELS
