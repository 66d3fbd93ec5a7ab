// A step of the build: writes every file of kernels, in each of its variants, as SYCL source. The arguments are the
// files to share them out over.

#include <format>
#include <fstream>
#include <iostream>
#include <sstream>

#include "device/kernel_source.hpp"
#include "device/sycl/variants.hpp"
#include "model/error.hpp"

namespace brisk::sycl_backend {
namespace {

/// Leaves the preprocessor's macros as it found them.
std::string classOf(const std::string& name, const Variant& variant, const std::string& body) {
  std::string text;
  for (const auto& [constant, value] : variant.compiled) text += std::format("#define {} {}\n", constant, value);
  int index = 0;
  for (const std::string& constant : variant.specialised) {
    text += std::format("#define {} (specialised({}))\n", constant, index++);
  }
  text += std::format("struct {} : Thread {{\nusing Thread::Thread;\n{}}};\n", name, body);
  for (const std::string& line : linesOf(text)) {
    if (line.starts_with("#define ")) text += std::format("#undef {}\n", identifiersIn(line)[1]);
  }
  return text;
}

std::vector<std::string> kernelsIn(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string& line : linesOf(text)) {
    if (line.starts_with("ITEM_KERNEL(") || line.starts_with("GROUP_KERNEL(")) names.push_back(identifiersIn(line)[1]);
  }
  return names;
}

void writePrograms(std::span<char*> paths) {
  std::vector<std::string> parts(paths.size());
  int programs = 0;
  for (const EmbeddedFile& file : embeddedFiles()) {
    if (!file.path.ends_with(".kernel.h")) continue;
    const std::string body = classText(file.path);
    int index = 0;
    for (const Variant& variant : variantsOf(body)) {
      const std::string program = std::format("Program{}", programs);
      std::string& part = parts[programs++ % parts.size()];
      part += classOf(program, variant, body);
      for (const std::string& kernel : kernelsIn(file.text)) {
        part += std::format("BRISK_SYCL_KERNEL({}, {}, \"{}\", {}, {})\n", program, kernel, file.path, index,
                            variant.nativeSubGroups);
      }
      ++index;
    }
  }
  for (std::size_t n = 0; n < parts.size(); ++n) {
    const std::string text =
        "#include \"device/sycl/plugin/launch.hpp\"\nnamespace brisk::sycl_backend {\n" + parts[n] + "}\n";
    std::ostringstream earlier;
    earlier << std::ifstream(paths[n]).rdbuf();
    if (earlier.view() == text) continue;  // It then need not be compiled again.
    if (!(std::ofstream(paths[n]) << text).flush()) throw Error("{} cannot be written.", paths[n]);
  }
}

}  // namespace
}  // namespace brisk::sycl_backend

int main(int argc, char** argv) try {
  brisk::sycl_backend::writePrograms({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
