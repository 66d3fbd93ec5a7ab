#include "engine/dynamics.hpp"

#include <cmath>
#include <format>

#include "domain/domains.hpp"
#include "engine/blow_up.hpp"
#include "engine/support.hpp"

namespace brisk {
namespace {

constexpr int kLongestSnapshotInterval = 5 * kSearchPeriod;
static_assert(kSearchPeriod <= Alchemy::kMostSteps && kLongestSnapshotInterval <= Alchemy::kMostRecords);
/// Plans are revisited when the temperature has risen by this much.
constexpr double kTemperatureMargin = 0.03;

std::int64_t nextMultiple(std::int64_t step, int interval) {
  return step + interval - (step % interval + interval) % interval;
}

bool hasFailed(std::span<const int> status) {
  return status[kernels::kFailedStep] != 0 || status[kernels::kNeededWideForces] > 1;
}

double highestReferenceTemperature(const RunParameters& parameters) {
  const TemperatureCoupling& coupling = parameters.temperatureCoupling;
  double highest = 0;
  if (coupling.thermostat == Thermostat::kNone && parameters.integrator != Integrator::kStochastic) return highest;
  for (const TemperatureGroup& group : coupling.groups) {
    highest = std::max(highest, group.referenceTemperature);
    for (const AnnealingPoint& point : group.annealingPoints) highest = std::max(highest, point.temperature);
  }
  return highest;
}

}  // namespace

Dynamics::Dynamics(Unprepared, Device& device, const System& system, const Schedule& schedule,
                   const DynamicsOptions& options, DynamicsListener listener)
    : device_(device),
      system_(system),
      schedule_(schedule),
      options_(options),
      listener_(std::move(listener)),
      timers_(device, options.timeStages),
      atoms_(device, system, decompose(device, system, options.ranks)),
      forces_(device, atoms_, system, options.tuneMesh, timers_),
      coupling_(device, atoms_, system, kLongestSnapshotInterval),
      applied_(device, atoms_, system, coupling_.clock(), kLongestSnapshotInterval),
      integrator_(device, atoms_, coupling_, system),
      snapshotInterval_(device.info().isGpu && atoms_.count() < 500'000 ? kLongestSnapshotInterval : kSearchPeriod),
      step_(schedule.firstStep()),
      snapshot_{step_, {}, {}} {
  if (options.split) forces_.keepSplit(*options.split);
  device_.forgetReplays();
}

Dynamics::Dynamics(Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
                   DynamicsListener listener, const CouplingHistory* history)
    : Dynamics(Unprepared(), device, system, schedule, options, std::move(listener)) {
  if (history != nullptr)
    coupling_.adopt(*history, system.state.time, integrator_.workAt(step_ - 1, false, false).pushPiston);
  integrator_.prepare();
  if (const int atom = atoms_.status()[kernels::kFailedAtom]; atom != 0) {
    throw Error("{}", explainFailedStart(system, atom - 1));
  }
  takeSnapshot();
}

bool Dynamics::savesState(std::int64_t step) const {
  return schedule_.needsState(step) || step == schedule_.lastStep();
}

Dynamics::Work Dynamics::workAt(std::int64_t step) const {
  const ListPlan& lists = forces_.listPlan();
  const bool fresh = step == snapshot_.step;
  Work work{};
  work.search = fresh || step % lists.searchInterval == 0;
  work.saveState = savesState(step);
  work.saveForces = schedule_.writesForces(step);
  work.motion = integrator_.workAt(step, schedule_.needsEnergies(step), schedule_.needsEnergies(step + 1));
  // The snapshot after this step looks at the temperature.
  work.motion.sumKinetic |=
      (step + 1) % snapshotInterval_ == 0 || (options_.exchangeInterval > 0 && step % options_.exchangeInterval == 0);
  work.forces = {.prune = fresh || step % lists.searchInterval % lists.pruneInterval == 0,
                 .newBox = fresh || integrator_.workAt(step - 1, false, false).barostat,
                 .measure = work.motion.measure,
                 .energies = work.motion.record,
                 .foreign = schedule_.writesLambdaRow(step)};
  return work;
}

State Dynamics::stateOf(const AtomState& atoms, const Coupling::Memory& coupling, std::int64_t step) const {
  State state;
  state.step = step;
  state.time = system_.parameters.timeAt(step);
  state.box = Coupling::boxIn(coupling);
  atoms_.download(atoms, state, true, true);
  return state;
}

State Dynamics::present() {
  atoms_.save(frame_);
  return stateOf(frame_, coupling_.memory(), step_);
}

State Dynamics::frameAt(std::int64_t step, bool positions, bool velocities) const {
  State state;
  state.step = step;
  state.time = system_.parameters.timeAt(step);
  state.box = Coupling::boxIn(coupling_.memory(), workAt(step).motion.barostat);
  atoms_.download(frame_, state, positions, velocities, Atoms::For::kLeader);
  return state;
}

ExactState::Moment Dynamics::snapshotMoment() const {
  return {snapshot_.step, atoms_.downloadFixed(snapshot_.atoms, Atoms::For::kLeader), snapshot_.coupling};
}

void Dynamics::saveSnapshot(std::int64_t step) {
  snapshot_.step = step;
  atoms_.save(snapshot_.atoms);
  snapshot_.coupling = coupling_.memory();
}

void Dynamics::takeSnapshot() {
  coupling_.foldBox();
  saveSnapshot(step_);
  if (forces_.narrowForces()) device_.forgetReplays();

  const Matrix box = Coupling::boxIn(snapshot_.coupling);
  requireRoomForCutoff(system_.parameters, box);
  // A measured temperature fluctuates by sqrt(2 / degrees of freedom); only a rise beyond that needs longer lists.
  const double measured = coupling_.temperatureIn(snapshot_.coupling);
  const double margin = 1 + kTemperatureMargin + 3 / std::sqrt(atoms_.count());
  if (plannedTemperature_ < 0 || measured > plannedTemperature_ * margin ||
      outgrowsPlan(box, Coupling::boxIn(planned_.coupling))) {
    plan(measured);
  }
}

void Dynamics::takeSnapshotIfDue() {
  if (step_ != snapshot_.step && step_ % snapshotInterval_ == 0) takeSnapshot();
}

void Dynamics::returnToSnapshot() {
  atoms_.slots().status.clear();
  coupling_.restore(snapshot_.coupling);
  atoms_.restore(snapshot_.atoms);
}

// A plan depends on nothing but the snapshot and this temperature, which is how a checkpoint holds it.
void Dynamics::plan(double temperature) {
  // Atoms at rest say nothing about how fast they will be before the next snapshot.
  constexpr double kRoomTemperature = 300;
  temperature = std::max(temperature, highestReferenceTemperature(system_.parameters));
  if (temperature < 1) temperature = kRoomTemperature;
  planned_ = snapshotMoment();
  plannedTemperature_ = temperature;
  State state;
  state.box = Coupling::boxIn(snapshot_.coupling);
  atoms_.download(snapshot_.atoms, state, true, false);
  device_.forgetReplays();
  atoms_.plan(state);
  forces_.plan(state, temperature);
  const std::string text = forces_.describe();
  if (atoms_.leads())
    listener_.note(std::format("Plan at step {}, for {:.0f} K:\n{}", snapshot_.step, temperature, text));
}

std::int64_t Dynamics::reach(std::int64_t limit) const {
  std::int64_t last = step_;
  limit = std::min(limit, nextMultiple(step_, snapshotInterval_) - 1);
  while (last < limit && !savesState(last)) ++last;
  return last;
}

void Dynamics::advance(std::int64_t limit) {
  takeSnapshotIfDue();
  const std::int64_t last = reach(limit);
  run(step_, last);
  timers_.collect();
  step_ = last + 1;
}

void Dynamics::run(std::int64_t first, std::int64_t last) {
  enqueue(first, last);
  for (Outcome outcome = verify(); outcome != Outcome::kSound; outcome = verify()) {
    if (outcome == Outcome::kFailed) traceFailure(last);
    returnToSnapshot();
    enqueue(first = snapshot_.step, last);
  }
  report(first, last);
}

// The steps repeat to the bit, so redoing them one by one meets the failure again, now with the state just before it.
void Dynamics::traceFailure(std::int64_t last) {
  AtomState before;
  returnToSnapshot();
  for (std::int64_t step = snapshot_.step;; ++step) {
    atoms_.save(before);
    const Coupling::Memory coupling = coupling_.memory();
    enqueue(step, step);
    const std::vector<int> status = atoms_.status();
    if (hasFailed(status) || step == last) {
      using enum Failure::Kind;
      const int atom = status[kernels::kFailedAtom] - 1;
      const bool finite = status[kernels::kNeededWideForces] < 2;
      throw BlowUp(system_, stateOf(before, coupling, step), {!finite ? kForce : atom < 0 ? kBox : kMove, atom});
    }
    report(step, step);
  }
}

// The steps of one list's life are submitted together, under a key that spells out their work.
void Dynamics::enqueue(std::int64_t first, std::int64_t last) {
  std::vector<Work> block;
  for (std::int64_t step = first; step <= last;) {
    coupling_.setClock(step);
    if (Alchemy* alchemy = forces_.alchemy()) alchemy->setStep(step);
    block.clear();
    const std::int64_t end = std::min(last + 1, nextMultiple(step, forces_.listPlan().searchInterval));
    for (; step < end; ++step) block.push_back(workAt(step));
    const auto enqueueBlock = [&] {
      for (int offset = 0; offset < std::ssize(block); ++offset) enqueueStep(block[offset], offset);
      integrator_.awaitCoupling();
      // A rank whose lists were too small stands still, and the others should not run on against it for long.
      if (atoms_.sharing() != nullptr) atoms_.status();
    };
    static_assert(std::has_unique_object_representations_v<Work>);
    if (timers_.on() || atoms_.sharing() != nullptr) {
      enqueueBlock();
    } else {
      device_.replay({reinterpret_cast<const char*>(block.data()), block.size() * sizeof(Work)}, enqueueBlock);
    }
  }
}

void Dynamics::enqueueStep(const Work& work, int offset) {
  if (work.search) {
    forces_.search();
    timers_.time("List units", Queue::kMain, [&] { integrator_.followSort(); });
  }
  forces_.enqueue(work.forces, &applied_, offset);
  Alchemy* alchemy = forces_.alchemy();
  if (alchemy != nullptr) alchemy->growMotion(integrator_.links());
  integrator_.takeForces(work.motion, offset);
  if (alchemy != nullptr) alchemy->beforeUpdate();
  integrator_.coupleFullStep(work.motion, offset);
  if (work.saveState) {
    timers_.time("Copy for output", Queue::kMain, [&] {
      integrator_.sites().setVelocities();
      atoms_.save(frame_);
      if (work.saveForces) atoms_.saveForces();
    });
  }
  integrator_.enqueue(work.motion, offset, timers_);
  if (alchemy != nullptr) alchemy->endStep();
}

Dynamics::Outcome Dynamics::verify() {
  const std::vector<int> status = atoms_.status();
  if (!forces_.adapt(status)) return hasFailed(status) ? Outcome::kFailed : Outcome::kSound;
  device_.forgetReplays();
  return Outcome::kTooLittleRoom;
}

// Steps before step_ were reported before they were redone.
void Dynamics::report(std::int64_t first, std::int64_t last) {
  std::vector<std::int64_t> steps;
  for (std::int64_t step = first; step <= last; ++step) {
    if (schedule_.needsEnergies(step)) steps.push_back(step);
  }
  std::vector<Observables> records = coupling_.takeRecords(static_cast<int>(steps.size()));
  for (std::size_t n = 0; n < steps.size(); ++n) {
    records[n].step = steps[n];
    records[n].time = system_.parameters.timeAt(steps[n]);
  }
  if (Alchemy* alchemy = forces_.alchemy()) alchemy->complete(records);
  for (const Observables& record : records) {
    if (record.step >= step_ && atoms_.leads()) listener_.energies(record);
  }
  if (atoms_.leads()) {
    for (PullFrame& frame : applied_.pullFrames(step_, last)) listener_.pull(std::move(frame));
  }
  if (last < step_ || !schedule_.needsState(last)) return;

  State state = frameAt(last, schedule_.needsPositions(last), schedule_.writesVelocities(last));
  if (schedule_.writesForces(last)) {
    state.forces = atoms_.downloadForces(Atoms::For::kLeader);
    if (atoms_.leads()) integrator_.sites().spreadCarried(state.forces);
  }
  if (atoms_.leads()) listener_.frame(std::move(state));
}

}  // namespace brisk
