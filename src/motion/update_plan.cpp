#include "motion/update_plan.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "motion/constraint_graph.hpp"

namespace brisk {
namespace {

using Edge = ConstraintGraph::Edge;
using AtomList = std::vector<int>;

/// Small networks share a patch up to this many atoms, and large ones are cut into parts of at most this many.
constexpr int kOwnedMembers = 128;
/// Among bond constraints, what one does to another falls by a factor of 3 to 4 with each bond between them.
constexpr int kHaloDepth = 10;
/// With more constraints per atom a network is nearly rigid, and that decay is lost.
constexpr double kDensestCut = 1.5;

/// A patch before its links are coloured.
struct Draft {
  std::vector<kernels::Member> members;
  int owned = 0;
  std::vector<kernels::Link> links;
};

bool fitsLocalMemory(std::size_t members, std::size_t links) {
  return members <= kernels::kPatchMembers && links <= kernels::kPatchLinks;
}

std::vector<kernels::Member> withoutSites(std::span<const int> atoms) {
  std::vector<kernels::Member> members;
  for (const int atom : atoms) members.push_back({atom, -1, 0, 0});
  return members;
}

class Planner {
 public:
  Planner(const System& system, UpdatePlan& plan)
      : graph_(system), plan_(plan), taken_(system.topology.atomCount), memberOf_(system.topology.atomCount, -1) {
    for (int i = 0; i < std::ssize(plan.sites.sites); ++i) {
      const kernels::Site& site = plan.sites.sites[i];
      taken_[site.atom] = true;
      if (site.shape.kind == kernels::kLinearSite) linearSites_.emplace(plan.sites.parentsOf(site)[0].atom, i);
    }
  }

  void run() {
    AtomList network;
    for (int atom = 0; atom < std::ssize(taken_); ++atom) {
      if (taken_[atom]) continue;
      taken_[atom] = true;
      network.assign(1, atom);
      int ends = 0;
      for (std::size_t k = 0; k < network.size(); ++k) {
        for (const Edge& edge : graph_.of(network[k])) {
          ++ends;
          if (!taken_[edge.other]) network.push_back(edge.other);
          taken_[edge.other] = true;
        }
      }
      if (!addUnit(network, ends / 2)) addNetwork(network, ends / 2);
    }
    flush();
  }

 private:
  /// A linear site, not yet carried, whose parents are all among these atoms and are all different.
  [[nodiscard]] std::optional<int> siteWithin(const AtomList& atoms) const {
    for (const int atom : atoms) {
      for (auto [entry, end] = linearSites_.equal_range(atom); entry != end; ++entry) {
        const auto parents = plan_.sites.parentsOf(plan_.sites.sites[entry->second]);
        const auto isParent = [&](int a) { return std::ranges::count(parents, a, &kernels::Parent::atom) == 1; };
        if (std::ranges::count_if(atoms, isParent) == std::ssize(parents)) return entry->second;
      }
    }
    return std::nullopt;
  }

  bool addUnit(const AtomList& atoms, int constraints) {
    const int centre = *std::ranges::max_element(atoms, {}, [&](int atom) { return graph_.of(atom).size(); });
    const std::span<const Edge> edges = graph_.of(centre);
    const bool triangle = atoms.size() == 3 && constraints == 3;
    if (constraints > 3 || (!triangle && std::ssize(edges) != constraints)) return false;
    const auto changes = [&](int atom) { return std::ranges::any_of(graph_.of(atom), &Edge::lengthening); };
    if (std::ranges::any_of(atoms, changes)) return false;  // Only a link can follow lambda.

    kernels::Unit unit{};
    std::array others{-1, -1, -1};
    for (std::size_t k = 0; k < edges.size(); ++k) {
      others.at(k) = edges[k].other;
      unit.squaredLengths[k] = edges[k].squaredLength;
      unit.water = edges[k].water;
    }
    unit.members = {centre, others[0], others[1], others[2]};
    if (triangle) {
      unit.triangle = 1;
      unit.squaredLengths[2] = graph_.between(others[0], others[1])->squaredLength;
      if (const auto site = siteWithin(atoms)) carry(*site, unit);
    }
    plan_.units.push_back(unit);
    return true;
  }

  void carry(int index, kernels::Unit& unit) {
    if (plan_.siteWeights.size() > std::numeric_limits<kernels::ushort>::max()) return;
    const kernels::Site& site = plan_.sites.sites[index];
    kernels::float2 weights{};
    for (const kernels::Parent& parent : plan_.sites.parentsOf(site)) {
      if (parent.atom == unit.members.y) weights.x = parent.weight;
      if (parent.atom == unit.members.z) weights.y = parent.weight;
    }
    const auto [entry, isNew] = knownWeights_.try_emplace({weights.x, weights.y}, plan_.siteWeights.size());
    if (isNew) plan_.siteWeights.push_back(weights);
    unit.siteWeights = entry->second;
    unit.members.w = site.atom;
    plan_.carried[index] = true;
  }

