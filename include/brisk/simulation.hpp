#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace brisk {

[[nodiscard]] const char* version();

struct RunFiles {
  std::filesystem::path input;  ///< A .tpr file.
  std::filesystem::path log;
  std::filesystem::path energies;
  std::filesystem::path compressedTrajectory;
  std::filesystem::path trajectory;
  std::filesystem::path finalStructure;   ///< Empty if none is wanted.
  std::filesystem::path pullPositions{};  ///< These two are written only by a run that pulls.
  std::filesystem::path pullForces{};
};

enum class Processor : std::uint8_t { kAny, kCpu, kGpu };

struct RunOptions {
  Processor processor = Processor::kAny;
  std::string backend;                ///< "cpu", "cuda", "opencl", or empty for the best.
  int threads = 0;                    ///< Of the CPU backend; 0 leaves the choice to OpenMP.
  std::optional<std::int64_t> steps;  ///< In place of the input's; -1 means no limit.
  bool tuneMesh = true;               ///< Choose the Ewald split and mesh for speed, at the input's accuracy.
  bool timeSecondHalf = false;        ///< Leave the first half of the steps out of the timings.
  bool timeStages = false;            ///< Add a table of stage timings to the log.
  std::string commandLine;            ///< For the log.
};

struct Progress {
  std::int64_t stepsDone = 0;
  std::int64_t steps = 0;  ///< -1 if there is no limit.
  double nanosecondsPerDay = 0;
  double secondsLeft = 0;
};

struct RunObserver {
  std::function<void(const std::string&)> message;  ///< The device at the start, and the performance at the end.
  std::function<void(const Progress&)> progress;
};

/// Runs the simulation that a .tpr file describes, and writes its output files.
/// Throws a std::runtime_error whose message is meant for the user.
void runSimulation(const RunFiles& files, const RunOptions& options, const RunObserver& observer = {});

}  // namespace brisk
