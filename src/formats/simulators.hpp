#pragma once

#include <algorithm>

#include "model/system.hpp"

namespace brisk {

/// GROMACS 2026 has two simulators for velocity Verlet, and chooses by the input. It takes a checkpoint only in the
/// form of that one. The velocities of a continuation are half a step old to the modular one, and of the full step
/// otherwise.
[[nodiscard]] inline bool runsOnModularSimulator(const System& system) {
  const RunParameters& parameters = system.parameters;
  const auto isPresent = [&](Term term) {
    return (isVirtualSite(term) || term == Term::kDistanceRestraint) && system.topology.interactionCount(term) > 0;
  };
  return parameters.integrator == Integrator::kVelocityVerlet && !parameters.hasFrozenAtoms() &&
         !parameters.anneals() &&
         std::ranges::count(parameters.accelerations, Vector{}) == std::ssize(parameters.accelerations) &&
         parameters.pairList.interval != 0 && std::ranges::none_of(allOf<Term>(), isPresent);
}

}  // namespace brisk
