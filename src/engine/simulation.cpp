#include "brisk/simulation.hpp"

#include <format>

#include "device/backends.hpp"
#include "engine/blow_up.hpp"
#include "engine/companions.hpp"
#include "engine/hardware.hpp"
#include "engine/minimisation.hpp"
#include "engine/pacing.hpp"
#include "engine/rerun.hpp"
#include "engine/support.hpp"
#include "formats/run_output.hpp"
#include "formats/tpr.hpp"
#include "formats/trajectory.hpp"
#include "ranks/launch.hpp"

namespace brisk {
namespace {

System loadSystem(const std::filesystem::path& input, bool reruns) {
  System system = readTpr(input);
  RunParameters& parameters = system.parameters;
  if (parameters.minimises()) parameters.firstStep = 0;
  if (reruns) parameters.becomeRerun();
  requireSupported(system);
  return system;
}

std::optional<Checkpoint> loadCheckpoint(const RunFiles& files, const RunOptions& options, const System& system) {
  const std::filesystem::path& path = files.startCheckpoint;
  if (path.empty()) return std::nullopt;
  if (exists(path)) {
    if (system.parameters.reruns) throw Error("A rerun cannot go on from a checkpoint. Leave out -cpi.");
    return readCpt(path, system);
  }
  if (options.append == true)
    throw Error("There is no checkpoint {} to append from. Leave out -append.", path.string());
  return std::nullopt;
}

/// The checkpoint of the step that the run and its companions go on from, with the names of its files as seen from
/// here. Its own name goes to `path`.
std::optional<Checkpoint> loadAgreedCheckpoint(Companions& companions, const RunFiles& files, const RunOptions& options,
                                               const System& system, std::filesystem::path& path) {
  std::optional<Checkpoint> start = loadCheckpoint(files, options, system);
  const auto agreed = companions.agreeOnCheckpoint(start ? std::optional(start->run.atoms.step) : std::nullopt);
  if (!start) return start;
  path = files.startCheckpoint;
  if (const std::int64_t latest = start->run.atoms.step; latest != agreed) {
    path = previousCheckpoint(path);
    if (exists(path)) start = readCpt(path, system);
    if (start->run.atoms.step != agreed)
      throw Error("The checkpoint is at step {}, and that of another replica at step {}.", latest, agreed.value());
  }
  for (FileMark& mark : start->files) mark.name = companions.folder() / mark.name;
  return start;
}

/// Sets the input's count, which starts at the input's first step also in a run that goes on from a later one.
void countSteps(RunParameters& parameters, std::optional<std::int64_t> steps, std::int64_t start) {
  constexpr std::int64_t kBeyondAnyRun = std::int64_t{1} << 60;
  const std::int64_t done = start - parameters.firstStep;
  if (done < 0) {
    throw Error("The checkpoint is at step {}, and the input starts only at step {}.", start, parameters.firstStep);
  }
  if (steps) parameters.stepCount = *steps < 0 || *steps > kBeyondAnyRun ? -1 : done + *steps;
  if (const std::int64_t last = Schedule(parameters).lastStep(); last < start) {
    throw Error(
        "The checkpoint is at step {}, and the input ends at step {}. Extend it with gmx convert-tpr, or give -nsteps.",
        start, last);
  }
}

/// What rank 0 does in one call of runSimulation.
class Run {
 public:
  /// Opens the output, which outlives the run so that a failure of any rank can end the log.
  Run(Companions& companions, Ranks& ranks, const DeviceRequest& hardware, const RunFiles& files,
      const RunOptions& options, const RunObserver& observer, std::optional<RunOutput>& output)
      : companions_(companions),
        files_(files),
        options_(options),
        observer_{observer.message, observer.progress,
                  [this, &observer] { return (observer.wantsStop && observer.wantsStop()) || crew_.wantsStop(); }},
        output_(output),
        pacing_(options, observer_),
        system_(loadSystem(files.input, !files.rerunTrajectory.empty())),
        start_(loadAgreedCheckpoint(companions, files, options, system_, sources_.checkpoint)),
        crew_(ranks) {
    const std::int64_t first = start_ ? start_->run.atoms.step : parameters_.firstStep;
    countSteps(system_.parameters, parameters_.reruns ? -1 : options.steps, first);
    // More steps may take lambda too far.
    if (parameters_.freeEnergy.grows() && !parameters_.reruns) requireSupported(system_);
    OutputPaths paths{{{files.log, files.energies, files.compressedTrajectory, files.trajectory, files.pullPositions,
                        files.pullForces, files.lambdaTable}}};
    paths.pullTablesHaveSuffix = files.pullTablesHaveSuffix;
    if (parameters_.reruns) {
      openTrajectory();
    } else {
      if (writesStructure()) paths.structure = files.finalStructure;
      if (!parameters_.minimises()) paths.checkpoint = files.checkpoint;
    }
    device_ = openDevice(hardware);
    division_ = crew_.enlist(system_, sources_, device_->info());
    const std::string introduction = companions.join(system_, first);
    output_.emplace(system_, paths, Invocation{version(), options.commandLine},
                    OutputOptions{options.append, options.numberCheckpoints, options.plotHeads, companions.folder()},
                    start_ ? &*start_ : nullptr);
    note(introduction);
  }

