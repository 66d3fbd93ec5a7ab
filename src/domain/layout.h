// A rank searches whole columns of the brick. It holds their atoms, those of the columns within reach, and any that are
// tied to its own; complete columns sort into the same groups on every rank, so the forces have one rank's bits.
// It owns the bundles whose first atom was in one of its columns at the last sort.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

/// The rank that owns `key` needs `atom`. A key of -1 stands for rank 0.
STRUCT(Tie) { int key, atom; };

DEVICE bool isOwnTie(Tie tie, int rank, GLOBAL const uchar* roles) {
  return tie.key < 0 ? rank == 0 : (roles[tie.key] & kOwned) != 0;
}

END_KERNELS
