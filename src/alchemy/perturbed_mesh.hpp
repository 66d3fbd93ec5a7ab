#pragma once

#include "alchemy/charges.kernel.h"
#include "alchemy/lambda_state.hpp"
#include "mesh/mesh_forces.hpp"

namespace brisk {

/// The mesh part of (1 - lambda) E(qA) + lambda E(qB). As E is quadratic, that is E of the mixed charges, plus
/// lambda (1 - lambda) E(qB - qA). The second term is a second layer of the mesh, and only perturbed atoms
/// take part in it. E(qA) and E(qB) take turns on the mesh at the steps that need the derivative.
class PerturbedMesh {
 public:
  /// Whether any perturbed atom has a charge.
  [[nodiscard]] static bool isNeeded(const System& system);

  PerturbedMesh(Device& device, LambdaState& state, const Buffer<kernels::AtomStates>& states, const System& system);

  /// Calls `choose` while the perturbed atoms have charges in their slots, those of the more strongly charged state.
  [[nodiscard]] MeshPlan whileCharged(const std::function<MeshPlan()>& choose);
  [[nodiscard]] int layers() const { return mixes_ ? 2 : 1; }

  /// To be queued when the slots or lambda have changed.
  void mix(Queue queue);
  /// In place of `mesh.enqueue`.
  void enqueue(MeshForces& mesh, bool newBox, StageTimers& timers);

 private:
  Device& device_;
  LambdaState& state_;
  const Buffer<kernels::AtomStates>& states_;
  double largest_;
  int strongerState_ = kernels::kChargesA;
  bool grows_, differs_, mixes_;
  Buffer<float> mixed_, probed_;

  static constexpr const char* kFile = "alchemy/charges.kernel.h";
  BRISK_KERNEL(kFile, chargeSlots);
  BRISK_KERNEL(kFile, listCharges);
  BRISK_KERNEL(kFile, mixCharges);
};

}  // namespace brisk
