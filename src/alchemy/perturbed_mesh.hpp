#pragma once

#include <optional>

#include "alchemy/charges.kernel.h"
#include "alchemy/lambda_state.hpp"
#include "mesh/mesh_forces.hpp"

namespace brisk {

/// The mesh part of (1 - lambda) E(qA) + lambda E(qB). As E is quadratic, that is E of the mixed charges, plus
/// lambda (1 - lambda) E(qB - qA). The second term has a mesh of its own that runs beside the first, and only perturbed
/// atoms take part in it. The same mesh finds E(qA) and E(qB) at the steps that need the derivative.
class PerturbedMesh {
 public:
  /// Whether any perturbed atom has a charge.
  [[nodiscard]] static bool isNeeded(const System& system);

  PerturbedMesh(Device& device, LambdaState& state, const Buffer<kernels::AtomStates>& states, const System& system);

  /// Calls `choose` while the perturbed atoms have charges in their slots, those of the more strongly charged state.
  [[nodiscard]] MeshPlan whileCharged(const std::function<MeshPlan()>& choose);
  void plan(const MeshPlan& plan, const Matrix& box);

  /// In place of `mesh.enqueue`. Whatever it puts on another queue joins the mesh queue.
  void enqueue(MeshForces& mesh, bool newBox, StageTimers& timers);

 private:
  void charge(Queue queue, int which, Buffer<kernels::int4>& sources);

  Device& device_;
  LambdaState& state_;
  const Buffer<kernels::AtomStates>& states_;
  double largest_;
  int strongerState_ = kernels::kChargesA;
  bool differs_, mixes_;
  Buffer<kernels::int4> mixedSources_, secondSources_;
  std::optional<MeshForces> second_;

  BRISK_KERNEL("alchemy/charges.kernel.h", chargeAtoms);
};

}  // namespace brisk
