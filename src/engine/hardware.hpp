#pragma once

#include "brisk/simulation.hpp"
#include "device/device.hpp"
#include "ranks/ranks.hpp"

namespace brisk {

/// The device, and the number of threads, that the options give to this rank of a job. Collective.
[[nodiscard]] DeviceRequest hardwareFor(const RunOptions& options, Ranks& job);

}  // namespace brisk
