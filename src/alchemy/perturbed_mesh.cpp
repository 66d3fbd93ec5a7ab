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
      largest_(chargesOf(state.atoms, system).largest),
      differs_(perturbs(system, &Atom::charge, &Atom::chargeB)) {
  const FreeEnergy& settings = system.parameters.freeEnergy;
  const double lambda = lambdasAt(settings, 0)[LambdaComponent::kCoulomb];
  mixes_ = differs_ && (settings.grows() || (lambda > 0 && lambda < 1));
  double gain = 0;
  system.topology.forEachAtom(
      [&](int, const Atom& atom) { gain += atom.chargeB * atom.chargeB - atom.charge * atom.charge; });
  if (gain > 0) strongerState_ = kernels::kChargesB;
}

void PerturbedMesh::charge(Queue queue, int which, Buffer<kernels::int4>& sources) {
  const Slots& s = state_.atoms.slots();
  sources.reserve(device_, s.count);
  chargeAtoms_(queue, s.count, which, state_.task.now, state_.lambdas, states_, s.positions, sources);
}

MeshPlan PerturbedMesh::whileCharged(const std::function<MeshPlan()>& choose) {
  charge(Queue::kMain, strongerState_, state_.atoms.slots().positions);
  MeshPlan plan = choose();
  charge(Queue::kMain, kernels::kFixedCharges, state_.atoms.slots().positions);
  return plan;
}

void PerturbedMesh::plan(const MeshPlan& plan, const Matrix& box) {
  if (!differs_) return;
  second_.emplace(device_, state_.atoms, plan.grid, potentialOf(plan.split), box, Queue::kSecondMesh);
}

void PerturbedMesh::enqueue(MeshForces& mesh, bool newBox, StageTimers& timers) {
  const bool measure = state_.task.measure != 0, derives = differs_ && state_.task.energies != 0;
  timers.time("Mesh charges", Queue::kMesh, [&] { charge(Queue::kMesh, kernels::kMixedCharges, mixedSources_); });
  mesh.enqueue({&mixedSources_, largest_}, newBox, measure, timers);
  if (!mixes_ && !derives) return;

  const Queue queue = second_->queue();
  device_.order(queue, Queue::kMain);
  newBox = newBox || !mixes_;
  const auto turn = [&](int which, const MeshSources& sources) {
    timers.time("Mesh charges", queue, [&] { charge(queue, which, secondSources_); });
    second_->enqueue(sources, std::exchange(newBox, false), measure, timers);
  };
  if (mixes_) turn(kernels::kChargeSpread, {&secondSources_, largest_});
  if (derives) {
    turn(kernels::kChargesA,
         {&secondSources_, largest_, 1, kernels::sumOfResponse(kernels::kMeshEnergyA), &state_.responses});
    turn(kernels::kChargesB,
         {&secondSources_, largest_, 1, kernels::sumOfResponse(kernels::kMeshEnergyB), &state_.responses});
  }
  device_.order(Queue::kMesh, queue);
}

}  // namespace brisk