  void addNetwork(AtomList atoms, int constraints) {
    const int size = static_cast<int>(atoms.size());
    if (!fitsLocalMemory(atoms.size(), constraints)) {
      if (constraints > kDensestCut * size || !cut(atoms)) addWhole(atoms);
      return;
    }
    if (std::ssize(pending_) + size > kOwnedMembers || pendingLinks_ + constraints > kernels::kPatchLinks) flush();
    pendingLinks_ += constraints;
    while (const auto index = siteWithin(atoms)) {
      const kernels::Site& site = plan_.sites.sites[*index];
      int parents = site.parents;
      for (const kernels::Parent& parent : plan_.sites.parentsOf(site)) {
        pending_.push_back({parent.atom, site.atom, parent.weight, std::exchange(parents, 0)});
        std::erase(atoms, parent.atom);
      }
      plan_.carried[*index] = true;
    }
    for (const int atom : atoms) pending_.push_back({atom, -1, 0, 0});
  }

  void flush() {
    if (!pending_.empty()) plan_.patches.push_back(store(draft(pending_, 0)));
    pending_.clear();
    pendingLinks_ = 0;
  }

  /// The atoms are in breadth-first order, so a run of them is compact. Does nothing, and says so, if the halo of a
  /// single atom is too large.
  bool cut(std::span<const int> atoms) {
    std::vector<Draft> parts;
    for (std::size_t size = kOwnedMembers; !atoms.empty();) {
      if (size == 0) return false;
      Draft part = draft(withoutSites(atoms.first(std::min(size, atoms.size()))), kHaloDepth);
      const bool fits = fitsLocalMemory(part.members.size(), part.links.size());
      if (fits) atoms = atoms.subspan(parts.emplace_back(std::move(part)).owned);
      size = fits ? kOwnedMembers : size / 2;
    }
    for (Draft& part : parts) plan_.patches.push_back(store(std::move(part)));
    plan_.hasHalos = true;
    return true;
  }

  void addWhole(std::span<const int> atoms) {
    kernels::Patch& patch = plan_.wholeNetworks.emplace_back(store(draft(withoutSites(atoms), 0)));
    patch.scratch = plan_.scratchLength;
    plan_.scratchLength += PATCH_LENGTH(patch.members, patch.links);
  }

  /// A halo stops growing once it is too large for local memory.
  Draft draft(std::vector<kernels::Member> members, int haloDepth) {
    const int owned = static_cast<int>(members.size());
    for (int k = 0; k < owned; ++k) memberOf_[members[k].index] = k;
    for (int depth = 0, k = 0; depth < haloDepth && members.size() <= kernels::kPatchMembers; ++depth) {
      for (const auto end = std::ssize(members); k < end; ++k) {
        for (const Edge& edge : graph_.of(members[k].index)) {
          if (memberOf_[edge.other] >= 0) continue;
          memberOf_[edge.other] = static_cast<int>(members.size());
          members.push_back({edge.other, -1, 0, 0});
        }
      }
    }
    std::vector<kernels::Link> links;
    for (int k = 0; k < std::ssize(members); ++k) {
      for (const Edge& edge : graph_.of(members[k].index)) {
        if (edge.other < members[k].index || memberOf_[edge.other] < 0) continue;
        links.push_back({{k, memberOf_[edge.other]}, edge.squaredLength, edge.lengthA, edge.lengthening});
      }
    }
    for (const kernels::Member& member : members) memberOf_[member.index] = -1;
    return {std::move(members), owned, std::move(links)};
  }

  kernels::Patch store(Draft part) {
    auto& [members, owned, links] = part;
    const auto count = [](const auto& list) { return static_cast<int>(list.size()); };
    kernels::Patch patch{
        count(plan_.members), owned, count(members), count(plan_.links), count(links), count(plan_.colourEnds), 0, -1};
    plan_.members.append_range(members);
    // Each colour takes, in order, the links that share no atom with one that it has.
    for (; !links.empty(); ++patch.colours) {
      std::vector<bool> used(members.size());
      std::vector<kernels::Link> left;
      for (const kernels::Link& link : links) {
        const bool free = !used[link.ends.first] && !used[link.ends.second];
        if (free) used[link.ends.first] = used[link.ends.second] = true;
        (free ? plan_.links : left).push_back(link);
      }
      links = std::move(left);
      plan_.colourEnds.push_back(count(plan_.links) - patch.firstLink);
    }
    return patch;
  }

  ConstraintGraph graph_;
  UpdatePlan& plan_;
  std::vector<bool> taken_;
  std::vector<int> memberOf_;            // By atom, within the patch being made.
  std::multimap<int, int> linearSites_;  // By first parent.
  std::map<std::pair<float, float>, int> knownWeights_;
  std::vector<kernels::Member> pending_;
  int pendingLinks_ = 0;
};

}  // namespace

UpdatePlan::UpdatePlan(const System& system) : sites(system.topology), carried(sites.sites.size()) {
  Planner(system, *this).run();
}

}  // namespace brisk
