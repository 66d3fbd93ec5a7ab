#pragma once

#include <functional>
#include <string>

#include "brisk/simulation.hpp"
#include "engine/crew.hpp"

namespace brisk {

/// What ties a run to others beside it. This class itself is for a run that has none. Only a run's rank 0 has them.
/// The run calls these in the order below, and writes the texts that they return to its log.
class Companions {
 public:
  /// What the clock and the user ask for at a step.
  struct Wishes {
    RunEnd end = RunEnd::kComplete;
    bool checkpoint = false;
  };

  virtual ~Companions() = default;

  /// Where the run's files are, as checkpoints name them.
  [[nodiscard]] virtual std::filesystem::path folder() const { return {}; }
  /// Whether the user hears from this run what is the same for all: the device and the notes on the options.
  [[nodiscard]] virtual bool speaksForAll() const { return true; }

  /// Takes the step of the run's checkpoint, if it has one, and returns that of the checkpoint to go on from.
  virtual std::optional<std::int64_t> agreeOnCheckpoint(std::optional<std::int64_t> step) { return step; }
  /// The input is ready, and no file has been touched.
  virtual std::string join(const System& /*system*/, std::int64_t /*firstStep*/) { return {}; }
  virtual void shareOptions(Device& /*device*/, DynamicsOptions& /*options*/) {}
  /// Dynamics is planned, and its timing is about to start.
  virtual void awaitStart() {}

  /// These three come before each stretch of steps.
  virtual Wishes agreeOnWishes(Wishes own) { return own; }
  virtual std::string meet(Crew& /*crew*/) { return {}; }
  virtual std::int64_t agreeOnLastStep(std::int64_t /*first*/, std::int64_t last) { return last; }

  /// These two come after the last step of dynamics. The first takes the time that all steps have simulated.
  virtual void noteEnd(double /*picoseconds*/) {}
  virtual std::string part() { return {}; }
  /// Returns whether the run itself should tell the user why it ends early, or how fast it was.
  [[nodiscard]] virtual bool tellsItsEnd() const { return true; }
};

/// runSimulation, for a run with companions, over these ranks. Collective.
RunEnd runBeside(Companions& companions, Ranks& ranks, const DeviceRequest& hardware, const RunFiles& files,
                 const RunOptions& options, const RunObserver& observer);

/// Why a run ends early, as the start of a sentence.
[[nodiscard]] inline const char* reasonFor(RunEnd end) {
  return end == RunEnd::kStopped ? "The run was asked to stop" : "The run is near its time limit";
}

}  // namespace brisk
