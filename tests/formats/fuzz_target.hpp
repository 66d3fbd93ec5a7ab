#pragma once

#include <string>
#include <string_view>

#include "model/system.hpp"

namespace brisk::test {

/// Reads bytes as a file with this extension, as far as they go. Returns the message of the Error that refuses them, or
/// nothing. Checkpoints and trajectories must be of the system.
std::string refusalOf(std::string_view extension, std::string_view bytes, const System& system);

}  // namespace brisk::test
