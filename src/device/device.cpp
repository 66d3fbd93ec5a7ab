#include "device/device.hpp"

#include "device/backends.hpp"
#include "model/error.hpp"

namespace brisk {

std::unique_ptr<Device> openDevice(const DeviceRequest& request) {
  using Kind = DeviceRequest::Kind;
  if (request.backend == "opencl") return openOpenClDevice(request.kind);
  if (request.backend == "cuda") {
    if (request.kind == Kind::kCpu) throw Error("The CUDA backend does not run on a CPU.");
    return openCudaDevice();
  }
  if (request.backend == "cpu") {
    if (request.kind == Kind::kGpu) throw Error("The CPU backend does not run on a GPU.");
    return openCpuDevice(request.threads);
  }
  if (!request.backend.empty()) throw Error("There is no backend '{}': choose cpu, cuda or opencl.", request.backend);
  if (request.kind == Kind::kCpu) return openCpuDevice(request.threads);

  std::string reasons;
  for (const auto open : {openCudaDevice, +[] { return openOpenClDevice(Kind::kGpu); }}) {
    try {
      return open();
    } catch (const Error& error) {
      reasons += fmt::format("\n  {}", error.what());
    }
  }
  if (request.kind == Kind::kGpu) throw Error("A GPU was asked for, but none can be used:{}", reasons);
  return openCpuDevice(request.threads);
}

}  // namespace brisk
