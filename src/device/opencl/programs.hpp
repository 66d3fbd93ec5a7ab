#pragma once

#include <future>
#include <map>

#include "device/opencl/traits.hpp"

namespace brisk::opencl {

/// A kernel's program as OpenCL C.
[[nodiscard]] std::string sourceOf(const KernelSpec& spec, bool hasDouble);

/// Builds each program once, in the background, from the disk cache where it can.
class Programs {
 public:
  Programs(const Traits& traits, cl_context context) : traits_(traits), context_(context) {}

  void anticipate(const KernelSpec& spec) { entryOf(spec); }
  [[nodiscard]] cl_program of(const KernelSpec& spec) { return entryOf(spec).get().get(); }

 private:
  using Program = Owned<cl_program, clReleaseProgram>;

  const std::shared_future<Program>& entryOf(const KernelSpec& spec);
  [[nodiscard]] Program build(const KernelSpec& spec, const std::string& source) const;

  const Traits& traits_;
  cl_context context_;
  std::map<std::string, std::shared_future<Program>> programs_;  // By source.
};

}  // namespace brisk::opencl
