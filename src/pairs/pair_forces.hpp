#pragma once

#include "pairs/pair_forces.kernel.h"
#include "pairs/pair_lists.hpp"

namespace brisk {

/// Lennard-Jones and short-range Coulomb forces.
class PairForces {
 public:
  PairForces(Device& device, Atoms& atoms, const PairLists& lists, const kernels::PairModel& model);

  /// To be called whenever the lists' shape or the width of the force sums has changed.
  void plan();
  /// The first call after a search must prune.
  void enqueue(bool prune, bool measure, bool energies, Locality locality = Locality::kAll);

 private:
  Device& device_;
  Atoms& atoms_;
  const PairLists& lists_;
  kernels::PairModel model_;
  int resident_ = 1;
  Buffer<kernels::float2> table_;
  BRISK_GROUP_KERNEL("pairs/pair_forces.kernel.h", pairForces);
  decltype(pairForces_) withEnergies_ = pairForces_.twin();
};

}  // namespace brisk
