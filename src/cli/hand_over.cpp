#include "cli/hand_over.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <format>
#include <sstream>
#include <stdexcept>
#include <string>

namespace brisk {
namespace {

namespace fs = std::filesystem;

/// Lists the programs that this command has been handed to, each after a colon and before one. A `gmx` that is a copy
/// of Brisk or a script around it comes back here, and is then passed over.
constexpr const char* kTriedVariable = "BRISK_HANDED_TO";

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

}  // namespace

void handOverToGromacs(char** arguments, const std::string& command) {
  const std::string tried = variable(kTriedVariable, ":");
  for (const char* name : {"gmx", "gmx_mpi"}) {
    std::istringstream folders(variable("PATH", ""));
    for (std::string folder; std::getline(folders, folder, ':');) {
      std::error_code ignored;
      std::string program = (fs::path(folder.empty() ? "." : folder) / name).string();
      if (!fs::is_regular_file(program, ignored) || fs::equivalent(program, "/proc/self/exe", ignored) ||
          tried.contains(':' + program + ':')) {
        continue;
      }
      setenv(kTriedVariable, (tried + program + ':').c_str(), 1);
      arguments[0] = program.data();  // GROMACS finds its data files by this.
      execv(program.c_str(), arguments);
    }
  }
  throw std::runtime_error(
      std::format("'{}' is not a command of Brisk, and there is no GROMACS (gmx) on PATH to hand it to.\n'brisk -h' "
                  "lists the commands.",
                  command));
}

}  // namespace brisk
