#pragma once

#include <sycl/sycl.hpp>

#include "device/submitting_device.hpp"
#include "model/error.hpp"

namespace brisk::sycl_backend {

/// Calls `action`, and reports SYCL's exceptions as Errors.
template <class Action>
auto reporting(const char* what, Action action) try {
  return action();
} catch (const sycl::exception& error) {
  throw Error("SYCL: {} failed: {}", what, error.what());
}

/// See SubmittingDevice.
struct Driver {
  using Handle = sycl::queue;
  using Signal = sycl::event;

  template <class Commands>
  static Signal submit(Handle& queue, const std::vector<Signal>& awaited, Commands commands) {
    return reporting("queuing work", [&] {
      return queue.submit([&](sycl::handler& handler) {
        handler.depends_on(awaited);
        commands(handler);
      });
    });
  }

  [[nodiscard]] Handle create(bool profiling) const {
    namespace property = sycl::property::queue;
    const auto rethrow = [](const sycl::exception_list& errors) {
      for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
    };
    const auto properties = profiling ? sycl::property_list{property::in_order(), property::enable_profiling()}
                                      : sycl::property_list{property::in_order()};
    return reporting("creating a queue", [&] { return sycl::queue(context, device, rethrow, properties); });
  }
  /// SYCL has no marker, so an empty kernel stands in.
  static Signal marker(Handle& queue, const std::vector<Signal>& awaited) {
    return submit(queue, awaited, [](sycl::handler& commands) { commands.single_task([] {}); });
  }
  static void flush(Handle& /*queue*/) {}
  static void wait(Handle& queue) {
    reporting("work on the device", [&] { queue.wait_and_throw(); });
  }
  static std::int64_t nanoseconds(const Signal& signal) {
    return reporting("reading a timer", [&] {
      return static_cast<std::int64_t>(signal.get_profiling_info<sycl::info::event_profiling::command_end>());
    });
  }

  sycl::device device;
  /// The one that queues get by default, so that a caller of the library can reach its arrays.
  sycl::context context = sycl::queue(device).get_context();
};

class Queues : public SubmittingDevice<Driver> {
 public:
  using SubmittingDevice::SubmittingDevice;

  template <class Commands>
  sycl::event run(Queue queue, Commands commands) {
    std::optional<sycl::event> end;
    submit(queue,
           [&](sycl::queue& handle, const auto& awaited) { return end = Driver::submit(handle, awaited, commands); });
    return *end;
  }
};

/// With VkFFT where SYCL runs on OpenCL, and by direct sums elsewhere.
[[nodiscard]] std::unique_ptr<Transform> planTransform(Queues& queues, std::array<int, 3> size, float* real,
                                                       float* spectrum);

}  // namespace brisk::sycl_backend
