#pragma once

#include <optional>
#include <sycl/sycl.hpp>

#include "device/device.hpp"
#include "model/error.hpp"

namespace brisk::sycl_backend {

/// Calls `action`, and reports SYCL's exceptions as Errors.
template <class Action>
auto reporting(const char* what, Action action) try {
  return action();
} catch (const sycl::exception& error) {
  throw Error("SYCL: {} failed: {}", what, error.what());
}

/// The device's queues, as SYCL queues of their own or all on one.
class Queues {
 public:
  explicit Queues(const sycl::device& device) : device_(device), context_(device) {
    create({sycl::property::queue::in_order()});
  }

  [[nodiscard]] const sycl::device& device() const { return device_; }
  [[nodiscard]] const sycl::context& context() const { return context_; }

  template <class Commands>
  sycl::event submit(Queue queue, Commands commands) {
    Line& line = lineOf(queue);
    line.last = reporting("queuing work", [&] {
      return line.queue.submit([&](sycl::handler& handler) {
        handler.depends_on(line.awaited);
        commands(handler);
      });
    });
    line.awaited.clear();
    return *line.last;
  }

  void order(Queue waiter, Queue awaited) {
    Line& later = lineOf(waiter);
    const Line& earlier = lineOf(awaited);
    if (&later == &earlier) return;
    if (earlier.last) later.awaited.push_back(*earlier.last);
    for (const sycl::event& event : earlier.awaited) {
      if (std::ranges::count(later.awaited, event) == 0) later.awaited.push_back(event);
    }
  }

  void finish() {
    for (Line& line : lines_) {
      reporting("work on the device", [&] { line.queue.wait_and_throw(); });
      line.last.reset();
      line.awaited.clear();
    }
  }

  /// The same for a destructor, which leaves errors unreported.
  void drain() noexcept try { finish(); } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
  /// Frees device memory, which SYCL allows only when no work uses it.
  void release(void* memory) noexcept {
    drain();
    sycl::free(memory, context_);
  }

  /// Waits for all work, and lets later work of different queues overlap or not.
  void setOverlap(bool overlap) {
    finish();
    overlap_ = overlap;
  }

  /// Gives later events their times, which slows every command down.
  void startProfiling() {
    if (lines_[0].queue.has_property<sycl::property::queue::enable_profiling>()) return;
    finish();
    create({sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()});
  }

 private:
  struct Line {
    sycl::queue queue;
    std::optional<sycl::event> last;
    std::vector<sycl::event> awaited;  ///< By the next command.
  };

  void create(const sycl::property_list& properties) {
    const auto rethrow = [](const sycl::exception_list& errors) {
      for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
    };
    lines_.clear();
    for (int n = 0; n < kQueueCount; ++n) {
      lines_.push_back(
          {reporting("creating a queue", [&] { return sycl::queue(context_, device_, rethrow, properties); }), {}, {}});
    }
  }
  Line& lineOf(Queue queue) { return lines_.at(overlap_ ? static_cast<int>(queue) : 0); }

  sycl::device device_;
  sycl::context context_;
  std::vector<Line> lines_;
  bool overlap_ = false;
};

/// With VkFFT where SYCL runs on OpenCL, and by direct sums elsewhere.
[[nodiscard]] std::unique_ptr<Transform> planTransform(Queues& queues, std::array<int, 3> size, float* real,
                                                       float* spectrum);

}  // namespace brisk::sycl_backend
