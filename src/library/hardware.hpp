#pragma once

#include "brisk/engine.hpp"
#include "device/stage_timers.hpp"

// The device of a ForceCalculator or a Simulation, in the public interface's terms.

namespace brisk {

[[nodiscard]] std::unique_ptr<Device> deviceFor(const EngineOptions& options);
[[nodiscard]] StageTimings timingsOf(const StageTimers& timers);

}  // namespace brisk
