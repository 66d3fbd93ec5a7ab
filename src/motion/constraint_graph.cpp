#include "motion/constraint_graph.hpp"

#include <algorithm>
#include <numeric>

#include "model/perturbation.hpp"

namespace brisk {
namespace {

/// Calls visit(atom, other, length, lengthening, water), from both sides.
template <class Visit>
void forEachEnd(const System& system, Visit visit) {
  const Topology& topology = system.topology;
  for (const Term term : {Term::kSettle, Term::kConstraint, Term::kConstraintWithoutBond}) {
    const bool water = term == Term::kSettle;
    const auto join = [&](int a, int b, double length, double lengthening = 0) {
      if (a == b || (frozenAxes(system, a) & frozenAxes(system, b)) == kAllAxes) return;
      visit(a, b, length, lengthening, water);
      visit(b, a, length, lengthening, water);
    };
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      const auto& [lengths, lengthsB] = topology.termParameters[parameters];
      join(atoms[0], atoms[1], lengths[0], system.parameters.freeEnergy.enabled ? lengthsB[0] - lengths[0] : 0);
      if (!water) return;
      join(atoms[0], atoms[2], lengths[0]);
      join(atoms[1], atoms[2], lengths[1]);
    });
  }
}

}  // namespace

int frozenAxes(const System& system, int atom) {
  const auto& groups = system.parameters.frozenDimensions;
  if (groups.empty()) return 0;
  const auto [x, y, z] = groups.at(system.topology.groups[GroupKind::kFreeze].of(atom));
  return (x ? 1 : 0) | (y ? 2 : 0) | (z ? 4 : 0);
}

ConstraintGraph::ConstraintGraph(const System& system)
    : starts_(system.topology.atomCount + 1), counts_(system.topology.atomCount) {
  forEachEnd(system, [&](int atom, int, double, double, bool) { ++starts_[atom + 1]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  edges_.resize(starts_.back());
  const double lambda = lambdasAt(system.parameters.freeEnergy, system.parameters.firstStep)[LambdaComponent::kBonded];
  forEachEnd(system, [&](int atom, int other, double lengthA, double lengthening, bool water) {
    if (between(atom, other) != nullptr) return;
    const double length = lengthA + lambda * lengthening;
    edges_[starts_[atom] + counts_[atom]++] = {other, static_cast<float>(length * length), water,
                                               static_cast<float>(lengthA), static_cast<float>(lengthening)};
  });
}

const ConstraintGraph::Edge* ConstraintGraph::between(int atom, int other) const {
  const std::span<const Edge> edges = of(atom);
  const auto edge = std::ranges::find(edges, other, &Edge::other);
  return edge == edges.end() ? nullptr : &*edge;
}

}  // namespace brisk
