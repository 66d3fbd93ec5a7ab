#include "mesh/mesh_trials.hpp"

#include <cmath>

#include "model/constants.h"
#include "physics/pair_potential.hpp"

namespace brisk {

MeshTrial::MeshTrial(Device& device, Atoms& atoms, const PairLists& lists, const System& system, const Matrix& box,
                     const MeshPlan& plan)
    : device_(device),
      atoms_(atoms),
      charges_(chargesOf(system)),
      mesh_(device, atoms, plan.grid, potentialOf(plan.split), box),
      pairs_(device, atoms, lists, makeCoulombModel(plan.split, system.parameters.electrostatics.modifier)) {
  pairs_.plan();
}

MeshTrial::Result MeshTrial::run() {
  StageTimers timers(device_, false);
  pairs_.plan();
  device_.order(Queue::kMesh, Queue::kMain);
  mesh_.enqueue(charges_, true, true, timers);
  pairs_.enqueue(true, true, true);
  device_.order(Queue::kMain, Queue::kMesh);
  if (Sharing* sharing = atoms_.sharing()) sharing->returnForces(atoms_.slots());
  atoms_.saveForces();
  atoms_.clearForces();
  return {atoms_.downloadForces(), atoms_.takeSums()};
}

MeshErrors errorsOf(const MeshTrial::Result& found, const MeshTrial::Result& exact, const Matrix& box) {
  const auto atoms = static_cast<double>(exact.forces.size());
  double squares = 0;
  for (std::size_t atom = 0; atom < exact.forces.size(); ++atom) {
    for (int d = 0; d < 3; ++d) squares += std::pow(found.forces[atom].at(d) - exact.forces[atom].at(d), 2);
  }
  const auto off = [&](int sum) { return found.sums[sum] - exact.sums[sum]; };
  return {.force = std::sqrt(squares / atoms),
          .energy = std::abs(off(kernels::kSumMesh) + off(kernels::kSumCoulomb)) / atoms,
          .pressure = 2 * BRISK_BAR / volume(box) * std::max({std::abs(off(0)), std::abs(off(2)), std::abs(off(5))})};
}

}  // namespace brisk
