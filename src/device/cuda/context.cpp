#include "device/cuda/context.hpp"

#include "device/kernel_source.hpp"

namespace brisk::cuda {

std::shared_ptr<Context> Context::of(int device, int architecture) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<Context>> open;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Context> context = open[device].lock();
  if (!context) open[device] = context = std::make_shared<Context>(device, architecture);
  context->enter();
  return context;
}

Context::Context(int device, int architecture) : device_(device), architecture_(architecture) {
  driver_.retainContext(&context_, device);
}

Context::~Context() {
  enter();
  programs_.clear();
  driver_.releaseContext.attempt(device_);
}

void* Context::moduleOf(const KernelSpec& spec) {
  Program& program = programOf(spec);
  const std::scoped_lock lock(program.loading);
  enter();
  if (!program.module) program.module = make(driver_.unloadModule, driver_.loadModule, program.binary.get().data());
  return program.module.get();
}

Context::Program& Context::programOf(const KernelSpec& spec) {
  std::string text = programText(spec);
  const std::scoped_lock lock(mutex_);
  const auto [entry, isNew] = programs_.try_emplace(std::move(text));
  if (isNew) {
    entry->second.binary =
        std::async(std::launch::async, [this, &key = entry->first] { return compiler_.compile(key, architecture_); });
  }
  return entry->second;
}

}  // namespace brisk::cuda
