#include <optional>

#include "device/backends.hpp"
#include "device/opencl/programs.hpp"
#include "device/opencl/queues.hpp"
#include "device/opencl/vkfft_transform.hpp"
#include "device/overlap_trial.hpp"

namespace brisk::opencl {
namespace {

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
    queues_.launch(queue, kernel_.get(), groups * groupSize_, groupSize_);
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

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(Traits traits) : traits_(std::move(traits)) { info_ = traits_.info; }

  void* allocate(std::size_t bytes) override {
    Owned<cl_mem, clReleaseMemObject> memory(
        make("an allocation", clCreateBuffer, context_.get(), CL_MEM_READ_WRITE, bytes, nullptr));
    const char zero = 0;
    check(clEnqueueFillBuffer(main(), memory.get(), &zero, 1, 0, bytes, 0, nullptr, nullptr), "an allocation");
    check(clFinish(main()), "an allocation");
    return memory.release();
  }
  void release(void* handle) noexcept override {
    clReleaseMemObject(static_cast<cl_mem>(handle));
    ++releases_;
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
    return std::make_unique<OpenClKernel>(queues_, releases_, programs_.of(fitted(spec)), fitted(spec));
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return planVkFft({traits_.platform, traits_.device, context_.get(), [this] { return queues_.take(Queue::kMesh); }},
                     size, static_cast<cl_mem>(real), static_cast<cl_mem>(spectrum));
  }

  void order(Queue waiter, Queue awaited) override { queues_.order(waiter, awaited); }
  std::unique_ptr<Event> mark(Queue queue) override { return queues_.mark(queue); }
  void finish() override { queues_.finish(); }

  void replay(std::string_view key, const std::function<void()>& enqueue) override {
    trial_.run(key, enqueue, [this](bool overlap) { queues_.setOverlap(overlap); });
    check(clFlush(main()), "flushing a queue");  // A driver may hold commands back until then.
  }
  void forgetReplays() override { trial_ = {}; }

 private:
  [[nodiscard]] cl_command_queue main() { return queues_.take(Queue::kMain); }
  [[nodiscard]] KernelSpec fitted(KernelSpec spec) const {
    if (spec.perItem) spec.groupSize = std::min(spec.groupSize, info_.groupThreads);
    return spec;
  }

  Traits traits_;
  Owned<cl_context, clReleaseContext> context_{
      make("creating a context", clCreateContext, nullptr, 1U, &traits_.device, nullptr, nullptr)};
  Programs programs_{traits_, context_.get()};
  Queues queues_{context_.get(), traits_.device};
  OverlapTrial trial_;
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
