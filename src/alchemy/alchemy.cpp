#include "alchemy/alchemy.hpp"

#include "model/perturbation.hpp"
#include "model/units.hpp"

namespace brisk {
namespace {

using Queue::kMain;
static_assert(kCountOf<LambdaComponent> == kernels::kLambdaComponents &&
              static_cast<int>(LambdaComponent::kRestraint) == kernels::kRestraintLambda);
static_assert(6 + 2 * (kernels::kFirstDifference + kernels::kMostForeignStates) <= kernels::kSumCapacity);

kernels::LambdaPoint pointOf(const Lambdas& lambdas) {
  kernels::LambdaPoint point{};
  std::ranges::copy(lambdas.values, point.of);
  return point;
}

DispersionTail tailChangeOf(const System& system) {
  const DispersionTail a = dispersionTail(system), b = dispersionTail(stateB(system));
  return {b.energyVolume - a.energyVolume, b.selfEnergy - a.selfEnergy, b.virialVolume - a.virialVolume};
}

std::vector<kernels::PerturbedMass> massesOf(const Topology& topology) {
  std::vector<kernels::PerturbedMass> masses;
  topology.forEachAtom([&](int index, const Atom& atom) {
    if (atom.mass != atom.massB)
      masses.push_back({index, static_cast<float>(atom.mass), static_cast<float>(atom.massB)});
  });
  return masses;
}

}  // namespace

Alchemy::Alchemy(Device& device, Atoms& atoms, const PairLists& lists, const System& system)
    : device_(device),
      settings_(system.parameters.freeEnergy),
      schedule_(system.parameters),
      foreign_(foreignStates(settings_)),
      state_{atoms, {device, foreign_.size() + kMostSteps + 1}, {device, atoms.slots().sums.size()}},
      terms_(device, state_, system),
      tailChange_(tailChangeOf(system)),
      growsLinks_(perturbsConstraints(system)),
      hasFullSteps_(system.parameters.integrator == Integrator::kVelocityVerlet),
      masses_(device, atoms, massesOf(system.topology), [](const auto& row) { return row.atom; }),
      recordCounts_(device, kernels::kFirstDifference + foreign_.size()) {
  totals_.resize(device, kernels::sumOfResponse(static_cast<int>(recordCounts_.size())));
  records_.resize(device, kMostRecords * recordCounts_.size());
  if (hasPerturbedAtoms(system)) pairs_.emplace(device, state_, lists, system);
  if (PerturbedMesh::isNeeded(system)) mesh_.emplace(device, state_, pairs_->states(), system);
  writeLambdas(system.parameters.firstStep);
}

void Alchemy::followSort() {
  if (pairs_) pairs_->followSort();
}

void Alchemy::plan(const kernels::PairModel& model) {
  if (pairs_) pairs_->plan(model);
}

bool Alchemy::grow(std::span<const int> status) { return pairs_ && pairs_->grow(status); }

void Alchemy::search(StageTimers& timers) {
  if (!pairs_) return;
  followSort();
  beginStep(0, false, false, false);
  if (mesh_) mesh_->mix(kMain);
  device_.order(Queue::kBonded, kMain);
  timers.time("Perturbed search", Queue::kBonded, [&] { pairs_->search(); });
}

void Alchemy::setStep(std::int64_t step) {
  if (settings_.grows()) writeLambdas(step);
}

void Alchemy::writeLambdas(std::int64_t step) {
  std::vector<kernels::LambdaPoint> points(state_.lambdas.size());
  const auto own = std::ranges::transform(foreign_, points.begin(), pointOf).out;
  std::generate(own, points.end(), [&] { return pointOf(lambdasAt(settings_, step++)); });
  state_.lambdas.write(points);
}

void Alchemy::beginStep(int stepOffset, bool measure, bool energies, bool foreign) {
  const int states = static_cast<int>(foreign_.size());
  state_.task = {state_.atoms.slots().forceLayout, states + stepOffset, measure, energies, foreign ? states : 0};
}

void Alchemy::enqueue(StageTimers& timers) {
  if (pairs_) timers.time("Perturbed pairs", Queue::kBonded, [&] { pairs_->enqueue(); });
  timers.time("Perturbed terms", Queue::kBonded, [&] {
    terms_.enqueue();
    const Slots& s = state_.atoms.slots();
    if (state_.task.measure == 0 || tailChange_.virialVolume == 0 || !state_.atoms.leads()) return;
    addTailVirial_(Queue::kBonded, 1, static_cast<float>(tailChange_.virialVolume), state_.task.now, state_.lambdas,
                   s.cell, s.sums);
  });
}

void Alchemy::growMotion(const Buffer<kernels::Link>& links) {
  if (!settings_.grows()) return;
  const Slots& s = state_.atoms.slots();
  growMasses_(kMain, masses_.count(), state_.task.now, state_.lambdas, masses_.rows(), s.slotOf, s.velocities);
  if (growsLinks_) growLinks_(kMain, static_cast<int>(links.size()), state_.task.now + 1, state_.lambdas, links);
}

// Leap-frog takes the mean over the two half steps.
void Alchemy::beforeUpdate() {
  if (state_.task.energies != 0) measureKinetic(hasFullSteps_ ? 1 : 0.5F);
}

void Alchemy::endStep() {
  if (state_.task.energies == 0) return;
  if (!hasFullSteps_) measureKinetic(0.5F);
  record();
}

void Alchemy::completeAtRest(Observables& report) {
  record();
  complete(std::span(&report, 1));
}

void Alchemy::measureKinetic(float share) {
  const Slots& s = state_.atoms.slots();
  sumKineticSlope_(kMain, masses_.count(), share, masses_.rows(), s.slotOf, s.velocities, state_.responses);
}

void Alchemy::record() {
  const int length = static_cast<int>(recordCounts_.size());
  state_.atoms.foldSums(state_.responses, totals_);
  recordResponses_(kMain, length, length, kMostRecords, totals_, recordCounts_, records_);
}

// Earlier records are those of steps that were then redone.
void Alchemy::complete(std::span<Observables> reports) {
  if (reports.empty()) return;
  const std::size_t count = recordCounts_.front(), length = recordCounts_.size();
  const std::vector<double> records = records_.read(std::min<std::size_t>(count, kMostRecords) * length);
  recordCounts_.clear();
  std::size_t index = count - reports.size();
  for (Observables& report : reports) complete(report, &records.at(index++ % kMostRecords * length));
}

void Alchemy::complete(Observables& report, const double* record) const {
  using enum LambdaComponent;
  const Lambdas lambdas = lambdasAt(settings_, report.step);
  const double perVolume = 1 / volume(report.box), tail = tailChange_.energyVolume * perVolume + tailChange_.selfEnergy;
  report.potential.dispersionCorrection += lambdas[kLennardJones] * tail;
  report.dispersionPressure -=
      lambdas[kLennardJones] * 2 * kBarPerEnergyDensity * tailChange_.virialVolume * perVolume * perVolume;

  // These are linear in lambda, as is the pull energy. The constraints have no energy, and are extrapolated likewise.
  Lambdas slopes = report.derivatives;
  slopes[kMass] = record[kernels::kMassLambda];
  slopes[kCoulomb] = record[kernels::kMeshEnergyB] - record[kernels::kMeshEnergyA];
  slopes[kLennardJones] = tail;
  for (const LambdaComponent component : allOf<LambdaComponent>()) {
    report.derivatives[component] = slopes[component] + (component == kMass ? 0 : record[static_cast<int>(component)]);
  }
  if (!schedule_.writesLambdaRow(report.step)) return;
  for (std::size_t state = 0; state < foreign_.size(); ++state) {
    double difference = record[kernels::kFirstDifference + state];
    for (const LambdaComponent component : allOf<LambdaComponent>()) {
      difference += slopes[component] * (foreign_[state][component] - lambdas[component]);
    }
    report.energyDifferences.push_back(difference);
  }
}

}  // namespace brisk
