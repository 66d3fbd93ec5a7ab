#include "device/host_assistance.hpp"

#include <map>

#include "device/backends.hpp"
#include "device/buffer.hpp"
#include "device/kernel_outline.hpp"
#include "device/kernel_source.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

/// The bytes of each buffer, by handle.
using Sizes = std::map<void*, std::size_t>;

class KernelOnHost final : public LoadedKernel {
 public:
  KernelOnHost(Device& device, const Sizes& sizes, Device& host, const KernelSpec& spec)
      : device_(device), sizes_(sizes), host_(host), kernel_(host.load(spec)) {}

  void launch(Queue queue, int count, std::size_t localBytes, std::span<const Argument> arguments) override {
    struct Copy {
      Buffer<std::byte> bytes;
      void* address = nullptr;
      bool written = false;
    };
    std::map<void*, Copy> copies;
    std::vector<Argument> onHost(arguments.begin(), arguments.end());
    device_.finish();
    for (Argument& argument : onHost) {
      if (argument.kind == Argument::Kind::kValue) continue;
      void* handle = *static_cast<void* const*>(argument.value);
      if (handle == nullptr) continue;
      Copy& copy = copies[handle];
      if (copy.address == nullptr) {
        copy.bytes.resize(host_, sizes_.at(handle));
        copy.address = copy.bytes.handle();
        device_.read(handle, copy.address, copy.bytes.size());
      }
      copy.written = copy.written || argument.kind == Argument::Kind::kWrittenBuffer;
      argument.value = static_cast<const void*>(&copy.address);
    }
    kernel_->launch(queue, count, localBytes, onHost);
    for (const auto& [handle, copy] : copies) {
      if (copy.written) device_.write(handle, copy.address, copy.bytes.size());
    }
  }

 private:
  Device& device_;
  const Sizes& sizes_;
  Device& host_;
  std::unique_ptr<LoadedKernel> kernel_;
};

class AssistedDevice final : public Device {
 public:
  explicit AssistedDevice(std::unique_ptr<Device> device) : device_(std::move(device)) { info_ = device_->info(); }

  void* allocate(std::size_t bytes) override {
    void* handle = device_->allocate(bytes);
    sizes_[handle] = bytes;
    return handle;
  }
  void release(void* handle) noexcept override {
    sizes_.erase(handle);
    device_->release(handle);
  }
  std::shared_ptr<void> allocateOnHost(std::size_t bytes) override { return device_->allocateOnHost(bytes); }
  void write(void* handle, const void* from, std::size_t bytes) override { device_->write(handle, from, bytes); }
  void read(void* handle, void* to, std::size_t bytes) override { device_->read(handle, to, bytes); }

  void anticipate(const KernelSpec& spec) override {
    if (!needsDouble(spec)) device_->anticipate(spec);
  }
  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    if (!needsDouble(spec)) return device_->load(spec);
    if (!spec.perItem) throw Error("{} has no double precision, which the kernel {} needs.", info_.name, spec.name);
    return std::make_unique<KernelOnHost>(*device_, sizes_, *host_, spec);
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return device_->planTransform(size, real, spectrum);
  }

  void order(Queue waiter, Queue awaited) override { device_->order(waiter, awaited); }
  std::unique_ptr<Event> mark(Queue queue) override { return device_->mark(queue); }
  void insistOnOverlap() override { device_->insistOnOverlap(); }
  void finish() override { device_->finish(); }

 private:
  bool needsDouble(const KernelSpec& spec) {
    const auto [entry, isNew] = needingDouble_.try_emplace(spec.file);
    if (isNew) entry->second = needingDouble(expandedText(spec.file));
    return entry->second.contains(spec.name);
  }

  std::unique_ptr<Device> device_;
  std::unique_ptr<Device> host_ = openCpuDevice(1);
  Sizes sizes_;
  std::map<std::string, Names> needingDouble_;  // By file.
};

}  // namespace

std::unique_ptr<Device> assistedByHost(std::unique_ptr<Device> device) {
  return std::make_unique<AssistedDevice>(std::move(device));
}

}  // namespace brisk
