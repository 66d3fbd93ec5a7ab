#include "formats/run_output.hpp"

#include <utility>

#include "formats/background_queue.hpp"
#include "formats/edr.hpp"
#include "formats/energy_terms.hpp"
#include "formats/gro.hpp"
#include "formats/output_file.hpp"
#include "formats/periodic_images.hpp"
#include "formats/pull_tables.hpp"
#include "formats/trr.hpp"
#include "formats/xtc.hpp"
#include "model/error.hpp"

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

bool hasPullTable(const RunParameters& parameters, int Pulling::* interval) {
  return !parameters.minimises() && !parameters.pulling.coordinates.empty() && parameters.pulling.*interval > 0;
}

}  // namespace

/// The part that runs on the output thread.
class RunOutput::Writer {
 public:
  Writer(const System& system, const Schedule& schedule, const OutputPaths& paths, const Invocation& invocation)
      : topology_(system.topology),
        parameters_(system.parameters),
        paths_(paths),
        compressedAtoms_(compressedAtoms(topology_)),
        terms_(system),
        sinceFrame_(terms_),
        wholeRun_(terms_),
        previousFrameStep_(schedule.firstStep() - 1),
        latestStep_(schedule.firstStep() - 1),
        log_(paths.log),
        edr_(paths.edr) {
    if (schedule.hasCompressedFrames()) xtc_.emplace(paths.xtc);
    if (schedule.hasFullFrames()) trr_.emplace(paths.trr);
    log_.write(formatLogHead(invocation, parameters_));
    edr_.write(encodeEdrHeader(terms_));
    if (hasPullTable(parameters_, &Pulling::positionInterval)) {
      pullPositions_.emplace(paths.pullPositions).write(formatPullPositionHead(parameters_.pulling));
    }
    if (hasPullTable(parameters_, &Pulling::forceInterval)) {
      pullForces_.emplace(paths.pullForces).write(formatPullForceHead(parameters_.pulling));
    }
  }

  void log(std::string_view text) { log_.write(text); }

  void record(const Observables& observables, const Schedule& schedule) {
    const std::int64_t step = observables.step;
    const std::vector<double> values = terms_.evaluate(observables);
    if (latestStep_ < schedule.firstStep()) log_.write(formatLogStart());
    latestStep_ = step;
    if (schedule.averagesEnergies(step)) {
      sinceFrame_.add(values);
      wholeRun_.add(values);
    }
    if (schedule.writesEnergies(step)) {
      const EdrClock clock{step, observables.time, parameters_.timeStep, step - previousFrameStep_};
      edr_.write(encodeEdrFrame(clock, values, sinceFrame_));
      sinceFrame_.clear();
      previousFrameStep_ = step;
    }
    if (schedule.writesLog(step)) log_.write(formatLogEnergies(step, observables.time, terms_, values));
  }

  void record(State& state, const Schedule& schedule) {
    const std::int64_t step = state.step;
    putInBox(state, parameters_.periodicity);
    const TrrContent content{schedule.writesPositions(step), schedule.writesVelocities(step),
                             schedule.writesForces(step)};
    if (trr_ && (content.positions || content.velocities || content.forces)) {
      trr_->write(encodeTrrFrame(state, content));
    }
    if (xtc_ && schedule.writesCompressed(step)) xtc_->write(compress(state));
  }

  void recordAsItIs(State& state) {
    putInBox(state, parameters_.periodicity);
    trr_->write(encodeTrrFrame(state, {!state.positions.empty(), !state.velocities.empty(), !state.forces.empty()}));
  }

  void record(const PullFrame& frame) {
    const Pulling& pulling = parameters_.pulling;
    if (pulling.writesPositions(frame.step)) pullPositions_->write(formatPullPositions(pulling, frame));
    if (pulling.writesForces(frame.step)) pullForces_->write(formatPullForces(frame));
  }

  void finish(std::optional<State>& last, const RunTiming& timing) {
    edr_.close();
    for (std::optional<OutputFile>* file : {&xtc_, &trr_, &pullPositions_, &pullForces_}) {
      if (*file) (*file)->close();
    }
    // Scripts take the final structure as the sign of a complete run, so it follows the other data.
    if (last) {
      putInBox(*last, parameters_.periodicity);
      if (!parameters_.periodicMolecules) makeMoleculesWhole(*last, topology_, parameters_.periodicity);
      OutputFile::writeWhole(paths_.gro, formatGro(topology_, *last));
    }
    if (!parameters_.minimises()) {
      log_.write(formatLogAverages(latestStep_ - parameters_.firstStep + 1, terms_, wholeRun_));
      log_.write(formatPerformance(timing, parameters_.timeStep, topology_.atomCount));
    }
    log_.write(formatLogEnd());
    log_.close();
  }

 private:
  [[nodiscard]] std::string compress(const State& state) const {
    try {
      return encodeXtcFrame(state, parameters_.output.compressedPrecision, compressedAtoms_);
    } catch (const Error& error) {
      throw Error("Cannot write step {} to {}: {}", state.step, paths_.xtc.string(), error.what());
    }
  }

  Topology topology_;
  RunParameters parameters_;
  OutputPaths paths_;
  std::vector<int> compressedAtoms_;
  EnergyTerms terms_;
  EnergySums sinceFrame_;
  EnergySums wholeRun_;
  std::int64_t previousFrameStep_;
  std::int64_t latestStep_;
  OutputFile log_;
  OutputFile edr_;
  std::optional<OutputFile> xtc_;
  std::optional<OutputFile> trr_;
  std::optional<OutputFile> pullPositions_;
  std::optional<OutputFile> pullForces_;
};

RunOutput::RunOutput(const System& system, const OutputPaths& paths, const Invocation& invocation)
    : schedule_(system.parameters), atomCount_(system.topology.atomCount) {
  // All checks come first, so that a run that cannot start moves no earlier result aside.
  OutputFile::checkCreatable(paths.log);
  OutputFile::checkCreatable(paths.edr);
  if (schedule_.hasCompressedFrames()) OutputFile::checkCreatable(paths.xtc);
  if (schedule_.hasFullFrames()) OutputFile::checkCreatable(paths.trr);
  if (!paths.gro.empty()) OutputFile::checkCreatable(paths.gro);
  if (hasPullTable(system.parameters, &Pulling::positionInterval)) OutputFile::checkCreatable(paths.pullPositions);
  if (hasPullTable(system.parameters, &Pulling::forceInterval)) OutputFile::checkCreatable(paths.pullForces);
  writer_ = std::make_unique<Writer>(system, schedule_, paths, invocation);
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
