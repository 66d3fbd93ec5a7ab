#pragma once

#include "ranks/ranks.hpp"

namespace brisk {

/// This process among those that a launcher has started, by its environment. Without a launcher it is the only one.
[[nodiscard]] Ranks::Place launchedPlace();

/// The group of these. Where there are several, the first call loads the MPI plug-in and joins them until the process
/// exits, or throws an Error that says why it cannot.
[[nodiscard]] Ranks& launchedRanks();

}  // namespace brisk
