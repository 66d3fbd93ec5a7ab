#pragma once

#include "device/device.hpp"
#include "device/opencl/opencl.hpp"

namespace brisk::opencl {

/// The device's queues, as OpenCL queues of their own or all on one. Waiting costs no command: the next one takes it
/// on.
class Queues {
 public:
  Queues(cl_context context, cl_device_id device);
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  void launch(Queue queue, cl_kernel kernel, std::size_t threads, std::size_t groupSize);
  /// For any other command.
  [[nodiscard]] cl_command_queue take(Queue queue);
  void order(Queue waiter, Queue awaited);
  /// The first call turns profiling on, which slows every command down.
  [[nodiscard]] std::unique_ptr<Event> mark(Queue queue);
  void finish();
  /// Waits for all work, and lets later work of different queues overlap or not.
  void setOverlap(bool overlap);

 private:
  using SharedEvent = std::shared_ptr<std::remove_pointer_t<cl_event>>;
  struct Line {
    Owned<cl_command_queue, clReleaseCommandQueue> queue;
    std::vector<SharedEvent> awaited;  ///< By the next command.
    SharedEvent end;                   ///< Of all its work, if a marker is its last command.
  };

  void create(cl_command_queue_properties properties);
  Line& lineOf(Queue queue) { return lines_.at(overlap_ ? static_cast<int>(queue) : 0); }
  /// Calls `enqueue` with a queue and a wait list.
  template <class Enqueue>
  static void submit(Line& line, const char* action, Enqueue enqueue);
  static SharedEvent marker(Line& line);

  cl_context context_;
  cl_device_id device_;
  std::array<Line, kQueueCount> lines_;
  bool overlap_ = false;
  bool profiling_ = false;
};

}  // namespace brisk::opencl
