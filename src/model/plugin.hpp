#pragma once

#include <string_view>

namespace brisk {

/// Loads a plug-in for good, from beside the program or else from the library path, and returns one of its symbols, or
/// null if it lacks that. If it does not load, throws an Error that starts with `title`.
[[nodiscard]] void* symbolOfPlugin(const char* file, const char* symbol, std::string_view title);

}  // namespace brisk
