#pragma once

#include <functional>
#include <optional>

#include "applied/applied_forces.hpp"
#include "engine/force_field.hpp"
#include "motion/coupling.hpp"

namespace brisk {

/// Evaluates the atoms where they are, after a search of their own, and moves nothing.
struct AtRest {
  /// The energies at the time of a step, or nothing if a force is not finite or too large to sum. Leaves the forces
  /// clear, after `useForces` has seen them, and the coupling's kinetic energies at 0.
  [[nodiscard]] std::optional<Observables> evaluate(std::int64_t step, bool newBox,
                                                    const std::function<void()>& useForces = {}) const;

  Device& device;
  Atoms& atoms;
  ForceField& forces;
  Coupling& coupling;
  AppliedForces& applied;
};

}  // namespace brisk
