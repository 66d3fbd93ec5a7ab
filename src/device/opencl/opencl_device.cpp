#include <map>

#include "device/backends.hpp"
#include "device/kernel_source.hpp"
#include "device/opencl/opencl.hpp"

namespace brisk {
namespace {

using opencl::check;
using opencl::Owned;
using Queues = std::array<Owned<cl_command_queue, clReleaseCommandQueue>, kQueueCount>;

cl_command_queue queueOf(const Queues& queues, Queue queue) { return queues.at(static_cast<int>(queue)).get(); }

/// Calls a function that returns an object and gives its status through a last parameter.
template <class Create, class... Arguments>
auto make(const char* action, Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto handle = create(arguments..., &status);
  check(status, action);
  return handle;
}

template <class Query, class... Arguments>
std::string queryText(Query query, Arguments... arguments) {
  std::size_t size = 0;
  check(query(arguments..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(query(arguments..., size, text.data(), nullptr), "a query");
  return text.substr(0, text.find('\0'));
}

template <class T>
T property(cl_device_id device, cl_device_info which) {
  T value{};
  check(clGetDeviceInfo(device, which, sizeof value, &value, nullptr), "a query");
  return value;
}

class OpenClKernel final : public LoadedKernel {
 public:
  OpenClKernel(const Queues& queues, cl_program program, const KernelSpec& spec)
      : queues_(queues),
        kernel_(make("finding a kernel", clCreateKernel, program, spec.name.c_str())),
        perItem_(spec.perItem),
        groupSize_(spec.groupSize) {}

  void launch(Queue queue, int count, std::size_t localBytes, std::span<const Argument> arguments) override {
    cl_uint index = 0;
    const auto pass = [&](const Argument& argument) {
      check(clSetKernelArg(kernel_.get(), index++, argument.size, argument.value), "passing an argument");
    };
    if (perItem_) pass({&count, sizeof count});
    for (const Argument& argument : arguments) pass(argument);
    if (!perItem_) pass({nullptr, std::max<std::size_t>(localBytes, 16)});
    const std::size_t threads = (perItem_ ? (count + groupSize_ - 1) / groupSize_ : count) * groupSize_;
    check(clEnqueueNDRangeKernel(queueOf(queues_, queue), kernel_.get(), 1, nullptr, &threads, &groupSize_, 0, nullptr,
                                 nullptr),
          "a launch");
  }

 private:
  const Queues& queues_;
  Owned<cl_kernel, clReleaseKernel> kernel_;
  bool perItem_;
  std::size_t groupSize_;
};

class OpenClEvent final : public Event {
 public:
  explicit OpenClEvent(cl_command_queue queue) {
    cl_event event = nullptr;
    check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "queuing a marker");
    event_.reset(event);
  }

  [[nodiscard]] cl_event handle() const { return event_.get(); }
  [[nodiscard]] double secondsSince(const Event& earlier) const override {
    return 1e-9 * static_cast<double>(nanoseconds() - dynamic_cast<const OpenClEvent&>(earlier).nanoseconds());
  }

 private:
  [[nodiscard]] std::int64_t nanoseconds() const {
    cl_ulong time = 0;
    check(clGetEventProfilingInfo(handle(), CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr), "reading a timer");
    return static_cast<std::int64_t>(time);
  }

  Owned<cl_event, clReleaseEvent> event_;
};

class OpenClDevice final : public Device {
 public:
  OpenClDevice(cl_platform_id platform, cl_device_id device)
      : platform_(platform),
        device_(device),
        context_(make("creating a context", clCreateContext, nullptr, 1U, &device_, nullptr, nullptr)) {
    constexpr std::size_t kReservedLocalBytes = 256;  // The dialect's scratch, and what drivers keep for themselves.
    info_ = {.backend = "opencl",
             .name = queryText(clGetDeviceInfo, device, CL_DEVICE_NAME),
             .isGpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
             .runsGroups = true,
             .subGroupThreads = 32,
             .localBytes = property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE) - kReservedLocalBytes,
             .computeUnits = static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS))};
    for (auto& queue : queues_) {
      queue.reset(make("creating a queue", clCreateCommandQueue, context_.get(), device, CL_QUEUE_PROFILING_ENABLE));
    }
  }
  OpenClDevice(const OpenClDevice&) = delete;
  OpenClDevice& operator=(const OpenClDevice&) = delete;
  ~OpenClDevice() override {
    for (const auto& queue : queues_) clFinish(queue.get());
  }

