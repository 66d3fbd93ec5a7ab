#include "cli/devices.hpp"

#include <print>

#include "brisk/simulation.hpp"

namespace brisk {

void printDevices() {
  for (const BackendStatus& status : listBackends()) {
    std::println("  {:8}{}{}", status.backend, status.works ? "" : "not available. ", status.detail);
    int number = 0;
    for (const std::string& device : status.devices) std::println("    -gpu_id {}  {}", number++, device);
  }
}

}  // namespace brisk
