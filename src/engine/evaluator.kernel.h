// Moves a caller's positions into the slots, and the forces out. Its arrays have three floats for each atom.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

/// Cell::toFraction as the sum of two, since a float has fewer bits than a position.
STRUCT(FineTriangle) { Triangle high, low; };

enum {
  kFoundBadAtom,  ///< 1 more than an atom whose position is of no use.
  kFoundFarMove,
  kFindingCount
};

/// Beyond this many nm, neighbouring floats are a bond length apart.
#define FARTHEST_POSITION 1e6F

/// x (high + low), to within 1 and modulo 2^32.
DEVICE uint fineProduct(float x, float high, float low) {
  const float product = x * high;
  return (uint)roundToLong(product) + (uint)roundToLong(mulAdd(x, low, mulAdd(x, high, -product)));
}

/// Per atom.
ITEM_KERNEL(importPositions, FineTriangle m, GLOBAL const float* RESTRICT given, GLOBAL const int* RESTRICT slotOf,
            GLOBAL int4* RESTRICT positions, GLOBAL int* RESTRICT findings) {
  BEGIN_ITEM;
  const float x = given[3 * item], y = given[3 * item + 1], z = given[3 * item + 2];
  if (!(fabs(x) + fabs(y) + fabs(z) < FARTHEST_POSITION)) {
    atomicMaxInt(findings + kFoundBadAtom, item + 1);
    return;
  }
  const uint a =
      fineProduct(x, m.high.xx, m.low.xx) + fineProduct(y, m.high.yx, m.low.yx) + fineProduct(z, m.high.zx, m.low.zx);
  const uint b = fineProduct(y, m.high.yy, m.low.yy) + fineProduct(z, m.high.zy, m.low.zy);
  const uint c = fineProduct(z, m.high.zz, m.low.zz);
  const int slot = slotOf[item];
  positions[slot] = ints4((int)a & kFractionMask, (int)b & kFractionMask, (int)c & kFractionMask, positions[slot].w);
}

/// Per atom: takes the image that the lists know, which is the nearest to where the atom was at the search.
ITEM_KERNEL(followLists, float longestMove, GLOBAL const Cell* RESTRICT cell, GLOBAL const int4* RESTRICT searched,
            GLOBAL const int* RESTRICT slotOf, GLOBAL int4* RESTRICT positions, GLOBAL int* RESTRICT findings) {
  BEGIN_ITEM;
  const int4 now = positions[slotOf[item]], then = searched[item];
  const int x = nearestDifference(now.x, then.x), y = nearestDifference(now.y, then.y);
  const int z = nearestDifference(now.z, then.z);
  positions[slotOf[item]] = ints4(wrappingAdd(then.x, x), wrappingAdd(then.y, y), wrappingAdd(then.z, z), now.w);
  const float3 move = lengthOf(x, y, z, cell->toLength);
  if (inner(move, move) > longestMove * longestMove) atomicMaxInt(findings + kFoundFarMove, 1);
}

/// Per atom.
ITEM_KERNEL(exportForces, ForceLayout layout, GLOBAL const int* RESTRICT slotOf, GLOBAL const int* RESTRICT forces,
            GLOBAL float* RESTRICT wanted) {
  BEGIN_ITEM;
  const float3 force = readForce(forces, layout, slotOf[item]);
  wanted[3 * item] = force.x;
  wanted[3 * item + 1] = force.y;
  wanted[3 * item + 2] = force.z;
}

END_KERNELS