  RunEnd perform() {
    try {
      for (const std::string& remark : output_->remarks()) tell(remark);
      for (const std::string& text : options_.notes) announce(text, companions_.speaksForAll());
      announce("Backend " + device_->info().title(), companions_.speaksForAll());
      if (!division_.empty()) announce(division_);
      note(crew_.roster());
      if (!files_.startCheckpoint.empty() && !start_) {
        announce(std::format("There is no checkpoint {}, so the run starts afresh.", files_.startCheckpoint.string()));
      }
      const RunEnd end = parameters_.reruns ? rerun() : parameters_.minimises() ? minimise() : integrate();
      crew_.dismiss();
      return end;
    } catch (const BlowUp& blowUp) {
      throw Error("{}\n{}", blowUp.what(), keepLastSoundState(blowUp));
    }
  }

 private:
  [[nodiscard]] bool writesStructure() const {
    return !files_.finalStructure.empty() && (options_.writeStructure || parameters_.minimises());
  }
  void tell(const std::string& text) const {
    if (observer_.message) observer_.message(text);
  }
  void note(const std::string& text) {
    if (!text.empty()) output_->note(text);
  }
  void announce(const std::string& text, bool aloud = true) {
    note(text);
    if (aloud) tell(text);
  }

  std::string keepLastSoundState(const BlowUp& blowUp) {
    try {
      return std::format("The last sound state is in {}.",
                         output_->writeLastSoundState(blowUp.lastSoundState()).string());
    } catch (const Error& error) {
      return error.what();
    }
  }

  void finish(std::optional<State> last, const RunTiming& timing) {
    output_->finish(std::move(last), timing);
    if (!parameters_.minimises() && companions_.tellsItsEnd())
      tell(formatPerformance(timing, parameters_.timeStep, system_.topology.atomCount));
  }

  RunEnd minimise() {
    const auto afterStep = [&](const std::string& line) {
      if (observer_.progress) tell(line);
      if (pacing_.reasonToEnd() == RunEnd::kStopped) throw Error("The minimisation was asked to stop.");
    };
    MinimisationResult result =
        brisk::minimise(*device_, system_,
                        {[&](const Observables& observables) { output_->record(observables); },
                         [&](State state) { output_->recordAsItIs(std::move(state)); }, afterStep});
    const std::string summary = formatMinimisation(result.summary, parameters_);
    output_->note(summary);
    finish(writesStructure() ? std::optional(std::move(result.state)) : std::nullopt, {});
    tell(summary);
    return RunEnd::kComplete;
  }

  void startCrew() {
    DynamicsOptions options{options_.tuneMesh, options_.timeStages};
    companions_.shareOptions(*device_, options);
    const DynamicsListener listener{[&](const Observables& observables) { output_->record(observables); },
                                    [&](State state) { output_->record(std::move(state)); },
                                    [&](std::string_view text) { output_->note(text); },
                                    [&](PullFrame frame) { output_->record(std::move(frame)); }};
    crew_.start(*device_, system_, output_->schedule(), options, listener, start_ ? &start_->run : nullptr,
                [&](const std::string& text) { announce(text); });
    start_.reset();
  }

