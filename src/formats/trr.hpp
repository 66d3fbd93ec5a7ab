#pragma once

#include <string>

#include "formats/frame_input.hpp"

namespace brisk {

/// Which of a state's arrays go into a frame.
struct TrrContent {
  bool positions = false;
  bool velocities = false;
  bool forces = false;
};

/// One frame of a full-precision trajectory; a .trr file is a sequence of these.
[[nodiscard]] std::string encodeTrrFrame(const State& state, TrrContent content, double lambda = 0);

/// Takes either precision, and leaves out the forces.
[[nodiscard]] PendingFrame readTrrFrame(FrameInput& input);

}  // namespace brisk
