#include <bit>
#include <format>
#include <future>

#include "device/kernel_source.hpp"
#include "device/sycl/plugin.hpp"
#include "device/sycl/plugin/launch.hpp"
#include "device/sycl/plugin/queues.hpp"

namespace brisk::sycl_backend {
namespace {

/// A kernel in one flavour, ready for the device.
class Flavour {
 public:
  Flavour([[maybe_unused]] const Driver& driver, CompiledKernel kernel, const Constants& constants)
      : kernel_(kernel), constants_(constants) {
#ifndef __ADAPTIVECPP__
    const auto bundle = reporting("building a kernel", [&] {
      auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(driver.context, {driver.device}, {kernel.id()});
      input.set_specialization_constant<kConstants>(constants);
      return sycl::build(input);
    });
    useBundle_ = [bundle](sycl::handler& commands) { commands.use_kernel_bundle(bundle); };
#endif
  }

  void submit(sycl::handler& commands, Launch launch) const {
    if (useBundle_) useBundle_(commands);
    launch.constants = constants_;
    kernel_.submit(commands, launch);
  }

 private:
  CompiledKernel kernel_;
  Constants constants_;
  std::function<void(sycl::handler&)> useBundle_;
};

class SyclKernel final : public LoadedKernel {
 public:
  SyclKernel(Queues& queues, const Flavour& flavour, bool perItem, int groupSize)
      : queues_(queues), flavour_(flavour), perItem_(perItem), groupSize_(groupSize) {}

  void launch(Queue queue, int count, std::size_t localBytes, std::span<const Argument> arguments) override {
    const std::size_t groups = perItem_ ? (count + groupSize_ - 1) / groupSize_ : count;
    queues_.run(queue, [&](sycl::handler& commands) {
      flavour_.submit(commands, {count, {groups * groupSize_, groupSize_}, localBytes, arguments, {}});
    });
  }

 private:
  Queues& queues_;
  const Flavour& flavour_;
  bool perItem_;
  std::size_t groupSize_;
};

class SyclDevice final : public Queues {
 public:
  SyclDevice(const sycl::device& device, DeviceInfo info) : Queues({device}) { info_ = std::move(info); }
  ~SyclDevice() override { drain(); }

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t kAlignment = 128;
    bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;  // AdaptiveCpp needs that on a CPU.
    void* memory = sycl::aligned_alloc_device(kAlignment, bytes, driver().device, driver().context);
    if (memory == nullptr) throw Error("SYCL: the device has no room for another {} MB.", bytes / 1000000 + 1);
    transfer([&](sycl::handler& commands) { commands.memset(memory, 0, bytes); });
    return memory;
  }
  void release(void* handle) noexcept override {
    drain();  // SYCL frees only memory that no work uses.
    sycl::free(handle, driver().context);
  }
  std::shared_ptr<void> allocateOnHost(std::size_t bytes) override {
    void* memory = sycl::malloc_host(bytes, driver().context);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, [this](void* pinned) { release(pinned); }};
  }
  void write(void* handle, const void* from, std::size_t bytes) override { copy(handle, from, bytes); }
  void read(void* handle, void* to, std::size_t bytes) override { copy(to, handle, bytes); }

  void anticipate(const KernelSpec& spec) override {
    // On a CPU, building what may never run takes the cores from what will.
    if (!info_.isGpu) return;
    try {
      flavourOf(spec);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an item kernel may not have its constants yet.
    }
  }
  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    return std::make_unique<SyclKernel>(*this, flavourOf(spec).get(), spec.perItem,
                                        std::min(spec.groupSize, info_.groupThreads));
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return sycl_backend::planTransform(*this, size, static_cast<float*>(real), static_cast<float*>(spectrum));
  }

 private:
  template <class Commands>
  void transfer(Commands commands) {
    reporting("a transfer", [&] { run(Queue::kMain, commands).wait_and_throw(); });
  }
  void copy(void* to, const void* from, std::size_t bytes) {
    transfer([&](sycl::handler& commands) { commands.memcpy(to, from, bytes); });
  }

  const std::shared_future<Flavour>& flavourOf(const KernelSpec& spec) {
    std::vector<Variant>& variants = variants_[spec.file];
    if (variants.empty()) variants = variantsOf(classText(spec.file));
    const Choice choice = choose(variants, spec, info_.isGpu);
    const auto found = registry().find({spec.file, spec.name, choice.variant});
    if (found == registry().end()) throw Error("SYCL: {} has no kernel {}.", spec.file, spec.name);
    std::shared_future<Flavour>& flavour = flavours_[{&found->second, choice.values}];
    if (!flavour.valid()) {
      flavour = std::async(std::launch::async, [place = driver(), kernel = found->second, choice] {
        return Flavour(place, kernel, choice.values);
      });
    }
    return flavour;
  }

  std::map<std::string, std::vector<Variant>> variants_;  // By file.
  std::map<std::pair<const CompiledKernel*, Constants>, std::shared_future<Flavour>> flavours_;
};

Offer offerOf(const sycl::device& device) {
  namespace property = sycl::info::device;
  // The emulation's scratch, and what drivers keep for themselves.
  constexpr std::size_t kReservedLocalBytes = 256;
  const auto threads = static_cast<int>(std::bit_floor(device.get_info<property::max_work_group_size>()));
  const bool native = std::ranges::contains(device.get_info<property::sub_group_sizes>(), 32);
  // AdaptiveCpp gives a CPU's as unlimited.
  const std::size_t localBytes =
      std::min<std::size_t>(device.get_info<property::local_mem_size>(), 1 << 20) - kReservedLocalBytes;
  const DeviceInfo info{.backend = "sycl",
                        .name = std::format("{} through {}", device.get_info<property::name>(),
                                            device.get_platform().get_info<sycl::info::platform::name>()),
                        .isGpu = device.is_gpu(),
                        .runsGroups = true,
                        .groupThreads = threads,
                        .subGroupThreads = native && threads >= kSubGroupThreads ? kSubGroupThreads : 32,
                        .localBytes = localBytes,
                        .unitLocalBytes = localBytes,
                        .computeUnits = static_cast<int>(device.get_info<property::max_compute_units>()),
                        .hasDouble = device.has(sycl::aspect::fp64)};
  const auto open = [=] {
    return reporting("opening the device", [&] { return std::make_unique<SyclDevice>(device, info); });
  };
  return {info, open, device.has(sycl::aspect::atomic64)};
}

}  // namespace

Registry& registry() {
  static Registry kernels;
  return kernels;
}

bool enrol(const char* file, const char* name, int variant, CompiledKernel kernel) {
  return registry().try_emplace({file, name, variant}, kernel).second;
}

}  // namespace brisk::sycl_backend

bool briskSyclOffers(const char* digest, std::vector<brisk::Offer>* offers) {
  if (digest != brisk::embeddedDigest()) return false;
  brisk::sycl_backend::reporting("listing the devices", [&] {
    for (const sycl::device& device : sycl::device::get_devices()) {
      if (device.has(sycl::aspect::usm_device_allocations)) offers->push_back(brisk::sycl_backend::offerOf(device));
    }
  });
  return true;
}
