#include <atomic>
#include <map>
#include <optional>
#include <set>

#include "device/backends.hpp"
#include "device/cuda/context.hpp"

namespace brisk {
namespace {

using cuda::Context, cuda::Driver, cuda::make, cuda::Owned;

struct Streams {
  const Context& context;
  std::array<Owned, kQueueCount> owned{};
};
/// Also enters the context.
void* streamOf(const Streams& streams, Queue queue) {
  streams.context.enter();
  return streams.owned.at(static_cast<int>(queue)).get();
}

class CudaKernel final : public LoadedKernel {
 public:
  CudaKernel(const Driver& driver, const Streams& streams, void* module, const KernelSpec& spec, std::size_t mostLocal,
             bool startsEarly)
      : driver_(driver),
        streams_(streams),
        perItem_(spec.perItem),
        groupSize_(spec.groupSize),
        startsEarly_(startsEarly) {
    driver.findFunction(&function_, module, spec.name.c_str());
    if (perItem_) return;
    // Kernels share a multiprocessor only if they agree on how it divides its memory between cache and local memory.
    driver.setFunctionAttribute(function_, Driver::kSharedCarveOut, 100);
    driver.setFunctionAttribute(function_, Driver::kDynamicSharedLimit, static_cast<int>(mostLocal));
  }

  void launch(Queue queue, int count, std::size_t localBytes, std::span<const Argument> arguments) override {
    values_.clear();
    if (perItem_) values_.push_back(&count);
    for (const Argument& argument : arguments) values_.push_back(argument.value);
    const int groups = perItem_ ? (count + groupSize_ - 1) / groupSize_ : count;
    static constexpr cuda::LaunchAttribute kEarly{Driver::kStartEarly, {1}};
    const cuda::LaunchConfiguration configuration{
        {groups, 1, 1}, {groupSize_, 1, 1}, static_cast<int>(localBytes), streamOf(streams_, queue),
        &kEarly,        startsEarly_};
    driver_.launch(&configuration, function_, values_.data(), nullptr);
  }

 private:
  const Driver& driver_;
  const Streams& streams_;
  void* function_ = nullptr;
  bool perItem_;
  int groupSize_;
  bool startsEarly_;
  std::vector<const void*> values_;
};

class CudaTransform final : public Transform {
 public:
  CudaTransform(const cuda::Fft& fft, const Streams& streams, std::array<int, 3> size, void* real, void* spectrum)
      : fft_(fft), context_(streams.context), real_(real), spectrum_(spectrum) {
    void* stream = streamOf(streams, Queue::kMesh);
    fft.plan(&forward_, size[0], size[1], size[2], cuda::Fft::kRealToComplex);
    fft.plan(&inverse_, size[0], size[1], size[2], cuda::Fft::kComplexToReal);
    fft.setStream(forward_, stream);
    fft.setStream(inverse_, stream);
  }
  CudaTransform(const CudaTransform&) = delete;
  CudaTransform& operator=(const CudaTransform&) = delete;
  ~CudaTransform() override {
    context_.enter();
    fft_.destroy.attempt(forward_);
    fft_.destroy.attempt(inverse_);
  }

  void forward() override {
    context_.enter();
    fft_.forward(forward_, real_, spectrum_);
  }
  void inverse() override {
    context_.enter();
    fft_.inverse(inverse_, spectrum_, real_);
  }

 private:
  const cuda::Fft& fft_;
  const Context& context_;
  void* real_;
  void* spectrum_;
  int forward_ = 0;
  int inverse_ = 0;
};

class CudaEvent final : public Event {
 public:
  CudaEvent(const Driver& driver, void* stream)
      : driver_(driver), event_(make(driver.destroyEvent, driver.createEvent, 0U)) {
    driver.recordEvent(event_.get(), stream);
  }

  [[nodiscard]] double secondsSince(const Event& earlier) const override {
    float milliseconds = 0;
    driver_.elapsedMilliseconds(&milliseconds, dynamic_cast<const CudaEvent&>(earlier).event_.get(), event_.get());
    return milliseconds * 1e-3;
  }

