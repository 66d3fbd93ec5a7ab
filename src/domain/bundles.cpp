#include "domain/bundles.hpp"

#include <numeric>

#include "bonded/bonded_terms.hpp"
#include "motion/update_plan.hpp"

namespace brisk {

std::vector<int> bundleLeadersOf(const System& system) {
  std::vector<int> leaders(system.topology.atomCount);
  std::ranges::iota(leaders, 0);
  const auto leaderOf = [&](int atom) {
    while (leaders[atom] != atom) atom = leaders[atom] = leaders[leaders[atom]];
    return atom;
  };
  const auto join = [&](int a, int b) {
    if (b < 0) return;
    const auto [first, second] = std::minmax({leaderOf(a), leaderOf(b)});
    leaders[second] = first;
  };
  const UpdatePlan plan(system);
  for (const kernels::Unit& unit : plan.units) {
    for (const int member : {unit.members.y, unit.members.z, unit.members.w}) join(unit.members.x, member);
  }
  for (const auto* patches : {&plan.patches, &plan.wholeNetworks}) {
    for (const kernels::Patch& patch : *patches) {
      for (const kernels::Member& member : std::span(plan.members).subspan(patch.firstMember, patch.members))
        join(plan.members[patch.firstMember].index, member.index);
    }
  }
  for (const kernels::Site& site : plan.sites.sites) {
    for (const kernels::Parent& parent : plan.sites.parentsOf(site)) join(site.atom, parent.atom);
  }
  for (int& leader : leaders) leader = leaders[leader];
  return leaders;
}

std::vector<std::uint8_t> atomWorkOf(const System& system) {
  constexpr int kAnyAtom = 16, kLennardJones = 12, kListedTerm = 2;
  const CompactTypes types(system);
  std::vector<std::uint8_t> work(system.topology.atomCount);
  system.topology.forEachAtom([&](int index, const Atom& atom) {
    work[index] = kAnyAtom + (types.ofTopologyType[atom.type] != 0 ? kLennardJones : 0);
  });
  for (const Term term : allOf<Term>()) {
    if (!isSupportedBondedTerm(term)) continue;
    system.topology.forEachInteraction(term, [&](std::span<const int> atoms, int /*parameters*/) {
      work[atoms[0]] = std::min(work[atoms[0]] + kListedTerm, 255);
    });
  }
  return work;
}

}  // namespace brisk
