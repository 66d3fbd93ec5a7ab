#pragma once

#include "device/stage_timers.hpp"
#include "motion/update.hpp"

namespace brisk {

/// What the integrator does at one step besides moving the atoms.
struct MotionWork {
  bool scaleVelocities = false;  ///< By the thermostat's factors from the step before.
  bool sumKinetic = false;       ///< Needed by everything below, and by a next step that measures.
  bool measure = false;          ///< The forces come with energies and the virial.
  bool record = false;
  bool thermostat = false;
  bool barostat = false;    ///< The box is scaled after the update.
  bool pushPiston = false;  ///< The pressure sets the box's velocity for the next step.
  bool removeMotion = false;
  bool finishChain = false;  ///< The second half of a Nose-Hoover chain's period, after the first half of the kick.
  bool atFullStep = false;   ///< The velocities are already those of this step, as when velocity Verlet starts afresh.
};

/// Leap-frog integration with constraints, deterministic or with Langevin friction and noise.
/// Velocity Verlet is the same with the kick in two halves, between which it measures and couples.
class LeapFrog {
 public:
  LeapFrog(Device& device, Atoms& atoms, Coupling& coupling, const System& system);

  /// `record` and `recordNext` say whether this step and the next have their energies reported.
  [[nodiscard]] MotionWork workAt(std::int64_t step, bool record, bool recordNext) const;

  /// Makes the starting state satisfy the constraints unless it is a continuation, and measures its kinetic energy.
  void prepare();
  /// To be queued after every sort.
  void followSort() { update_.followSort(); }
  /// These two bring forces and velocities into the form in which they are written. Between them, the velocities are
  /// those whose energy is reported. The offset counts from the coupling's clock.
  void takeForces(const MotionWork& work, int stepOffset);
  void coupleFullStep(const MotionWork& work, int stepOffset);
  /// Then uses up the forces. Coupling that changes neither box nor atoms is left to run beside the next forces.
  void enqueue(const MotionWork& work, int stepOffset, StageTimers& timers);
  /// Joins such coupling to the main queue. To be queued after a last step.
  void awaitCoupling();

  [[nodiscard]] VirtualSites& sites() { return update_.sites(); }
  [[nodiscard]] const Buffer<kernels::Link>& links() const { return update_.links(); }

 private:
  void finish(const kernels::CouplingTask& task, bool keepSums = false);

  Device& device_;
  Coupling& coupling_;
  const RunParameters& parameters_;
  Update update_;
  bool hasPiston_, isLangevin_, isVerlet_;
  bool couplesAside_ = false;
};

}  // namespace brisk
