#pragma once

#include <vector>

#include "model/system.hpp"

namespace brisk {

/// A bundle is the atoms that an update treats together: a unit or patch, with the virtual sites built from them. One
/// rank owns all of a bundle. Returns for each atom the first of its bundle.
[[nodiscard]] std::vector<int> bundleLeadersOf(const System& system);

/// What each atom adds to the work of its column, from the pairs and listed terms that it brings.
[[nodiscard]] std::vector<std::uint8_t> atomWorkOf(const System& system);

}  // namespace brisk
