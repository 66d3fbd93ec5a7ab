#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.hpp"

namespace brisk {

/// Times named stages with device events. While it is off, a stage costs one branch.
class StageTimers {
 public:
  StageTimers(Device& device, bool on) : device_(device), on_(on) {}

  [[nodiscard]] bool on() const { return on_; }

  /// Calls `enqueue` and counts what it puts on the queue towards the stage. The name must outlive the timers.
  template <class Enqueue>
  void time(std::string_view stage, Queue queue, Enqueue&& enqueue) {
    if (!on_) return enqueue();
    // Stages take turns, so that each has the device to itself.
    device_.order(queue, lastQueue_);
    lastQueue_ = queue;
    auto start = device_.mark(queue);
    enqueue();
    pending_.push_back({stage, std::move(start), device_.mark(queue)});
  }

  /// Waits for the device and adds up the stages queued so far.
  void collect();
  void reset();
  [[nodiscard]] std::string table(std::int64_t steps);

  struct Total {
    std::string_view stage;
    std::int64_t calls = 0;
    double seconds = 0;
  };
  /// Of what has been collected.
  [[nodiscard]] const std::vector<Total>& totals() const { return totals_; }

 private:
  struct Interval {
    std::string_view stage;
    std::unique_ptr<Event> start;
    std::unique_ptr<Event> end;
  };

  Device& device_;
  bool on_;
  Queue lastQueue_ = Queue::kMain;
  std::vector<Interval> pending_;
  std::vector<Total> totals_;
};

}  // namespace brisk
