#pragma once

#include "device/device.hpp"

namespace brisk {

/// No bit of its results depends on the number of threads or on timing.
[[nodiscard]] std::unique_ptr<Transform> planCpuTransform(std::array<int, 3> size, void* real, void* spectrum,
                                                          int threads);

}  // namespace brisk
