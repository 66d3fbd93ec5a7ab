#include "formats/periodic_images.hpp"

#include <cmath>

#include "model/placement.hpp"

namespace brisk {
namespace {

int periodicDimensions(Periodicity periodicity) {
  if (periodicity == Periodicity::kNone) return 0;
  return periodicity == Periodicity::kXy ? 2 : 3;
}

/// Moves a position into the rectangular cell with the given lower corner. The box is lower triangular, so going from
/// z to x never undoes a component that is already right.
void moveIntoCell(AtomVector& position, const Vector& corner, const Matrix& box, int dimensions) {
  Vector moved{position[0], position[1], position[2]};
  for (int d = dimensions - 1; d >= 0; --d) {
    const double offset = moved[d] - corner[d];
    if (offset >= 0 && offset < box[d][d]) continue;
    const double cells = std::floor(offset / box[d][d]);
    for (int e = 0; e <= d; ++e) moved[e] -= cells * box[d][e];
  }
  for (int d = 0; d < 3; ++d) position[d] = static_cast<float>(moved[d]);
}

}  // namespace

void putInBox(State& state, Periodicity periodicity) {
  const int dimensions = periodicDimensions(periodicity);
  for (AtomVector& position : state.positions) moveIntoCell(position, {}, state.box, dimensions);
}

void makeMoleculesWhole(State& state, const Topology& topology, Periodicity periodicity) {
  const int dimensions = periodicDimensions(periodicity);
  std::vector<std::vector<Placement>> linksOfType;
  linksOfType.reserve(topology.moleculeTypes.size());
  for (const MoleculeType& type : topology.moleculeTypes) linksOfType.push_back(placementOrder(type));

  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    for (const Placement& link : linksOfType[&type - topology.moleculeTypes.data()]) {
      Vector corner{};
      for (int d = 0; d < 3; ++d) corner[d] = state.positions[firstAtom + link.anchor][d] - state.box[d][d] / 2;
      moveIntoCell(state.positions[firstAtom + link.atom], corner, state.box, dimensions);
    }
  });
}

}  // namespace brisk
