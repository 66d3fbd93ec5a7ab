#pragma once

#include <vector>

#include "bonded/bonded.kernel.h"
#include "model/system.hpp"

namespace brisk {

[[nodiscard]] bool isSupportedBondedTerm(Term term);

/// A topology's bonded interactions in the kernel's form, ordered by term.
struct BondedTerms {
  explicit BondedTerms(const System& system);

  std::vector<kernels::int4> atoms;
  std::vector<kernels::Interaction> interactions;
  std::vector<kernels::float4> parameters;
  int rareFormulas = 0;  ///< Bit n is set if formula n is rare and in use.
};

}  // namespace brisk
