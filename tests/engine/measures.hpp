#pragma once

#include <cmath>
#include <span>

#include "engine/fixture.hpp"

// What the tests of dynamics measure, and a system in which the results are known.

namespace brisk::test {

/// The largest excursion of the conserved energy, in kJ/mol.
inline double conservationError(const Trajectory& trajectory) {
  const auto conserved = [](const Observables& o) { return o.potential.total() + trace(o.kinetic) + o.couplingEnergy; };
  const Observables& first = trajectory.energies.at(0);
  double error = 0;
  for (const Observables& observables : trajectory.energies) {
    error = std::max(error, std::abs(conserved(observables) - conserved(first)));
  }
  return error;
}

struct Moments {
  double mean = 0;
  double spread = 0;  ///< The standard deviation.
};

/// Leaves out the first fifth of the run.
inline Moments momentsOf(const Trajectory& trajectory, const std::function<double(const Observables&)>& quantity) {
  const std::span samples = std::span(trajectory.energies).subspan(trajectory.energies.size() / 5);
  double sum = 0, squares = 0;
  for (const Observables& observables : samples) {
    sum += quantity(observables) / static_cast<double>(samples.size());
    squares += std::pow(quantity(observables), 2) / static_cast<double>(samples.size());
  }
  return {sum, std::sqrt(squares - sum * sum)};
}

/// Its distributions are known exactly.
inline System idealGas(int atoms) {
  System system = nonbondedSystem(
      {.waters = 0, .ionPairs = atoms / 2, .chains = 0, .boxLength = 4, .electrostatics = CoulombMethod::kCutoff});
  system.parameters.electrostatics.dielectric = 0;
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  system.parameters.output.energyCalculation = 4;
  return system;
}

}  // namespace brisk::test
