#pragma once

#include "alchemy/lambda_state.hpp"
#include "alchemy/listed.kernel.h"

namespace brisk {

/// Whether a kind of term may differ between the states.
[[nodiscard]] bool canBePerturbed(Term term);

/// A system without coordinates, and without the interactions that PerturbedTerms takes.
[[nodiscard]] System withoutPerturbedTerms(const System& system);

/// The bonded terms, listed pairs and position restraints that depend on lambda, and the pairs within a decoupled
/// molecule.
class PerturbedTerms {
 public:
  PerturbedTerms(Device& device, LambdaState& state, const System& system);

  /// Uses the bonded queue.
  void enqueue();

 private:
  Device& device_;
  LambdaState& state_;
  kernels::Softening core_;
  kernels::PairModel bare_{};
  Share<kernels::PerturbedTerm> terms_;
  Share<kernels::PerturbedRestraint> restraints_;

  BRISK_KERNEL("alchemy/listed.kernel.h", perturbedTerms);
  BRISK_KERNEL("alchemy/listed.kernel.h", perturbedRestraints);
};

}  // namespace brisk
