#pragma once

#include <span>
#include <string>

#include "formats/frame_input.hpp"

namespace brisk {

/// One frame of a compressed trajectory; an .xtc file is a sequence of these.
/// Positions are rounded to multiples of 1/precision nm. Only the atoms listed are written, or all if none is.
/// Throws if a position is not finite or too large for the precision.
[[nodiscard]] std::string encodeXtcFrame(const State& state, double precision, std::span<const int> atoms = {});

[[nodiscard]] PendingFrame readXtcFrame(FrameInput& input);

}  // namespace brisk
