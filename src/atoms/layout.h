// Atoms live in slots, in spatial order. Eight slots make a cluster and eight clusters a group, each as compact as the
// atoms allow. A group's atoms fill its first slots; within a cluster those with Lennard-Jones parameters come first.
#pragma once

#include "physics/cell.h"

BEGIN_KERNELS

enum { kClusterSize = 8, kGroupClusters = 8, kGroupSize = 64 };

/// The box is cut into the brick [0, xx) x [0, yy) x [0, zz), and the brick into columns along z. A column's groups
/// are consecutive and ascend in z.
STRUCT(Grid) {
  int columnsX, columnsY;
  int bins;    ///< Per column, for sorting.
  int groups;  ///< An upper bound; the last ones may be empty.
};

STRUCT(Bounds) { float4 low, high; };

/// What a rank does for an atom that it holds, as bits. A rank that runs alone does both for all.
enum {
  kOwned = 1,    ///< It moves the atom.
  kSearched = 2  ///< The atom is in one of its columns, whose pair lists and mesh transfers it computes.
};

/// What a slot is to a rank. The atoms of the halo are owned by others, and their positions travel only if needed.
enum { kNoHalo, kIdleHalo, kNeededHalo };

/// What went wrong on the device since the host last looked. The "needed" entries are maxima.
enum {
  kNeededCandidates,
  kNeededStage,
  kNeededInnerStage,
  kNeededSpecials,
  kNeededRow,
  kNeededPartners,  ///< Of a perturbed atom.
  kNeededWideForces,
  kFailedStep,  ///< 0, or 1 more than the low 30 bits of the first step that went wrong.
  kFailedAtom,  ///< 1 more than an atom that it went wrong for, or 0 if it was the box.
  kStatusCount
};

DEVICE void reportFailure(GLOBAL int* status, int64 step, int atom) {
  const int code = (int)(step & kFractionMask) + 1, earlier = atomicAddInt(status + kFailedStep, 0);
  if (earlier != 0 && earlier != code) return;
  atomicMaxInt(status + kFailedStep, code);
  atomicMaxInt(status + kFailedAtom, atom + 1);
}

/// The slots of up to four atoms. One that is absent is -1 in both.
DEVICE int4 slotsOf(int4 atoms, GLOBAL const int* slotOf) {
  return ints4(atoms.x < 0 ? -1 : slotOf[atoms.x], atoms.y < 0 ? -1 : slotOf[atoms.y],
               atoms.z < 0 ? -1 : slotOf[atoms.z], atoms.w < 0 ? -1 : slotOf[atoms.w]);
}

END_KERNELS
