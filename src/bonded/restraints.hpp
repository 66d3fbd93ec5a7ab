#pragma once

#include <vector>

#include "bonded/restraints.kernel.h"
#include "model/system.hpp"

namespace brisk {

/// A system's position restraints, harmonic and flat-bottomed, in the kernel's form.
[[nodiscard]] std::vector<kernels::Restraint> restraintsOf(const System& system);

}  // namespace brisk
