#pragma once

#include <string>

#include "model/state.hpp"
#include "model/topology.hpp"

namespace brisk {

/// The text of a .pdb structure file.
[[nodiscard]] std::string formatPdb(const Topology& topology, const State& state);

}  // namespace brisk
