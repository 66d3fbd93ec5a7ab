#pragma once

namespace brisk {

/// Each backend, with the device that it would use or why it has none, and all its devices as -gpu_id numbers them.
void printDevices();

}  // namespace brisk
