#include <optional>

#include "device/backends.hpp"
#include "device/opencl/programs.hpp"
#include "device/opencl/vkfft_transform.hpp"
#include "device/submitting_device.hpp"

namespace brisk::opencl {
namespace {

/// See SubmittingDevice.
struct Driver {
  using Handle = Owned<cl_command_queue, clReleaseCommandQueue>;
  using Signal = std::shared_ptr<std::remove_pointer_t<cl_event>>;

  /// Calls `enqueue` with the signals as a wait list.
  template <class Enqueue>
  static void after(const std::vector<Signal>& awaited, const char* action, Enqueue enqueue) {
    std::vector<cl_event> list(awaited.size());
    std::ranges::transform(awaited, list.begin(), [](const Signal& signal) { return signal.get(); });
    check(enqueue(static_cast<cl_uint>(list.size()), list.empty() ? nullptr : list.data()), action);
  }

  [[nodiscard]] Handle create(bool profiling) const {
    return Handle(make("creating a queue", clCreateCommandQueue, context.get(), device,
                       profiling ? CL_QUEUE_PROFILING_ENABLE : 0));
  }
  static Signal marker(Handle& queue, const std::vector<Signal>& awaited) {
    cl_event event = nullptr;
    after(awaited, "queuing a marker",
          [&](auto... waitList) { return clEnqueueMarkerWithWaitList(queue.get(), waitList..., &event); });
    return {event, clReleaseEvent};
  }
  static void flush(Handle& queue) { check(clFlush(queue.get()), "flushing a queue"); }
  static void wait(Handle& queue) { check(clFinish(queue.get()), "waiting for a queue"); }
  static std::int64_t nanoseconds(const Signal& signal) {
    return queryValue<std::int64_t>(clGetEventProfilingInfo, signal.get(), CL_PROFILING_COMMAND_END);
  }

  cl_device_id device;
  Owned<cl_context, clReleaseContext> context{
      make("creating a context", clCreateContext, nullptr, 1U, &device, nullptr, nullptr)};
};
using Queues = SubmittingDevice<Driver>;

class OpenClKernel final : public LoadedKernel {
 public:
  OpenClKernel(Queues& queues, const std::uint64_t& releases, cl_program program, const KernelSpec& spec)
      : queues_(queues),
        releases_(releases),
        kernel_(make("finding a kernel", clCreateKernel, program, spec.name.c_str())),
        perItem_(spec.perItem),
        groupSize_(spec.groupSize) {}

  void launch(Queue queue, int count, std::size_t localBytes, std::span<const Argument> arguments) override {
    // A new buffer may have the handle of one that is gone.
    if (std::exchange(releasesSeen_, releases_) != releases_) given_.clear();
    given_.resize(arguments.size() + 1);
    if (perItem_) {
      pass(0, {&count, sizeof count});
    } else if (std::exchange(localBytes_, localBytes) != localBytes) {
      check(clSetKernelArg(kernel_.get(), 0, std::max<std::size_t>(localBytes, 16), nullptr), "reserving local memory");
    }
    for (cl_uint n = 0; n < arguments.size(); ++n) pass(n + 1, arguments[n]);
    const std::size_t groups = perItem_ ? (count + groupSize_ - 1) / groupSize_ : count;
    const std::size_t threads = groups * groupSize_;
    queues_.submit(queue, [&](Driver::Handle& handle, const auto& awaited) {
      Driver::after(awaited, "a launch", [&](auto... waitList) {
        return clEnqueueNDRangeKernel(handle.get(), kernel_.get(), 1, nullptr, &threads, &groupSize_, waitList...,
                                      nullptr);
      });
      return std::nullopt;
    });
  }

 private:
  /// A kernel keeps its arguments, and few of them change.
  void pass(cl_uint index, const Argument& argument) {
    const std::string_view bytes(static_cast<const char*>(argument.value), argument.size);
    if (given_[index] == bytes) return;
    check(clSetKernelArg(kernel_.get(), index, argument.size, argument.value), "passing an argument");
    given_[index] = bytes;
  }

