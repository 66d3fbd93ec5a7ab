#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

// What can be told from kernel text without compiling it. The text must be laid out by clang-format, so that a
// definition starts a line. All branches of an #if count.

namespace brisk {

using Names = std::set<std::string, std::less<>>;

/// Without their comments.
[[nodiscard]] std::vector<std::string> linesOf(std::string_view text);
/// In order, with repetitions.
[[nodiscard]] std::vector<std::string> identifiersIn(std::string_view line);

/// The kernels, functions, types and macros that involve `double`, by themselves or through one another.
[[nodiscard]] Names needingDouble(std::string_view text);
/// The text less those kernels, functions and types.
[[nodiscard]] std::string withoutDouble(std::string_view text);

}  // namespace brisk
