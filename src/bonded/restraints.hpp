#pragma once

#include <vector>

#include "bonded/restraints.kernel.h"
#include "model/system.hpp"

namespace brisk {

/// A system's position restraints, harmonic and flat-bottomed, in the kernel's form.
[[nodiscard]] std::vector<kernels::Restraint> restraintsOf(const System& system);

/// Its distance restraints likewise. Consecutive pairs with one label make one restraint.
struct DistanceRestraintList {
  explicit DistanceRestraintList(const System& system);

  std::vector<kernels::DistanceRestraint> restraints;
  std::vector<kernels::AtomPair> pairs;
};

}  // namespace brisk
