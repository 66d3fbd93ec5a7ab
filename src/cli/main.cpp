#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <print>
#include <thread>

#include "brisk/ensemble.hpp"
#include "brisk/job.hpp"
#include "cli/devices.hpp"
#include "cli/hand_over.hpp"
#include "cli/options.hpp"
#include "cli/progress_line.hpp"
#include "model/text.hpp"

namespace brisk {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kUsage =
    "Brisk runs GROMACS run input files.\n\n"
    "  brisk mdrun -deffnm md    run md.tpr\n"
    "  brisk mdrun -h            list the options\n"
    "  brisk check md.tpr        say whether it runs, on what, and in how much memory\n"
    "  brisk devices             list the backends and their devices\n"
    "  brisk --man               print the man page; --completion prints the script for bash\n"
    "  brisk grompp ...          hand this or any other command to GROMACS's gmx\n";

std::atomic<int> stopSignals = 0;

/// Batch systems and launchers may each pass a signal on, so only the third ends the program at once.
void countStopSignal(int number) {
  if (++stopSignals < 3) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void handleSignals() {
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, countStopSignal);
  // A file that reaches its size limit is then an error like a full disk, and neither a reader of the messages that has
  // gone nor a batch system's warning ends the run.
  for (const int number : {SIGXFSZ, SIGPIPE, SIGUSR1}) std::signal(number, SIG_IGN);
}

void applyToProcess(Request& request) {
  if (!request.backups) setenv("GMX_MAXBACKUP", "-1", 1);
  // By default CUDA folds all streams into 8 hardware queues, where simulations would wait for each other.
  if (request.ensemble) setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  if (request.niceness != 0 && setpriority(PRIO_PROCESS, 0, request.niceness) != 0) {
    request.options.notes.emplace_back("Note: this user may not set the priority that -nice asks for.");
  }
}

int printVersion() {
  std::println("Brisk {}\n\nGROMACS version:     {}\nPrecision:           mixed\n\nBackends:", version(),
               gromacsVersion());
  printDevices();
  return 0;
}

int printManual(bool completion) {
  std::array<CommandHelp, 3> commands{{{}, {}, {"devices", "Lists the backends and their devices.", "", {}, {}}}};
  static_cast<void>(parseMdrun({}, &commands[0]));
  static_cast<void>(parseCheck({}, &commands[1]));
  std::print("{}", completion ? completionScript(commands) : manPage(kUsage, commands));
  return 0;
}

/// All ranks of a job fail with the same message, which the first prints.
bool printsFailure = true;

/// Ranks that cannot join know nothing of each other. So all but the first wait for the launcher to end them, which it
/// does when that one has failed, and else speak for themselves.
void joinRanks() try {
  printsFailure = joinJob().rank == 0;
  if (!printsFailure) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);  // For -h and -version.
} catch (const std::runtime_error&) {
  if (placeInJob().rank > 0) std::this_thread::sleep_for(std::chrono::seconds(10));
  throw;
}

int mdrun(const Words& words, const Words& commandLine) {
  joinRanks();
  handleSignals();
  std::optional<Request> request;
  onWholeJob([&] { request = parseMdrun(words); });
  if (!request) return 0;
  if (request->wantsVersion) return printVersion();
  applyToProcess(*request);
  request->options.commandLine = joined(commandLine, " ");
  const bool terminal = isatty(STDERR_FILENO) != 0;
  ProgressLine line(terminal);
  RunObserver observer{[&](const std::string& text) { line.say(text); }, {}, [] { return stopSignals > 0; }};
  if (terminal || request->verbose) observer.progress = [&](const Progress& progress) { line.show(progress); };
  const RunEnd end = request->ensemble ? runEnsemble(*request->ensemble, request->files, request->options, observer)
                                       : runSimulation(request->files, request->options, observer);
  return end == RunEnd::kStopped ? 1 : 0;
}

int check(std::optional<Request> request) {
  if (!request) return 0;
  applyToProcess(*request);
  const RunNeeds needs = trySimulation(request->files.input, request->options);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::println(
      "{} runs: {} atoms.\nBackend {}\nMemory: {} MB of arrays on the device, and {} MB for the whole process on the "
      "host.",
      request->files.input.string(), needs.atoms, needs.device, needs.deviceBytes / 1'000'000 + 1,
      usage.ru_maxrss * 1024 / 1'000'000 + 1);
  if (!needs.plan.empty()) std::println("{}", needs.plan);
  return 0;
}

int dispatch(int count, char** arguments) {
  const Words all(arguments, arguments + count);
  Words words(all.begin() + std::min(count, 1), all.end());
  // GROMACS takes options such as -quiet and -nice 5 before the command.
  const auto place = std::ranges::find_if(
      words, [](const std::string& word) { return std::isalpha(static_cast<unsigned char>(word[0])) != 0; });
  const auto has = [&](const std::string& name) {
    return std::ranges::contains(words, '-' + name) || std::ranges::contains(words, "--" + name);
  };
  if (place == words.end()) {
    if (has("version")) return printVersion();
    if (has("man") || has("completion")) return printManual(has("completion"));
    const bool asked = has("h") || has("help");
    std::fputs(kUsage, asked ? stdout : stderr);
    return asked ? 0 : 1;
  }
  const std::string command = std::move(*place);
  words.erase(place);
  if (command == "mdrun") return mdrun(words, all);
  if (command == "devices") {
    printDevices();
    return 0;
  }
  // GROMACS has a `check` too, which takes each file after one of these.
  const bool namesFiles = std::ranges::any_of(std::array{"f", "f2", "s1", "s2", "c", "e", "e2", "n", "m"}, has);
  if (command == "check" && !namesFiles) return check(parseCheck(words));
  handOverToGromacs(arguments, command);
}

}  // namespace
}  // namespace brisk

int main(int argc, char** argv) try { return brisk::dispatch(argc, argv); } catch (const std::exception& error) {
  // NOLINTNEXTLINE(modernize-use-std-print): that may throw.
  if (brisk::printsFailure) std::fprintf(stderr, "\nFatal error:\n%s\n", brisk::explain(error));
  return 1;
}
