#pragma once

#include "model/system.hpp"

namespace brisk {

/// Throws one Error that names every setting of the system that cannot be run.
void requireSupported(const System& system);

/// Throws an Error if atoms could meet two images of each other within the cut-off.
void requireRoomForCutoff(const RunParameters& parameters, const Matrix& box);

}  // namespace brisk
