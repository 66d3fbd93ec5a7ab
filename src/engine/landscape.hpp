#pragma once

#include <optional>

#include "applied/applied_forces.hpp"
#include "engine/evaluator.kernel.h"
#include "engine/force_field.hpp"
#include "motion/descent.kernel.h"
#include "motion/update.hpp"

namespace brisk {

/// The potential energy as a minimiser explores it: from a base, along a direction, to a trial.
/// Forces are those left after the constraints. No pair is missed: the lists are made anew as soon as an atom has
/// moved by half their margin.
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
  /// Sets it to the L-BFGS estimate of the way to the minimum, after the base has moved by `length` times the old
  /// direction. The estimate draws on at most `depth` such moves, back to the last call of turn().
  kernels::Products turnByCurvature(double length, int depth);

  /// Positions and forces.
  [[nodiscard]] State base() const;

 private:
  using Vectors = Buffer<kernels::float4>;
  /// A move s, the fall y of the forces over it, and their product.
  struct Secant {
    Vectors move, fall;
    double curvature = 0;
  };

  /// y = a x + b y
  void mix(double a, const Vectors& x, double b, Vectors& y);
  [[nodiscard]] kernels::Products productsOf(const Vectors& forces, const Vectors& direction);
  [[nodiscard]] bool move();
  [[nodiscard]] bool listsHold();
  [[nodiscard]] std::vector<int> takeStatus();

  Device& device_;
  Matrix box_;
  StageTimers timers_;
  Atoms atoms_;
  ForceField forces_;
  Coupling coupling_;
  AppliedForces applied_;
  Update update_;
  AtomState base_, trial_, searched_;
  Buffer<int> findings_;
  Vectors direction_, earlierForces_;
  std::vector<Secant> secants_;  ///< The newest first.
  Buffer<kernels::Products> parts_;
  bool evaluated_ = false;

  static constexpr const char* kFile = "motion/descent.kernel.h";
  BRISK_KERNEL(kFile, aimAtoms);
  BRISK_KERNEL(kFile, stopAtoms);
  BRISK_KERNEL(kFile, mixVectors);
  BRISK_KERNEL(kFile, sumProducts);
  BRISK_KERNEL("engine/evaluator.kernel.h", followLists);
};

}  // namespace brisk
