#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace brisk {

/// Finds out whether queues should overlap, for a backend that submits each command by itself. A hand-over between
/// queues can cost more there than overlap gains, depending on the driver and the system. No result depends on it.
class OverlapTrial {
 public:
  /// Calls `enqueue`. The first work to repeat is timed twice each way; `setOverlap` must wait for the device.
  void run(std::string_view key, const std::function<void()>& enqueue, const std::function<void(bool)>& setOverlap) {
    if (runs_ == 0 && !seen_.emplace(key).second) timed_ = key;
    if (runs_ == kRuns || timed_ != key) return enqueue();
    const bool overlap = runs_++ % 2 == 0;
    setOverlap(overlap);
    const Clock::time_point start = Clock::now();
    enqueue();
    setOverlap(false);
    Clock::duration& best = overlap ? overlapping_ : inTurn_;
    best = std::min(best, Clock::now() - start);
    if (runs_ == kRuns) setOverlap(overlapping_ < inTurn_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kRuns = 4;

  std::set<std::string> seen_;
  std::string timed_;
  int runs_ = 0;
  Clock::duration overlapping_ = Clock::duration::max();
  Clock::duration inTurn_ = Clock::duration::max();
};

}  // namespace brisk
