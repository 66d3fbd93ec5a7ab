#include "pairs/list_plan.hpp"

#include <cmath>
#include <format>
#include <limits>
#include <map>
#include <numbers>

#include "pairs/list_layout.h"

namespace brisk {
namespace {

/// The inner list's real drift is about a seventh of the estimate in water, where charges partly cancel, and this share
/// keeps it near a fiftieth of the tolerance. The outer list's estimate is far higher than its drift, since atoms do
/// not fly freely for that long.
constexpr double kInnerDriftShare = 0.14;

/// In units of the time that one entry of a row takes in the force kernel.
struct Costs {
  double prunedAtom;    ///< Testing a staged atom against the group's clusters.
  double searchedAtom;  ///< Sorting and searching, per staged atom.
  double search;        ///< The latency of the launches of one search.
};
constexpr Costs kGpuCosts{1.7, 5, 1e7};
constexpr Costs kCpuCosts{1.15, 4.2, 0};

/// Half of the atoms within a radius of a cube that holds `count` of them.
double halfShell(int count, double radius, double density) {
  using std::numbers::pi;
  const double edge = (std::cbrt(count) - 1) / std::cbrt(density);
  return density / 2 * (edge * edge * (edge + 6 * radius) + pi * radius * radius * (3 * edge + 4 * radius / 3));
}

}  // namespace

std::string ListPlan::describe() const {
  return std::format("searched every {} steps to {:.3f} nm, pruned every {} steps to {:.3f} nm", searchInterval,
                     outerRadius, pruneInterval, innerRadius);
}

ListPlan planLists(const DeviceInfo& device, const BufferModel& buffer, int atoms, const Matrix& box,
                   double temperature) {
  using kernels::kGroupClusters;
  using kernels::kGroupSize;
  const Costs& costs = device.isGpu ? kGpuCosts : kCpuCosts;
  std::map<int, double> innerRadii;
  ListPlan best;
  double leastCost = std::numeric_limits<double>::infinity();
  for (const int search : {1, 2, 5, 10, 20, 25, 40, 50, 100}) {
    const double outer = buffer.radius(search, temperature, 1, kGroupSize);
    if (search > 1 && outer > longestListRadius(box)) break;
    for (int prune = 1; prune <= std::min(search, 25); ++prune) {
      const auto [inner, isNew] = innerRadii.try_emplace(prune);
      if (isNew) inner->second = buffer.radius(prune, temperature, kInnerDriftShare);
      const double staged = halfShell(kGroupSize, outer, buffer.density());
      const double cost =
          kGroupClusters * halfShell(kernels::kClusterSize, inner->second, buffer.density()) +
          staged * (costs.prunedAtom * std::ceil(1.0 * search / prune) / search + costs.searchedAtom / search) +
          costs.search * kGroupSize / atoms / search;
      if (cost < leastCost) best = {search, prune, outer, inner->second};
      leastCost = std::min(leastCost, cost);
    }
  }
  return best;
}

}  // namespace brisk
