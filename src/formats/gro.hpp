#pragma once

#include <string>

#include "formats/frame_input.hpp"
#include "model/topology.hpp"

namespace brisk {

/// The text of a .gro structure file, with velocities if the state has them.
[[nodiscard]] std::string formatGro(const Topology& topology, const State& state);

/// Takes any number of decimals, and the time and step from the title. Without a time there, it is the step.
[[nodiscard]] PendingFrame readGroFrame(FrameInput& input);

}  // namespace brisk
