#pragma once

#include <array>
#include <memory>
#include <type_traits>
#include <utility>

#include "device/buffer.hpp"
#include "device/cpu/instructions.hpp"
#include "device/device.hpp"

namespace brisk {
namespace detail {

/// What the host passes for a kernel parameter: a value for a value, a Buffer or a View for a pointer.
template <class Parameter>
class Passed {
 public:
  Passed(const Parameter& value) : value_(value) {}  // NOLINT(google-explicit-constructor)
  [[nodiscard]] Argument argument() const { return {&value_, sizeof value_}; }

 private:
  Parameter value_;
};

template <class Element>
class Passed<Element*> {
 public:
  Passed(const Buffer<std::remove_const_t<Element>>& buffer)  // NOLINT(google-explicit-constructor)
      : handle_(static_cast<Element*>(buffer.handle())) {}
  Passed(View<std::remove_const_t<Element>> view)  // NOLINT(google-explicit-constructor)
      : handle_(static_cast<Element*>(view.handle)) {}
  [[nodiscard]] Argument argument() const {
    return {static_cast<const void*>(&handle_), sizeof(void*),
            std::is_const_v<Element> ? Argument::Kind::kReadBuffer : Argument::Kind::kWrittenBuffer};
  }

 private:
  Element* handle_;
};

}  // namespace detail

/// How a group kernel is compiled and run.
struct GroupShape {
  int threads = 0;
  std::size_t localBytes = 0;
  int groupsPerUnit = 1;
};

template <class Signature>
class Kernel;

/// A kernel, with its arguments checked against its declaration. Declare one with the macros below.
template <class... Parameters>
class Kernel<void(int, Parameters...)> {
 public:
  Kernel(Device& device, const char* file, const char* name, HostForm form, bool perItem) : device_(&device) {
    spec_.file = file;
    spec_.name = name;
    spec_.hostForm = form;
    spec_.perItem = perItem;
    if (perItem) device.anticipate(spec_);
  }

  template <auto Function>
  static void hostForm(int begin, int end, const Argument* arguments) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      const auto loop = hasFusedMultiplyAdd() ? runFused<Function> : run<Function>;
      loop(begin, end, *static_cast<const Parameters*>(arguments[I].value)...);
    }(std::index_sequence_for<Parameters...>());
  }

  template <auto Function, auto FindBlockForm>
  static void blockHostForm(int begin, int end, const Argument* arguments) {
    const auto block = FindBlockForm();
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      for (int first = begin; first < end; first += kBlockItems) {
        if (end - first >= kBlockItems && block(first, *static_cast<const Parameters*>(arguments[I].value)...))
          continue;
        hostForm<Function>(first, first + std::min(kBlockItems, end - first), arguments);
      }
    }(std::index_sequence_for<Parameters...>());
  }

  /// For a kernel that hands out places by a counter, where it pays on the CPU to keep them in the items' order.
  void preferOrder() { spec_.inOrder = true; }

  /// Another flavour of the same kernel.
  [[nodiscard]] Kernel twin() const {
    return {*device_, spec_.file.c_str(), spec_.name.c_str(), spec_.hostForm, spec_.perItem};
  }

  /// Needed before a group kernel runs. The constants are macros in device code; a host form reads its arguments
  /// instead.
  void configure(const GroupShape& shape, std::vector<std::pair<std::string, int>> constants = {}) {
    spec_.perItem = false;
    spec_.groupSize = shape.threads;
    spec_.groupsPerUnit = shape.groupsPerUnit;
    localBytes_ = shape.localBytes;
    define(std::move(constants));
  }

  /// Sets the constants alone, as for an item kernel.
  void define(std::vector<std::pair<std::string, int>> constants) {
    spec_.constants = std::move(constants);
    loaded_.reset();
    device_->anticipate(spec_);
  }

  /// Queues `count` items or groups.
  void operator()(Queue queue, int count, detail::Passed<Parameters>... passed) {
    if (count == 0) return;
    if (!loaded_) loaded_ = device_->load(spec_);
    const std::array<Argument, sizeof...(Parameters)> arguments{passed.argument()...};
    loaded_->launch(queue, count, localBytes_, arguments);
  }

 private:
  template <auto Function>
  static void run(int begin, int end, Parameters... parameters) {
    for (int index = begin; index < end; ++index) Function(index, parameters...);
  }

  template <auto Function>
  BRISK_FUSED static void runFused(int begin, int end, Parameters... parameters) {
    for (int index = begin; index < end; ++index) Function(index, parameters...);
  }

  Device* device_;
  KernelSpec spec_;
  std::size_t localBytes_ = 0;
  std::unique_ptr<LoadedKernel> loaded_;
};

}  // namespace brisk

// These declare the member `name_` for kernels::name from a file under src/. The class needs a `Device& device_` first.
#define BRISK_KERNEL(file, name) \
  Kernel<decltype(kernels::name)> name##_ { device_, file, #name, decltype(name##_)::hostForm<kernels::name>, true }
/// An item kernel with a block form, which kernels::nameBlockForm() returns.
#define BRISK_BLOCK_KERNEL(file, name)                                                                    \
  Kernel<decltype(kernels::name)> name##_ {                                                               \
    device_, file, #name, decltype(name##_)::blockHostForm<kernels::name, kernels::name##BlockForm>, true \
  }
#define BRISK_GROUP_KERNEL(file, name) \
  Kernel<decltype(kernels::name)> name##_ { device_, file, #name, decltype(name##_)::hostForm<kernels::name>, false }
/// A group kernel without a host form.
#define BRISK_DEVICE_KERNEL(file, name) \
  Kernel<decltype(kernels::name)> name##_ { device_, file, #name, nullptr, false }
