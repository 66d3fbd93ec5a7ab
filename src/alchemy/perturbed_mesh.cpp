#include "alchemy/perturbed_mesh.hpp"

#include "model/perturbation.hpp"

namespace brisk {

bool PerturbedMesh::isNeeded(const System& system) {
  bool found = false;
  system.topology.forEachAtom([&](int, const Atom& atom) {
    found = found || (isPerturbed(system.parameters.freeEnergy, atom) && (atom.charge != 0 || atom.chargeB != 0));
  });
  return found && system.parameters.electrostatics.method == CoulombMethod::kPme;
}

PerturbedMesh::PerturbedMesh(Device& device, LambdaState& state, const Buffer<kernels::AtomStates>& states,
                             const System& system)
    : device_(device),
      state_(state),
      states_(states),
      largest_(chargesOf(system).largest),
      grows_(system.parameters.freeEnergy.grows()),
      differs_(perturbs(system, &Atom::charge, &Atom::chargeB)) {
  const FreeEnergy& settings = system.parameters.freeEnergy;
  const double lambda = lambdasAt(settings, 0)[LambdaComponent::kCoulomb];
  mixes_ = differs_ && (grows_ || (lambda > 0 && lambda < 1));
  double gain = 0;
  system.topology.forEachAtom(
      [&](int, const Atom& atom) { gain += atom.chargeB * atom.chargeB - atom.charge * atom.charge; });
  if (gain > 0) strongerState_ = kernels::kChargesB;
}

MeshPlan PerturbedMesh::whileCharged(const std::function<MeshPlan()>& choose) {
  const Slots& s = state_.atoms.slots();
  chargeSlots_(Queue::kMain, s.count, strongerState_, states_, s.positions);
  MeshPlan plan = choose();
  chargeSlots_(Queue::kMain, s.count, kernels::kFixedCharges, states_, s.positions);
  return plan;
}

void PerturbedMesh::mix(Queue queue) {
  const int slots = state_.atoms.slots().count;
  mixed_.reserve(device_, std::size_t{2} * slots);
  probed_.reserve(device_, slots);
  mixCharges_(queue, slots, slots, state_.task.now, state_.lambdas, states_, mixed_);
}

void PerturbedMesh::enqueue(MeshForces& mesh, bool newBox, StageTimers& timers) {
  const bool measure = state_.task.measure != 0;
  if (grows_) timers.time("Mesh charges", Queue::kMesh, [&] { mix(Queue::kMesh); });
  mesh.enqueue({.strengths = &mixed_, .largest = largest_, .layers = layers()}, newBox, measure, timers);
  if (!differs_ || state_.task.energies == 0) return;
  const auto probe = [&](int charges, int response) {
    timers.time("Mesh charges", Queue::kMesh,
                [&] { listCharges_(Queue::kMesh, state_.atoms.slots().count, charges, states_, probed_); });
    mesh.enqueue({&probed_, largest_, 1, kernels::sumOfResponse(response), &state_.responses}, false, measure, timers);
  };
  probe(kernels::kChargesA, kernels::kMeshEnergyA);
  probe(kernels::kChargesB, kernels::kMeshEnergyB);
}

}  // namespace brisk
