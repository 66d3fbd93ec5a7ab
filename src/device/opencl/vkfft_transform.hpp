#pragma once

#include <CL/cl.h>

#include "device/device.hpp"

namespace brisk::opencl {

struct Place {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  std::function<cl_command_queue()> queue;  ///< Asked before each transform.
};

[[nodiscard]] std::unique_ptr<Transform> planVkFft(Place place, std::array<int, 3> size, cl_mem real, cl_mem spectrum);

}  // namespace brisk::opencl
