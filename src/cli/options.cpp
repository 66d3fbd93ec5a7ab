#include "cli/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <numeric>
#include <print>
#include <set>

#include "brisk/job.hpp"
#include "model/text.hpp"

namespace brisk {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words wordsOf(const std::string& text) { return CLI::detail::split(text, ' '); }

struct FileOption {
  const char* name;
  const char* stem;
  const char* extensions;  ///< The first is the default.
  const char* help;
  fs::path RunFiles::* path;
  const char* otherExtensions = "";  ///< Formats of GROMACS that Brisk lacks.
  const char* suffix = "";           ///< After the name that -deffnm gives.
};

constexpr std::array kFileOptions{
    FileOption{"s", "topol", ".tpr", "Run input", &RunFiles::input},
    FileOption{"cpi", "state", ".cpt", "Checkpoint to go on from, if it exists", &RunFiles::startCheckpoint},
    FileOption{"rerun", "rerun", ".xtc .trr .gro", "Trajectory whose energies are wanted", &RunFiles::rerunTrajectory,
               ".cpt .g96 .pdb .tng .h5md"},
    FileOption{"g", "md", ".log", "Log", &RunFiles::log},
    FileOption{"e", "ener", ".edr", "Energies", &RunFiles::energies},
    FileOption{"x", "traj_comp", ".xtc", "Compressed trajectory", &RunFiles::compressedTrajectory, ".tng"},
    FileOption{"o", "traj", ".trr", "Full-precision trajectory", &RunFiles::trajectory, ".cpt .tng .h5md"},
    FileOption{"c", "confout", ".gro .pdb", "Final structure", &RunFiles::finalStructure, ".g96 .brk .ent .esp"},
    FileOption{"cpo", "state", ".cpt", "Checkpoint", &RunFiles::checkpoint},
    FileOption{"px", "pullx", ".xvg", "Pull coordinates", &RunFiles::pullPositions, "", "_pullx"},
    FileOption{"pf", "pullf", ".xvg", "Pull forces", &RunFiles::pullForces, "", "_pullf"},
    FileOption{"dhdl", "dhdl", ".xvg", "dH/dlambda and energy differences", &RunFiles::lambdaTable},
};

/// These share out GROMACS's work among ranks, cores and devices, or steer its own reports.
constexpr const char* kPlacements = "nbfe pme pmefft bonded update";
constexpr const char* kSteeringIntegers = "npme ntomp_pme pinoffset pinstride nstlist stepout debug";
constexpr const char* kSteeringReals = "rdd rcon dds";
constexpr const char* kSteeringTexts = "ddorder ddcsx ddcsy ddcsz";
constexpr const char* kSteeringFlags = "ddcheck ddbondcomm fpexcept";
/// These hold in any case.
constexpr const char* kIdleFlags = "reprod quiet copyright hidden";
/// These belong to methods that are refused where the run input or another option asks for them.
constexpr const char* kUnusedValues = "tpi tpid eo ro ra rs rt mtx if swap awh table tablep tableb mp mn imdport";

struct Refusal {
  const char* name;
  const char* method;
  const char* off = nullptr;  ///< The value that asks for nothing.
};
constexpr std::array kRefusals{
    Refusal{"plumed", "PLUMED"}, Refusal{"ei", "essential dynamics"}, Refusal{"membed", "membrane embedding"},
    Refusal{"field", "a table of the electric field"}, Refusal{"pforce", "a list of large forces", "-1"}};
constexpr const char* kInteractiveFlags = "imdwait imdterm imdpull";

/// As in GROMACS, the start of a choice stands for the first that has it.
CLI::Validator oneOf(const Words& choices) {
  const CLI::Validator isMember = CLI::IsMember(choices);
  const auto complete = [=](std::string& word) {
    const auto found =
        std::ranges::find_if(choices, [&](const std::string& choice) { return choice.starts_with(word); });
    if (!word.empty() && found != choices.end()) word = *found;
    return isMember(word);
  };
  return {complete, isMember.get_description()};
}

/// Edits of one character, or swaps of two neighbours, that turn one word into the other.
std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

/// CLI11 with GROMACS's spelling: one dash, `-noname` for every flag, and a flag's value as a word of its own.
class Parser {
 public:
  Parser(const std::string& command, const std::string& purpose) : app_(purpose, "brisk " + command) {
    app_.set_help_flag("--h,--help", "Print this help");
  }

