#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// All these functions throw a std::runtime_error whose message is meant for the user.

namespace brisk {

[[nodiscard]] const char* version();
/// The same after the version of GROMACS whose files Brisk writes, for programs that look for that.
[[nodiscard]] std::string gromacsVersion();

/// What to tell the user of any exception, std::bad_alloc included.
[[nodiscard]] const char* explain(const std::exception& error);

struct RunFiles {
  std::filesystem::path input;  ///< A .tpr file.
  std::filesystem::path log;
  std::filesystem::path energies;
  std::filesystem::path compressedTrajectory;
  std::filesystem::path trajectory;
  std::filesystem::path finalStructure;   ///< A .gro or .pdb file. If empty, the last step has no checkpoint either.
  std::filesystem::path pullPositions{};  ///< These two are written only by a run that pulls.
  std::filesystem::path pullForces{};
  std::filesystem::path checkpoint{};       ///< Empty if none is wanted.
  std::filesystem::path startCheckpoint{};  ///< The run goes on from this one, if there is such a file.
  std::filesystem::path rerunTrajectory{};  ///< If given, its frames are evaluated and nothing moves.
  std::filesystem::path lambdaTable{};      ///< dH/dlambda and energy differences, of a run with free energy.
  /// They are name_pullx.xvg and name_pullf.xvg, and a part's number goes with the name: name.part0002_pullx.xvg.
  bool pullTablesHaveSuffix = false;
};

enum class Processor : std::uint8_t { kAny, kCpu, kGpu };

struct RunOptions {
  Processor processor = Processor::kAny;
  std::string backend;  ///< "cpu", "cuda", "opencl", "sycl", or empty for the best.
  /// Of the CPU backend, in this process. With 0, it is OMP_NUM_THREADS, or else the process's share of the cores.
  int threads = 0;
  /// Numbers of devices within their backend. The ranks of a node take them in turn; with none, all that fit.
  std::vector<int> gpus;
  /// Share the work among the processes that an MPI launcher has started. All make the same call, and get the same
  /// result or exception. Only a run's first rank gets messages and progress.
  bool overRanks = false;
  /// In place of the input's, counted from the checkpoint if there is one; -1 means no limit.
  std::optional<std::int64_t> steps;
  std::optional<double> hours;  ///< The run stops after 0.99 of this time.
  bool tuneMesh = true;         ///< Choose the Ewald split and mesh for speed, at the input's accuracy.
  bool placeSites = false;      ///< A rerun builds the virtual sites, and ignores those of the frames.

  double checkpointMinutes = 15;
  bool numberCheckpoints = false;  ///< Keep them all, as name_stepN.cpt.
  /// Whether to continue the files of the checkpoint, or to start files named .partNNNN. If not set, they are continued
  /// where that is possible.
  std::optional<bool> append;
  /// Otherwise dynamics end as without RunFiles::finalStructure. A minimiser writes its structure in any case.
  bool writeStructure = true;
  bool plotHeads = true;  ///< Tables start with their titles and legends.

  std::int64_t untimedSteps = 0;   ///< The timings leave out so many steps at the start,
  bool timeSecondHalf = false;     ///< or the first half of the steps or of the hours.
  bool timeStages = false;         ///< Add a table of stage timings to the log.
  std::string commandLine;         ///< For the log.
  std::vector<std::string> notes;  ///< Likewise; the observer gets them too.
};

/// A rerun counts frames as steps.
struct Progress {
  std::int64_t stepsDone = 0;
  std::int64_t steps = 0;  ///< -1 if there is no limit.
  double nanosecondsPerDay = 0;
  double secondsLeft = 0;
  bool ended = false;
};

struct RunObserver {
  std::function<void(const std::string&)> message;  ///< The device, notes, and the performance at the end.
  std::function<void(const Progress&)> progress;
  std::function<bool()> wantsStop;  ///< Asked several times a second.
};

/// A run that ends early writes a checkpoint and no final structure.
enum class RunEnd : std::uint8_t { kComplete, kOutOfTime, kStopped };

/// Runs the simulation that a .tpr file describes, and writes its output files.
RunEnd runSimulation(const RunFiles& files, const RunOptions& options, const RunObserver& observer = {});

struct RunNeeds {
  int atoms = 0;
  std::string device;
  std::string plan;             ///< Empty for a minimisation.
  std::size_t deviceBytes = 0;  ///< The most that its arrays took at once.
};

/// Plans a run and does its first step, without writing a file.
[[nodiscard]] RunNeeds trySimulation(const std::filesystem::path& input, const RunOptions& options);

struct BackendStatus {
  std::string backend;
  bool works = false;
  std::string detail;                ///< The device that it would use, or why there is none.
  std::vector<std::string> devices;  ///< All that it found, described, in the order of their numbers.
};

[[nodiscard]] std::vector<BackendStatus> listBackends();

}  // namespace brisk
