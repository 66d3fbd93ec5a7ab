#pragma once

#include <vector>

#include "atoms/share.hpp"
#include "model/observables.hpp"
#include "motion/coupling.kernel.h"
#include "physics/pair_potential.hpp"

namespace brisk {

/// Thermostat, barostat and centre-of-mass motion, and the energy records that come from the same sums.
class Coupling {
 public:
  /// The layout is in motion/coupling.kernel.h.
  using Memory = std::vector<double>;

  /// At most `recordCapacity` steps may be recorded between two calls of takeRecords.
  Coupling(Device& device, Atoms& atoms, const System& system, int recordCapacity);

  /// Queues the setting of the step that tasks count from.
  void setClock(std::int64_t step);
  /// To follow an update. With `keepSums`, the step goes on adding to them. Only a task that leaves the box alone may
  /// go on to another queue, once the main one has taken the sums.
  void enqueue(const kernels::CouplingTask& task, bool keepSums = false, Queue queue = Queue::kMain);

  /// Queues the clearing of the kinetic energies and momenta among sums that were kept.
  void forgetMotion();
  [[nodiscard]] bool holdsFrozenAtoms() const { return frozenAtoms_.total() > 0; }
  /// Where a barostat has made a box vector lean by over half a side, takes the shorter vector of the same lattice.
  /// The atoms must then be sorted anew, and the records are forgotten.
  void foldBox();

  /// The records since the last call, without their steps and times.
  [[nodiscard]] std::vector<Observables> takeRecords(int count);

  [[nodiscard]] Memory memory() const { return state_.read(); }
  /// Also forgets the records.
  void restore(const Memory& memory);
  [[nodiscard]] static Matrix boxIn(const Memory& memory, bool beforeScaling = false);
  static void setBox(Memory& memory, const Matrix& box);
  /// The device lets the thermostat act, and pushes a piston, at the end of the step before the one that they steer.
  /// `thermostatHasActed` says whether it has done the former for the memory's step.
  [[nodiscard]] CouplingHistory historyIn(const Memory& memory, double time, bool thermostatHasActed) const;
  /// To be called before the first step. Says whether the step before it pushes a piston.
  void adopt(const CouplingHistory& history, double time, bool pushPiston);
  /// Another run's memory, for velocities that have been scaled to `warming` times its temperature.
  [[nodiscard]] Memory warmed(Memory other, double warming, const Memory& own) const;
  /// Over all groups, at the last half step that was measured.
  [[nodiscard]] double temperatureIn(const Memory& memory) const;

  [[nodiscard]] const kernels::CouplingSettings& settings() const { return settings_; }
  [[nodiscard]] const Buffer<kernels::int64>& clock() const { return clock_; }
  [[nodiscard]] const Buffer<kernels::BathFactors>& bathFactors() const { return bathFactors_; }
  [[nodiscard]] const Buffer<kernels::Triangle>& boxFriction() const { return boxFriction_; }
  [[nodiscard]] const Buffer<kernels::float4>& velocityCorrections() const { return corrections_; }

 private:
  [[nodiscard]] double chainEnergy(const CouplingHistory& history, double time) const;
  [[nodiscard]] Observables decode(const double* record) const;

  Device& device_;
  Atoms& atoms_;
  DispersionTail tail_;
  double constraintCount_;
  bool mayFold_;
  std::vector<kernels::Bath> hostBaths_;
  kernels::CouplingSettings settings_{};
  Buffer<kernels::int64> clock_;
  Buffer<kernels::Bath> baths_;
  Buffer<kernels::SchedulePoint> schedules_;
  Buffer<double> totals_, groupMasses_, state_, records_;
  Buffer<int> recordCount_;
  Buffer<kernels::BathFactors> bathFactors_;
  Buffer<kernels::Triangle> boxFriction_;
  Buffer<kernels::float4> corrections_;
  Share<kernels::FrozenAtom> frozenAtoms_;  // Only with a barostat.

  static constexpr const char* kFile = "motion/coupling.kernel.h";
  BRISK_KERNEL(kFile, setClock);
  BRISK_KERNEL(kFile, couple);
  BRISK_KERNEL(kFile, forgetMotion);
  BRISK_KERNEL(kFile, holdFrozenAtoms);
  BRISK_KERNEL(kFile, changeLattice);
};

}  // namespace brisk
