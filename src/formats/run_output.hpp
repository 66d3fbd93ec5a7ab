#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "formats/log.hpp"
#include "formats/output_plan.hpp"
#include "model/observables.hpp"
#include "model/schedule.hpp"
#include "model/system.hpp"

namespace brisk {

class BackgroundQueue;

/// All the files of one run. Formatting and writing happen on a thread of their own, so a call returns at once unless
/// that thread is far behind. An error on it is thrown by the next call. Use an object from one thread at a time.
class RunOutput {
 public:
  /// Follows Schedule(system.parameters), from the step of `start` if there is one, and keeps no reference to either.
  /// Creates or continues the log, the energy file and those trajectories that will get a frame, and checks that the
  /// final structure and checkpoints can be written.
  RunOutput(const System& system, const OutputPaths& paths, const Invocation& invocation,
            const OutputOptions& options = {}, const Checkpoint* start = nullptr);
  /// Writes whatever is still queued.
  ~RunOutput();

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  /// What the user should know about the choice of files. The log has it too.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return plan_.notes; }
  /// Makes a step that has not been recorded yet the last one.
  void stopAt(std::int64_t step) { schedule_.stopAt(step); }

  /// Adds a paragraph to the log.
  void note(std::string_view text);
  /// To be called at every step where Schedule::needsEnergies, in order.
  void record(const Observables& observables);
  /// To be called at every step where Schedule::needsState, with at least the arrays that are due.
  /// Atoms may be in any periodic image.
  void record(State state);
  /// For a minimiser or a rerun, in place of the above: writes whichever arrays the state has.
  void recordAsItIs(State state);
  void record(PullFrame frame);
  /// To be called before anything of the state's step is recorded. The checkpoint appears once all earlier output is on
  /// the disk.
  void checkpoint(RunState state);
  /// Writes a structure beside the log at once, and returns its name.
  std::filesystem::path writeLastSoundState(State state);

  /// Writes the final structure if there is one, and ends the log. Returns when all is written.
  void finish(std::optional<State> last, const RunTiming& timing);
  /// In place of finish: writes whatever is still queued, then ends the log with "Fatal error:" and the message.
  void fail(std::string_view message) noexcept;

 private:
  class Writer;

  Schedule schedule_;
  std::size_t atomCount_;
  OutputPlan plan_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<BackgroundQueue> queue_;  // After the writer, so that its thread ends first.
};

}  // namespace brisk
