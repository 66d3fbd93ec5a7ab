#pragma once

#include <vector>

#include "model/topology.hpp"

namespace brisk {

/// In a whole molecule, the atom is at the periodic image that is nearest to its anchor.
struct Placement {
  int atom;
  int anchor;
};

/// The edges of a spanning forest, in an order that places every anchor before the atoms that hang on it.
[[nodiscard]] std::vector<Placement> placementOrder(const MoleculeType& molecule);

}  // namespace brisk
