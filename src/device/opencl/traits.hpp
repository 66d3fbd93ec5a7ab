#pragma once

#include "device/device.hpp"
#include "device/opencl/opencl.hpp"

namespace brisk::opencl {

/// What one device can do, and how its kernels are compiled.
struct Traits {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  DeviceInfo info;
  bool hasWideAtomics = false;
  std::string compiler;   ///< Changes whenever binaries might.
  std::string options;    ///< With the macros that the dialect reads.
  int unitRegisters = 0;  ///< Where the compiler takes a limit on a thread's share of them.
  /// PoCL compiles one program at a time, finishes a kernel at its first launch, and keeps its own cache. A program
  /// that is compiled early or asked for its binary costs far more there than it saves.
  /// Oclgrind gets the same treatment, because it crashes when two threads compile at once.
  bool compilesLate = false;
};

/// All devices of all platforms.
[[nodiscard]] std::vector<Traits> findDevices();
[[nodiscard]] std::unique_ptr<Device> open(const Traits& traits);

}  // namespace brisk::opencl