  /// An option without help is left out of the help.
  template <class Value>
  CLI::Option* value(const std::string& name, Value& target, const std::string& help = "") {
    return app_.add_option("--" + name, target, help);
  }
  CLI::Option* value(const std::string& name) { return app_.add_option("--" + name); }
  void flag(const std::string& name, bool& target, const std::string& help = "") {
    app_.add_flag(std::format("--{0},!--no{0}", name), target, help);
  }
  [[nodiscard]] CLI::App& app() { return app_; }
  [[nodiscard]] bool isGiven(const std::string& name) const { return app_.count("--" + name) > 0; }
  [[nodiscard]] const Words& valuesOf(const std::string& name) const { return app_.get_option("--" + name)->results(); }

  /// Returns false if it has printed the help, or filled it in.
  bool parse(const Words& words, CommandHelp* help) {
    if (help != nullptr) {
      *help = describe();
      return false;
    }
    Words translated;
    bool afterFlag = false;
    for (const std::string& word : words) {
      const std::size_t dashes = std::min(word.find_first_not_of('-'), word.size());
      const bool isOption = (dashes == 1 || dashes == 2) && std::isalpha(static_cast<unsigned char>(word[dashes])) != 0;
      if (afterFlag && std::set<std::string>{"yes", "no", "true", "false", "1", "0"}.contains(word)) {
        translated.back() += '=' + word;
      } else {
        translated.push_back(isOption ? "--" + word.substr(dashes) : word);
      }
      afterFlag = isOption && find(word.substr(dashes, word.find('=') - dashes)).get_expected_max() == 0;
    }
    std::ranges::reverse(translated);
    try {
      app_.parse(translated);
    } catch (const CLI::CallForHelp&) {
      for (CLI::Option* option : app_.get_options()) {
        if (option->get_description().empty()) option->group("");
      }
      app_.formatter(std::make_shared<HelpFormatter>());
      std::print("{}", app_.help());
      return false;
    } catch (const CLI::ParseError& error) {
      refuse(withOneDash(error.what()));
    }
    return true;
  }

 private:
  class HelpFormatter final : public CLI::Formatter {
    std::string make_option_name(const CLI::Option* option, bool positional) const override {
      return CLI::detail::find_and_replace(withOneDash(Formatter::make_option_name(option, positional)), "{false}", "");
    }
  };

  static std::string withOneDash(const std::string& text) { return CLI::detail::find_and_replace(text, "--", "-"); }

  [[nodiscard]] CommandHelp describe() const {
    CommandHelp help{wordsOf(app_.get_name()).back(), app_.get_description(), app_.get_footer(), {}, {}};
    for (const CLI::Option* option : app_.get_options()) {
      if (option->get_positional()) help.operandExtensions = wordsOf(kFileOptions.front().extensions);
      if (option->get_positional() || option->get_description().empty() || option == app_.get_help_ptr()) continue;
      CommandHelp::Option& entry = help.options.emplace_back();
      entry = {option->get_lnames().front(), option->get_description(), option->get_expected_max() == 0, {}, {}};
      // CLI11 spells a choice as TEXT:{a,b}.
      const std::string type = option->get_type_name();
      if (const std::size_t open = type.find('{'); open != std::string::npos) {
        entry.choices = CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
      }
      for (const FileOption& file : kFileOptions) {
        if (file.name == entry.name) entry.extensions = wordsOf(file.extensions);
      }
    }
    return help;
  }

