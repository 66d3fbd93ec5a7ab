#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "applied/applied_forces.hpp"
#include "engine/force_field.hpp"
#include "model/schedule.hpp"
#include "motion/leap_frog.hpp"
#include "ranks/ranks.hpp"

namespace brisk {

struct DynamicsOptions {
  bool tuneMesh = true;
  bool timeStages = false;
  int exchangeInterval = 0;  ///< Configurations may be withdrawn after the steps that are multiples of this.
  std::optional<KeptSplit> split{};
  Ranks* ranks = nullptr;  ///< Those that compute the run together. Null, or a group of one, for a run on one device.
};

/// The atoms and the coupling at the start of a step, in the engine's own numbers.
struct Microstate {
  ExactState::Moment moment;
  std::vector<AtomVector> velocities;
};

/// Receives what a run produces, in the order of the steps. Only the first rank's is called.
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
  /// The system must be supported, and outlive this. Its state is that of the schedule's first step, and so is
  /// `history`.
  Dynamics(Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
           DynamicsListener listener, const CouplingHistory* history = nullptr);
  /// Takes up an exact state, and redoes its steps up to the schedule's first. Throws an Error that says why if that
  /// does not end in `present`.
  Dynamics(Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
           DynamicsListener listener, const ExactState& exact, const State& present);

  /// The first step that is not done.
  [[nodiscard]] std::int64_t step() const { return step_; }
  [[nodiscard]] bool finished() const { return step_ > schedule_.lastStep(); }
  /// Does at least one step, and none after `limit`. How a run is cut into calls changes no result.
  /// Throws a BlowUp after reporting all steps before the one that failed.
  void advance(std::int64_t limit);
  /// The last step that `advance` would do.
  [[nodiscard]] std::int64_t reach(std::int64_t limit) const;
  /// For a checkpoint at step(), which must not be the first. It changes no result.
  [[nodiscard]] RunState runState();

  /// Takes out the configuration of step(). One must be adopted before anything but `energyOf` is called.
  [[nodiscard]] Microstate withdraw();
  /// The potential energy of a configuration of the same atoms. It is infinite if a force is too large to sum.
  [[nodiscard]] double energyOf(const Microstate& given);
  /// `warming` is this run's temperature over that of the run whose configuration it is.
  void adopt(Microstate configuration, double warming);

  /// Once finished: the positions and velocities that the last step started from.
  [[nodiscard]] State lastState() const { return frameAt(step_ - 1, true, true); }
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
  struct Unprepared {};
  enum class Outcome { kSound, kTooLittleRoom, kFailed };

  Dynamics(Unprepared, Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
           DynamicsListener listener);

  [[nodiscard]] Work workAt(std::int64_t step) const;
  [[nodiscard]] bool savesState(std::int64_t step) const;
  [[nodiscard]] State stateOf(const AtomState& atoms, const Coupling::Memory& coupling, std::int64_t step) const;
  [[nodiscard]] State present();
  /// What a step that saves its state, and is the last one done, started from. Only the first rank gets the atoms.
  [[nodiscard]] State frameAt(std::int64_t step, bool positions, bool velocities) const;
  [[nodiscard]] ExactState::Moment snapshotMoment() const;
  /// From the first rank to the others.
  void passOn(Microstate& configuration) const;
  void saveSnapshot(std::int64_t step);
  void takeSnapshot();
  void takeSnapshotIfDue();
  void returnToSnapshot();
  void plan(double temperature);
  void run(std::int64_t first, std::int64_t last);
  [[noreturn]] void traceFailure(std::int64_t last);
  void enqueue(std::int64_t first, std::int64_t last);
  void enqueueStep(const Work& work, int offset);
  [[nodiscard]] Outcome verify();
  void report(std::int64_t first, std::int64_t last);

  Device& device_;
  const System& system_;
  const Schedule& schedule_;
  DynamicsOptions options_;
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
  ExactState::Moment planned_;
  double plannedTemperature_ = -1;
};

}  // namespace brisk
