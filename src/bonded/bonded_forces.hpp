#pragma once

#include "atoms/share.hpp"
#include "bonded/bonded.kernel.h"
#include "bonded/restraints.kernel.h"

namespace brisk {
namespace kernels {
BlockForm<decltype(bondedForces)> bondedForcesBlockForm();
}

/// Bonds, angles, dihedrals, listed pairs and restraints.
class BondedForces {
 public:
  BondedForces(Device& device, Atoms& atoms, const System& system);

  [[nodiscard]] bool empty() const { return members_.total() + restraints_.total() + distanceRestraints_.total() == 0; }
  /// To be queued after every sort.
  void followSort();
  /// Uses the bonded queue.
  void enqueue(bool measure);

 private:
  Device& device_;
  Atoms& atoms_;
  Share<kernels::int4> members_;
  Buffer<kernels::int4> slots_, patchAtoms_, patchSlots_;
  Buffer<kernels::uint> places_;
  Share<kernels::Interaction> interactions_;
  Buffer<kernels::float4> parameters_;
  Share<kernels::Restraint> restraints_;
  Share<kernels::DistanceRestraint> distanceRestraints_;
  Buffer<kernels::AtomPair> restrainedPairs_;
  BRISK_KERNEL("bonded/bonded.kernel.h", findBondedSlots);
  BRISK_BLOCK_KERNEL("bonded/bonded.kernel.h", bondedForces);
  BRISK_DEVICE_KERNEL("bonded/bonded.kernel.h", bondedPatches);
  BRISK_KERNEL("bonded/restraints.kernel.h", restrainPositions);
  BRISK_KERNEL("bonded/restraints.kernel.h", restrainDistances);
};

}  // namespace brisk
