#include "device/opencl/queues.hpp"

namespace brisk::opencl {
namespace {

class Marker final : public Event {
 public:
  explicit Marker(std::shared_ptr<std::remove_pointer_t<cl_event>> event) : event_(std::move(event)) {}

  [[nodiscard]] double secondsSince(const Event& earlier) const override {
    return 1e-9 * static_cast<double>(nanoseconds() - dynamic_cast<const Marker&>(earlier).nanoseconds());
  }

 private:
  [[nodiscard]] std::int64_t nanoseconds() const {
    return queryValue<std::int64_t>(clGetEventProfilingInfo, event_.get(), CL_PROFILING_COMMAND_END);
  }

  std::shared_ptr<std::remove_pointer_t<cl_event>> event_;
};

}  // namespace

Queues::Queues(cl_context context, cl_device_id device) : context_(context), device_(device) { create(0); }

Queues::~Queues() {
  for (const Line& line : lines_) clFinish(line.queue.get());
}

void Queues::create(cl_command_queue_properties properties) {
  for (Line& line : lines_) {
    line.queue.reset(make("creating a queue", clCreateCommandQueue, context_, device_, properties));
  }
}

template <class Enqueue>
void Queues::submit(Line& line, const char* action, Enqueue enqueue) {
  std::vector<cl_event> list;
  list.reserve(line.awaited.size());
  for (const SharedEvent& event : line.awaited) list.push_back(event.get());
  check(enqueue(line.queue.get(), static_cast<cl_uint>(list.size()), list.empty() ? nullptr : list.data()), action);
  line.awaited.clear();
  line.end.reset();
}

Queues::SharedEvent Queues::marker(Line& line) {
  cl_event event = nullptr;
  submit(line, "queuing a marker", [&](auto... where) { return clEnqueueMarkerWithWaitList(where..., &event); });
  return {event, clReleaseEvent};
}

void Queues::launch(Queue queue, cl_kernel kernel, std::size_t threads, std::size_t groupSize) {
  submit(lineOf(queue), "a launch", [&](cl_command_queue handle, auto... waitList) {
    return clEnqueueNDRangeKernel(handle, kernel, 1, nullptr, &threads, &groupSize, waitList..., nullptr);
  });
}

cl_command_queue Queues::take(Queue queue) {
  Line& line = lineOf(queue);
  if (!line.awaited.empty()) marker(line);
  line.end.reset();
  return line.queue.get();
}

void Queues::order(Queue waiter, Queue awaited) {
  Line& later = lineOf(waiter);
  Line& earlier = lineOf(awaited);
  if (&later == &earlier) return;
  if (!earlier.end) {
    earlier.end = marker(earlier);
    // OpenCL requires this before another queue waits for the event.
    check(clFlush(earlier.queue.get()), "flushing a queue");
  }
  later.awaited.push_back(earlier.end);
  later.end.reset();
}

std::unique_ptr<Event> Queues::mark(Queue queue) {
  if (!std::exchange(profiling_, true)) {
    finish();
    create(CL_QUEUE_PROFILING_ENABLE);
  }
  return std::make_unique<Marker>(marker(lineOf(queue)));
}

void Queues::finish() {
  for (Line& line : lines_) {
    check(clFinish(line.queue.get()), "waiting for a queue");
    line.awaited.clear();
    line.end.reset();
  }
}

void Queues::setOverlap(bool overlap) {
  finish();
  overlap_ = overlap;
}

}  // namespace brisk::opencl
