#include "motion/units.hpp"

#include <algorithm>

namespace brisk {
namespace {

struct Link {
  int other;
  float squaredLength;
  bool water;
};

std::vector<std::vector<Link>> linksOf(const MoleculeType& molecule, const Topology& topology) {
  std::vector<std::vector<Link>> links(molecule.atomCount());
  const auto join = [&](int a, int b, double length, bool water) {
    if (std::ranges::find(links[a], b, &Link::other) != links[a].end()) return;
    links[a].push_back({b, static_cast<float>(length * length), water});
    links[b].push_back({a, static_cast<float>(length * length), water});
  };
  for (const Term term : {Term::kSettle, Term::kConstraint, Term::kConstraintWithoutBond}) {
    const InteractionList& list = molecule.interactions[term];
    for (std::size_t i = 0; i < list.size(); ++i) {
      const auto atoms = list.atomsOf(i);
      const auto& lengths = topology.termParameters[list.parameters[i]].a;
      join(atoms[0], atoms[1], lengths[0], term == Term::kSettle);
      if (term == Term::kSettle) {
        join(atoms[0], atoms[2], lengths[0], true);
        join(atoms[1], atoms[2], lengths[1], true);
      }
    }
  }
  return links;
}

}  // namespace

std::optional<std::vector<kernels::Unit>> unitsOf(const MoleculeType& molecule, const Topology& topology) {
  const auto links = linksOf(molecule, topology);
  std::vector<kernels::Unit> units;
  std::vector<bool> taken(links.size());
  for (int atom = 0; atom < molecule.atomCount(); ++atom) {
    const std::vector<Link>& own = links[atom];
    const auto outranks = [&](const Link& link) { return links[link.other].size() > own.size(); };
    if (taken[atom] || std::ranges::any_of(own, outranks)) continue;

    kernels::Unit unit{};
    if (own.size() == 2 && links[own[0].other].size() == 2) {
      const std::vector<Link>& sides = links[own[0].other];
      const auto base = std::ranges::find(sides, own[1].other, &Link::other);
      if (base == sides.end()) return std::nullopt;
      unit.triangle = 1;
      unit.squaredLengths[2] = base->squaredLength;
    } else if (own.size() > 3 || std::ranges::any_of(own, [&](const Link& l) { return links[l.other].size() > 1; })) {
      return std::nullopt;
    }
    std::array members{-1, -1, -1};
    for (std::size_t k = 0; k < own.size(); ++k) {
      members.at(k) = own[k].other;
      taken[own[k].other] = true;
      unit.squaredLengths[k] = own[k].squaredLength;
      unit.water = own[k].water;
    }
    unit.members = {atom, members[0], members[1], members[2]};
    units.push_back(unit);
  }
  return units;
}

}  // namespace brisk
