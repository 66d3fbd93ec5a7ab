#include "cli/mdrun_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <regex>

#include "brisk/simulation.hpp"

namespace brisk {
namespace {

struct FileOption {
  const char* flag;
  const char* stem;
  const char* extension;
  const char* help;
  std::filesystem::path RunFiles::* path;
  const char* suffix = "";  ///< After the name that -deffnm gives.
};

constexpr std::array kFileOptions{
    FileOption{"--s", "topol", ".tpr", "Run input", &RunFiles::input},
    FileOption{"--g", "md", ".log", "Log", &RunFiles::log},
    FileOption{"--e", "ener", ".edr", "Energies", &RunFiles::energies},
    FileOption{"--x", "traj_comp", ".xtc", "Compressed trajectory", &RunFiles::compressedTrajectory},
    FileOption{"--o", "traj", ".trr", "Full-precision trajectory", &RunFiles::trajectory},
    FileOption{"--c", "confout", ".gro", "Final structure", &RunFiles::finalStructure},
    FileOption{"--px", "pullx", ".xvg", "Pull coordinates", &RunFiles::pullPositions, "_pullx"},
    FileOption{"--pf", "pullf", ".xvg", "Pull forces", &RunFiles::pullForces, "_pullf"},
};

/// Rewrites one line on a terminal, and prints a line now and then elsewhere.
class ProgressLine {
 public:
  void operator()(const Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    const bool done = progress.stepsDone == progress.steps;
    if (ended_ || (!done && now - shown_ < std::chrono::milliseconds(terminal_ ? 200 : 5000))) return;
    shown_ = now;
    ended_ = done;
    std::string text = fmt::format("step {}", progress.stepsDone);
    if (progress.steps >= 0) text += fmt::format(" of {}, {:.0f} s left", progress.steps, progress.secondsLeft);
    fmt::print(stderr, "{}{}, {:.1f} ns/day{}", terminal_ ? "\r\033[K" : "", text, progress.nanosecondsPerDay,
               done || !terminal_ ? "\n" : "");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool ended_ = false;
  std::chrono::steady_clock::time_point shown_;
};

/// GROMACS's options have one dash, and CLI11's long ones two.
std::string withOneDash(const std::string& text) { return std::regex_replace(text, std::regex("--([a-z])"), "-$1"); }

}  // namespace

int runMdrun(const std::vector<std::string>& words) {
  CLI::App app("Runs the simulation that a .tpr file describes.", "brisk mdrun");
  app.set_help_flag("--h,--help", "Print this help");
  RunFiles files;
  RunOptions options;
  std::string stem;
  std::string processor = "auto";
  std::int64_t steps = -2;
  int allThreads = 0;
  bool verbose = false;
  bool writeStructure = true;
  app.add_option("--deffnm", stem, "The name of every file, without its extension");
  for (const FileOption& file : kFileOptions) {
    app.add_option(file.flag, files.*file.path, fmt::format("{} ({}{})", file.help, file.stem, file.extension));
  }
  app.add_option("--nsteps", steps, "Steps to run; -1 is without end, and -2 is the input's number");
  app.add_option("--nb", processor, "Where the whole step runs")->check(CLI::IsMember({"auto", "cpu", "gpu"}));
  app.add_option("--backend", options.backend, "How it runs")->check(CLI::IsMember({"cpu", "cuda", "opencl"}));
  app.add_option("--nt", allThreads, "Threads of the CPU backend; 0 is all")->check(CLI::Range(0, 4096));
  app.add_option("--ntomp", options.threads, "The same")->check(CLI::Range(0, 4096));
  app.add_flag("--tunepme,!--notunepme", options.tuneMesh, "Choose a faster Ewald split and mesh of equal accuracy");
  app.add_flag("--confout,!--noconfout", writeStructure, "Write the final structure");
  app.add_flag("--resethway,!--noresethway", options.timeSecondHalf, "Time only the second half of the run");
  app.add_flag("--timing,!--notiming", options.timeStages, "Time each stage by itself, for a table in the log");
  app.add_flag("--v,!--nov", verbose, "Show progress");

  std::vector<std::string> reversed;
  for (auto word = words.rbegin(); word + 2 < words.rend(); ++word) {
    reversed.push_back(std::regex_match(*word, std::regex("-[a-z]\\w*")) ? "-" + *word : *word);
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", std::regex_replace(withOneDash(app.help()), std::regex("\\{false\\}"), ""));
    return 0;
  } catch (const CLI::ParseError& error) {
    throw std::runtime_error(withOneDash(error.what()) + "\n'brisk mdrun -h' lists the options.");
  }
  if (steps < -2) throw std::runtime_error("-nsteps must be -2 or more.");

  for (const FileOption& file : kFileOptions) {
    std::filesystem::path& path = files.*file.path;
    if (path.empty()) path = stem.empty() ? file.stem : stem + file.suffix;
    if (path.extension() != file.extension) path += file.extension;
  }
  if (!writeStructure) files.finalStructure.clear();
  if (steps >= -1) options.steps = steps;
  if (allThreads > 0) options.threads = allThreads;
  options.processor = processor == "cpu" ? Processor::kCpu : processor == "gpu" ? Processor::kGpu : Processor::kAny;
  options.commandLine = fmt::format("{}", fmt::join(words, " "));

  RunObserver observer;
  observer.message = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
  if (verbose) observer.progress = ProgressLine();
  runSimulation(files, options, observer);
  return 0;
}

}  // namespace brisk
