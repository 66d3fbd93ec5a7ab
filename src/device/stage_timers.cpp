#include "device/stage_timers.hpp"

#include <algorithm>
#include <format>

namespace brisk {

void StageTimers::collect() {
  if (pending_.empty()) return;
  device_.finish();
  for (const Interval& interval : pending_) {
    auto total = std::ranges::find(totals_, interval.stage, &Total::stage);
    if (total == totals_.end()) total = totals_.insert(total, {interval.stage});
    ++total->calls;
    total->seconds += interval.end->secondsSince(*interval.start);
  }
  pending_.clear();
}

void StageTimers::reset() {
  collect();
  totals_.clear();
}

std::string StageTimers::table(std::int64_t steps) {
  collect();
  const double perStep = 1e6 / static_cast<double>(std::max<std::int64_t>(steps, 1));
  std::string text = "Stage timings, from device events, with one stage running at a time:\n";
  text += std::format(" {:<24}{:>10}{:>14}{:>14}\n", "Stage", "Calls", "us per call", "us per step");
  double sum = 0;
  for (const Total& total : totals_) {
    text += std::format(" {:<24}{:>10}{:>14.1f}{:>14.1f}\n", total.stage, total.calls,
                        total.seconds * 1e6 / static_cast<double>(total.calls), total.seconds * perStep);
    sum += total.seconds;
  }
  return text + std::format(" {:<48}{:>14.1f}", "Sum", sum * perStep);
}

}  // namespace brisk
