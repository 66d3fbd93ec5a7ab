#include <format>
#include <map>

#include "formats/cpt.hpp"
#include "formats/cpt_layout.hpp"
#include "formats/input_file.hpp"
#include "formats/tpr_input.hpp"
#include "model/validation.hpp"

namespace brisk {
namespace {

using namespace cpt;  // NOLINT(google-build-using-namespace): the names of the entries.
using tpr::require;

constexpr std::int64_t kStepLimit = std::int64_t{1} << 62;

void requireCptSignature(std::span<const std::byte> bytes) {
  if (bytes.size() < 4 || XdrReader(bytes).int32() != kOpening) throw Error("it is not a checkpoint (cpt) file");
}

void requireSame(std::string_view what, std::int64_t stored, std::int64_t expected) {
  if (stored != expected) throw Error("it is of another system, with {} {} in place of {}", stored, what, expected);
}

Matrix matrixOf(std::span<const double> values) {
  require(values.size() == 9, "a matrix does not have 9 elements");
  Matrix rows{};
  for (int k = 0; k < 9; ++k) rows.at(k / 3).at(k % 3) = values[k];
  return rows;
}

class Decoder {
 public:
  Decoder(std::span<const std::byte> bytes, const System& system)
      : bytes_(bytes), input_(XdrReader(bytes), tpr::Format::kNewest), system_(system) {}

  Checkpoint decode() {
    readHeader();
    readState();
    skipKineticEnergies();
    readEnergyHistory();
    readFiles();
    if (version_ >= kModuleTree) tpr::skipModuleData(input_);
    if (version_ >= kSimulatorTree) readSimulatorTree();
    require(input_.int32() == kClosing, "it does not end as a checkpoint does");
    if (input_.remaining() > 0 || isOurs_) readBlock();
    requireFitting();
    return std::move(result_);
  }

 private:
  void readHeader() {
    input_.skipInts(1);
    const std::string writer = printable(input_.string());
    isOurs_ = writer.contains("brisk");
    for (int text = 0; text < 5; ++text) input_.string();
    version_ = input_.int32();
    if (version_ < kOldest || version_ > kNewest) {
      throw Error(
          "it has format {} ({}), and Brisk reads {} to {} (GROMACS 2019 to 2026). Start a new run from it with "
          "gmx grompp -t",
          version_, writer, static_cast<int>(kOldest), static_cast<int>(kNewest));
    }
    result_.doublePrecision = input_.flag();
    input_.string();
    atoms_ = input_.count(24);
    groups_ = input_.count();
    input_.skipInts(3);  // Lengths that the lists have too.
    integrator_ = input_.int32();
    result_.part = tpr::checkedIndex(input_.int32(), 1 << 30, "part");
    run_.atoms.step = readStep();
    run_.atoms.time = input_.float64();
    input_.skipInts(5);  // The ranks.
    stateEntries_ = input_.int32();
    kineticEntries_ = input_.int32();
    energyEntries_ = input_.int32();
    // Expanded ensembles, essential dynamics, ion swapping, AWH, averaged pull output.
    const std::vector<int> histories = input_.ints(5);
    if (histories != std::vector(5, 0) || energyEntries_ >= bit(kEnergyEntryCount)) {
      throw Error("it is of a run with a method that Brisk lacks, or it is damaged");
    }
    isModular_ = version_ >= kSimulatorTree && input_.flag();
  }

  std::int64_t readStep() {
    const std::int64_t step = input_.int64();
    require(step > -kStepLimit && step < kStepLimit, "a step is out of range");
    return step;
  }

  /// Reads the head of a list, and returns its length and the reader for its values.
  std::pair<int, XdrReader> readList() {
    const int count = input_.count(4);
    const bool wide = input_.index(kDouble + 1, "type") == kDouble;
    return {count, XdrReader(input_.bytes(count * std::uint64_t{wide ? 8U : 4U}), XdrReader::Encoding::kXdr, wide)};
  }
  std::vector<double> readReals() {
    auto [count, values] = readList();
    return values.reals(count);
  }
  std::vector<AtomVector> readVectors() {
    auto [count, values] = readList();
    return values.atomVectors(count / 3);
  }

