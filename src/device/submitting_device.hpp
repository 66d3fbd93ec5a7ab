#pragma once

#include <optional>

#include "device/device.hpp"
#include "device/overlap_trial.hpp"

namespace brisk {

/// The queues of a backend that submits each command by itself: native queues of their own, or all on one. Waiting
/// costs no command, as the next one takes it on. The Driver has the types Handle and Signal, and these:
///
///   Handle create(bool profiling)           A queue that runs in order.
///   Signal marker(Handle&, awaited)         Queues a command that only waits for these signals.
///   void flush(Handle&)                     Lets other queues wait for its signals.
///   void wait(Handle&)
///   int64 nanoseconds(const Signal&)        When it passed. This one is static.
template <class Driver>
class SubmittingDevice : public Device {
 public:
  using Signal = typename Driver::Signal;

  explicit SubmittingDevice(Driver driver) : driver_(std::move(driver)) { create(); }

  [[nodiscard]] const Driver& driver() const { return driver_; }

  /// Calls `enqueue` with a native queue and the signals that its command must wait for. It may return the command's.
  template <class Enqueue>
  void submit(Queue queue, Enqueue enqueue) {
    Line& line = lineOf(queue);
    line.end = enqueue(line.handle, line.awaited);
    line.awaited.clear();
    if (eager_) driver_.flush(line.handle);
  }

  void insistOnOverlap() override {
    finish();
    overlap_ = eager_ = true;
  }
  void order(Queue waiter, Queue awaited) override {
    Line& later = lineOf(waiter);
    Line& earlier = lineOf(awaited);
    if (&later == &earlier) return;
    if (!earlier.end) {
      earlier.end = marker(earlier);
      driver_.flush(earlier.handle);
    }
    later.awaited.push_back(*earlier.end);
    later.end.reset();
  }

  /// The first call turns profiling on, which slows every command down.
  std::unique_ptr<Event> mark(Queue queue) override {
    if (!std::exchange(profiling_, true)) {
      finish();
      create();
    }
    return std::make_unique<Moment>(marker(lineOf(queue)));
  }

  void finish() final {
    for (Line& line : lines_) {
      driver_.wait(line.handle);
      line.awaited.clear();
      line.end.reset();
    }
  }
  /// The same for a destructor, which leaves errors unreported.
  void drain() noexcept try { finish(); } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

  void replay(std::string_view key, const std::function<void()>& enqueue) override {
    trial_.run(key, enqueue, [this](bool overlap) {
      finish();
      overlap_ = overlap;
      eager_ = false;
    });
  }
  void forgetReplays() override { trial_ = {}; }

 private:
  struct Line {
    typename Driver::Handle handle;
    std::vector<Signal> awaited{};  ///< By the next command.
    std::optional<Signal> end{};    ///< Of all its work and waiting, if there is such a signal.
  };

  class Moment final : public Event {
   public:
    explicit Moment(Signal signal) : signal_(std::move(signal)) {}

    [[nodiscard]] double secondsSince(const Event& earlier) const override {
      const std::int64_t start = Driver::nanoseconds(dynamic_cast<const Moment&>(earlier).signal_);
      return 1e-9 * static_cast<double>(Driver::nanoseconds(signal_) - start);
    }

   private:
    Signal signal_;
  };

  void create() {
    lines_.clear();
    for (int n = 0; n < kQueueCount; ++n) lines_.push_back({driver_.create(profiling_)});
  }
  Line& lineOf(Queue queue) { return lines_.at(overlap_ ? static_cast<int>(queue) : 0); }
  Signal marker(Line& line) {
    line.end.reset();
    return driver_.marker(line.handle, std::exchange(line.awaited, {}));
  }

  Driver driver_;
  bool overlap_ = false, eager_ = false;
  bool profiling_ = false;
  std::vector<Line> lines_;
  OverlapTrial trial_;
};

}  // namespace brisk
