#include "device/opencl/programs.hpp"

#include <format>

#include "device/kernel_outline.hpp"
#include "device/kernel_source.hpp"

namespace brisk::opencl {
namespace {

std::string binaryOf(cl_program program) {
  std::string binary(queryValue<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* place = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, static_cast<void*>(&place), nullptr), "a query");
  return binary;
}

std::string optionsFor(const Traits& traits, const KernelSpec& spec) {
  std::string options = traits.options + (traits.info.hasDouble ? "" : " -cl-single-precision-constant");
  // Registers are handed out in eights.
  const int registers = traits.unitRegisters / (spec.groupSize * spec.groupsPerUnit) / 8 * 8;
  if (registers == 0 || registers > 255) return options;
  return std::format("{} -cl-nv-maxrregcount={}", options, registers);
}

}  // namespace

std::string sourceOf(const KernelSpec& spec, bool hasDouble) {
  std::string text = hasDouble ? programText(spec) : withoutDouble(programText(spec));
  for (const std::string_view macro : {"\nITEM_KERNEL(", "\nGROUP_KERNEL("}) {
    for (auto at = text.find(macro); at != std::string::npos; at = text.find(macro, at + 1)) {
      text.at(text.find(',', at)) = ')';
    }
  }
  return text;
}

const std::shared_future<Programs::Program>& Programs::entryOf(const KernelSpec& spec) {
  const auto [entry, isNew] = programs_.try_emplace(sourceOf(spec, traits_.info.hasDouble));
  if (isNew) {
    entry->second = std::async(traits_.compilesLate ? std::launch::deferred : std::launch::async,
                               [this, spec, source = entry->first] { return build(spec, source); });
  }
  return entry->second;
}

Programs::Program Programs::build(const KernelSpec& spec, const std::string& source) const {
  const std::string options = optionsFor(traits_, spec);
  Program program;
  const auto builds = [&] {
    return clBuildProgram(program.get(), 1, &traits_.device, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
  };
  const auto compile = [&] {
    const char* text = source.c_str();
    program.reset(make("creating a program", clCreateProgramWithSource, context_, 1U, &text, nullptr));
    if (builds()) return;
    throw Error("OpenCL: {} did not compile:\n{}", spec.file,
                queryText(clGetProgramBuildInfo, program.get(), traits_.device, CL_PROGRAM_BUILD_LOG));
  };

  if (!traits_.compilesLate) {
    const std::string binary = cachedBinary(std::format("{} {}\n{}", traits_.compiler, options, source), [&] {
      compile();
      return binaryOf(program.get());
    });
    if (program) return program;
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    program.reset(clCreateProgramWithBinary(context_, 1, &traits_.device, &size, &bytes, nullptr, nullptr));
    if (program && builds()) return program;  // A driver may turn down even its own binary.
  }
  compile();
  return program;
}

}  // namespace brisk::opencl
