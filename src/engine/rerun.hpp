#pragma once

#include "applied/applied_forces.hpp"
#include "engine/force_field.hpp"
#include "motion/coupling.hpp"
#include "motion/virtual_sites.hpp"

namespace brisk {

/// The energies and forces of given positions, with the input's own PME. Every frame has a search of its own, and
/// misses no pair. Plans are kept from frame to frame while the box stays alike.
class Rerun {
 public:
  struct Result {
    Observables observables;
    std::vector<PullFrame> pulled;  ///< If the frame's time has pull output.
  };

  /// The system must be supported, and outlive this. Without `placeSites`, virtual sites stay where frames have them.
  Rerun(Device& device, const System& system, bool placeSites);

  /// Gives the frame its forces if they are wanted. Throws an Error if its box is too small or a force is not finite.
  [[nodiscard]] Result evaluate(State& frame, bool wantsForces);

 private:
  void load(const State& frame);

  Device& device_;
  const System& system_;
  bool placeSites_;
  StageTimers timers_;
  Atoms atoms_;
  ForceField forces_;
  Coupling coupling_;
  AppliedForces applied_;
  VirtualSites sites_;
  Coupling::Memory memory_;
  std::optional<Matrix> box_, plannedBox_;
};

}  // namespace brisk
