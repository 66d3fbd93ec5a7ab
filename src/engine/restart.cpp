// How dynamics is put into a RunState, and taken up from one.

#include <format>

#include "engine/restart.hpp"

#include "engine/blow_up.hpp"
#include "engine/support.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

/// A CPU's name has its thread count, which changes no bit. Another instruction set shows when the steps are redone.
std::string engineOf(const DeviceInfo& device, const DynamicsOptions& options) {
  return std::format("Brisk {} on {}{}{}", BRISK_VERSION, device.backend, device.isGpu ? ", " + device.name : "",
                     options.tuneMesh ? "" : ", with -notunepme");
}

/// Says why an exact state cannot be taken up. All ranks throw it together, unlike the error of a device.
struct Inexact : Error {
  using Error::Error;
};

}  // namespace

RunState Dynamics::runState() {
  takeSnapshotIfDue();
  const RunParameters& parameters = system_.parameters;
  RunState state;
  state.atoms = present();
  const bool thermostatHasActed =
      parameters.integrator != Integrator::kVelocityVerlet && workAt(step_).motion.scaleVelocities;
  state.coupling = coupling_.historyIn(coupling_.memory(), state.atoms.time, thermostatHasActed);
  state.pullCentres = applied_.pullCentres();

  State snapshot;
  atoms_.download(snapshot_.atoms, snapshot, false, true, Atoms::For::kLeader);
  state.exact = {.engine = engineOf(device_.info(), options_),
                 .originStep = parameters.firstStep,
                 .originConstrained = parameters.constraints.continuation,
                 .plan = planned_,
                 .planTemperature = plannedTemperature_,
                 .listRoom = forces_.lists().room(),
                 .snapshot = snapshotMoment(),
                 .snapshotVelocities = std::move(snapshot.velocities)};
  return state;
}

Dynamics::Dynamics(Device& device, const System& system, const Schedule& schedule, const DynamicsOptions& options,
                   DynamicsListener listener, const ExactState& exact, const State& present)
    : Dynamics(Unprepared(), device, system, schedule, options, std::move(listener)) {
  const auto returnTo = [&](const ExactState::Moment& moment) {
    const std::int64_t behind = step_ - moment.step;
    if (moment.coupling.size() != coupling_.memory().size() || behind < 0 ||
        (&moment == &exact.snapshot && behind >= snapshotInterval_)) {
      throw Inexact("its exact state is of another build");
    }
    coupling_.restore(moment.coupling);
    atoms_.load(moment.positions, exact.snapshotVelocities);
    saveSnapshot(moment.step);
  };
  returnTo(exact.plan);
  plan(exact.planTemperature);
  if (exact.listRoom.size() < forces_.lists().room().size()) throw Inexact("its pair lists are of another build");
  forces_.resizeLists(exact.listRoom);
  returnTo(exact.snapshot);

  if (snapshot_.step < step_) run(snapshot_.step, step_ - 1);
  // Any difference in a force has reached the velocities.
  if (this->present().velocities != present.velocities) {
    throw Inexact("the steps since {} do not repeat, so the input, the processor or Brisk has changed", snapshot_.step);
  }
}

std::unique_ptr<Dynamics> startDynamics(Device& device, System& system, const Schedule& schedule,
                                        const DynamicsOptions& options, const DynamicsListener& listener,
                                        const RunState* from, const std::function<void(const std::string&)>& announce) {
  if (from == nullptr) return std::make_unique<Dynamics>(device, system, schedule, options, listener);
  const RunState& start = *from;
  RunParameters& parameters = system.parameters;
  const std::int64_t step = start.atoms.step;
  std::string reason = "GROMACS wrote the checkpoint";
  bool isOwn = start.exact && start.exact->engine == engineOf(device.info(), options);
  if (options.ranks != nullptr) options.ranks->broadcast(isOwn);  // Their devices may differ.
  if (isOwn) {
    parameters.firstStep = start.exact->originStep;
    parameters.constraints.continuation = start.exact->originConstrained;
    try {
      auto dynamics =
          std::make_unique<Dynamics>(device, system, schedule, options, listener, *start.exact, start.atoms);
      announce(std::format("Continuing from step {} with the exact state.", step));
      return dynamics;
    } catch (const Inexact& error) {
      reason = error.what();
    } catch (const BlowUp&) {
      reason = "the steps before it do not repeat";
    }
  } else if (start.exact) {
    reason = std::format("the checkpoint is of {}", start.exact->engine);
  }
  announce(std::format("Continuing from step {} correctly, though not bit for bit: {}.", step, reason));
  system.state = start.atoms;
  parameters.firstStep = step;
  // Velocity Verlet leaves out its first half kick in a run that is no continuation.
  parameters.constraints.continuation = !start.fullStepVelocities;
  requireRoomForCutoff(parameters, system.state.box);
  return std::make_unique<Dynamics>(device, system, schedule, options, listener, &start.coupling);
}

}  // namespace brisk
