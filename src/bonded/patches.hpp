#pragma once

#include <vector>

#include "bonded/bonded_terms.hpp"

namespace brisk {

/// Interactions in patches, as the kernel bondedPatches takes them.
struct Patches {
  /// Reorders the terms' interactions, and pads them to whole patches.
  Patches(BondedTerms& terms, int atomCount);

  int count = 0;
  std::vector<kernels::int4> atoms;    ///< kPatchAtoms for each patch, four at a time; -1 where there are fewer.
  std::vector<kernels::uint> indices;  ///< For each interaction, a byte for each atom: its place in the patch.
};

}  // namespace brisk
