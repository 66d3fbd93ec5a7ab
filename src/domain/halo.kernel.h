// Packs and unpacks what travels at every step: positions to the halos, and forces back.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

/// Per slot: addresses the atom to its owner, if it is needed. See Courier::address.
ITEM_KERNEL(listHalo, int fill, GLOBAL int* RESTRICT cursors, GLOBAL const uchar* RESTRICT halo,
            GLOBAL const int* RESTRICT atomOf, GLOBAL const int* RESTRICT ownerOf, GLOBAL int* RESTRICT slots,
            GLOBAL int* RESTRICT atoms) {
  BEGIN_ITEM;
  if (halo[item] != kNeededHalo) return;
  const int at = atomicAddInt(cursors + ownerOf[atomOf[item]], 1);
  if (!fill) return;
  slots[at] = item;
  atoms[at] = atomOf[item];
}

// The others take an item for each slot of a list.

ITEM_KERNEL(packPositions, GLOBAL const int* RESTRICT slots, GLOBAL const int4* RESTRICT positions,
            GLOBAL int4* RESTRICT packed) {
  BEGIN_ITEM;
  packed[item] = positions[slots[item]];
}

ITEM_KERNEL(unpackPositions, GLOBAL const int* RESTRICT slots, GLOBAL const int4* RESTRICT packed,
            GLOBAL int4* RESTRICT positions) {
  BEGIN_ITEM;
  positions[slots[item]] = packed[item];
}

/// A packed force is three sums, as wide as the slots'. Those are cleared.
ITEM_KERNEL(packForces, ForceLayout layout, GLOBAL const int* RESTRICT slots, GLOBAL int* RESTRICT forces,
            GLOBAL int* RESTRICT packed) {
  BEGIN_ITEM;
  const int slot = slots[item];
  UNROLL for (int c = 0; c < 3; ++c) {
    if (layout.wide) {
      ((GLOBAL int64*)packed)[3 * item + c] = ((GLOBAL const int64*)forces)[slot + c * layout.stride];
    } else {
      packed[3 * item + c] = forces[slot + c * layout.stride];
    }
  }
  clearForce(forces, layout, slot);
}

ITEM_KERNEL(unpackForces, ForceLayout layout, GLOBAL const int* RESTRICT slots, GLOBAL const int* RESTRICT packed,
            GLOBAL int* RESTRICT forces) {
  BEGIN_ITEM;
  int64 units[3];
  UNROLL for (int c = 0; c < 3; ++c) {
    units[c] = layout.wide ? ((GLOBAL const int64*)packed)[3 * item + c] : packed[3 * item + c];
  }
  addToSlot(forces, layout, slots[item], units[0], units[1], units[2]);
}

END_KERNELS
