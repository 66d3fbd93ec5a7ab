#include <fmt/core.h>

#include <cstdio>
#include <exception>

#include "brisk/simulation.hpp"
#include "cli/mdrun_command.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const std::string command = words.size() > 1 ? words[1] : "";
  if (command == "mdrun") return brisk::runMdrun(words);
  if (command == "--version" || command == "-version") {
    fmt::print("Brisk {}\n", brisk::version());
    return 0;
  }
  const bool asked = command == "-h" || command == "--help";
  fmt::print(asked ? stdout : stderr,
             "Brisk runs GROMACS run input files.\n\n"
             "  brisk mdrun -deffnm md    run md.tpr\n"
             "  brisk mdrun -h            list the options\n"
             "  brisk --version\n");
  return asked ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "\nFatal error:\n%s\n", error.what());
  return 1;
}
