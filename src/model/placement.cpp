#include "model/placement.hpp"

#include <numeric>

namespace brisk {
namespace {

/// Terms that hold their atoms much closer together than a box length.
bool isChemicalBond(Term term) {
  return (term <= Term::kTabulatedBond && term != Term::kHarmonicPotential) || term == Term::kConstraint ||
         term == Term::kSettle;
}

/// The neighbours of each atom in a spanning forest of a molecule. Other terms join only what bonds leave apart.
std::vector<std::vector<int>> spanningForest(const MoleculeType& molecule) {
  std::vector<int> leader(molecule.atoms.size());
  std::ranges::iota(leader, 0);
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

}  // namespace

std::vector<Placement> placementOrder(const MoleculeType& molecule) {
  const std::vector<std::vector<int>> neighbours = spanningForest(molecule);
  std::vector<bool> placed(molecule.atoms.size());
  std::vector<Placement> placements;
  const auto place = [&](int anchor) {
    placed[anchor] = true;
    for (const int atom : neighbours[anchor]) {
      if (!placed[atom]) placements.push_back({atom, anchor});
    }
  };
  std::size_t next = 0;
  for (int root = 0; root < molecule.atomCount(); ++root) {
    if (!placed[root]) place(root);
    while (next < placements.size()) place(placements[next++].atom);
  }
  return placements;
}

}  // namespace brisk
