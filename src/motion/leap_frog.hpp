#pragma once

#include "device/stage_timers.hpp"
#include "motion/coupling.hpp"
#include "motion/update.kernel.h"

namespace brisk {

/// What the integrator does at one step besides moving the atoms.
struct MotionWork {
  bool scaleVelocities = false;  ///< By the thermostat's factors from the step before.
  bool sumKinetic = false;       ///< Needed by everything below, and by a next step that measures.
  bool measure = false;          ///< The forces come with energies and the virial.
  bool record = false;
  bool thermostat = false;
  bool barostat = false;
  bool removeMotion = false;
};

/// Leap-frog integration with constraints.
class LeapFrog {
 public:
  LeapFrog(Device& device, Atoms& atoms, Coupling& coupling, const System& system);

  /// `record` and `recordNext` say whether this step and the next have their energies reported.
  [[nodiscard]] MotionWork workAt(std::int64_t step, bool record, bool recordNext) const;

  /// Makes the starting state satisfy the constraints unless it is a continuation, and measures its kinetic energy.
  void prepare();
  /// To be queued after every sort.
  void followSort();
  /// Uses up the forces. The offset counts from the coupling's clock.
  void enqueue(const MotionWork& work, int stepOffset, StageTimers& timers);

 private:
  void update(kernels::UpdateTask task);
  void finish(const kernels::CouplingTask& task);

  Device& device_;
  Atoms& atoms_;
  Coupling& coupling_;
  const RunParameters& parameters_;
  Buffer<kernels::Unit> atomUnits_, units_;
  Buffer<int> unitLedBy_, unitCount_;
  Buffer<kernels::Membership> memberships_;

  static constexpr const char* kFile = "motion/update.kernel.h";
  BRISK_KERNEL(kFile, listUnits);
  BRISK_KERNEL(kFile, resetCount);
  BRISK_KERNEL(kFile, update);
  BRISK_KERNEL(kFile, correctVelocities);
};

}  // namespace brisk
