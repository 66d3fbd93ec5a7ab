#pragma once

#include <optional>
#include <vector>

#include "model/topology.hpp"
#include "motion/update.kernel.h"

namespace brisk {

/// Divides a molecule into the units of motion/update.kernel.h. Returns nothing if its constraints do not allow that.
[[nodiscard]] std::optional<std::vector<kernels::Unit>> unitsOf(const MoleculeType& molecule, const Topology& topology);

}  // namespace brisk
