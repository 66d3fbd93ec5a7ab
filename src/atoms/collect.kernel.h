// Moves state, forces and sums out of the slots.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

/// Per own atom: copies the state out of the slots.
ITEM_KERNEL(collectState, GLOBAL const int* RESTRICT ownSlots, GLOBAL const int4* RESTRICT positions,
            GLOBAL const float4* RESTRICT velocities, GLOBAL int4* RESTRICT atomPositions,
            GLOBAL float4* RESTRICT atomVelocities) {
  BEGIN_ITEM;
  atomPositions[item] = positions[ownSlots[item]];
  atomVelocities[item] = velocities[ownSlots[item]];
}

/// Per index: looks it up in a table.
ITEM_KERNEL(lookUp, GLOBAL const int* RESTRICT indices, GLOBAL const int* RESTRICT table, GLOBAL int* RESTRICT found) {
  BEGIN_ITEM;
  found[item] = table[indices[item]];
}

/// Per word, from the given ones on.
ITEM_KERNEL(copyWords, int64 firstFrom, int64 firstTo, GLOBAL const int* RESTRICT from, GLOBAL int* RESTRICT to) {
  BEGIN_ITEM;
  to[firstTo + item] = from[firstFrom + item];
}

/// Per own atom.
ITEM_KERNEL(collectForces, ForceLayout layout, GLOBAL const int* RESTRICT ownSlots, GLOBAL const int* RESTRICT forces,
            GLOBAL float4* RESTRICT atomForces) {
  BEGIN_ITEM;
  atomForces[item] = withW(readForce(forces, layout, ownSlots[item]), 0);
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

/// The same in SUM_UNITS, for totals that are still to be summed over ranks.
ITEM_KERNEL(foldUnits, int keep, GLOBAL int64* RESTRICT sums, GLOBAL int64* RESTRICT totals) {
  BEGIN_ITEM;
  totals[item] = foldStripes(sums, item, kSumCapacity, keep);
}

END_KERNELS