 private:
  const Driver& driver_;
  Owned event_;
};

/// One of the visible GPUs.
class Gpu {
 public:
  Gpu(const Driver& driver, int index) : driver_(driver) { driver.deviceGet(&device_, index); }

  [[nodiscard]] int handle() const { return device_; }
  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    driver_.deviceAttribute(&value, which, device_);
    return value;
  }
  [[nodiscard]] int architecture() const {
    return 10 * attribute(Driver::kCapabilityMajor) + attribute(Driver::kCapabilityMinor);
  }
  [[nodiscard]] DeviceInfo info() const {
    std::array<char, 256> name{};
    driver_.deviceName(name.data(), name.size() - 1, device_);
    const auto localBytes = static_cast<std::size_t>(attribute(Driver::kMostSharedBytes));
    return {.backend = "cuda",
            .name = name.data(),
            .isGpu = true,
            .runsGroups = true,
            .groupThreads = 1024,
            .subGroupThreads = 1024,
            .localBytes = localBytes,
            .unitLocalBytes = localBytes,
            .computeUnits = attribute(Driver::kMultiprocessorCount),
            .handles = DeviceInfo::Handles::kCudaPointers};
  }

 private:
  const Driver& driver_;
  int device_ = 0;
};

std::atomic<int> openDevices = 0;

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : gpu_(driver_, index) {
    info_ = gpu_.info();
    // The short kernels beside the pair forces go first, because others wait for them.
    int lowest = 0;
    int highest = 0;
    driver_.priorityRange(&lowest, &highest);
    for (int queue = 0; queue < kQueueCount; ++queue) {
      const int priority = static_cast<Queue>(queue) == Queue::kLocalPairs ? lowest
                           : static_cast<Queue>(queue) == Queue::kMain     ? (lowest + highest) / 2
                                                                           : highest;
      streams_.owned.at(queue) =
          make(driver_.destroyStream, driver_.createStream, Driver::kStreamNonBlocking, priority);
    }
    // From Hopper on, and in graphs since CUDA 12.3, a launch can overlap with the end of the kernels before it.
    int version = 0;
    driver_.version(&version);
    startsEarly_ = version >= 12030 && gpu_.architecture() >= 90;
    handOver_ = make(driver_.destroyEvent, driver_.createEvent, Driver::kEventWithoutTiming);
    caughtUp_ = make(driver_.destroyEvent, driver_.createEvent, Driver::kEventWithoutTiming | Driver::kEventThatSleeps);
    ++openDevices;
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override {
    drain();
    --openDevices;
  }

  void* allocate(std::size_t bytes) override {
    context_->enter();
    void* handle = nullptr;
    // Freeing plain memory stops all simulations on the GPU until it is idle, but that is what MPI libraries can send.
    const bool pooled = openDevices > 1 && gpu_.attribute(Driver::kHasMemoryPools) != 0;
    const int status =
        pooled ? driver_.allocateFromPool.attempt(&handle, bytes, main()) : driver_.allocate.attempt(&handle, bytes);
    if (status == Driver::kOutOfMemory) throw Error("The GPU has no room for another {} MB.", bytes / 1000000 + 1);
    if (status != 0) throw Error("CUDA: an allocation gave error {}.", status);
    if (pooled) pooled_.insert(handle);
    driver_.fill(handle, 0, bytes, main());
    driver_.synchronizeStream(main());
    return handle;
  }
  void release(void* handle) noexcept override {
    drain();
    if (pooled_.erase(handle) != 0) {
      driver_.releaseToPool.attempt(handle, main());
      drain();
    } else {
      driver_.release.attempt(handle);
    }
  }
  std::shared_ptr<void> allocateOnHost(std::size_t bytes) override {
    context_->enter();
    return make(driver_.releasePinned, driver_.allocatePinned, bytes);
  }
  void write(void* handle, const void* from, std::size_t bytes) override {
    driver_.upload(handle, from, bytes, main());
    driver_.synchronizeStream(main());
  }
  void read(void* handle, void* to, std::size_t bytes) override {
    // A download spins until the stream has caught up. That is quickest, but would take a core for each simulation.
    if (openDevices > 1) {
      driver_.recordEvent(caughtUp_.get(), main());
      driver_.synchronizeEvent(caughtUp_.get());
    }
    driver_.download(to, handle, bytes, main());
    driver_.synchronizeStream(main());
  }

  void anticipate(const KernelSpec& spec) override { context_->anticipate(spec); }
  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    return std::make_unique<CudaKernel>(driver_, streams_, context_->moduleOf(spec), spec, info_.localBytes,
                                        startsEarly_);
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    if (!fft_) fft_.emplace();
    return std::make_unique<CudaTransform>(*fft_, streams_, size, real, spectrum);
  }

