#include "brisk/simulation.hpp"

#include <fmt/core.h>

#include <chrono>
#include <ctime>

#include "engine/dynamics.hpp"
#include "engine/minimisation.hpp"
#include "engine/support.hpp"
#include "formats/run_output.hpp"
#include "formats/tpr.hpp"

namespace brisk {
namespace {

class Stopwatch {
 public:
  explicit Stopwatch(std::int64_t step) : step_(step) {}

  [[nodiscard]] RunTiming read(std::int64_t step) const {
    return {step - step_, std::chrono::duration<double>(std::chrono::steady_clock::now() - wall_).count(),
            static_cast<double>(std::clock() - processor_) / CLOCKS_PER_SEC};
  }

 private:
  std::int64_t step_;
  std::chrono::steady_clock::time_point wall_ = std::chrono::steady_clock::now();
  std::clock_t processor_ = std::clock();
};

DeviceRequest requestFor(const RunOptions& options) {
  using enum DeviceRequest::Kind;
  const Processor processor = options.processor;
  return {processor == Processor::kCpu   ? kCpu
          : processor == Processor::kGpu ? kGpu
                                         : kAny,
          options.backend, options.threads};
}

Progress progressOf(const RunParameters& parameters, const RunTiming& timing, std::int64_t stepsDone) {
  const double stepSeconds = timing.wallSeconds / static_cast<double>(timing.steps);
  const std::int64_t steps = parameters.stepCount;
  stepsDone = steps < 0 ? stepsDone : std::min(stepsDone, steps);
  return {stepsDone, steps, parameters.timeStep * 86.4 / stepSeconds,
          static_cast<double>(steps - stepsDone) * stepSeconds};
}

/// Returns the summary.
std::string runMinimiser(Device& device, const System& system, const RunFiles& files, RunOutput& output,
                         const RunObserver& observer) {
  MinimisationResult result = minimise(
      device, system,
      {[&](const Observables& observables) { output.record(observables); },
       [&](State state) { output.recordAsItIs(std::move(state)); }, observer.progress ? observer.message : nullptr});
  std::string summary = formatMinimisation(result.summary, system.parameters);
  output.note(summary);
  output.finish(files.finalStructure.empty() ? std::nullopt : std::optional(std::move(result.state)), {});
  return summary;
}

void run(Device& device, const System& system, const RunFiles& files, const RunOptions& options, RunOutput& output,
         const RunObserver& observer) {
  const RunParameters& parameters = system.parameters;
  const auto announce = [&](const std::string& text) {
    if (observer.message) observer.message(text);
  };
  const std::string hardware = fmt::format("Backend {}: {}", device.info().backend, device.info().name);
  output.note(hardware);
  announce(hardware);
  if (parameters.minimises()) return announce(runMinimiser(device, system, files, output, observer));

  Dynamics dynamics(
      device, system, output.schedule(), {options.tuneMesh, options.timeStages},
      {[&](const Observables& observables) { output.record(observables); },
       [&](State state) { output.record(std::move(state)); }, [&](std::string_view text) { output.note(text); },
       [&](PullFrame frame) { output.record(std::move(frame)); }});
  const std::int64_t first = dynamics.step();
  const std::int64_t restart =
      options.timeSecondHalf && parameters.stepCount > 1 ? first + parameters.stepCount / 2 : first;
  // Only a GPU gains from long stretches, and shorter ones keep the progress fresh.
  const std::int64_t stretch = device.info().isGpu ? 100'000 : 50;
  Stopwatch stopwatch(first);
  while (!dynamics.finished()) {
    const std::int64_t step = dynamics.step();
    if (step == restart) {
      dynamics.timers().reset();
      stopwatch = Stopwatch(step);
    }
    dynamics.advance(std::min(step + stretch, step < restart ? restart : Schedule::kEndless) - 1);
    if (observer.progress)
      observer.progress(progressOf(parameters, stopwatch.read(dynamics.step()), dynamics.step() - first));
  }

  const RunTiming timing = stopwatch.read(dynamics.step());
  if (options.timeStages) output.note(dynamics.timers().table(timing.steps));
  output.finish(files.finalStructure.empty() ? std::nullopt : std::optional(dynamics.lastState()), timing);
  announce(formatPerformance(timing, parameters.timeStep, system.topology.atomCount));
}

}  // namespace

const char* version() { return BRISK_VERSION; }

void runSimulation(const RunFiles& files, const RunOptions& options, const RunObserver& observer) {
  System system = readTpr(files.input);
  if (options.steps) system.parameters.stepCount = *options.steps;
  if (system.parameters.minimises()) system.parameters.firstStep = 0;
  requireSupported(system);
  const std::unique_ptr<Device> device = openDevice(requestFor(options));

  RunOutput output(system,
                   {files.log, files.energies, files.compressedTrajectory, files.trajectory, files.finalStructure,
                    files.pullPositions, files.pullForces},
                   {version(), options.commandLine});
  try {
    run(*device, system, files, options, output, observer);
  } catch (const std::exception& error) {
    output.fail(error.what());
    throw;
  }
}

}  // namespace brisk
