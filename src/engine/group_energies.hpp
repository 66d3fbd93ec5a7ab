#pragma once

#include "engine/group_energies.kernel.h"
#include "pairs/pair_lists.hpp"

namespace brisk {

/// Splits the short-range and 1-4 energies by pairs of energy groups. Perturbed pairs add their own.
class GroupEnergies {
 public:
  GroupEnergies(Device& device, const Atoms& atoms, const PairLists& lists, const System& system,
                const kernels::PairModel& model);

  /// Adds to the step's sums, on the main queue.
  void enqueue();

 private:
  Device& device_;
  const Atoms& atoms_;
  const PairLists& lists_;
  kernels::PairModel model_;
  Buffer<kernels::uchar> groupOf_;
  Buffer<kernels::float2> table_;
  Share<kernels::ListedPair> listedPairs_;

  static constexpr const char* kFile = "engine/group_energies.kernel.h";
  BRISK_KERNEL(kFile, sumStagesByGroup);
  BRISK_KERNEL(kFile, sumListedByGroup);
};

}  // namespace brisk
