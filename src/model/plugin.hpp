#pragma once

#include <string_view>

namespace brisk {

/// Loads a plug-in for good, and returns one of its symbols, or null if it lacks that. It may lie beside the program,
/// in lib/brisk of the prefix of the program or of Brisk's library, or on the library path. If it does not load, this
/// throws an Error that starts with `title`.
[[nodiscard]] void* symbolOfPlugin(const char* file, const char* symbol, std::string_view title);

}  // namespace brisk