  void readState() {
    CouplingHistory& coupling = run_.coupling;
    run_.atoms.box = system_.state.box;
    for (int entry = 0; entry < 32; ++entry) {
      if ((stateEntries_ & bit(entry)) == 0) continue;
      if (entry == kBox) {
        run_.atoms.box = matrixOf(readReals());
      } else if (entry == kBoxVelocity || entry == kPreviousPressure) {
        (entry == kBoxVelocity ? coupling.boxVelocity : coupling.pressure) = matrixOf(readReals());
      } else if (entry == kBathIntegrals || entry == kBathFrictions) {
        (entry == kBathIntegrals ? coupling.bathIntegrals : coupling.bathFrictions) = readReals();
      } else if (entry == kPositions || entry == kVelocities) {
        (entry == kPositions ? run_.atoms.positions : run_.atoms.velocities) = readVectors();
      } else if (entry == kThermostatWork || entry == kBarostatWork) {
        for (const double work : readReals()) coupling.exchangedEnergy += work;
      } else if (entry == kLambdaState) {
        auto [count, values] = readList();
        if (count == 1) lambdaState_ = values.int32();
      } else {
        readList();
      }
    }
  }

  void skipKineticEnergies() {
    constexpr std::uint32_t kTensorLists = bit(1) | bit(4) | bit(5);  // These start with the number of tensors.
    for (int entry = 0; entry < 32; ++entry) {
      if ((kineticEntries_ & kTensorLists & bit(entry)) != 0) input_.skipInts(1);
      if ((kineticEntries_ & bit(entry)) != 0) readList();
    }
  }

  void readEnergyHistory() {
    const auto has = [&](EnergyEntry entry) { return (energyEntries_ & bit(entry)) != 0; };
    EnergyHistory& history = result_.energies;
    if (has(kTermCount)) readList();
    if (has(kSquaredDeviations)) history.squaredDeviationsSinceFrame = readReals();
    if (has(kSumsSinceFrame)) history.sumsSinceFrame = readReals();
    if (has(kSamplesSinceFrame)) history.samplesSinceFrame = readStep();
    if (has(kSums)) history.sums = readReals();
    if (has(kSamples)) history.samples = readStep();
    if (has(kStepsSinceFrame)) history.stepsSinceFrame = readStep();
    if (has(kSteps)) history.steps = readStep();
    if (has(kLambdaColumnCount)) history.lambdaRows.columns.resize(input_.count(8));
    for (std::vector<float>& column : history.lambdaRows.columns) {
      for (const double value : readReals()) column.push_back(narrow(value));
    }
    if (has(kLambdaStartTime)) {
      for (const double time : readReals()) history.lambdaRows.firstTime = time;
    }
    if (has(kLambdaStart)) readList();
    const std::size_t sinceFrame = history.samplesSinceFrame > 0 ? history.sums.size() : 0;
    require(std::min({history.samplesSinceFrame, history.samples, history.stepsSinceFrame, history.steps}) >= 0 &&
                history.sumsSinceFrame.size() == sinceFrame && history.squaredDeviationsSinceFrame.size() == sinceFrame,
            "its energy sums do not fit together");
  }

  Digest readDigest() {
    Digest digest{};
    for (std::uint8_t& byte : digest) byte = input_.index(256, "byte");
    return digest;
  }

  void readFiles() {
    for (int left = input_.count(4 * sizeof(Digest)); left > 0; --left) {
      result_.files.push_back({std::string(input_.string()), input_.int64(), input_.int32(), readDigest()});
    }
  }

  // The state's section of such a file is that of the run's first step.
  void readSimulatorTree() {
    std::map<std::string_view, std::vector<double>> found;
    tpr::readTree(input_, [&](const tpr::Path& path, const tpr::Value& value) {
      const double* number = std::get_if<double>(&value);
      if (number != nullptr) found[path.back() == "RVec" && path.size() > 1 ? path[1] : path.back()].push_back(*number);
    });
    if (!isModular_) return;
    const auto vectorsOf = [](const std::vector<double>& components) {
      std::vector<AtomVector> vectors(components.size() / 3);
      for (std::size_t k = 0; k < 3 * vectors.size(); ++k) vectors[k / 3].at(k % 3) = narrow(components[k]);
      return vectors;
    };
    run_.atoms.positions = vectorsOf(found["positions"]);
    run_.atoms.velocities = vectorsOf(found["velocities"]);
    if ((stateEntries_ & bit(kBox)) != 0) run_.atoms.box = matrixOf(found["box"]);
    // Its piston has been pushed already.
    run_.coupling = {found.contains("box velocity") ? matrixOf(found["box velocity"]) : Matrix{},
                     system_.parameters.pressureCoupling.referencePressure, found["xi velocities"], found["xi"], 0};
    for (const char* name : {"thermostat integral", "conserved energy contribution"}) {
      for (const double work : found[name]) run_.coupling.exchangedEnergy += work;
    }
  }

  ExactState::Moment readMoment() {
    ExactState::Moment moment;
    moment.step = readStep();
    input_.requireRoom(atoms_, 12);
    moment.positions.resize(atoms_);
    for (auto& position : moment.positions) position = {input_.int32(), input_.int32(), input_.int32()};
    moment.coupling = readReals();
    return moment;
  }

