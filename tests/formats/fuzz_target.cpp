// Feeds bytes to the readers, for the tests of damaged files and for libFuzzer (see tools/fuzz).

#include "formats/fuzz_target.hpp"

#include <sstream>

#include "formats/cpt.hpp"
#include "formats/tpr.hpp"
#include "formats/trajectory.hpp"
#include "model/error.hpp"
#include "support/files.hpp"

namespace brisk::test {

std::string refusalOf(std::string_view extension, std::string_view bytes, const System& system) {
  try {
    if (extension == ".tpr") {
      static_cast<void>(parseTpr(std::as_bytes(std::span(bytes))));
    } else if (extension == ".cpt") {
      static_cast<void>(parseCpt(std::as_bytes(std::span(bytes)), system));
    } else {
      TrajectoryReader reader(std::make_unique<std::istringstream>(std::string(bytes)),
                              "frames" + std::string(extension), system);
      while (reader.next()) continue;
    }
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace brisk::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace brisk::test;
  static const brisk::System system = brisk::readTpr(sourcePath("tests/data/tpr/settings-2026.tpr"));
  refusalOf(std::getenv("BRISK_FUZZ_EXTENSION"), {bytes, size}, system);
  return 0;
}
