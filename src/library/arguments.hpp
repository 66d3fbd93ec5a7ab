#pragma once

#include <format>
#include <span>
#include <stdexcept>

#include "brisk/model.hpp"
#include "model/system.hpp"

// Checks of what a caller passes. They throw a std::invalid_argument that starts with the argument's name.

namespace brisk {

template <class... Args>
void requireArgument(bool holds, std::format_string<Args...> format, Args&&... args) {
  if (!holds) throw std::invalid_argument(std::format(format, std::forward<Args>(args)...));
}

void requireOnePerAtom(std::string_view name, std::size_t size, int atoms);
void requireUsableBox(const Matrix& box, const RunParameters& parameters);
[[noreturn]] void refusePosition(int atom);

/// Checks the state, and makes it the one from which the system starts.
void startFrom(const SimulationState& state, System& system);

}  // namespace brisk