  /// A GPU gains from long stretches. A CPU's are cut to a fraction of a second, so that it stops promptly.
  [[nodiscard]] std::int64_t stretchAt(std::int64_t step) const {
    if (device_->info().isGpu) return 100'000;
    const RunTiming timing = pacing_.timing(step);
    return timing.steps == 0 ? 1 : std::lround(std::clamp(0.25 * timing.steps / timing.wallSeconds, 1.0, 50.0));
  }

  RunEnd integrate() {
    startCrew();
    const Dynamics& dynamics = crew_.dynamics();
    const Schedule& schedule = output_->schedule();
    const std::int64_t first = schedule.firstStep();
    const std::optional<std::int64_t> goal =
        schedule.lastStep() == Schedule::kEndless ? std::nullopt : std::optional(schedule.lastStep());
    const std::int64_t untimed = std::min(options_.untimedSteps, Schedule::kEndless / 2);
    std::int64_t timedFrom = !options_.timeSecondHalf ? first + untimed
                             : goal                   ? first + (*goal - first) / 2
                                                      : Schedule::kEndless;
    RunEnd end = RunEnd::kComplete;
    companions_.awaitStart();
    pacing_.startTiming(first);
    while (!dynamics.finished()) {
      const std::int64_t step = dynamics.step();
      if (options_.timeSecondHalf && step < timedFrom && pacing_.hasUsed(0.495)) timedFrom = step;
      if (step == timedFrom) {
        crew_.resetTimers();
        pacing_.startTiming(step);
      }
      const auto wishes =
          companions_.agreeOnWishes({pacing_.reasonToEnd(), step != first && pacing_.takeCheckpointTurn()});
      // The energies of a last step need sums from the step before it, so the earliest is the one after the next.
      if (wishes.end != RunEnd::kComplete && step + 1 < schedule.lastStep()) {
        end = wishes.end;
        output_->stopAt(step + 1);
        crew_.stopAt(step + 1);
        announce(std::format("{}, and ends at step {}.", reasonFor(end), step + 1), companions_.tellsItsEnd());
      }
      const bool isLast = step == schedule.lastStep();
      if (!files_.checkpoint.empty() && step != first &&
          ((isLast && (end != RunEnd::kComplete || writesStructure())) || wishes.checkpoint)) {
        output_->checkpoint(crew_.runState());
      }
      const std::int64_t pause = step < timedFrom ? std::min(timedFrom, schedule.lastStep()) : schedule.lastStep();
      note(companions_.meet(crew_));
      const std::int64_t last = dynamics.reach(isLast ? step : std::min(step + stretchAt(step), pause) - 1);
      crew_.advance(companions_.agreeOnLastStep(step, last));
      pacing_.show(dynamics.step(), first, goal, parameters_.timeStep, dynamics.finished());
    }

    const RunTiming timing = pacing_.timing(dynamics.step());
    companions_.noteEnd(static_cast<double>(dynamics.step() - first) * parameters_.timeStep);
    note(companions_.part());
    if (options_.timeStages) output_->note(crew_.timers().table(timing.steps));
    finish(end == RunEnd::kComplete && writesStructure() ? std::optional(crew_.lastState()) : std::nullopt, timing);
    return end;
  }

  /// The first frame is read before any file is made, so that a wrong trajectory moves no earlier result aside.
  void openTrajectory() {
    std::error_code ignored;
    if (Schedule(parameters_).hasFullFrames() && equivalent(files_.rerunTrajectory, files_.trajectory, ignored)) {
      throw Error("{} cannot be both read and written. Give the output another name with -o.",
                  files_.trajectory.string());
    }
    frame_ = trajectory_.emplace(files_.rerunTrajectory, system_).next();
  }

