// The two pair lists.
//
// The outer list gives each group a stage: its own 64 slots, then its half of the periodic images of atoms within the
// outer radius. Specials, which have exclusions with the group, come first, then other atoms with Lennard-Jones
// parameters, then atoms with only a charge. A stage too large for local memory is dealt out over several tiles, each
// with the group's own slots; pairs within the group belong to the first.
//
// The inner list has a stage too, of the atoms that any row uses, in the same order. It gives each cluster of a tile a
// row: the indices in that stage of the atoms within the inner radius of any of the cluster's. Those with exclusions
// come first. A row is padded to whole batches of 32 with the 32 indices after the stage's last atom.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

STRUCT(ListShape) {
  int tilesPerGroup;
  int candidates;         ///< Capacities: neighbouring groups of a group,
  int stage, innerStage;  ///< atoms of a stage with its padding,
  int specials;           ///< own slots and specials of a stage,
  int row;                ///< and an eighth of the entries of a tile's rows.
  float outerRadius, innerRadius;
  float chargeShortfall;  ///< A pair in which an atom has only a charge needs radii that are shorter by this.
};

/// Ends of the sections of a stage. `count` is 0 for a tile without work.
WIDE_STRUCT(Tile) {
  int specialEnd, lennardJonesEnd, count;
  int entries;  ///< Of all rows with their padding, in the inner list.
};

/// Ends of the sections of a row, and how many of the cluster's own atoms have Lennard-Jones parameters.
WIDE_STRUCT(Row) {
  int maskedEnd, lennardJonesEnd, count;
  uchar lennardJonesAtoms, cluster;
  ushort firstBatch;  ///< A tile's rows lie back to back.
};

/// Empty own slots are staged at this x, and the padding at its negative.
#define FAR_AWAY 1e5F

// A stage entry is a slot, below two bits for each box vector: the lattice shift modulo 4.
enum { kSlotBits = 26, kSlotMask = (1 << kSlotBits) - 1 };

DEVICE uint shiftBits(int x, int y, int z) { return ((uint)x & 3) << 30 | ((uint)y & 3) << 28 | ((uint)z & 3) << 26; }

/// Where a stage entry is, in nm from the group's origin.
DEVICE float3 stagedPosition(uint entry, int4 position, int4 origin, Triangle toLength) {
  const uint top = 3U << kFractionBits;
  return lengthOf((int)((uint)position.x - (uint)origin.x + (entry & top)),
                  (int)((uint)position.y - (uint)origin.y + (entry << 2 & top)),
                  (int)((uint)position.z - (uint)origin.z + (entry << 4 & top)), toLength);
}

// Each of a stage's own slots and specials has 64 exclusion bits, one for each slot of the group; byte c is for
// cluster c. An atom excludes itself.

END_KERNELS
