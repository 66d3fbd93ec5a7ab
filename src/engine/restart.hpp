#pragma once

#include <memory>

#include "engine/dynamics.hpp"

namespace brisk {

/// Dynamics from the input, or else from a checkpoint's state, which must be at the schedule's first step: to the same
/// bits if the exact state allows, and else from the rounded numbers. `announce` is told which. This changes the system
/// to suit.
[[nodiscard]] std::unique_ptr<Dynamics> startDynamics(Device& device, System& system, const Schedule& schedule,
                                                      const DynamicsOptions& options, const DynamicsListener& listener,
                                                      const RunState* from,
                                                      const std::function<void(const std::string&)>& announce);

}  // namespace brisk
