#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

#include "brisk/simulation.hpp"
#include "formats/log.hpp"

namespace brisk {

/// All that the wall clock and the user decide during a run. They choose steps to stop or save at, and change no
/// number.
class Pacing {
 public:
  /// The arguments must outlive this. The time limit counts from now.
  Pacing(const RunOptions& options, const RunObserver& observer) : options_(options), observer_(observer) {}

  /// kComplete while there is no reason to end early.
  [[nodiscard]] RunEnd reasonToEnd() const {
    if (observer_.wantsStop && observer_.wantsStop()) return RunEnd::kStopped;
    return hasUsed(0.99) ? RunEnd::kOutOfTime : RunEnd::kComplete;
  }
  [[nodiscard]] bool hasUsed(double shareOfLimit) const {
    return options_.hours && secondsSince(start_) >= shareOfLimit * *options_.hours * 3600;
  }
  /// True once in every interval.
  [[nodiscard]] bool takeCheckpointTurn() {
    const bool due = secondsSince(checkpoint_) >= options_.checkpointMinutes * 60;
    if (due) checkpoint_ = Clock::now();
    return due;
  }

  void startTiming(std::int64_t step) {
    timedStep_ = step;
    timed_ = Clock::now();
    processor_ = std::clock();
  }
  [[nodiscard]] RunTiming timing(std::int64_t step) const {
    return {step - timedStep_, secondsSince(timed_), static_cast<double>(std::clock() - processor_) / CLOCKS_PER_SEC};
  }

  /// `step` is the first that is not done, and `first` and `last` are those of the run.
  void show(std::int64_t step, std::int64_t first, std::optional<std::int64_t> last, double timeStep,
            bool ended) const {
    if (!observer_.progress) return;
    const RunTiming timed = timing(step);
    const double stepSeconds = timed.wallSeconds / static_cast<double>(std::max<std::int64_t>(timed.steps, 1));
    step = std::min(step, last.value_or(step));
    observer_.progress({step - first, last ? *last - first : -1, timeStep * 86.4 / stepSeconds,
                        static_cast<double>(last.value_or(step) - step) * stepSeconds, ended});
  }

 private:
  using Clock = std::chrono::steady_clock;
  static double secondsSince(Clock::time_point moment) {
    return std::chrono::duration<double>(Clock::now() - moment).count();
  }

  const RunOptions& options_;
  const RunObserver& observer_;
  Clock::time_point start_ = Clock::now(), checkpoint_ = start_, timed_ = start_;
  std::clock_t processor_ = std::clock();
  std::int64_t timedStep_ = 0;
};

}  // namespace brisk
