#pragma once

#include "device/device.hpp"

namespace brisk {

/// Makes a device without double precision complete: the few item kernels that need it run on the host, on copies of
/// their buffers. Each of their launches waits for the device. The device must lay striped sums out as the host does.
[[nodiscard]] std::unique_ptr<Device> assistedByHost(std::unique_ptr<Device> device);

}  // namespace brisk
