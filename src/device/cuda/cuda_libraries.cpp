#include "device/cuda/cuda_libraries.hpp"

#include <dlfcn.h>

#include <array>
#include <format>

#include "device/kernel_source.hpp"
#include "model/text.hpp"

namespace brisk::cuda {

Library::Library(const char* title, std::initializer_list<const char*> files) : title_(title) {
  for (const std::string folder : {"", "/usr/local/cuda/lib64/"}) {
    for (const char* file : files) {
      handle_ = dlopen((folder + file).c_str(), RTLD_LAZY | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
  }
  throw Error("CUDA: {} ({}) was not found on the library path.", title, joined(files, " or "));
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw Error("CUDA: {} is too old; it lacks {}.", title_, name);
  return address;
}

std::string Compiler::compile(const std::string& text, int architecture) const {
  const std::string target = std::format("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(), "--std=c++17", "--fmad=false", "--ftz=true"};
  int major = 0;
  int minor = 0;
  version_(&major, &minor);
  return cachedBinary(std::format("NVRTC {}.{} {}\n{}", major, minor, joined(options, " "), text), [&] {
    void* program = nullptr;
    create_(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr);
    const bool failed = compile_.attempt(program, options.size(), options.data()) != 0;
    std::size_t size = 0;
    (failed ? logSize_ : binarySize_)(program, &size);
    std::string output(size, '\0');
    (failed ? log_ : binary_)(program, output.data());
    destroy_(&program);
    if (failed) throw Error("CUDA: a kernel did not compile:\n{}", output.c_str());
    return output;
  });
}

}  // namespace brisk::cuda