  void* allocate(std::size_t bytes) override {
    cl_mem memory = make("an allocation", clCreateBuffer, context_.get(), CL_MEM_READ_WRITE, bytes, nullptr);
    const char zero = 0;
    check(clEnqueueFillBuffer(main(), memory, &zero, 1, 0, bytes, 0, nullptr, nullptr), "an allocation");
    check(clFinish(main()), "an allocation");
    return memory;
  }
  void release(void* handle) noexcept override { clReleaseMemObject(static_cast<cl_mem>(handle)); }
  void write(void* handle, const void* from, std::size_t bytes) override {
    check(clEnqueueWriteBuffer(main(), static_cast<cl_mem>(handle), CL_TRUE, 0, bytes, from, 0, nullptr, nullptr),
          "an upload");
    check(clFinish(main()), "an upload");
  }
  void read(void* handle, void* to, std::size_t bytes) override {
    check(clEnqueueReadBuffer(main(), static_cast<cl_mem>(handle), CL_TRUE, 0, bytes, to, 0, nullptr, nullptr),
          "a download");
  }

  // OpenCL drivers keep compiled programs in disk caches of their own.
  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    const std::string text = programText(spec);
    auto& program = programs_[text];
    if (!program) {
      const char* source = text.c_str();
      program.reset(make("creating a program", clCreateProgramWithSource, context_.get(), 1U, &source, nullptr));
      if (clBuildProgram(program.get(), 1, &device_, "-cl-std=CL1.2 -w", nullptr, nullptr) != CL_SUCCESS) {
        throw Error("OpenCL: {} did not compile:\n{}", spec.file,
                    queryText(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG));
      }
    }
    return std::make_unique<OpenClKernel>(queues_, program.get(), spec);
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return opencl::planVkFft({platform_, device_, context_.get(), queueOf(queues_, Queue::kMesh)}, size,
                             static_cast<cl_mem>(real), static_cast<cl_mem>(spectrum));
  }

  void order(Queue waiter, Queue awaited) override {
    if (waiter == awaited) return;
    const OpenClEvent marker(queueOf(queues_, awaited));
    cl_event event = marker.handle();
    check(clFlush(queueOf(queues_, awaited)), "flushing a queue");
    check(clEnqueueBarrierWithWaitList(queueOf(queues_, waiter), 1, &event, nullptr), "queuing a barrier");
  }
  std::unique_ptr<Event> mark(Queue queue) override { return std::make_unique<OpenClEvent>(queueOf(queues_, queue)); }
  void finish() override {
    for (const auto& queue : queues_) check(clFinish(queue.get()), "waiting for a queue");
  }

 private:
  [[nodiscard]] cl_command_queue main() const { return queueOf(queues_, Queue::kMain); }

  cl_platform_id platform_;
  cl_device_id device_;
  Owned<cl_context, clReleaseContext> context_;
  Queues queues_;
  std::map<std::string, Owned<cl_program, clReleaseProgram>> programs_;  // By text.
};

/// The results of a query that fails when there are none.
template <class Handle, class Query>
std::vector<Handle> listAll(Query query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  check(query(count, handles.data(), nullptr), "a query");
  return handles;
}

}  // namespace

std::unique_ptr<Device> openOpenClDevice(DeviceRequest::Kind kind) {
  using Kind = DeviceRequest::Kind;
  for (const cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU}) {
    if (kind == (type == CL_DEVICE_TYPE_GPU ? Kind::kCpu : Kind::kGpu)) continue;
    for (cl_platform_id platform : listAll<cl_platform_id>(clGetPlatformIDs)) {
      const auto query = [&](auto... arguments) { return clGetDeviceIDs(platform, type, arguments...); };
      for (cl_device_id device : listAll<cl_device_id>(query)) {
        const std::string extensions = queryText(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
        const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
        if (has("cl_khr_fp64") && has("cl_khr_int64_base_atomics")) {
          return std::make_unique<OpenClDevice>(platform, device);
        }
      }
    }
  }
  throw Error("OpenCL: no {} with double precision and 64-bit atomics was found.",
              kind == Kind::kGpu ? "GPU" : "device");
}

}  // namespace brisk
