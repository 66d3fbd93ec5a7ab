#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "applied/applied_forces.hpp"
#include "engine/force_field.hpp"
#include "model/schedule.hpp"
#include "motion/leap_frog.hpp"

namespace brisk {

struct DynamicsOptions {
  bool tuneMesh = true;
  bool timeStages = false;
};

/// Receives what a run produces, in the order of the steps.
struct DynamicsListener {
  std::function<void(const Observables&)> energies;  ///< Where the schedule needs them.
  std::function<void(State)> frame;                  ///< Likewise.
  std::function<void(std::string_view)> note;
  std::function<void(PullFrame)> pull{};  ///< Where the pull settings ask for output.
};

/// Runs the steps. It queues many at a time and only then asks the device whether all went well; if a list or a sum
/// was too small, it goes back to the last snapshot and redoes them with more room.
class Dynamics {
 public:
  /// The system must be supported, and outlive this.
  Dynamics(Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
           DynamicsListener listener);

  /// The first step that is not done.
  [[nodiscard]] std::int64_t step() const { return step_; }
  [[nodiscard]] bool finished() const { return last_.has_value(); }
  /// Does at least one step, and none after `limit`. How a run is cut into calls changes no result.
  void advance(std::int64_t limit);

  /// Once finished: the positions and velocities that the last step started from.
  [[nodiscard]] const State& lastState() const { return last_.value(); }
  [[nodiscard]] StageTimers& timers() { return timers_; }

 private:
  struct Work {
    bool search, saveState, saveForces;
    ForceWork forces;
    MotionWork motion;
  };
  struct Snapshot {
    std::int64_t step;
    AtomState atoms;
    Coupling::Memory coupling;
  };

  [[nodiscard]] Work workAt(std::int64_t step) const;
  [[nodiscard]] bool savesState(std::int64_t step) const;
  void takeSnapshot();
  void plan(const Matrix& box, double temperature);
  void enqueue(std::int64_t first, std::int64_t last);
  void enqueueStep(const Work& work, int offset);
  [[nodiscard]] bool verify();
  void report(std::int64_t first, std::int64_t last);

  Device& device_;
  const System& system_;
  const Schedule& schedule_;
  DynamicsListener listener_;
  StageTimers timers_;
  Atoms atoms_;
  ForceField forces_;
  Coupling coupling_;
  AppliedForces applied_;
  LeapFrog integrator_;

  int snapshotInterval_;
  std::int64_t step_;
  Snapshot snapshot_;
  AtomState frame_;
  Matrix plannedBox_{};
  double plannedTemperature_ = -1;
  std::optional<State> last_;
};

}  // namespace brisk
