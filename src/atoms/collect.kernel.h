// Moves state, forces and sums out of the slots.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

/// Per atom: copies the state out of the slots.
ITEM_KERNEL(collectState, GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions,
            GLOBAL const float4* RESTRICT velocities, GLOBAL int4* RESTRICT atomPositions,
            GLOBAL float4* RESTRICT atomVelocities) {
  BEGIN_ITEM;
  atomPositions[item] = positions[slotOf[item]];
  atomVelocities[item] = velocities[slotOf[item]];
}

/// Per atom.
ITEM_KERNEL(copyState, GLOBAL const int4* RESTRICT fromPositions, GLOBAL const float4* RESTRICT fromVelocities,
            GLOBAL int4* RESTRICT toPositions, GLOBAL float4* RESTRICT toVelocities) {
  BEGIN_ITEM;
  toPositions[item] = fromPositions[item];
  toVelocities[item] = fromVelocities[item];
}

/// Per atom.
ITEM_KERNEL(collectForces, ForceLayout layout, GLOBAL const int* RESTRICT slotOf, GLOBAL const int* RESTRICT forces,
            GLOBAL float4* RESTRICT atomForces) {
  BEGIN_ITEM;
  atomForces[item] = withW(readForce(forces, layout, slotOf[item]), 0);
}

/// Per slot.
ITEM_KERNEL(clearForces, ForceLayout layout, GLOBAL int* RESTRICT forces) {
  BEGIN_ITEM;
  clearForce(forces, layout, item);
}

/// Per scalar sum.
ITEM_KERNEL(foldSums, int keep, GLOBAL int64* RESTRICT sums, GLOBAL double* RESTRICT totals) {
  BEGIN_ITEM;
  totals[item] = (double)foldStripes(sums, item, kSumCapacity, keep) / SUM_UNITS;
}

END_KERNELS
