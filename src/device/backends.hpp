#pragma once

#include "device/device.hpp"

// Each of these throws an Error that says why the backend is not available.

namespace brisk {

[[nodiscard]] std::unique_ptr<Device> openCpuDevice(int threads);
[[nodiscard]] std::unique_ptr<Device> openCudaDevice();
/// With Kind::kAny, a GPU is preferred.
[[nodiscard]] std::unique_ptr<Device> openOpenClDevice(DeviceRequest::Kind kind);

}  // namespace brisk
