#pragma once

#include <string>

#include "model/observables.hpp"
#include "model/run_parameters.hpp"

// The pullx and pullf files, with GROMACS's columns and legends.

namespace brisk {

[[nodiscard]] std::string formatPullPositionHead(const Pulling& pulling);
[[nodiscard]] std::string formatPullPositions(const Pulling& pulling, const PullFrame& frame);
[[nodiscard]] std::string formatPullForceHead(const Pulling& pulling);
[[nodiscard]] std::string formatPullForces(const PullFrame& frame);

}  // namespace brisk
