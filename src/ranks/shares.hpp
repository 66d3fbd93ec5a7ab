#pragma once

#include "ranks/ranks.hpp"

namespace brisk {

/// What one of so many parts gets of a total. The first get what is left over.
[[nodiscard]] constexpr int shareOf(int total, int parts, int part) {
  return total / parts + (part < total % parts ? 1 : 0);
}

/// This rank's share of the cores that it may run on, where each core is divided among the ranks that may. It is at
/// least 1. Collective.
[[nodiscard]] int shareOfCores(Ranks& job);

}  // namespace brisk
