#include "engine/force_field.hpp"

#include <format>
#include <ranges>

#include "physics/pair_potential.hpp"

namespace brisk {

bool outgrowsPlan(const Matrix& box, const Matrix& planned) {
  constexpr double kChange = 0.05;
  return std::ranges::any_of(std::views::iota(0, 9), [&](int k) {
    return std::abs(box[k / 3][k % 3] - planned[k / 3][k % 3]) > kChange * planned[k % 3][k % 3];
  });
}

std::optional<KeptSplit> chooseSplit(Device& device, const System& system) {
  StageTimers timers(device, false);
  Atoms atoms(device, system);
  ForceField forces(device, atoms, system, true, timers);
  atoms.plan(system.state);
  forces.plan(system.state, system.parameters.temperatureCoupling.ensembleTemperature);
  return forces.meshPlan() ? std::optional(KeptSplit{*forces.meshPlan(), system.state.box}) : std::nullopt;
}

ForceField::ForceField(Device& device, Atoms& atoms, const System& system, bool tuneMesh, StageTimers& timers)
    : device_(device),
      atoms_(atoms),
      system_(system),
      tuneMesh_(tuneMesh && !system.topology.hasEnergyGroups()),
      timers_(timers),
      lists_(device, system.topology, atoms),
      bonded_(device, atoms, withoutPerturbedTerms(system)),
      charges_(chargesOf(system)) {
  if (tuneMesh && device.info().isGpu && system.parameters.electrostatics.method == CoulombMethod::kPme) {
    anticipateMeshPlan(device, atoms, lists_, system, system.state.box);
  }
  if (system.parameters.freeEnergy.enabled) alchemy_.emplace(device, atoms, lists_, system);
}

void ForceField::plan(const State& state, double temperature, double margin) {
  const RunParameters& parameters = system_.parameters;
  std::optional<Split> split;
  atoms_.setReach(parameters.electrostatics.cutoff);
  if (alchemy_) alchemy_->followSort();
  if (parameters.electrostatics.method == CoulombMethod::kPme) {
    mesh_.reset();
    PerturbedMesh* perturbed = perturbedMesh();
    const auto choose = [&] {
      if (keptSplit_) return keptSplit_->planFor(device_.info(), state.box);
      return tuneMesh_ ? chooseMeshPlan(device_, atoms_, lists_, system_, state.box) : givenMeshPlan(parameters);
    };
    meshPlan_ = perturbed != nullptr ? perturbed->whileCharged(choose) : choose();
    const int layers = perturbed != nullptr ? perturbed->layers() : 1;
    if (halves_.mesh) mesh_.emplace(device_, atoms_, meshPlan_->grid, potentialOf(meshPlan_->split), state.box, layers);
    split = meshPlan_->split;
  }
  if (parameters.lennardJones.hasMesh() && halves_.mesh) dispersion_.emplace(device_, atoms_, parameters, state.box);
  const kernels::PairModel model = makePairModel(parameters, split);
  const double coulombCutoff = split ? split->cutoff() : parameters.electrostatics.cutoff;
  const double cutoff = std::max(coulombCutoff, parameters.lennardJones.cutoff);
  if (parameters.minimises() || parameters.reruns) {
    // Every evaluation prunes anew, so the inner margin is for rounding alone.
    const double radius = cutoff + 1e-3;
    listPlan_ = {.outerRadius = std::max(radius, std::min(radius + margin, longestListRadius(state.box))),
                 .innerRadius = radius};
  } else {
    const BufferModel buffer(system_, state, coulombAtCutoff(model), coulombCutoff);
    listPlan_ = planLists(device_.info(), buffer, atoms_.count(), state.box, temperature);
    // The mathematical libraries of different processors may round differently.
    if (Sharing* sharing = atoms_.sharing()) sharing->ranks().broadcast(listPlan_);
  }
  atoms_.setReach(listPlan_.outerRadius);
  lists_.plan(listPlan_.outerRadius, listPlan_.innerRadius, cutoff - coulombCutoff);
  if (system_.topology.hasEnergyGroups()) groupEnergies_.emplace(device_, atoms_, lists_, system_, model);
  if (alchemy_) alchemy_->plan(model);
  pairs_.emplace(device_, atoms_, lists_, model);
  pairs_->plan();
}

bool ForceField::adapt(std::span<const int> status) {
  int& wide = atoms_.slots().forceLayout.wide;
  const bool widen = status[kernels::kNeededWideForces] != 0 && wide == 0;
  if (widen) wide = 1;
  const bool longerRows = alchemy_ && alchemy_->grow(status);
  if (!lists_.grow(status) && !widen) return longerRows;
  pairs_->plan();
  return true;
}

void ForceField::resizeLists(std::span<const int> room) {
  lists_.resize(room);
  pairs_->plan();
}

bool ForceField::narrowForces() {
  if (std::exchange(atoms_.slots().forceLayout.wide, 0) == 0) return false;
  pairs_->plan();
  return true;
}

void ForceField::search() {
  timers_.time(atoms_.sharing() != nullptr ? "Migration, sort" : "Sort", Queue::kMain, [&] { atoms_.sort(); });
  timers_.time("Search", Queue::kMain, [&] {
    if (halves_.pairs) lists_.search();
    bonded_.followSort();
  });
  if (alchemy_) alchemy_->search(timers_);
}

void ForceField::enqueue(const ForceWork& work, AppliedForces* applied, int stepOffset) {
  Sharing* const sharing = atoms_.sharing();
  const bool hasMesh = mesh_ || dispersion_;
  const bool listed = !bonded_.empty() || alchemy_ || (applied != nullptr && !applied->empty()) || sharing != nullptr;
  if (alchemy_) alchemy_->beginStep(stepOffset, work.measure, work.energies, work.foreign);
  if (sharing != nullptr) {
    timers_.time("Send halo positions", Queue::kMain, [&] { sharing->sendPositions(atoms_.slots()); });
    device_.order(Queue::kLocalPairs, Queue::kMain);
    enqueuePairs(work, Locality::kLocal);
    timers_.time("Receive halo positions", Queue::kMain, [&] { sharing->receivePositions(atoms_.slots()); });
  }
  if (hasMesh) device_.order(Queue::kMesh, Queue::kMain);
  if (listed) device_.order(Queue::kBonded, Queue::kMain);
  if (applied != nullptr) applied->enqueue(stepOffset, work.measure);
  // Alone, a rank starts with the longest chain of launches. Several wait for each other there, so they end with it.
  if (sharing == nullptr) enqueueMeshes(work);
  if (halves_.pairs) {
    enqueuePairs(work, sharing != nullptr ? Locality::kNonLocal : Locality::kAll);
    if (work.energies && groupEnergies_)
      timers_.time("Energy groups", Queue::kMain, [&] { groupEnergies_->enqueue(); });
    if (alchemy_) alchemy_->enqueue(timers_);
    if (!bonded_.empty()) timers_.time("Bonded", Queue::kBonded, [&] { bonded_.enqueue(work.measure); });
  }
  if (sharing != nullptr) enqueueMeshes(work);
  if (listed) device_.order(Queue::kMain, Queue::kBonded);
  if (hasMesh) device_.order(Queue::kMain, Queue::kMesh);
  if (sharing == nullptr) return;
  timers_.time("Return halo forces", Queue::kMain, [&] { sharing->returnForces(atoms_.slots()); });
  device_.order(Queue::kMain, Queue::kLocalPairs);
}

void ForceField::enqueuePairs(const ForceWork& work, Locality locality) {
  struct Stages {
    const char *prune, *forces, *energies;
  };
  static constexpr EnumTable<Locality, Stages> kStages{
      {{{"Prune", "Pair forces", "Pair forces, energies"},
        {"Local prune", "Local pairs", "Local pairs, energies"},
        {"Non-local prune", "Non-local pairs", "Non-local pairs, energies"}}}};
  const Stages& stages = kStages[locality];
  if (work.prune) timers_.time(stages.prune, queueOf(locality), [&] { lists_.prune(locality); });
  timers_.time(work.energies ? stages.energies : stages.forces, queueOf(locality),
               [&] { pairs_->enqueue(work.prune, work.measure, work.energies, locality); });
}

void ForceField::enqueueMeshes(const ForceWork& work) {
  if (PerturbedMesh* perturbed = perturbedMesh()) {
    perturbed->enqueue(*mesh_, work.newBox, timers_);
  } else if (mesh_) {
    mesh_->enqueue(charges_, work.newBox, work.measure, timers_);
  }
  if (dispersion_) dispersion_->enqueue(work.newBox, work.measure, timers_);
}

std::string ForceField::describe() const {
  const kernels::ListShape& shape = lists_.arrays().shape;
  std::string text = std::format("Pair lists: {}; {} tiles of up to {} atoms.", listPlan_.describe(),
                                 atoms_.mostGroups() * shape.tilesPerGroup, std::max(shape.stage, shape.innerStage));
  if (meshPlan_) text += std::format("\nPME: {}.", meshPlan_->describe());
  if (Sharing* sharing = atoms_.sharing()) text += '\n' + sharing->describe(atoms_.slots());
  return text;
}

}  // namespace brisk
