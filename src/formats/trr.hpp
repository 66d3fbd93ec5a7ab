#pragma once

#include <string>

#include "model/state.hpp"

namespace brisk {

/// Which of a state's arrays go into a frame.
struct TrrContent {
  bool positions = false;
  bool velocities = false;
  bool forces = false;
};

/// One frame of a full-precision trajectory; a .trr file is a sequence of these.
[[nodiscard]] std::string encodeTrrFrame(const State& state, TrrContent content);

}  // namespace brisk
