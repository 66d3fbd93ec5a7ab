#include "formats/run_output.hpp"

#include <format>
#include <utility>

#include "formats/background_queue.hpp"
#include "formats/edr.hpp"
#include "formats/energy_terms.hpp"
#include "formats/gro.hpp"
#include "formats/lambda_tables.hpp"
#include "formats/output_file.hpp"
#include "formats/pdb.hpp"
#include "formats/periodic_images.hpp"
#include "formats/pull_tables.hpp"
#include "formats/trr.hpp"
#include "formats/xtc.hpp"
#include "model/error.hpp"
#include "model/perturbation.hpp"

namespace brisk {
namespace {

/// The memory that queued output may hold: seven full frames of a million atoms.
constexpr std::size_t kQueueBytes = std::size_t{256} << 20;
/// Charged for every task, which bounds their number at 4096.
constexpr std::size_t kTaskBytes = kQueueBytes / 4096;

/// Empty if all atoms are written.
std::vector<int> compressedAtoms(const Topology& topology) {
  const AtomGroups& groups = topology.groups[GroupKind::kCompressedOutput];
  std::vector<int> atoms;
  for (int atom = 0; atom < std::ssize(groups.indices); ++atom) {
    if (groups.of(atom) == 0) atoms.push_back(atom);
  }
  return atoms;
}

void requireSize(const std::vector<AtomVector>& array, std::size_t size, std::string_view name, std::int64_t step) {
  if (array.size() != size) throw Error("The output of step {} needs {} {}, not {}", step, size, name, array.size());
}

EnumTable<Stream, bool> dueStreams(const RunParameters& parameters, const Schedule& schedule) {
  const Pulling& pulling = parameters.pulling;
  const bool pulls = !parameters.minimises() && !pulling.coordinates.empty();
  return {{true, true, schedule.hasCompressedFrames(), schedule.hasFullFrames(), pulls && pulling.positionInterval > 0,
           pulls && pulling.forceInterval > 0, schedule.hasLambdaRows() && parameters.freeEnergy.separateFile}};
}

}  // namespace

/// The part that runs on the output thread.
class RunOutput::Writer {
 public:
  Writer(const System& system, const Schedule& schedule, const OutputPlan& plan, std::filesystem::path checkpoint,
         const Invocation& invocation, const OutputOptions& options)
      : system_{system.topology, system.parameters, {}},
        plan_(plan),
        checkpointPath_(std::move(checkpoint)),
        numbersCheckpoints_(options.numberCheckpoints),
        folder_(options.folder),
        version_(invocation.version),
        compressedAtoms_(compressedAtoms(topology_)),
        terms_(system),
        sinceFrame_(terms_),
        wholeRun_(terms_),
        firstStep_(schedule.firstStep()),
        previousFrameStep_(firstStep_ - 1),
        latestStep_(firstStep_ - 1) {
    for (const Stream stream : allOf<Stream>()) {
      if (const auto& destination = plan.streams[stream])
        files_[stream].emplace(destination->path, destination->keptBytes);
    }
    const auto isNew = [&](Stream stream) { return files_[stream] && !plan.continues(stream); };
    log(formatLogHead(invocation, parameters_, !isNew(Stream::kLog)));
    for (const std::string& note : plan.notes) log(formatLogNote(note));
    if (isNew(Stream::kEdr)) write(Stream::kEdr, encodeEdrHeader(terms_));
    if (!options.plotHeads) return;
    if (isNew(Stream::kPullPositions)) write(Stream::kPullPositions, formatPullPositionHead(parameters_.pulling));
    if (isNew(Stream::kPullForces)) write(Stream::kPullForces, formatPullForceHead(parameters_.pulling));
    if (isNew(Stream::kLambdas)) write(Stream::kLambdas, lambdas_.formatHead());
  }

  /// Goes on with the averages of earlier parts.
  void resume(const EnergyHistory& history) {
    sinceFrame_.assign(history.samplesSinceFrame, history.sumsSinceFrame, history.squaredDeviationsSinceFrame);
    wholeRun_.assign(history.samples, history.sums, {});
    previousFrameStep_ -= history.stepsSinceFrame;
    firstStep_ -= history.steps;
    if (history.lambdaRows.columns.size() == lambdaRows_.columns.size()) lambdaRows_ = history.lambdaRows;
  }

  void log(std::string_view text) { write(Stream::kLog, text); }

