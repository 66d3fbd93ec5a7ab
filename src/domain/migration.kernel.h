// Deals the atoms out among the ranks before a sort. The order in which they arrive is left to chance, and the sort
// does not depend on it.
#pragma once

#include "atoms/brick.h"
#include "domain/layout.h"

BEGIN_KERNELS

/// A rank lacks an atom that is tied to one of its own.
STRUCT(Request) { int atom, rank; };

/// Per own atom: finds its column, and counts its work there.
ITEM_KERNEL(weighColumns, Grid grid, GLOBAL const Cell* RESTRICT cell, GLOBAL const int4* RESTRICT positions,
            GLOBAL const int* RESTRICT atoms, GLOBAL const uchar* RESTRICT atomWork, GLOBAL int* RESTRICT indexOf,
            GLOBAL int* RESTRICT columns, GLOBAL int* RESTRICT columnWork) {
  BEGIN_ITEM;
  const Triangle m = cell->toLength;
  const int column = columnOf(grid, intoBrick(positions[item], m).place, m);
  columns[item] = column;
  indexOf[atoms[item]] = item;
  atomicAddInt(columnWork + column, atomWork[atoms[item]]);
}

/// Per own atom, and then per request: addresses a copy to each rank that needs one. See Courier::address.
/// Only the owner's copy has a velocity and a mass.
ITEM_KERNEL(routeAtoms, int count, int fill, GLOBAL int* RESTRICT cursors, GLOBAL const int4* RESTRICT positions,
            GLOBAL const float4* RESTRICT velocities, GLOBAL const int* RESTRICT atoms,
            GLOBAL const int* RESTRICT columns, GLOBAL const int* RESTRICT indexOf, GLOBAL const int* RESTRICT leaders,
            GLOBAL const int* RESTRICT columnRanks, GLOBAL const int* RESTRICT holderStarts,
            GLOBAL const int* RESTRICT holders, GLOBAL const Request* RESTRICT requests,
            GLOBAL int4* RESTRICT toPositions, GLOBAL float4* RESTRICT toVelocities, GLOBAL int* RESTRICT toAtoms,
            GLOBAL int* RESTRICT toOwners) {
  BEGIN_ITEM;
  const bool requested = item >= count;
  const int atom = requested ? requests[item - count].atom : atoms[item], index = requested ? indexOf[atom] : item;
  if (index >= count || atoms[index] != atom) return;  // Another rank answers. Its index here is an old one.
  const int owner = columnRanks[columns[indexOf[leaders[atom]]]];
  const int first = holderStarts[columns[index]], end = requested ? first : holderStarts[columns[index] + 1];
  for (int k = first; k <= end; ++k) {
    const int rank = k < end ? holders[k] : requested ? requests[item - count].rank : owner;
    if (k < end && rank == owner) continue;
    const int at = atomicAddInt(cursors + rank, 1);
    if (!fill) continue;
    toPositions[at] = positions[index];
    toVelocities[at] = rank == owner ? velocities[index] : vec4(0, 0, 0, 0);
    toAtoms[at] = atom;
    toOwners[at] = owner;
  }
}

/// Per atom that was held.
ITEM_KERNEL(forgetAtoms, GLOBAL const int* RESTRICT atoms, GLOBAL int* RESTRICT slotOf, GLOBAL uchar* RESTRICT roles) {
  BEGIN_ITEM;
  slotOf[atoms[item]] = -1;
  roles[atoms[item]] = 0;
}

/// Per atom that has arrived.
ITEM_KERNEL(noteArrivals, int rank, GLOBAL const int* RESTRICT atoms, GLOBAL const int* RESTRICT owners,
            GLOBAL int* RESTRICT slotOf, GLOBAL uchar* RESTRICT roles, GLOBAL int* RESTRICT ownerOf) {
  BEGIN_ITEM;
  const int atom = atoms[item];
  slotOf[atom] = item;
  roles[atom] = owners[item] == rank ? kOwned : 0;
  ownerOf[atom] = owners[item];
}

/// Per tie: lists its atom if this rank needs it and lacks it.
ITEM_KERNEL(findMissing, int rank, GLOBAL const Tie* RESTRICT ties, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const uchar* RESTRICT roles, GLOBAL int* RESTRICT missing, GLOBAL int* RESTRICT missingCount) {
  BEGIN_ITEM;
  const Tie tie = ties[item];
  if (isOwnTie(tie, rank, roles) && slotOf[tie.atom] < 0) missing[atomicAddInt(missingCount, 1)] = tie.atom;
}

/// Per group, after the sort: says which of its slots are this rank's own and which are halo, and empties its origin if
/// another rank searches it.
ITEM_KERNEL(classifySlots, int rank, GLOBAL const int* RESTRICT atomOf, GLOBAL const int* RESTRICT groupColumns,
            GLOBAL const int* RESTRICT columnRanks, GLOBAL int4* RESTRICT origins, GLOBAL uchar* RESTRICT roles,
            GLOBAL uchar* RESTRICT halo, GLOBAL int* RESTRICT ownSlots, GLOBAL int* RESTRICT ownCount) {
  BEGIN_ITEM;
  const bool searched = columnRanks[groupColumns[item]] == rank;
  if (!searched) origins[item].w = 0;
  uint64 own = 0;
  for (int k = 0; k < kGroupSize; ++k) {
    const int slot = item * kGroupSize + k, atom = atomOf[slot];
    const bool owned = atom >= 0 && (roles[atom] & kOwned) != 0;
    own |= (uint64)owned << k;
    halo[slot] = atom < 0 || owned ? kNoHalo : searched ? kNeededHalo : kIdleHalo;
    if (atom >= 0 && searched) roles[atom] |= kSearched;
  }
  int next = atomicAddInt(ownCount, bitCount(own));
  for (int k = 0; k < kGroupSize; ++k) {
    if (own >> k & 1) ownSlots[next++] = item * kGroupSize + k;
  }
}

/// Per tie, after that.
ITEM_KERNEL(markTied, int rank, GLOBAL const Tie* RESTRICT ties, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const uchar* RESTRICT roles, GLOBAL uchar* RESTRICT halo) {
  BEGIN_ITEM;
  const Tie tie = ties[item];
  if (isOwnTie(tie, rank, roles) && (roles[tie.atom] & kOwned) == 0) halo[slotOf[tie.atom]] = kNeededHalo;
}

END_KERNELS
