#include "motion/leap_frog.hpp"

namespace brisk {
namespace {

using Queue::kMain;

bool isDue(std::int64_t step, int interval) { return interval > 0 && step % interval == 0; }

}  // namespace

LeapFrog::LeapFrog(Device& device, Atoms& atoms, Coupling& coupling, const System& system)
    : device_(device),
      coupling_(coupling),
      parameters_(system.parameters),
      update_(device, atoms, coupling, system),
      hasPiston_(parameters_.pressureCoupling.barostat == Barostat::kParrinelloRahman),
      isLangevin_(parameters_.integrator == Integrator::kStochastic),
      isVerlet_(parameters_.integrator == Integrator::kVelocityVerlet) {}

// The thermostat acts one step after a multiple of its interval, on the half-step energy between the two.
// A piston likewise moves one step after the pressure that pushed it.
MotionWork LeapFrog::workAt(std::int64_t step, bool record, bool recordNext) const {
  const TemperatureCoupling& temperature = parameters_.temperatureCoupling;
  const PressureCoupling& pressure = parameters_.pressureCoupling;
  const int thermostat = temperature.thermostat == Thermostat::kNone ? 0 : temperature.interval;
  const int barostat = pressure.barostat == Barostat::kNone ? 0 : pressure.interval;
  MotionWork work;
  work.scaleVelocities = isDue(isVerlet_ ? step : step - 1, thermostat);
  work.atFullStep = isVerlet_ && step == parameters_.firstStep && !parameters_.constraints.continuation;
  work.finishChain = parameters_.chainLinks() > 0 && step != parameters_.firstStep && isDue(step - 1, thermostat);
  work.record = record;
  work.thermostat = isDue(step, thermostat);
  work.barostat = isDue(hasPiston_ ? step - 1 : step, barostat);
  work.pushPiston = hasPiston_ && isDue(step, barostat);
  work.removeMotion =
      parameters_.motionRemoval.mode != MotionRemovalMode::kNone && isDue(step, parameters_.motionRemoval.interval);
  work.measure = record || isDue(step, barostat);
  work.sumKinetic = work.measure || work.thermostat || work.finishChain || work.removeMotion || recordNext ||
                    isDue(step + 1, barostat);
  return work;
}

void LeapFrog::prepare() {
  const std::int64_t first = parameters_.firstStep;
  coupling_.setClock(first);
  followSort();
  kernels::UpdateTask measure{};
  measure.sumKinetic = 1;
  kernels::CouplingTask summary{};
  summary.stepOffset = -1;
  summary.summed = 1;
  if (!parameters_.constraints.continuation) {
    // First the positions. Then the velocities, so that the positions one step earlier satisfy the constraints too.
    kernels::UpdateTask task{};
    task.constrain = task.move = 1;
    update_.enqueue(task);
    task.move = 0;
    task.project = isVerlet_;
    task.drift = isVerlet_ ? 1 : static_cast<float>(-parameters_.timeStep);
    update_.enqueue(task);
    if (parameters_.motionRemoval.mode != MotionRemovalMode::kNone) {
      measure.sumMomentum = summary.removeMotion = 1;
      update_.enqueue(measure);
      finish(summary);
      summary.removeMotion = 0;
    }
  }
  sites().placeAll();
  update_.enqueue(measure);
  summary.thermostat = !isVerlet_ && workAt(first, false, false).scaleVelocities;
  finish(summary);
}

void LeapFrog::takeForces(const MotionWork& work, int stepOffset) {
  sites().spreadForces(work.measure);
  awaitCoupling();
  if (!isVerlet_) return;
  kernels::UpdateTask task{};
  task.keepForces = 1;
  task.sumKinetic = work.sumKinetic;
  task.sumMomentum = work.removeMotion;
  task.stepOffset = stepOffset;
  if (!work.atFullStep) {
    task.kick = static_cast<float>(parameters_.timeStep / 2);
    task.drift = 1;
    task.constrain = task.project = 1;
    task.boxFriction = hasPiston_ && work.barostat;
    update_.accelerate(task.kick);
  }
  update_.enqueue(task);
  if (!work.finishChain) return;

  // The chain answers to the new velocities. They are scaled at once, and summed again.
  coupling_.enqueue({stepOffset, 1, 1, 0, 0, 1, 0, 0, 0}, true);
  coupling_.forgetMotion();
  task.kick = task.drift = 0;
  task.constrain = task.project = task.boxFriction = 0;
  task.thermostat = 1;
  update_.enqueue(task);
}

// Only these two act on the full step's velocities. The rest waits for the virial of the constraints.
void LeapFrog::coupleFullStep(const MotionWork& work, int stepOffset) {
  if (!isVerlet_ || !(work.thermostat || work.removeMotion)) return;
  finish({stepOffset, 1, 1, 0, 0, work.thermostat, work.removeMotion, 0, 0}, true);
}

void LeapFrog::enqueue(const MotionWork& work, int stepOffset, StageTimers& timers) {
  kernels::CouplingTask coupling{stepOffset,      work.sumKinetic,   isVerlet_,     work.scaleVelocities, work.record,
                                 work.thermostat, work.removeMotion, work.barostat, work.pushPiston};
  if (isVerlet_) coupling.thermostat = coupling.removeMotion = 0;

  kernels::UpdateTask task{};
  task.drift = static_cast<float>(parameters_.timeStep);
  task.kick = isVerlet_ ? task.drift / 2 : task.drift;
  task.virialScale = work.measure ? -0.5F / (task.kick * task.drift) : 0;
  task.constrain = task.move = 1;
  task.thermostat = work.scaleVelocities;
  task.boxFriction = hasPiston_ && work.barostat && !isVerlet_;
  task.langevin = isLangevin_;
  task.sumKinetic = work.sumKinetic && !isVerlet_;
  task.sumMomentum = work.removeMotion;
  task.stepOffset = stepOffset;
  update_.accelerate(task.kick);
  timers.time("Update, constraints", kMain, [&] { update_.enqueue(task); });
  // Langevin noise follows an annealing schedule at every step.
  if (work.sumKinetic || work.barostat || (isLangevin_ && parameters_.anneals())) {
    couplesAside_ = !work.barostat && !work.removeMotion && !timers.on();
    if (couplesAside_) {
      coupling_.enqueue(coupling, false, Queue::kBonded);
    } else {
      timers.time("Sums, coupling", kMain, [&] { finish(coupling); });
    }
  }
  if (work.barostat && coupling_.holdsFrozenAtoms()) return sites().placeAll();
  sites().place();
}

void LeapFrog::awaitCoupling() {
  if (std::exchange(couplesAside_, false)) device_.order(kMain, Queue::kBonded);
}

void LeapFrog::finish(const kernels::CouplingTask& task, bool keepSums) {
  coupling_.enqueue(task, keepSums);
  const bool rescales = task.scaleBox != 0 && parameters_.pressureCoupling.barostat == Barostat::kCellRescale;
  if (rescales || task.removeMotion != 0) update_.correctVelocities();
  if (task.removeMotion != 0 && parameters_.motionRemoval.mode == MotionRemovalMode::kAngular) update_.removeRotation();
}

}  // namespace brisk
