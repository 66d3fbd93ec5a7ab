#pragma once

#include <optional>
#include <string_view>

#include "model/system.hpp"

namespace brisk {

[[nodiscard]] bool isValidBox(const Matrix& box, Periodicity periodicity);

/// Describes the first value that no simulation could use, such as a negative cut-off, if there is one.
[[nodiscard]] std::optional<std::string_view> findFault(const System& system);

}  // namespace brisk
