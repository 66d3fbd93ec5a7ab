#include "engine/dynamics.hpp"

#include <cmath>
#include <ranges>

#include "engine/support.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

constexpr int kLongestSnapshotInterval = 5 * kSearchPeriod;
/// Plans are revisited when a box vector or the temperature has changed by this much.
constexpr double kBoxChange = 0.05;
constexpr double kTemperatureMargin = 0.03;

std::int64_t nextMultiple(std::int64_t step, int interval) {
  return step + interval - (step % interval + interval) % interval;
}

bool differs(const Matrix& a, const Matrix& b) {
  return std::ranges::any_of(std::views::iota(0, 9), [&](int k) {
    return std::abs(a[k / 3][k % 3] - b[k / 3][k % 3]) > kBoxChange * b[k % 3][k % 3];
  });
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

Dynamics::Dynamics(Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
                   DynamicsListener listener)
    : device_(device),
      system_(system),
      schedule_(schedule),
      listener_(std::move(listener)),
      timers_(device, options.timeStages),
      atoms_(device, system),
      forces_(device, atoms_, system, options.tuneMesh, timers_),
      coupling_(device, atoms_, system, kLongestSnapshotInterval),
      applied_(device, atoms_, system, coupling_.clock(), kLongestSnapshotInterval),
      integrator_(device, atoms_, coupling_, system),
      snapshotInterval_(device.info().isGpu && atoms_.count() < 500'000 ? kLongestSnapshotInterval : kSearchPeriod),
      step_(schedule.firstStep()),
      snapshot_{step_, {device, atoms_.count()}, {}},
      frame_(device, atoms_.count()) {
  device_.forgetReplays();
  integrator_.prepare();
  if (const int atom = atoms_.slots().status.read()[kernels::kFailedAtom]; atom != 0) {
    throw Error("The starting structure cannot be made to satisfy the constraints around atom {}.", atom);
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
  work.motion.sumKinetic |= (step + 1) % snapshotInterval_ == 0;
  work.forces = {.prune = fresh || step % lists.searchInterval % lists.pruneInterval == 0,
                 .newBox = fresh || integrator_.workAt(step - 1, false, false).barostat,
                 .measure = work.motion.measure,
                 .energies = work.motion.record};
  return work;
}

void Dynamics::takeSnapshot() {
  snapshot_.step = step_;
  coupling_.foldBox();
  atoms_.save(snapshot_.atoms);
  snapshot_.coupling = coupling_.memory();
  if (forces_.narrowForces()) device_.forgetReplays();

  const Matrix box = Coupling::boxIn(snapshot_.coupling);
  requireRoomForCutoff(system_.parameters, box);
  // A measured temperature fluctuates by sqrt(2 / degrees of freedom); only a rise beyond that needs longer lists.
  const double measured = coupling_.temperatureIn(snapshot_.coupling);
  const double margin = 1 + kTemperatureMargin + 3 / std::sqrt(atoms_.count());
  if (plannedTemperature_ < 0 || measured > plannedTemperature_ * margin || differs(box, plannedBox_)) {
    plan(box, std::max(measured, highestReferenceTemperature(system_.parameters)));
  }
}

void Dynamics::plan(const Matrix& box, double temperature) {
  // Atoms at rest say nothing about how fast they will be before the next snapshot.
  constexpr double kRoomTemperature = 300;
  if (temperature < 1) temperature = kRoomTemperature;
  plannedBox_ = box;
  plannedTemperature_ = temperature;
  State state;
  state.box = box;
  atoms_.download(snapshot_.atoms, state, true, false);
  device_.forgetReplays();
  atoms_.plan(state);
  forces_.plan(state, temperature);
  listener_.note(fmt::format("Plan at step {}, for {:.0f} K:\n{}", step_, temperature, forces_.describe()));
}

void Dynamics::advance(std::int64_t limit) {
  if (step_ != snapshot_.step && step_ % snapshotInterval_ == 0) takeSnapshot();
  std::int64_t last = step_;
  limit = std::min(limit, nextMultiple(step_, snapshotInterval_) - 1);
  while (last < limit && !savesState(last)) ++last;

  std::int64_t first = step_;
  enqueue(first, last);
  while (!verify()) {
    first = snapshot_.step;
    coupling_.restore(snapshot_.coupling);
    atoms_.restore(snapshot_.atoms);
    enqueue(first, last);
  }
  report(first, last);
  timers_.collect();
  step_ = last + 1;
}

// The steps of one list's life are submitted together, under a key that spells out their work.
void Dynamics::enqueue(std::int64_t first, std::int64_t last) {
  std::vector<Work> block;
  for (std::int64_t step = first; step <= last;) {
    coupling_.setClock(step);
    block.clear();
    const std::int64_t end = std::min(last + 1, nextMultiple(step, forces_.listPlan().searchInterval));
    for (; step < end; ++step) block.push_back(workAt(step));
    const auto enqueueBlock = [&] {
      for (int offset = 0; offset < std::ssize(block); ++offset) enqueueStep(block[offset], offset);
    };
    static_assert(std::has_unique_object_representations_v<Work>);
    if (timers_.on()) {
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
  applied_.enqueueBeside(offset, work.forces.measure, [&] { forces_.enqueue(work.forces); });
  integrator_.takeForces(work.motion, offset);
  if (work.saveState) {
    timers_.time("Copy for output", Queue::kMain, [&] {
      integrator_.sites().setVelocities();
      atoms_.save(frame_);
      if (work.saveForces) atoms_.saveForces();
    });
  }
  integrator_.enqueue(work.motion, offset, timers_);
}

bool Dynamics::verify() {
  Buffer<int>& buffer = atoms_.slots().status;
  const std::vector<int> status = buffer.read();
  if (forces_.adapt(status)) {
    buffer.clear();
    device_.forgetReplays();
    return false;
  }
  if (status[kernels::kFailedStep] == 0 && status[kernels::kNeededWideForces] < 2) return true;

  const char* advice = "The system is unstable: look for overlapping atoms, too long a time step or a wrong topology.";
  if (status[kernels::kFailedStep] == 0)
    throw Error("A force is not finite at or soon after step {}. {}", step_, advice);
  const std::int64_t step =
      snapshot_.step + ((status[kernels::kFailedStep] - 1 - snapshot_.step) & kernels::kFractionMask);
  const int atom = status[kernels::kFailedAtom] - 1;
  if (atom < 0)
    throw Error("At step {}, the barostat would collapse the box or scale it by over a fifth. {}", step, advice);
  const Topology& topology = system_.topology;
  const MoleculeType& molecule = topology.typeOf(topology.blocks[topology.locate(atom).block]);
  throw Error("At step {}, atom {} ({} of {}) moved too far to go on. {}", step, atom + 1, topology.atom(atom).name,
              molecule.name, advice);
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
    if (steps[n] >= step_) listener_.energies(records[n]);
  }
  for (PullFrame& frame : applied_.pullFrames(step_, last)) listener_.pull(std::move(frame));
  if (!savesState(last)) return;

  const bool isLast = last == schedule_.lastStep();
  State state;
  state.step = last;
  state.time = system_.parameters.timeAt(last);
  state.box = Coupling::boxIn(coupling_.memory(), workAt(last).motion.barostat);
  atoms_.download(frame_, state, isLast || schedule_.needsPositions(last), isLast || schedule_.writesVelocities(last));
  if (isLast) last_ = state;
  if (schedule_.writesForces(last)) {
    state.forces = atoms_.downloadForces();
    integrator_.sites().spreadCarried(state.forces);
  }
  if (schedule_.needsState(last)) listener_.frame(std::move(state));
}

}  // namespace brisk