  void record(const Observables& observables, const Schedule& schedule) {
    const std::int64_t step = observables.step;
    const std::vector<double> values = terms_.evaluate(observables);
    if (!std::exchange(started_, true)) log(formatLogStart());
    latestStep_ = step;
    if (schedule.averagesEnergies(step)) {
      sinceFrame_.add(values);
      wholeRun_.add(values);
    }
    if (schedule.writesLambdaRow(step)) recordLambdas(observables);
    if (schedule.writesEnergies(step)) {
      const std::int64_t covered = parameters_.reruns ? 1 : step - previousFrameStep_;
      const EdrClock clock{step, observables.time, parameters_.timeStep, covered};
      write(Stream::kEdr, encodeEdrFrame(clock, values, sinceFrame_, lambdas_.blocksOf(lambdaRows_)));
      lambdaRows_ = lambdas_.noSamples();
      sinceFrame_.clear();
      previousFrameStep_ = step;
    }
    if (schedule.writesLog(step)) log(formatLogEnergies(step, observables.time, terms_, values));
  }

  void record(State& state, const Schedule& schedule) {
    const std::int64_t step = state.step;
    putInBox(state, parameters_.periodicity);
    const TrrContent content{schedule.writesPositions(step), schedule.writesVelocities(step),
                             schedule.writesForces(step)};
    if (content.positions || content.velocities || content.forces) {
      write(Stream::kTrr, encodeTrrFrame(state, content, lambdaAt(step)));
    }
    if (schedule.writesCompressed(step)) write(Stream::kXtc, compress(state));
  }

  void recordAsItIs(State& state) {
    putInBox(state, parameters_.periodicity);
    write(Stream::kTrr,
          encodeTrrFrame(state, {!state.positions.empty(), !state.velocities.empty(), !state.forces.empty()},
                         lambdaAt(state.step)));
  }

  void record(const PullFrame& frame) {
    const Pulling& pulling = parameters_.pulling;
    if (pulling.writesPositions(frame.step)) write(Stream::kPullPositions, formatPullPositions(pulling, frame));
    if (pulling.writesForces(frame.step)) write(Stream::kPullForces, formatPullForces(frame));
  }

  void checkpoint(RunState& state) {
    const std::int64_t step = state.atoms.step;
    log(formatLogCheckpoint(step));
    // GROMACS's modular simulator takes it for granted that constrained atoms are in one periodic image.
    makeMoleculesWhole(state.atoms, topology_, parameters_.periodicity);
    using Entry = EnergySums::Entry;
    const Checkpoint checkpoint{std::move(state),
                                plan_.part,
                                {step - 1 - previousFrameStep_, sinceFrame_.count(), sinceFrame_.each(&Entry::sum),
                                 sinceFrame_.each(&Entry::squaredDeviation), step - firstStep_, wholeRun_.count(),
                                 wholeRun_.each(&Entry::sum), lambdaRows_},
                                secureFiles()};
    const std::string bytes = encodeCpt(checkpoint, system_, version_);
    if (numbersCheckpoints_) {
      OutputFile::writeWhole(withEnding(checkpointPath_, std::format("_step{}.cpt", step)), bytes);
    } else {
      OutputFile::writeWhole(checkpointPath_, bytes, previousCheckpoint(checkpointPath_));
    }
  }

  void writeStructure(const std::filesystem::path& path, State& state) const {
    putInBox(state, parameters_.periodicity);
    if (!parameters_.periodicMolecules) makeMoleculesWhole(state, topology_, parameters_.periodicity);
    OutputFile::writeWhole(path,
                           path.extension() == ".pdb" ? formatPdb(topology_, state) : formatGro(topology_, state));
  }

  void finish(std::optional<State>& last, const RunTiming& timing) {
    // Scripts take the final structure as the sign of a complete run, so it follows the other data.
    secureFiles();
    if (last) writeStructure(plan_.structure, *last);
    if (!parameters_.minimises()) {
      log(formatLogAverages(parameters_.reruns ? wholeRun_.count() : latestStep_ - firstStep_ + 1, terms_, wholeRun_));
      log(formatPerformance(timing, parameters_.timeStep, topology_.atomCount));
    }
    log(formatLogEnd());
  }

 private:
  void write(Stream stream, std::string_view bytes) { files_[stream]->write(bytes); }

  void recordLambdas(const Observables& observables) {
    if (parameters_.freeEnergy.separateFile) {
      write(Stream::kLambdas, lambdas_.formatRow(observables));
    } else {
      lambdas_.addRow(observables, lambdaRows_);
    }
  }

  [[nodiscard]] double lambdaAt(std::int64_t step) const {
    return lambdasAt(parameters_.freeEnergy, step)[LambdaComponent::kRemaining];
  }

  std::vector<FileMark> secureFiles() {
    std::vector<FileMark> marks;
    for (std::optional<OutputFile>& file : files_.values) {
      std::optional<FileMark> mark = file ? file->secure() : std::nullopt;
      if (mark && !folder_.empty()) mark->name = file->path().lexically_relative(folder_);
      if (mark) marks.push_back(std::move(*mark));
    }
    return marks;
  }

