#include "motion/virtual_sites.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace brisk {
namespace {

constexpr int kMostLevels = 16;

struct Recipe {
  kernels::SiteShape shape;
  std::array<double, 4> weights{};
};

Recipe recipeOf(Term term, const TermParameters::Values& p) {
  const auto a = static_cast<float>(p[0]), b = static_cast<float>(p[1]), c = static_cast<float>(p[2]);
  switch (term) {
    case Term::kVirtualSite2Distance:
      return {{kernels::kDistanceSite, a, 0, 0}, {0, 1}};
    case Term::kVirtualSite3Distance:
      return {{kernels::kDistanceSite, b, 0, 0}, {0, 1 - p[0], p[0]}};
    case Term::kVirtualSite4Distance:
      return {{kernels::kDistanceSite, c, 0, 0}, {0, 1 - p[0] - p[1], p[0], p[1]}};
    case Term::kVirtualSite3Angle:
      return {{kernels::kAngleSite, a, b, 0}};
    case Term::kVirtualSite3OutOfPlane:
      return {{kernels::kOutOfPlaneSite, a, b, c}};
    case Term::kVirtualSite4Normal:
      return {{kernels::kNormalSite, a, b, c}};
    case Term::kVirtualSiteWeightedMean:
      return {{kernels::kLinearSite, 0, 0, 0}, {p[1]}};
    default:
      return {{kernels::kLinearSite, 0, 0, 0}, {1 - p[0] - p[1], p[0], p[1]}};
  }
}

/// By atom; real atoms have 0.
std::vector<int> levelsOf(const SiteList& list, const std::vector<bool>& carried, int atoms) {
  std::vector<int> levels(atoms);
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t i = 0; i < list.sites.size(); ++i) {
      if (carried[i]) continue;
      const kernels::Site& site = list.sites[i];
      for (const kernels::Parent& parent : list.parentsOf(site)) {
        if (levels[site.atom] > levels[parent.atom]) continue;
        levels[site.atom] = levels[parent.atom] + 1;
        changed = true;
      }
      if (levels[site.atom] > kMostLevels) {
        throw Error("Virtual site {} is built from itself, or from a chain of over {} others.", site.atom + 1,
                    kMostLevels);
      }
    }
  }
  return levels;
}

}  // namespace

SiteList::SiteList(const Topology& topology) {
  for (const Term term : allOf<Term>()) {
    if (!isVirtualSite(term)) continue;
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      const Recipe recipe = recipeOf(term, topology.termParameters[parameters].a);
      const bool continues = term == Term::kVirtualSiteWeightedMean && !sites.empty() && sites.back().atom == atoms[0];
      if (!continues) sites.push_back({recipe.shape, atoms[0], static_cast<int>(parents.size()), 0});
      for (std::size_t k = 1; k < atoms.size(); ++k) {
        parents.push_back({atoms[k], static_cast<float>(recipe.weights.at(k - 1))});
        ++sites.back().parents;
      }
    });
  }
}

VirtualSites::VirtualSites(Device& device, Atoms& atoms, SiteList list, const std::vector<bool>& carried)
    : device_(device), atoms_(atoms), parents_(device, list.parents) {
  const std::vector<int> levelOf = levelsOf(list, carried, atoms.count());
  std::vector<std::vector<kernels::Site>> levels(1 + std::ranges::max(levelOf));
  for (const kernels::Site& site : list.sites) levels[levelOf[site.atom]].push_back(site);
  for (const auto& sites : levels)
    levels_.emplace_back(device, atoms, sites, [](const auto& site) { return site.atom; });
  carried_.sites = std::move(levels[0]);
  carried_.parents = std::move(list.parents);
}

void VirtualSites::spreadForces(bool measure) {
  const Slots& s = atoms_.slots();
  for (std::size_t level = levels_.size() - 1; level > 0; --level) {
    spreadSites_(Queue::kMain, levels_[level].count(), s.forceLayout, measure, s.cell, levels_[level].rows(), parents_,
                 s.slotOf, s.positions, s.forces, s.sums, s.status);
  }
}

void VirtualSites::place() { build(1, true, false); }
void VirtualSites::placeAll() { build(0, true, false); }
void VirtualSites::setVelocities() { build(0, false, true); }

void VirtualSites::build(int firstLevel, bool positions, bool velocities) {
  const Slots& s = atoms_.slots();
  for (const Share<kernels::Site>& sites : std::span(levels_).subspan(firstLevel)) {
    buildSites_(Queue::kMain, sites.count(), positions, velocities, s.cell, sites.rows(), parents_, s.slotOf,
                s.positions, s.velocities);
  }
}

void VirtualSites::spreadCarried(std::span<AtomVector> forces) const {
  for (const kernels::Site& site : carried_.sites) {
    const AtomVector force = std::exchange(forces[site.atom], {});
    for (const kernels::Parent& parent : carried_.parentsOf(site)) {
      for (int d = 0; d < 3; ++d) forces[parent.atom].at(d) += parent.weight * force.at(d);
    }
  }
}

}  // namespace brisk
