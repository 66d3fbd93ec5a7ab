#include <chrono>

#include "engine/blow_up.hpp"
#include "engine/dynamics.hpp"
#include "engine/support.hpp"
#include "formats/energy_terms.hpp"
#include "library/arguments.hpp"
#include "library/hardware.hpp"

namespace brisk {
namespace {

/// Without an end, and with no output but the energies.
System endless(System system) {
  RunParameters& parameters = system.parameters;
  requireArgument(!parameters.minimises(), "model has integrator = {}, but a Simulation only does dynamics.",
                  name(parameters.integrator));
  requireSupported(system);
  parameters.stepCount = -1;
  parameters.output = {.energyCalculation = parameters.output.energyCalculation};
  return system;
}

}  // namespace

/// The dynamics from one starting state.
struct EndlessRun {
  EndlessRun(Device& device, System start, const EngineOptions& options)
      : system(std::move(start)),
        dynamics(device, system, schedule, {options.tuneMesh, options.timeStages},
                 {.energies = [this](const Observables& observables) { addRow(observables); },
                  .frame = [](const State&) {},
                  .note = [](std::string_view) {},
                  .pull = [](const PullFrame&) {}}) {}

  void clearTable() {
    table = {{"Step", {}}, {"Time", {}}};
    for (const EnergyTerm& term : terms.all()) table[term.name];
  }
  void addRow(const Observables& observables) {
    if (!schedule.averagesEnergies(observables.step)) return;
    table["Step"].push_back(static_cast<double>(observables.step));
    table["Time"].push_back(observables.time);
    for (const EnergyTerm& term : terms.all()) table[term.name].push_back(term.value(observables));
  }

  /// Does the steps up to `end` in batches, which grow until one takes a tenth of a second.
  void advance(std::int64_t end, const std::function<bool()>& wantsStop) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kBatchTime(100);
    while (dynamics.step() < end && !(wantsStop && wantsStop())) {
      const std::int64_t first = dynamics.step();
      const Clock::time_point start = Clock::now();
      try {
        dynamics.advance(std::min(end, first + batch) - 1);
      } catch (const std::exception& error) {
        failure = error.what();
        if (const auto* blowUp = dynamic_cast<const BlowUp*>(&error)) lastSoundState = blowUp->lastSoundState();
        throw;
      }
      if (Clock::now() - start > 2 * kBatchTime) {
        batch = (batch + 1) / 2;
      } else if (Clock::now() - start < kBatchTime && dynamics.step() == first + batch) {
        batch *= 2;
      }
    }
  }

  System system;
  Schedule schedule{system.parameters};
  EnergyTerms terms{system};
  EnergyTable table;
  Dynamics dynamics;
  std::int64_t batch = 1;
  std::optional<std::string> failure;
  std::optional<State> lastSoundState;
};

struct Simulation::Parts {
  EngineOptions options;
  std::unique_ptr<Device> device = deviceFor(options);
  std::unique_ptr<EndlessRun> run{};
};

Simulation::Simulation(const Model& model, const EngineOptions& options) : parts_(new Parts{options}) {
  parts_->run = std::make_unique<EndlessRun>(*parts_->device, endless(*model.system_), options);
}
Simulation::Simulation(Simulation&&) noexcept = default;
Simulation& Simulation::operator=(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

EnergyTable Simulation::step(std::int64_t count, const std::function<bool()>& wantsStop) {
  EndlessRun& run = *parts_->run;
  requireArgument(count >= 0, "count must not be negative, but is {}.", count);
  if (run.failure) throw Error("The simulation needs a new state after this failure: {}", *run.failure);
  run.clearTable();
  run.advance(run.dynamics.step() + std::min(count, Schedule::kEndless / 2), wantsStop);
  return std::move(run.table);
}

SimulationState Simulation::state() const {
  EndlessRun& run = *parts_->run;
  State state = run.lastSoundState ? *run.lastSoundState : run.dynamics.runState().atoms;
  return {state.step, state.box, std::move(state.positions), std::move(state.velocities)};
}

void Simulation::setState(const SimulationState& state) {
  System system = parts_->run->system;
  startFrom(state, system);
  // In a run that is no continuation, velocity Verlet would take the velocities for those of the full step.
  system.parameters.constraints.continuation = system.parameters.integrator == Integrator::kVelocityVerlet;
  system.parameters.pressureCoupling.boxVelocity = {};
  parts_->run = std::make_unique<EndlessRun>(*parts_->device, std::move(system), parts_->options);
}

std::string Simulation::device() const { return parts_->device->info().title(); }
StageTimings Simulation::timings() const { return timingsOf(parts_->run->dynamics.timers()); }

}  // namespace brisk
