#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace brisk {

/// What `-h` lists for a command, as data.
struct CommandHelp {
  struct Option {
    std::string name;  ///< Without the dash.
    std::string help;
    bool isFlag = false;
    std::vector<std::string> choices;
    std::vector<std::string> extensions;  ///< Of the file that it names, if it names one.
  };
  std::string name, purpose, footer;
  std::vector<std::string> operandExtensions;  ///< Of a file that is given without an option, if there is one.
  std::vector<Option> options;
};

/// `usage` is a summary, a blank line, and indented examples.
[[nodiscard]] std::string manPage(std::string_view usage, std::span<const CommandHelp> commands);
/// For bash.
[[nodiscard]] std::string completionScript(std::span<const CommandHelp> commands);

}  // namespace brisk
