#pragma once

#include "engine/evaluator.hpp"

namespace brisk {

/// The energies and forces of a trajectory's frames, with the input's own PME.
class Rerun {
 public:
  struct Result {
    Observables observables;
    std::vector<PullFrame> pulled;  ///< If the frame's time has pull output.
  };

  /// The system must be supported, and outlive this. Without `placeSites`, virtual sites stay where frames have them.
  Rerun(Device& device, const System& system, bool placeSites)
      : parameters_(system.parameters), evaluator_(device, system, {.placeSites = placeSites}) {}

  /// Gives the frame its forces if they are wanted. Throws an Error if its box is too small or a force is not finite.
  [[nodiscard]] Result evaluate(State& frame, bool wantsForces);

 private:
  const RunParameters& parameters_;
  Evaluator evaluator_;
};

}  // namespace brisk