  void order(Queue waiter, Queue awaited) override {
    if (waiter == awaited) return;
    driver_.recordEvent(handOver_.get(), streamOf(streams_, awaited));
    driver_.awaitEvent(streamOf(streams_, waiter), handOver_.get(), 0);
  }
  std::unique_ptr<Event> mark(Queue queue) override {
    return std::make_unique<CudaEvent>(driver_, streamOf(streams_, queue));
  }
  // Waiting for the whole context would spoil a graph that another Device is capturing.
  void finish() override {
    context_->enter();
    for (const Owned& stream : streams_.owned) driver_.synchronizeStream(stream.get());
  }

  // Work becomes a graph when it comes a second time: its kernels are loaded by then, and work that never repeats
  // is not worth a graph.
  void replay(std::string_view key, const std::function<void()>& enqueue) override {
    constexpr std::size_t kMostGraphs = 256;
    if (graphs_.size() > kMostGraphs) forgetReplays();
    const auto [entry, isNew] = graphs_.try_emplace(std::string(key));
    if (isNew) return enqueue();
    if (!entry->second) {
      std::unique_lock lock(cuda::captureMutex);
      driver_.beginCapture(main(), Driver::kCaptureRelaxed);
      enqueue();
      const Owned graph = make(driver_.destroyGraph, [&](void** handle) { driver_.endCapture(main(), handle); });
      lock.unlock();
      entry->second = make(driver_.destroyInstance, driver_.instantiate, graph.get(), Driver::kUseNodePriority);
    }
    driver_.launchGraph(entry->second.get(), main());
  }
  void forgetReplays() override {
    finish();
    graphs_.clear();
  }

 private:
  /// Like finish(), but leaves errors to the next call.
  void drain() const noexcept {
    context_->enter();
    for (const Owned& stream : streams_.owned) driver_.synchronizeStream.attempt(stream.get());
  }

  [[nodiscard]] void* main() const { return streamOf(streams_, Queue::kMain); }

  Driver driver_;
  Gpu gpu_;
  std::shared_ptr<Context> context_ = Context::of(gpu_.handle(), gpu_.architecture());
  std::optional<cuda::Fft> fft_;
  Streams streams_{*context_};
  Owned handOver_, caughtUp_;
  bool startsEarly_ = false;
  std::set<void*> pooled_;
  std::map<std::string, Owned> graphs_;
};

}  // namespace

std::vector<Offer> cudaOffers() {
  const Driver driver;
  if (const int status = driver.init.attempt(0); status != 0) {
    throw Error("CUDA: the driver found no usable GPU (error {}).", status);
  }
  static_cast<void>(cuda::Compiler());  // No GPU is of use without it.
  int count = 0;
  driver.deviceCount(&count);
  std::vector<Offer> offers;
  offers.reserve(count);
  for (int index = 0; index < count; ++index) {
    offers.push_back({Gpu(driver, index).info(), [index] { return std::make_unique<CudaDevice>(index); }});
  }
  return offers;
}

}  // namespace brisk