  [[nodiscard]] std::string compress(const State& state) const {
    try {
      return encodeXtcFrame(state, parameters_.output.compressedPrecision, compressedAtoms_);
    } catch (const Error& error) {
      throw Error("Cannot write step {} to {}: {}", state.step, files_[Stream::kXtc]->path().string(), error.what());
    }
  }

  System system_;  // Without its state.
  const Topology& topology_ = system_.topology;
  const RunParameters& parameters_ = system_.parameters;
  const OutputPlan& plan_;
  std::filesystem::path checkpointPath_;
  bool numbersCheckpoints_;
  std::filesystem::path folder_;
  std::string version_;
  std::vector<int> compressedAtoms_;
  EnergyTerms terms_;
  EnergySums sinceFrame_;
  EnergySums wholeRun_;
  LambdaTable lambdas_{parameters_};
  LambdaSamples lambdaRows_ = lambdas_.noSamples();
  std::int64_t firstStep_;  // Of the averages.
  std::int64_t previousFrameStep_;
  std::int64_t latestStep_;
  bool started_ = false;
  EnumTable<Stream, std::optional<OutputFile>> files_;
};

RunOutput::RunOutput(const System& system, const OutputPaths& paths, const Invocation& invocation,
                     const OutputOptions& options, const Checkpoint* start)
    : schedule_(system.parameters), atomCount_(system.topology.atomCount) {
  if (start != nullptr) schedule_.resumeAt(start->run.atoms.step);
  // All checks come first, so that a run that cannot start moves no earlier result aside.
  plan_ = planOutput(paths, dueStreams(system.parameters, schedule_), options.append, start,
                     EnergyTerms(system).all().size());
  writer_ = std::make_unique<Writer>(system, schedule_, plan_, paths.checkpoint, invocation, options);
  if (start != nullptr && plan_.continues(Stream::kEdr)) writer_->resume(start->energies);
  queue_ = std::make_unique<BackgroundQueue>(kQueueBytes);
}

RunOutput::~RunOutput() = default;

void RunOutput::note(std::string_view text) {
  queue_->push([this, paragraph = formatLogNote(text)] { writer_->log(paragraph); }, kTaskBytes);
}

void RunOutput::record(const Observables& observables) {
  queue_->push([this, observables, schedule = schedule_] { writer_->record(observables, schedule); }, kTaskBytes);
}

void RunOutput::record(State state) {
  const std::int64_t step = state.step;
  if (!schedule_.needsState(step)) return;
  if (schedule_.needsPositions(step)) requireSize(state.positions, atomCount_, "positions", step);
  if (schedule_.writesVelocities(step)) requireSize(state.velocities, atomCount_, "velocities", step);
  if (schedule_.writesForces(step)) requireSize(state.forces, atomCount_, "forces", step);
  const std::size_t vectors = state.positions.size() + state.velocities.size() + state.forces.size();
  queue_->push([this, frame = std::move(state), schedule = schedule_]() mutable { writer_->record(frame, schedule); },
               kTaskBytes + vectors * sizeof(AtomVector));
}

void RunOutput::recordAsItIs(State state) {
  queue_->push([this, frame = std::move(state)]() mutable { writer_->recordAsItIs(frame); },
               kTaskBytes + 2 * atomCount_ * sizeof(AtomVector));
}

void RunOutput::record(PullFrame frame) {
  queue_->push([this, pulled = std::move(frame)] { writer_->record(pulled); }, kTaskBytes);
}

void RunOutput::checkpoint(RunState state) {
  // However small the system, no more than two wait, so that the latest on the disk is never far behind the run.
  queue_->push([this, kept = std::move(state)]() mutable { writer_->checkpoint(kept); }, kQueueBytes * 2 / 5);
}

std::filesystem::path RunOutput::writeLastSoundState(State state) {
  queue_->drain();
  std::filesystem::path path = withEnding(plan_.streams[Stream::kLog]->path, "_crash.pdb");
  writer_->writeStructure(path, state);
  return path;
}

void RunOutput::finish(std::optional<State> last, const RunTiming& timing) {
  if (last) requireSize(last->positions, atomCount_, "positions", last->step);
  if (last && !last->velocities.empty()) requireSize(last->velocities, atomCount_, "velocities", last->step);
  queue_->drain();
  writer_->finish(last, timing);
}

void RunOutput::fail(std::string_view message) noexcept {
  try {
    queue_->waitUntilIdle();
    writer_->log("Fatal error:\n" + formatLogNote(message));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller is already reporting a failure
  }
}

}  // namespace brisk
