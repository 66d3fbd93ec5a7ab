#pragma once

#include <string>

#include "model/state.hpp"
#include "model/topology.hpp"

namespace brisk {

/// The text of a .gro structure file, with velocities if the state has them.
[[nodiscard]] std::string formatGro(const Topology& topology, const State& state);

}  // namespace brisk
