#pragma once

#include <CL/cl.h>

#include <memory>
#include <type_traits>

#include "device/device.hpp"
#include "model/error.hpp"

namespace brisk::opencl {

inline void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) throw Error("OpenCL: {} gave error {}.", action, status);
}

template <class Handle, cl_int (*Release)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, decltype([](Handle handle) { Release(handle); })>;

struct Place {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

[[nodiscard]] std::unique_ptr<Transform> planVkFft(const Place& place, std::array<int, 3> size, cl_mem real,
                                                   cl_mem spectrum);

}  // namespace brisk::opencl
