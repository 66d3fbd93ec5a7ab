#pragma once

#include <optional>
#include <string>
#include <vector>

#include "brisk/ensemble.hpp"
#include "cli/manual.hpp"

namespace brisk {

/// What a command line asks for.
struct Request {
  RunFiles files;
  RunOptions options;
  std::optional<Ensemble> ensemble;
  bool verbose = false;
  bool backups = true;
  bool wantsVersion = false;
  int niceness = 0;
};

/// Both take the words of the command line without the program and the command, and throw if they are wrong.
/// They return nothing if they have printed the help, or have been given `help` to fill in place of parsing.
[[nodiscard]] std::optional<Request> parseMdrun(const std::vector<std::string>& words, CommandHelp* help = nullptr);
[[nodiscard]] std::optional<Request> parseCheck(const std::vector<std::string>& words, CommandHelp* help = nullptr);

}  // namespace brisk