  [[noreturn]] void refuse(const std::string& message) const {
    throw std::runtime_error(std::format("{}\n'{} -h' lists the options.", message, app_.get_name()));
  }

  [[nodiscard]] const CLI::Option& find(const std::string& name) const {
    if (const CLI::Option* option = app_.get_option_no_throw("--" + name)) return *option;
    Words names;
    for (const CLI::Option* option : app_.get_options())
      std::ranges::copy(option->get_lnames(), std::back_inserter(names));
    const std::string start = CLI::detail::to_lower(name.substr(0, 40));
    refuse(
        std::format("There is no option -{}. The nearest is -{}.", name,
                    std::ranges::min(names, {}, [&](const std::string& known) { return editDistance(start, known); })));
  }

  CLI::App app_;
};

/// The options that choose the hardware, which `mdrun` and `check` share.
class HardwareOptions {
 public:
  HardwareOptions(Parser& parser, Request& request) : request_(request) {
    RunOptions& options = request.options;
    const CLI::Range counts(0, 4096);
    parser.value("nb", processor_, "Where the whole step runs")->transform(oneOf({"auto", "cpu", "gpu"}));
    parser.value("backend", options.backend, "How it runs")->check(CLI::IsMember({"cpu", "cuda", "opencl", "sycl"}));
    parser.value("gpu_id", gpus_, "Devices, as `brisk devices` numbers them; a node's ranks take them in turn");
    parser.value("gputasks", tasks_);
    parser
        .value("nt", allThreads_,
               "Threads of the CPU backend, on all ranks together; 0 is OMP_NUM_THREADS, or all cores")
        ->check(counts);
    parser.value("ntomp", options.threads, "The same for each rank, or for each folder if these are more")
        ->check(counts);
    parser.value("ntmpi", ranks_)->check(counts);
    parser.flag("tunepme", options.tuneMesh, "Choose a faster Ewald split and mesh of equal accuracy (yes)");
  }

  void apply() const {
    RunOptions& options = request_.options;
    // GROMACS has at least one rank for each simulation, and takes -ntmpi only without a launcher.
    const JobPlace place = options.overRanks ? placeInJob() : JobPlace{};
    const int simulations = request_.ensemble ? static_cast<int>(request_.ensemble->folders.size()) : 0;
    const int shares = std::max({place.count == 1 ? ranks_ : 0, place.shareOf(simulations), 1});
    options.threads =
        allThreads_ > 0 ? std::max(1, place.shareOf(allThreads_)) : std::min(options.threads * shares, 4096);
    options.processor = processor_ == "cpu" ? Processor::kCpu : processor_ == "gpu" ? Processor::kGpu : Processor::kAny;
    // A list is either digits, or numbers between commas.
    const std::string& list = gpus_.empty() ? tasks_ : gpus_;
    Words numbers;
    if (list.contains(',')) {
      numbers = CLI::detail::split(list, ',');
    } else {
      for (const char digit : list) numbers.emplace_back(1, digit);
    }
    for (const std::string& number : numbers) {
      if (number.empty() || number.size() > 4 || number.find_first_not_of("0123456789") != std::string::npos) {
        throw std::runtime_error(
            std::format("-gpu_id and -gputasks take numbers, such as 0, 01 or 0,1, and not '{}'.", list));
      }
      options.gpus.push_back(std::stoi(number));
    }
  }

