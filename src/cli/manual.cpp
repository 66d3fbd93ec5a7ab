#include "cli/manual.hpp"

#include <format>

#include "brisk/simulation.hpp"
#include "model/text.hpp"

namespace brisk {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // So that a leading dot starts no request.
  for (const char c : text) escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c);
  return escaped;
}

std::string valueOf(const CommandHelp::Option& option) {
  if (option.isFlag) return "";
  if (!option.extensions.empty()) return "FILE" + joined(option.extensions, "|");
  return option.choices.empty() ? "VALUE" : joined(option.choices, "|");
}

}  // namespace

std::string manPage(std::string_view usage, std::span<const CommandHelp> commands) {
  const std::size_t blank = usage.find("\n\n");
  std::string page = std::format(
      ".TH BRISK 1 \"\" \"Brisk {}\"\n.SH NAME\nbrisk \\- molecular dynamics engine\n.SH SYNOPSIS\n.nf\n{}.fi\n"
      ".SH DESCRIPTION\n{}\n",
      version(), roff(usage.substr(blank + 2)), roff(usage.substr(0, blank)));
  for (const CommandHelp& command : commands) {
    page += std::format(".SS brisk {}\n{}\n", command.name, roff(command.purpose + ' ' + command.footer));
    for (const CommandHelp::Option& option : command.options) {
      page += std::format(".TP\n\\fB\\-{}{}\\fR \\fI{}\\fR\n{}\n", option.isFlag ? "[no]" : "", option.name,
                          roff(valueOf(option)), roff(option.help));
    }
  }
  return page + ".SH SEE ALSO\n.BR gmx (1)\n";
}

std::string completionScript(std::span<const CommandHelp> commands) {
  std::string names, cases;
  for (const CommandHelp& command : commands) {
    std::string options;
    for (const CommandHelp::Option& option : command.options) {
      options += option.isFlag ? std::format(" -{0} -no{0}", option.name) : " -" + option.name;
      if (option.isFlag) continue;
      cases += std::format("    '{} -{}') words='{}' extensions='{}' ;;\n", command.name, option.name,
                           joined(option.choices, " "), joined(option.extensions, " "));
    }
    cases += std::format("    '{} '*) words='-h{}' extensions='{}' ;;\n", command.name, options,
                         joined(command.operandExtensions, " "));
    names += command.name + ' ';
  }
  // Where nothing is offered, as for the commands of GROMACS, the shell falls back on all files.
  return std::format(R"(_brisk() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words= extensions= extension
  if ((COMP_CWORD == 1)); then words='{}--help --version'; else case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac; fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  for extension in $extensions; do
    local IFS=$'\n'
    COMPREPLY+=($(compgen -f -X "!*$extension" -- "$word"))
  done
  if [[ -n $extensions ]]; then COMPREPLY+=($(compgen -d -- "$word")); fi
}}
complete -o default -o filenames -F _brisk brisk
)",
                     names, cases);
}

}  // namespace brisk
