#pragma once

#include "applied/applied_forces.hpp"
#include "engine/evaluator.kernel.h"
#include "engine/force_field.hpp"
#include "motion/coupling.hpp"
#include "motion/virtual_sites.hpp"

namespace brisk {

struct EvaluatorOptions {
  bool placeSites = true;  ///< Otherwise virtual sites stay where they are given.
  bool tuneMesh = false;
  bool timeStages = false;
  double listMargin = 0;  ///< In nm. It pays where atoms move little from call to call.
  NonbondedHalves halves{};
};

/// The energies and forces of given positions. It misses no pair: lists are kept until an atom has moved by half their
/// margin or the box has changed, and plans while the box stays alike.
class Evaluator {
 public:
  /// The system must be a supported rerun, and outlive this.
  Evaluator(Device& device, const System& system, const EvaluatorOptions& options);

  /// Three floats for each atom.
  [[nodiscard]] const Buffer<float>& positions() const { return positions_; }
  [[nodiscard]] const Buffer<float>& forces() const { return forces_; }
  void writePositions(std::span<const AtomVector> from) {
    device_.write(positions_.handle(), from.data(), from.size_bytes());
  }
  void readForces(std::span<AtomVector> to) { device_.read(forces_.handle(), to.data(), to.size_bytes()); }

  /// Takes up positions() in this box, which must have room for the cut-off. Returns an atom whose position is not
  /// finite or absurdly far away, if there is one; nothing can then be evaluated.
  [[nodiscard]] std::optional<int> load(const Matrix& box);
  /// Fills forces(), and returns the energies if they are wanted. Fields, pulling and lambda are those of the step.
  /// Throws an Error if a force is not finite.
  Observables evaluate(std::int64_t step, bool wantsEnergies);

  [[nodiscard]] const AppliedForces& applied() const { return applied_; }
  [[nodiscard]] StageTimers& timers() { return timers_; }

 private:
  [[nodiscard]] State loadedState() const;

  Device& device_;
  const System& system_;
  EvaluatorOptions options_;
  StageTimers timers_;
  Atoms atoms_;
  ForceField field_;
  Coupling coupling_;
  AppliedForces applied_;
  VirtualSites sites_;
  Coupling::Memory memory_;
  Buffer<float> positions_, forces_;
  Buffer<int> findings_;
  AtomState searched_;
  Matrix box_{};
  std::optional<Matrix> plannedBox_;
  bool needsSearch_ = true, newBox_ = true;

  static constexpr const char* kFile = "engine/evaluator.kernel.h";
  BRISK_KERNEL(kFile, importPositions);
  BRISK_KERNEL(kFile, followLists);
  BRISK_KERNEL(kFile, exportForces);
};

}  // namespace brisk