 private:
  Request& request_;
  std::string processor_ = "auto", gpus_, tasks_;
  int allThreads_ = 0, ranks_ = 0;
};

/// The options of `gmx mdrun` that Brisk does not act on.
class ForeignOptions {
 public:
  explicit ForeignOptions(Parser& parser) : parser_(parser) {
    const auto steers = [&](const std::string& names, const CLI::Validator& check, int values = 1) {
      for (const std::string& name : wordsOf(names))
        parser.value(idle_.emplace_back(name))->check(check)->expected(1, values);
    };
    steers(kPlacements, oneOf({"auto", "cpu", "gpu"}));
    steers("pin", oneOf({"auto", "on", "inherit", "off"}));
    steers("dlb", oneOf({"auto", "no", "yes"}));
    steers(kSteeringIntegers, CLI::TypeValidator<int>());
    steers(kSteeringReals, CLI::Number);
    steers(kSteeringTexts, {});
    steers("dd", CLI::Number, 3);
    for (const std::string& name : wordsOf(kSteeringFlags)) parser.flag(idle_.emplace_back(name), ignored_);
    for (const std::string& name : wordsOf(kUnusedValues)) parser.value(idle_.emplace_back(name))->expected(0, kAny);
    for (const std::string& name : wordsOf(kIdleFlags)) parser.flag(name, ignored_);
    for (const Refusal& refusal : kRefusals) parser.value(refusal.name)->expected(0, kAny);
    for (const std::string& name : wordsOf(kInteractiveFlags)) parser.flag(name, interactive_[name]);
  }

  /// Refuses those that would change the run, and notes the others.
  void apply(RunOptions& options) const {
    Words refused, idle;
    for (const Refusal& refusal : kRefusals) {
      if (parser_.isGiven(refusal.name) &&
          (refusal.off == nullptr || parser_.valuesOf(refusal.name) != Words{refusal.off})) {
        refused.push_back(std::format("-{} ({})", refusal.name, refusal.method));
      }
    }
    for (const auto& [name, on] : interactive_) {
      if (on) refused.push_back(std::format("-{} (interactive dynamics)", name));
    }
    if (!refused.empty())
      throw std::runtime_error(std::format("Brisk does not support:\n  {}", joined(refused, "\n  ")));
    std::ranges::copy_if(idle_, std::back_inserter(idle),
                         [&](const std::string& name) { return parser_.isGiven(name); });
    if (idle.empty()) return;
    options.notes.push_back(
        std::format("Note: Brisk plans the step and its division among ranks by itself, and has no use for -{}.",
                    joined(idle, " -")));
  }

 private:
  static constexpr int kAny = 1 << 20;

  Parser& parser_;
  Words idle_;
  std::map<std::string, bool> interactive_;
  bool ignored_ = false;
};

/// Adds the default extension to a name that has none of the option's, or for an input the first with which it exists.
fs::path withExtension(const fs::path& path, const FileOption& option) {
  const Words extensions = wordsOf(option.extensions), others = wordsOf(option.otherExtensions);
  if (std::ranges::contains(extensions, path.extension().string())) return path;
  if (path.has_extension() && std::ranges::contains(others, path.extension().string())) {
    throw std::runtime_error(std::format("-{} {}: Brisk does not support this format. It takes {}.", option.name,
                                         path.string(), joined(extensions, ", ")));
  }
  for (const std::string& extension : extensions) {
    if (option.path == &RunFiles::rerunTrajectory && fs::exists(path.string() + extension))
      return path.string() + extension;
  }
  return path.string() + extensions.front();
}

void nameFiles(const Parser& parser, const std::string& stem, RunFiles& files) {
  for (const FileOption& option : kFileOptions) {
    const bool optional = option.path == &RunFiles::startCheckpoint || option.path == &RunFiles::rerunTrajectory;
    if (optional && !parser.isGiven(option.name)) continue;
    fs::path& path = files.*option.path;
    if (path.empty()) path = stem.empty() ? option.stem : stem + option.suffix;
    path = withExtension(path, option);
  }
  files.pullTablesHaveSuffix = !stem.empty() && !parser.isGiven("px") && !parser.isGiven("pf");
}

}  // namespace