  RunEnd rerun() {
    Rerun rerun(*device_, system_, options_.placeSites);
    const Schedule& schedule = output_->schedule();
    RunEnd end = RunEnd::kComplete;
    std::int64_t frames = 0;
    pacing_.startTiming(0);
    while (frame_ && (end = pacing_.reasonToEnd()) == RunEnd::kComplete) {
      State& frame = *frame_;
      Rerun::Result result;
      try {
        result = rerun.evaluate(frame, schedule.writesForces(frame.step));
      } catch (const Error& error) {
        throw Error("In frame {} of {}: {}", frames + 1, files_.rerunTrajectory.string(), error.what());
      }
      output_->record(result.observables);
      for (PullFrame& pulled : result.pulled) output_->record(std::move(pulled));
      if (!schedule.writesPositions(frame.step)) frame.positions.clear();
      if (!schedule.writesVelocities(frame.step)) frame.velocities.clear();
      if (frame.positions.size() + frame.velocities.size() + frame.forces.size() > 0)
        output_->recordAsItIs(std::move(frame));
      frame_ = trajectory_->next();
      pacing_.show(++frames, 0, std::nullopt, parameters_.timeStep, !frame_);
    }
    if (end != RunEnd::kComplete)
      announce(std::format("{}, and ends after {} frames.", reasonFor(end), frames), companions_.tellsItsEnd());
    finish(std::nullopt, pacing_.timing(frames));
    return end;
  }

  Companions& companions_;
  const RunFiles& files_;
  const RunOptions& options_;
  RunObserver observer_;
  std::optional<RunOutput>& output_;
  Pacing pacing_;
  Crew::Sources sources_{files_.input, {}};
  System system_;
  const RunParameters& parameters_ = system_.parameters;
  std::optional<Checkpoint> start_;
  std::optional<TrajectoryReader> trajectory_;
  std::optional<State> frame_;  // The next of a rerun.
  std::unique_ptr<Device> device_;
  Crew crew_;
  std::string division_;  // Of the work among the ranks.
};

}  // namespace

const char* version() { return BRISK_VERSION; }
const char* explain(const std::exception& error) { return messageFor(error); }
std::string gromacsVersion() { return versionForGromacs(version()); }

RunEnd runBeside(Companions& companions, Ranks& ranks, const DeviceRequest& hardware, const RunFiles& files,
                 const RunOptions& options, const RunObserver& observer) {
  std::optional<RunOutput> output;
  RunEnd end = RunEnd::kComplete;
  try {
    ranks.together([&](Ranks& group) {
      if (group.rank() > 0) return followOrders(group, hardware, observer.wantsStop);
      end = Run(companions, group, hardware, files, options, observer, output).perform();
    });
  } catch (const std::exception& error) {
    if (output) output->fail(error.what());
    throw;
  }
  ranks.broadcast(end);
  return end;
}

RunEnd runSimulation(const RunFiles& files, const RunOptions& options, const RunObserver& observer) {
  const std::unique_ptr<Ranks> alone = oneRank();
  Ranks& job = options.overRanks ? launchedRanks() : *alone;
  Companions none;
  return runBeside(none, job, hardwareFor(options, job), files, options, observer);
}

RunNeeds trySimulation(const std::filesystem::path& input, const RunOptions& options) {
  System system = loadSystem(input, false);
  system.parameters.stepCount = 0;
  const std::unique_ptr<Device> device = openDevice(hardwareFor(options, *oneRank()));
  RunNeeds needs{system.topology.atomCount, device->info().title(), "", 0};
  const auto ignore = [](const auto&) {};
  if (system.parameters.minimises()) {
    static_cast<void>(minimise(*device, system, {ignore, ignore, ignore}));
  } else {
    const Schedule schedule(system.parameters);
    Dynamics(*device, system, schedule, {options.tuneMesh, false},
             {ignore, ignore, [&](std::string_view text) { needs.plan = text; }, ignore})
        .advance(schedule.lastStep());
  }
  needs.deviceBytes = device->memory().most;
  return needs;
}

std::vector<BackendStatus> listBackends() {
  std::vector<BackendStatus> backends;
  for (const auto& [backend, devices, firstChoice, obstacle] : surveyBackends()) {
    backends.push_back({backend, obstacle.empty(), obstacle.empty() ? firstChoice : obstacle, devices});
  }
  return backends;
}

}  // namespace brisk
