#pragma once

#include "alchemy/lambda_state.hpp"
#include "alchemy/pairs.kernel.h"
#include "pairs/pair_lists.hpp"

namespace brisk {

[[nodiscard]] kernels::Softening softeningOf(const RunParameters& parameters);

/// The non-bonded pairs that have a perturbed atom, excluded ones among them.
class PerturbedPairs {
 public:
  PerturbedPairs(Device& device, LambdaState& state, const PairLists& lists, const System& system);

  /// Queues the update of `states`, which is due after every sort.
  void followSort();
  /// By slot.
  [[nodiscard]] const Buffer<kernels::AtomStates>& states() const { return states_; }

  /// To follow the lists' plan.
  void plan(const kernels::PairModel& model);
  /// As PairLists::grow.
  bool grow(std::span<const int> status);

  /// These two use the bonded queue. A search follows that of the lists.
  void search();
  void enqueue();

 private:
  void allocate(double partners);

  Device& device_;
  LambdaState& state_;
  const PairLists& lists_;
  kernels::Softening core_;
  kernels::PairModel model_{};
  kernels::RowShape shape_{};
  float radius_ = 0;
  Buffer<kernels::AtomStates> byAtom_, states_;
  Buffer<kernels::uchar> perturbedBits_, energyGroupOf_;
  Buffer<kernels::PerturbedAtom> perturbed_;
  Buffer<int> excluded_;
  Buffer<kernels::RowLengths> rowLengths_;
  Buffer<kernels::uint> rows_;
  Buffer<kernels::float2> table_;

  static constexpr const char* kFile = "alchemy/pairs.kernel.h";
  BRISK_KERNEL(kFile, placeStates);
  BRISK_KERNEL(kFile, findPartners);
  BRISK_KERNEL(kFile, perturbedPairs);
  decltype(perturbedPairs_) forcesAlone_ = perturbedPairs_.twin();
};

}  // namespace brisk
