#pragma once

#include <functional>
#include <optional>

#include "applied/applied_forces.hpp"
#include "engine/force_field.hpp"
#include "motion/coupling.hpp"

namespace brisk {

/// Evaluates the atoms where they are, and moves nothing.
struct AtRest {
  struct Work {
    bool newBox = false;
    bool search = true;    ///< Without it, the outer list must still hold.
    bool energies = true;  ///< Without them, the result is blank.
  };

  /// The energies at the time of a step, or nothing if a force is not finite or too large to sum. Leaves the forces
  /// clear, after `useForces` has seen them and the work that was done, and the coupling's kinetic energies at 0.
  [[nodiscard]] std::optional<Observables> evaluate(std::int64_t step, Work work,
                                                    const std::function<void(const Work&)>& useForces = {}) const;

  Device& device;
  Atoms& atoms;
  ForceField& forces;
  Coupling& coupling;
  AppliedForces& applied;
  bool replays = false;  ///< `useForces` then follows the rules of Device::replay.
};

}  // namespace brisk
