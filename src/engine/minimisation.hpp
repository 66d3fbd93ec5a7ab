#pragma once

#include <functional>
#include <string>

#include "device/device.hpp"
#include "model/observables.hpp"
#include "model/system.hpp"

namespace brisk {

/// Receives what a minimisation produces. Times are step numbers.
struct MinimisationListener {
  std::function<void(const Observables&)> energies;  ///< Of every step that lowers the energy.
  std::function<void(State)> frame;                  ///< With the arrays that are due.
  std::function<void(const std::string&)> progress;  ///< A line for every step; may be empty.
};

struct MinimisationResult {
  State state;  ///< The lowest point, with its forces.
  MinimisationSummary summary;
};

/// Steepest descent or conjugate gradients. The system must be supported.
[[nodiscard]] MinimisationResult minimise(Device& device, const System& system, const MinimisationListener& listener);

}  // namespace brisk
