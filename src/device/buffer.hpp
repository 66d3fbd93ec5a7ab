#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"

namespace brisk {

/// The memory of a Buffer, taken as an array of T.
template <class T>
struct View {
  void* handle = nullptr;
};

/// An array in device memory, zeroed at first.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t size)
      : memory_(device.allocate(std::max<std::size_t>(size, 1) * sizeof(T)), Release{&device, size * sizeof(T)}),
        size_(size) {
    Device::MemoryUse& use = device.memory();
    use.most = std::max(use.most, use.now += size * sizeof(T));
  }
  Buffer(Device& device, const std::vector<T>& values) : Buffer(device, values.size()) { write(values); }

  /// Frees the old memory first, and keeps none of the contents.
  void resize(Device& device, std::size_t size) {
    memory_.reset();
    *this = Buffer(device, size);
  }

  /// The same with some spare room, but only if the size is less than this.
  void reserve(Device& device, std::size_t size) {
    if (!memory_ || size > size_) resize(device, memory_ ? size + size / 16 : size);
  }

  template <class Other>
  [[nodiscard]] View<Other> as() const {
    return {handle()};
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] void* handle() const { return memory_.get(); }

  /// Transfers cover the start of the buffer, and wait for the main queue.
  void write(std::span<const T> values) {
    if (!values.empty()) device().write(handle(), values.data(), values.size_bytes());
  }
  void write(const T& first) { write(std::span(&first, 1)); }
  void clear() { write(std::vector<T>(size_)); }
  [[nodiscard]] std::vector<T> read(std::size_t count) const {
    std::vector<T> values(count);
    if (count > 0) device().read(handle(), values.data(), count * sizeof(T));
    return values;
  }
  [[nodiscard]] std::vector<T> read() const { return read(size_); }
  [[nodiscard]] T front() const { return read(1).front(); }

 private:
  struct Release {
    Device* device;
    std::size_t bytes;
    void operator()(void* handle) const noexcept {
      device->release(handle);
      device->memory().now -= bytes;
    }
  };
  [[nodiscard]] Device& device() const { return *memory_.get_deleter().device; }

  std::unique_ptr<void, Release> memory_;
  std::size_t size_ = 0;
};

}  // namespace brisk