std::optional<Request> parseMdrun(const Words& words, CommandHelp* help) {
  Parser parser("mdrun", "Runs the simulation that a .tpr file describes.");
  parser.app().footer("The other options of gmx mdrun are accepted with a note, or refused by name.");
  Request request;
  RunOptions& options = request.options;
  std::string stem, plots = "xmgrace";
  std::int64_t steps = -2;
  double hours = -1;
  bool append = true;
  parser.value("deffnm", stem, "The name of every file, without its extension");
  for (const FileOption& file : kFileOptions) {
    parser
        .value(file.name, request.files.*file.path,
               std::format("{} ({}{})", file.help, file.stem, wordsOf(file.extensions)[0]))
        ->expected(0, 1);
  }
  parser.value("nsteps", steps,
               "Steps to run, from the checkpoint on; -1 is without end, and -2 is the input's number");
  parser.value("maxh", hours, "Stop with a checkpoint after 0.99 of so many hours");
  parser.value("cpt", options.checkpointMinutes, "Minutes between checkpoints (15); with -1 there are none");
  parser.flag("cpnum", options.numberCheckpoints, "Keep every checkpoint, with its step in its name");
  parser.flag("append", append, "Continue the checkpoint's files, or start files named .partNNNN");
  parser.flag("confout", options.writeStructure, "Write the final structure and checkpoint (yes)");
  parser.flag("backup", request.backups, "Rename files that are in the way to #name.1# (yes)");
  parser.flag("rerunvsite", options.placeSites, "Build the virtual sites anew in a rerun");
  parser.value("xvg", plots, "Whether tables have titles and legends")->transform(oneOf({"xmgrace", "none"}));
  Ensemble ensemble;
  std::int64_t seed = -1;
  parser.value("multidir", ensemble.folders, "Run a simulation in each of these folders, all at once");
  parser.value("replex", ensemble.exchange.interval, "Steps between replica exchanges among them");
  parser.value("nex", ensemble.exchange.trials, "Random pairs to try in each exchange; with 0, neighbours");
  parser.value("reseed", seed, "The seed of the exchanges; -1 is the first input's ld-seed");
  const HardwareOptions hardware(parser, request);
  parser.value("nice", request.niceness, "The priority of the process");
  parser.flag("resethway", options.timeSecondHalf, "Time only the second half of the run");
  parser.value("resetstep", options.untimedSteps, "Time only the steps after so many");
  parser.flag("timing", options.timeStages, "Time each stage by itself, for a table in the log");
  parser.flag("v", request.verbose, "Show progress also where there is no terminal");
  parser.flag("version", request.wantsVersion);
  const ForeignOptions foreign(parser);
  if (!parser.parse(words, help)) return std::nullopt;

  options.overRanks = true;
  foreign.apply(options);
  if (seed != -1) ensemble.exchange.seed = seed;
  if (ensemble.exchange.interval == 0 && ensemble.exchange.trials != 0) throw std::runtime_error("-nex needs -replex.");
  if (!ensemble.folders.empty() || ensemble.exchange.interval != 0) request.ensemble = ensemble;
  hardware.apply();
  nameFiles(parser, stem, request.files);
  if (steps < -2) throw std::runtime_error("-nsteps must be -2 or more.");
  if (std::isnan(hours) || std::isnan(options.checkpointMinutes))
    throw std::runtime_error("-maxh and -cpt take numbers.");
  if (steps >= -1) options.steps = steps;
  if (hours > 0) options.hours = hours;
  if (parser.isGiven("append")) options.append = append;
  if (options.checkpointMinutes < 0) request.files.checkpoint.clear();
  options.untimedSteps = std::max<std::int64_t>(options.untimedSteps, 0);
  options.plotHeads = plots != "none";
  return request;
}

std::optional<Request> parseCheck(const Words& words, CommandHelp* help) {
  Parser parser("check", "Says whether a .tpr file runs, on what, and in how much memory.");
  Request request;
  parser.app().add_option("file.tpr", request.files.input, "Run input")->required();
  const HardwareOptions hardware(parser, request);
  if (!parser.parse(words, help)) return std::nullopt;
  hardware.apply();
  request.files.input = withExtension(request.files.input, kFileOptions.front());
  return request;
}

}  // namespace brisk
