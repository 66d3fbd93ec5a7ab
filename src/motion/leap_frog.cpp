#include "motion/leap_frog.hpp"

#include "motion/units.hpp"

namespace brisk {
namespace {

constexpr Queue kMain = Queue::kMain;

bool isDue(std::int64_t step, int interval) { return interval > 0 && step % interval == 0; }

}  // namespace

LeapFrog::LeapFrog(Device& device, Atoms& atoms, Coupling& coupling, const System& system)
    : device_(device), atoms_(atoms), coupling_(coupling), parameters_(system.parameters), unitCount_(device, 1) {
  const Topology& topology = system.topology;
  std::vector<kernels::Unit> units;
  std::vector<int> ledBy(topology.atomCount, -1);
  for (const MoleculeBlock& block : topology.blocks) {
    const MoleculeType& type = topology.typeOf(block);
    const std::vector<kernels::Unit> pattern = unitsOf(type, topology).value();
    for (int molecule = 0; molecule < block.moleculeCount; ++molecule) {
      for (kernels::Unit unit : pattern) {
        for (int* member : {&unit.members.x, &unit.members.y, &unit.members.z, &unit.members.w}) {
          if (*member >= 0) *member += block.firstAtom + molecule * type.atomCount();
        }
        ledBy[unit.members.x] = static_cast<int>(units.size());
        units.push_back(unit);
      }
    }
  }
  std::vector<kernels::Membership> memberships(topology.atomCount);
  for (int atom = 0; atom < topology.atomCount; ++atom) {
    memberships[atom] = {static_cast<kernels::uchar>(topology.groups[GroupKind::kTemperature].of(atom)),
                         static_cast<kernels::uchar>(topology.groups[GroupKind::kCentreOfMass].of(atom))};
  }
  atomUnits_ = {device, units};
  units_.resize(device, units.size());
  unitLedBy_ = {device, ledBy};
  memberships_ = {device, memberships};
}

// The thermostat acts one step after a multiple of its interval, on the half-step energy between the two.
MotionWork LeapFrog::workAt(std::int64_t step, bool record, bool recordNext) const {
  const TemperatureCoupling& temperature = parameters_.temperatureCoupling;
  const PressureCoupling& pressure = parameters_.pressureCoupling;
  const int thermostat = temperature.thermostat == Thermostat::kNone ? 0 : temperature.interval;
  const int barostat = pressure.barostat == Barostat::kNone ? 0 : pressure.interval;
  MotionWork work;
  work.scaleVelocities = isDue(step - 1, thermostat);
  work.record = record;
  work.thermostat = isDue(step, thermostat);
  work.barostat = isDue(step, barostat);
  work.removeMotion =
      parameters_.motionRemoval.mode != MotionRemovalMode::kNone && isDue(step, parameters_.motionRemoval.interval);
  work.measure = record || work.barostat;
  work.sumKinetic = work.measure || work.thermostat || work.removeMotion || recordNext || isDue(step + 1, barostat);
  return work;
}

void LeapFrog::prepare() {
  const std::int64_t first = parameters_.firstStep;
  coupling_.setClock(first);
  followSort();
  kernels::UpdateTask measure{};
  measure.sumKinetic = 1;
  if (!parameters_.constraints.continuation) {
    // First the positions. Then the velocities, so that the positions one step earlier satisfy the constraints too.
    kernels::UpdateTask task{};
    task.constrain = task.move = 1;
    update(task);
    task.move = 0;
    task.drift = static_cast<float>(-parameters_.timeStep);
    update(task);
    if (parameters_.motionRemoval.mode != MotionRemovalMode::kNone) {
      measure.sumMomentum = 1;
      update(measure);
      finish({.stepOffset = -1, .record = 0, .thermostat = 0, .barostat = 0, .removeMotion = 1});
    }
  }
  update(measure);
  const bool thermostat = workAt(first, false, false).scaleVelocities;
  finish({.stepOffset = -1, .record = 0, .thermostat = thermostat, .barostat = 0, .removeMotion = 0});
}

void LeapFrog::followSort() {
  const Slots& s = atoms_.slots();
  resetCount_(kMain, 1, unitCount_);
  listUnits_(kMain, s.count, s.atomOf, s.slotOf, unitLedBy_, atomUnits_, units_, unitCount_);
}

void LeapFrog::enqueue(const MotionWork& work, int stepOffset, StageTimers& timers) {
  kernels::UpdateTask task{};
  task.kick = task.drift = static_cast<float>(parameters_.timeStep);
  task.constrain = task.move = 1;
  task.thermostat = work.scaleVelocities;
  task.sumKinetic = work.sumKinetic;
  task.sumMomentum = work.removeMotion;
  task.sumVirial = work.measure;
  task.stepOffset = stepOffset;
  timers.time("Update, constraints", kMain, [&] { update(task); });
  if (work.sumKinetic) {
    timers.time("Sums, coupling", kMain,
                [&] { finish({stepOffset, work.record, work.thermostat, work.barostat, work.removeMotion}); });
  }
}

void LeapFrog::update(kernels::UpdateTask task) {
  const Slots& s = atoms_.slots();
  task.forceLayout = s.forceLayout;
  task.temperatureGroups = coupling_.settings().temperatureGroups;
  task.centreOfMassGroups = coupling_.settings().centreOfMassGroups;
  update_(kMain, static_cast<int>(units_.size()), task, s.cell, coupling_.clock(), units_, s.atomOf, memberships_,
          coupling_.thermostatFactors(), s.positions, s.velocities, s.forces, s.sums, s.status);
}

void LeapFrog::finish(const kernels::CouplingTask& task) {
  coupling_.enqueue(task);
  if (task.barostat == 0 && task.removeMotion == 0) return;
  const Slots& s = atoms_.slots();
  correctVelocities_(kMain, s.count, coupling_.settings().centreOfMassGroups, s.atomOf, memberships_,
                     coupling_.velocityCorrections(), s.velocities);
}

}  // namespace brisk
