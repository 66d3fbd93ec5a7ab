#include "cli/devices.hpp"

#include <fmt/core.h>

#include "brisk/simulation.hpp"

namespace brisk {

void printDevices() {
  for (const BackendStatus& status : listBackends()) {
    fmt::print("  {:8}{}{}\n", status.backend, status.works ? "" : "not available. ", status.detail);
    int number = 0;
    for (const std::string& device : status.devices) fmt::print("    -gpu_id {}  {}\n", number++, device);
  }
}

}  // namespace brisk
