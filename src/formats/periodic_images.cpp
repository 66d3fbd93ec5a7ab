#include "formats/periodic_images.hpp"

#include <cmath>
#include <numeric>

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

/// Terms that hold their atoms much closer together than a box length.
bool isChemicalBond(Term term) {
  return (term <= Term::kTabulatedBond && term != Term::kHarmonicPotential) || term == Term::kConstraint ||
         term == Term::kSettle;
}

/// The neighbours of each atom in a spanning forest of a molecule. Other terms join only what bonds leave apart.
std::vector<std::vector<int>> spanningForest(const MoleculeType& molecule) {
  std::vector<int> leader(molecule.atoms.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto partOf = [&](int atom) {
    while (leader[atom] != atom) atom = leader[atom] = leader[leader[atom]];
    return atom;
  };
  std::vector<std::vector<int>> neighbours(molecule.atoms.size());
  const auto join = [&](const InteractionList& list) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::span<const int> atoms = list.atomsOf(i);
      for (std::size_t k = 1; k < atoms.size(); ++k) {
        const int part = partOf(atoms[k]);
        const int otherPart = partOf(atoms[k - 1]);
        if (part == otherPart) continue;
        leader[part] = otherPart;
        neighbours[atoms[k]].push_back(atoms[k - 1]);
        neighbours[atoms[k - 1]].push_back(atoms[k]);
      }
    }
  };
  for (const bool bonds : {true, false}) {
    for (const Term term : allOf<Term>()) {
      if (isChemicalBond(term) == bonds) join(molecule.interactions[term]);
    }
  }
  return neighbours;
}

struct Link {
  int atom;
  int anchor;
};

/// The edges of the spanning forest, in an order that places every anchor before the atoms that hang on it.
std::vector<Link> placementOrder(const MoleculeType& molecule) {
  const std::vector<std::vector<int>> neighbours = spanningForest(molecule);
  std::vector<bool> placed(molecule.atoms.size());
  std::vector<Link> links;
  const auto place = [&](int anchor) {
    placed[anchor] = true;
    for (const int atom : neighbours[anchor]) {
      if (!placed[atom]) links.push_back({atom, anchor});
    }
  };
  std::size_t next = 0;
  for (int root = 0; root < molecule.atomCount(); ++root) {
    if (!placed[root]) place(root);
    while (next < links.size()) place(links[next++].atom);
  }
  return links;
}

}  // namespace

void putInBox(State& state, Periodicity periodicity) {
  const int dimensions = periodicDimensions(periodicity);
  for (AtomVector& position : state.positions) moveIntoCell(position, {}, state.box, dimensions);
}

void makeMoleculesWhole(State& state, const Topology& topology, Periodicity periodicity) {
  const int dimensions = periodicDimensions(periodicity);
  std::vector<std::vector<Link>> linksOfType;
  linksOfType.reserve(topology.moleculeTypes.size());
  for (const MoleculeType& type : topology.moleculeTypes) linksOfType.push_back(placementOrder(type));

  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    for (const Link& link : linksOfType[&type - topology.moleculeTypes.data()]) {
      Vector corner{};
      for (int d = 0; d < 3; ++d) corner[d] = state.positions[firstAtom + link.anchor][d] - state.box[d][d] / 2;
      moveIntoCell(state.positions[firstAtom + link.atom], corner, state.box, dimensions);
    }
  });
}

}  // namespace brisk
