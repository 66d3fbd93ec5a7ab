#pragma once

#include <optional>

#include "applied/applied_forces.hpp"
#include "engine/force_field.hpp"
#include "motion/descent.kernel.h"
#include "motion/update.hpp"

namespace brisk {

/// The potential energy as a minimiser explores it: from a base, along a direction, to a trial.
/// Forces are those left after the constraints. Every evaluation has a search of its own, and misses no pair.
class Landscape {
 public:
  struct Point {
    Observables observables;
    kernels::Products products{};

    [[nodiscard]] double energy() const { return observables.potential.total(); }
  };

  /// The system must outlive this. Its state is the first trial, constrained unless it is a continuation.
  Landscape(Device& device, const System& system);

  /// These return nothing if the constraints cannot be met or a force is too large for the sums.
  [[nodiscard]] std::optional<Point> evaluate();
  [[nodiscard]] std::optional<Point> tryMove(double length);
  /// Makes the trial the base.
  void accept() { std::swap(base_, trial_); }
  /// Sets the direction to the base's force plus a share of the old direction. Returns the base's new products.
  kernels::Products turn(double share);

  /// Positions and forces.
  [[nodiscard]] State base() const;

 private:
  [[nodiscard]] bool move();
  [[nodiscard]] std::vector<int> takeStatus();
  [[nodiscard]] kernels::Products productsOf(const AtomState& state);

  Device& device_;
  Matrix box_;
  StageTimers timers_;
  Atoms atoms_;
  ForceField forces_;
  Coupling coupling_;
  AppliedForces applied_;
  Update update_;
  AtomState base_, trial_;
  Buffer<kernels::float4> direction_, earlierForces_;
  Buffer<kernels::Products> parts_;
  std::int64_t evaluations_ = 0;

  static constexpr const char* kFile = "motion/descent.kernel.h";
  BRISK_KERNEL(kFile, aimAtoms);
  BRISK_KERNEL(kFile, stopAtoms);
  BRISK_KERNEL(kFile, turnDirection);
  BRISK_KERNEL(kFile, sumProducts);
};

}  // namespace brisk
