#pragma once

#include <string>

#include "device/device.hpp"
#include "pairs/buffer.hpp"

namespace brisk {

/// Every search interval divides this.
inline constexpr int kSearchPeriod = 200;

/// The outer list is rebuilt at multiples of the search interval, and the inner one is pruned from it.
struct ListPlan {
  int searchInterval = 1;
  int pruneInterval = 1;  ///< Counted from the last search.
  double outerRadius = 0;
  double innerRadius = 0;

  /// No pair within the inner radius is missed until an atom has gone this far since the search.
  [[nodiscard]] float longestMove() const { return static_cast<float>((outerRadius - innerRadius) / 2); }
  [[nodiscard]] std::string describe() const;
};

/// Stage entries reach two boxes from a group's centre.
[[nodiscard]] inline double longestListRadius(const Matrix& box) {
  return 0.65 * std::min({box[0][0], box[1][1], box[2][2]});
}

/// The plan expected to be fastest of those that keep the tolerances at this temperature.
[[nodiscard]] ListPlan planLists(const DeviceInfo& device, const BufferModel& buffer, int atoms, const Matrix& box,
                                 double temperature);

}  // namespace brisk
