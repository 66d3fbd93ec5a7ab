#pragma once

#include <future>
#include <map>

#include "device/cuda/cuda_libraries.hpp"
#include "device/device.hpp"

namespace brisk::cuda {

/// Owns a driver object.
struct Destroy {
  const Function<void*>* function;
  void operator()(void* handle) const noexcept { function->attempt(handle); }
};
using Owned = std::unique_ptr<void, Destroy>;

template <class Create, class... Arguments>
Owned make(const Function<void*>& destroy, const Create& create, Arguments... arguments) {
  void* handle = nullptr;
  create(&handle, arguments...);
  return {handle, {&destroy}};
}

/// A GPU's primary context and its programs, which all Devices on that GPU share. Simulations that run side by side
/// then find each other's code in the instruction caches.
class Context {
 public:
  /// Also enters it. The architecture is a number such as 90.
  [[nodiscard]] static std::shared_ptr<Context> of(int device, int architecture);

  Context(int device, int architecture);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes it the calling thread's. That thread may be new, or may have used another GPU since.
  void enter() const noexcept { driver_.setContext.attempt(context_); }

  void anticipate(const KernelSpec& spec) { programOf(spec); }
  [[nodiscard]] void* moduleOf(const KernelSpec& spec);

 private:
  struct Program {
    std::shared_future<std::string> binary;
    std::mutex loading;
    Owned module;
  };

  Program& programOf(const KernelSpec& spec);

  Driver driver_;
  Compiler compiler_;
  int device_, architecture_;
  void* context_ = nullptr;
  std::mutex mutex_;
  std::map<std::string, Program> programs_;  // By text.
};

}  // namespace brisk::cuda
