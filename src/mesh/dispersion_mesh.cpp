#include "mesh/dispersion_mesh.hpp"

#include <algorithm>

#include "physics/dispersion_split.hpp"

namespace brisk {
namespace {

MeshPotential potentialOf(const DispersionSplit& split) {
  return {split.cutoff(), split.moment(), [split](double s) { return split.spectrum(s); }};
}

}  // namespace

DispersionMesh::DispersionMesh(Device& device, Atoms& atoms, const RunParameters& parameters, const Matrix& box)
    : device_(device),
      atoms_(atoms),
      mesh_(device, atoms, {parameters.mesh.size, parameters.mesh.order},
            potentialOf(DispersionSplit(parameters.lennardJones)), box) {
  for (const DispersionFactor& factor : factorise(atoms.types().meshTable(), atoms.types().count)) {
    const std::vector<float> weights(factor.weights.begin(), factor.weights.end());
    const auto [least, most] = std::ranges::minmax(factor.weights);
    factors_.push_back(
        {{device, weights}, {&strengths_, std::max(most, -least), factor.sign, kernels::kSumDispersionMesh}});
  }
}

void DispersionMesh::enqueue(bool newBox, bool measure, StageTimers& timers) {
  const Slots& s = atoms_.slots();
  strengths_.reserve(device_, s.count);
  for (const Factor& factor : factors_) {
    weighAtoms_(Queue::kMesh, s.count, s.types, factor.weights, strengths_);
    mesh_.enqueue(factor.sources, std::exchange(newBox, false), measure, timers);
  }
}

}  // namespace brisk