  Queues& queues_;
  const std::uint64_t& releases_;
  Owned<cl_kernel, clReleaseKernel> kernel_;
  bool perItem_;
  std::size_t groupSize_;
  std::uint64_t releasesSeen_ = 0;
  std::vector<std::string> given_;
  std::optional<std::size_t> localBytes_;
};

class OpenClDevice final : public Queues {
 public:
  explicit OpenClDevice(const Traits& traits) : Queues({traits.device}), traits_(traits) { info_ = traits.info; }
  ~OpenClDevice() override { drain(); }

  void* allocate(std::size_t bytes) override {
    Owned<cl_mem, clReleaseMemObject> memory(
        make("an allocation", clCreateBuffer, context(), CL_MEM_READ_WRITE, bytes, nullptr));
    const char zero = 0;
    check(clEnqueueFillBuffer(main(), memory.get(), &zero, 1, 0, bytes, 0, nullptr, nullptr), "an allocation");
    check(clFinish(main()), "an allocation");
    return memory.release();
  }
  void release(void* handle) noexcept override {
    clReleaseMemObject(static_cast<cl_mem>(handle));
    ++releases_;
  }
  // OpenCL has no call for pinned memory. Drivers pin a mapped buffer of this kind.
  std::shared_ptr<void> allocateOnHost(std::size_t bytes) override {
    const std::shared_ptr<std::remove_pointer_t<cl_mem>> memory(
        make("an allocation", clCreateBuffer, context(), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr), clReleaseMemObject);
    return {
        make("an allocation", clEnqueueMapBuffer, main(), memory.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
             0, nullptr, nullptr),
        [this, memory](void* mapped) { clEnqueueUnmapMemObject(main(), memory.get(), mapped, 0, nullptr, nullptr); }};
  }
  void write(void* handle, const void* from, std::size_t bytes) override {
    check(clEnqueueWriteBuffer(main(), static_cast<cl_mem>(handle), CL_TRUE, 0, bytes, from, 0, nullptr, nullptr),
          "an upload");
    check(clFinish(main()), "an upload");
  }
  void read(void* handle, void* to, std::size_t bytes) override {
    check(clEnqueueReadBuffer(main(), static_cast<cl_mem>(handle), CL_TRUE, 0, bytes, to, 0, nullptr, nullptr),
          "a download");
  }

  void anticipate(const KernelSpec& spec) override { programs_.anticipate(fitted(spec)); }
  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    return std::make_unique<OpenClKernel>(*this, releases_, programs_.of(fitted(spec)), fitted(spec));
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return planVkFft({traits_.platform, traits_.device, context(), [this] { return take(Queue::kMesh); }}, size,
                     static_cast<cl_mem>(real), static_cast<cl_mem>(spectrum));
  }

  void replay(std::string_view key, const std::function<void()>& enqueue) override {
    Queues::replay(key, enqueue);
    check(clFlush(main()), "flushing a queue");  // A driver may hold commands back until then.
  }

 private:
  [[nodiscard]] cl_context context() const { return driver().context.get(); }
  /// For a command that is given no wait list.
  [[nodiscard]] cl_command_queue take(Queue queue) {
    cl_command_queue taken = nullptr;
    submit(queue, [&](Driver::Handle& handle, const auto& awaited) {
      if (!awaited.empty()) Driver::marker(handle, awaited);
      taken = handle.get();
      return std::nullopt;
    });
    return taken;
  }
  [[nodiscard]] cl_command_queue main() { return take(Queue::kMain); }
  [[nodiscard]] KernelSpec fitted(KernelSpec spec) const {
    if (spec.perItem) spec.groupSize = std::min(spec.groupSize, info_.groupThreads);
    return spec;
  }

  Traits traits_;
  Programs programs_{traits_, context()};
  std::uint64_t releases_ = 0;
};

}  // namespace

std::unique_ptr<Device> open(const Traits& traits) { return std::make_unique<OpenClDevice>(traits); }

}  // namespace brisk::opencl

std::vector<brisk::Offer> brisk::openClOffers() {
  std::vector<Offer> offers;
  for (const opencl::Traits& traits : opencl::findDevices()) {
    offers.push_back({traits.info, [traits] { return opencl::open(traits); }, traits.hasWideAtomics});
  }
  if (offers.empty()) throw Error("OpenCL: no driver with a device is installed.");
  return offers;
}