  void readBlock() {
    constexpr std::size_t kDigestBytes = 4 * sizeof(Digest);
    require(input_.string() == kBlockName, "it goes on after its end");
    const int version = input_.int32();
    input_.requireRoom(kDigestBytes, 1);
    const tpr::Input contents = input_;
    input_.bytes(input_.remaining() - kDigestBytes);
    require(readDigest() == digestOf(bytes_.first(bytes_.size() - kDigestBytes)), "its checksum is wrong");

    run_.coupling.isCentred = version > 1;
    ExactState& exact = run_.exact.emplace();
    exact.engine = "a later Brisk";
    if (version < 1 || version > kBlockVersion) return;
    input_ = contents;
    exact.engine = printable(input_.string(), 400);
    exact.originStep = readStep();
    exact.originConstrained = input_.flag();
    exact.plan = readMoment();
    exact.planTemperature = input_.float64();
    exact.listRoom = input_.ints(input_.count());
    exact.snapshot = readMoment();
    exact.snapshotVelocities = input_.atomVectors(atoms_);
  }

  void requireFitting() {
    const RunParameters& parameters = system_.parameters;
    require(std::ssize(run_.atoms.positions) == atoms_ && std::ssize(run_.atoms.velocities) == atoms_,
            "it lacks positions or velocities");
    require(isValidBox(run_.atoms.box, parameters.periodicity), "the box is flat or not lower triangular");
    requireSame("atoms", atoms_, system_.topology.atomCount);
    requireSame("temperature groups", groups_, std::ssize(parameters.temperatureCoupling.groups));
    if (const FreeEnergy& settings = parameters.freeEnergy;
        lambdaState_ >= 0 && settings.initialState >= 0 && lambdaState_ != settings.initialState && !settings.grows()) {
      throw Error(
          "it is of lambda state {}, and the input of state {}. To start one window from another, make the input with "
          "gmx grompp -t and this checkpoint, and run it without -cpi",
          lambdaState_, settings.initialState);
    }
    const std::uint32_t coupling = couplingEntries(Thermostat::kNoseHoover, Barostat::kParrinelloRahman) |
                                   couplingEntries(Thermostat::kBerendsen, Barostat::kBerendsen);
    if (integrator_ != numberOf(parameters.integrator) ||
        (stateEntries_ & coupling) !=
            couplingEntries(parameters.temperatureCoupling.thermostat, parameters.pressureCoupling.barostat)) {
      throw Error(
          "it is of a run with another integrator, thermostat or barostat. To change those, make the input with "
          "gmx grompp -t and this checkpoint, and run it without -cpi");
    }
    const std::int64_t baths =
        (stateEntries_ & bit(kBathFrictions)) != 0 ? std::int64_t{groups_} * std::max(parameters.chainLinks(), 1) : 0;
    for (const auto* values : {&run_.coupling.bathFrictions, &run_.coupling.bathIntegrals}) {
      requireSame("Nose-Hoover baths", std::ssize(*values), baths);
    }
    // From 2020 on, GROMACS runs most inputs of velocity Verlet with its modular simulator; that year's files do not
    // say.
    run_.fullStepVelocities =
        parameters.integrator == Integrator::kVelocityVerlet && !isModular_ && !isOurs_ && version_ != kModuleTree;
  }

  std::span<const std::byte> bytes_;
  tpr::Input input_;
  const System& system_;
  Checkpoint result_;
  RunState& run_ = result_.run;
  int version_ = 0, atoms_ = 0, groups_ = 0, integrator_ = 0, lambdaState_ = -1;
  std::uint32_t stateEntries_ = 0, kineticEntries_ = 0, energyEntries_ = 0;
  bool isOurs_ = false, isModular_ = false;
};

}  // namespace

Checkpoint parseCpt(std::span<const std::byte> bytes, const System& system) {
  requireCptSignature(bytes);
  try {
    return Decoder(bytes, system).decode();
  } catch (const DamagedFile& damage) {
    throw Error("the file is truncated or damaged: {}", damage.what());
  }
}

Checkpoint readCpt(const std::filesystem::path& path, const System& system) {
  try {
    return parseCpt(readBytes(path, requireCptSignature), system);
  } catch (const Error& error) {
    std::error_code ignored;
    const std::filesystem::path previous = previousCheckpoint(path);
    throw Error("Cannot continue from {}: {}.{}", path.string(), error.what(),
                exists(previous, ignored) ? std::format(" The checkpoint before it is {}.", previous.string()) : "");
  }
}

}  // namespace brisk
