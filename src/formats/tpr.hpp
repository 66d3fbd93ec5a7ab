#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "model/system.hpp"

namespace brisk {

/// Reads a run input file of GROMACS 5.1 to 2026, in either precision. Every index in the result is in range and every
/// number is finite. Throws an Error that names the file and says what to do if it cannot be used.
[[nodiscard]] System readTpr(const std::filesystem::path& path);

/// The same for the contents of a file.
[[nodiscard]] System parseTpr(std::span<const std::byte> bytes);

}  // namespace brisk
