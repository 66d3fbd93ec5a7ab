
#include <format>

#include "formats/cpt.hpp"
#include "formats/cpt_layout.hpp"
#include "formats/log.hpp"
#include "formats/simulators.hpp"
#include "formats/xdr_writer.hpp"
#include "model/perturbation.hpp"

namespace brisk {
namespace {

using namespace cpt;  // NOLINT(google-build-using-namespace): the names of the entries.

std::uint32_t stateEntries(const RunParameters& parameters) {
  const PressureCoupling& pressure = parameters.pressureCoupling;
  const bool keepsShape =
      pressure.barostat != Barostat::kNone &&
      (pressure.geometry == PressureGeometry::kIsotropic || pressure.geometry == PressureGeometry::kSemiIsotropic);
  return couplingEntries(parameters.temperatureCoupling.thermostat, pressure.barostat) | bit(kPositions) |
         bit(kVelocities) | bit(kBox, parameters.periodicity != Periodicity::kNone) | bit(kRelativeBox, keepsShape) |
         bit(kPreviousPressure, pressure.barostat == Barostat::kParrinelloRahman) |
         bit(kLambdas, parameters.freeEnergy.enabled) | bit(kLambdaState, parameters.freeEnergy.enabled) |
         bit(kPullCentres, !parameters.pulling.coordinates.empty() && parameters.pulling.referenceFromPreviousStep);
}

/// Writes a tree of named values. An object starts with the number of its members.
class TreeWriter {
 public:
  explicit TreeWriter(XdrWriter& xdr) : xdr_(xdr) {}

  void object(std::string_view name, int members) { counted(name, 'O', members); }
  /// An object whose first member is the version of its layout.
  void versioned(std::string_view name, std::string_view layout, int version, int otherMembers) {
    object(name, 1 + otherMembers);
    integer(std::format("{} version", layout), version);
  }
  void integer(std::string_view name, int value) { counted(name, 'i', value); }
  void flag(std::string_view name, bool value) { counted(name, 'b', value ? 1 : 0); }
  void longInteger(std::string_view name, std::int64_t value) {
    key(name);
    xdr_.int32('l');
    xdr_.int64(value);
  }
  template <class Real>
  void real(std::string_view name, Real value) {
    key(name);
    element(value);
  }
  template <class Values>
  void array(std::string_view name, const Values& values) {
    counted(name, 'A', static_cast<int>(values.size()));
    for (const auto& value : values) element(value);
  }
  void matrix(std::string_view name, const Matrix& rows) {
    counted(name, 'A', 9);
    for (const Vector& row : rows) {
      for (const double value : row) element(static_cast<float>(value));
    }
  }

 private:
  void key(std::string_view name) {
    xdr_.int32(static_cast<std::int32_t>(name.size()) + 1);
    xdr_.string(name);
  }
  void counted(std::string_view name, char type, int count) {
    key(name);
    xdr_.int32(type);
    xdr_.int32(count);
  }
  void element(float value) {
    xdr_.int32('f');
    xdr_.float32(value);
  }
  void element(double value) {
    xdr_.int32('d');
    xdr_.float64(value);
  }
  template <class Real>
  void element(const std::array<Real, 3>& vector) {
    xdr_.int32('O');
    xdr_.int32(1);
    array("RVec", vector);
  }

  XdrWriter& xdr_;
};

class Encoder {
 public:
  Encoder(const Checkpoint& checkpoint, const System& system)
      : checkpoint_(checkpoint),
        run_(checkpoint.run),
        parameters_(system.parameters),
        entries_(stateEntries(parameters_)),
        isModular_(runsOnModularSimulator(system)),
        thermostatWork_(parameters_.temperatureCoupling.groups.size()) {
    // Only the sum of these enters the conserved energy.
    (has(kThermostatWork) ? thermostatWork_.at(0) : barostatWork_) = run_.coupling.exchangedEnergy;
  }

  std::string encode(std::string_view version) {
    writeHeader(version);
    writeState();
    writeEnergyHistory();
    writeFiles();
    xdr_.int32(0);  // No module has anything to keep.
    writeSimulatorTree();
    xdr_.int32(kClosing);
    if (run_.exact) writeBlock(*run_.exact);
    return xdr_.take();
  }

 private:
  [[nodiscard]] bool has(StateEntry entry) const { return (entries_ & bit(entry)) != 0; }

  [[nodiscard]] std::uint32_t energyEntries() const {
    const EnergyHistory& history = checkpoint_.energies;
    const std::uint32_t sinceFrame = bit(kSquaredDeviations) | bit(kSumsSinceFrame) | bit(kSamplesSinceFrame);
    if (history.samples == 0) return 0;
    const std::uint32_t all = bit(history.lambdaRows.columns.empty() ? kLambdaColumnCount : kEnergyEntryCount) - 1;
    return all & ~(history.samplesSinceFrame > 0 ? 0 : sinceFrame);
  }

  [[nodiscard]] std::vector<float> lambdas() const {
    const Lambdas now = lambdasAt(parameters_.freeEnergy, run_.atoms.step);
    return {now.values.begin(), now.values.end()};
  }

  void ints(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) xdr_.int32(static_cast<std::int32_t>(value));
  }
  void doubles(std::span<const double> values) {
    ints({std::ssize(values), kDouble});
    for (const double value : values) xdr_.float64(value);
  }
  void floats(std::span<const float> values) {
    ints({std::ssize(values), kFloat});
    for (const float value : values) xdr_.float32(value);
  }
  void matrix(const Matrix& rows) {
    ints({9, kFloat});
    xdr_.matrix(rows);
  }
  void vectors(std::span<const AtomVector> values) {
    ints({3 * std::ssize(values), kFloat});
    xdr_.vectors(values);
  }
  void writeHeader(std::string_view version) {
    xdr_.int32(kOpening);
    xdr_.string(versionForGromacs(version));
    ints({0, 0, 0});  // Three texts that are no longer used.
    xdr_.string("brisk");
    xdr_.string(formatNow());
    ints({kNewest, 0});  // Single precision.
    xdr_.string("");     // The host.
    const TemperatureCoupling& temperature = parameters_.temperatureCoupling;
    ints({std::ssize(run_.atoms.positions), std::ssize(temperature.groups),
          has(kBathFrictions) ? std::max(parameters_.chainLinks(), 1) : temperature.chainLength});
    ints({0, 0, numberOf(parameters_.integrator), checkpoint_.part});  // No barostat chain, no lambda history.
    xdr_.int64(run_.atoms.step);
    xdr_.float64(run_.atoms.time);
    ints({1, 1, 1, 1, 0});  // One rank in a grid of one, and none for the mesh.
    ints({entries_, 0, energyEntries(), 0, 0, 0, 0, 0, isModular_ ? 1 : 0});
  }

  void writeState() {
    const CouplingHistory& coupling = run_.coupling;
    if (has(kLambdas)) floats(lambdas());
    if (has(kBox)) matrix(run_.atoms.box);
    if (has(kRelativeBox)) matrix(parameters_.pressureCoupling.relativeBox);
    if (has(kBoxVelocity)) matrix(coupling.boxVelocity);
    if (has(kPreviousPressure)) matrix(coupling.pressure);
    if (has(kBathIntegrals)) doubles(coupling.bathIntegrals);
    if (has(kThermostatWork)) doubles(thermostatWork_);
    vectors(run_.atoms.positions);
    vectors(run_.atoms.velocities);
    if (has(kBathFrictions)) doubles(coupling.bathFrictions);
    if (has(kLambdaState)) ints({1, kInt, parameters_.freeEnergy.initialState});
    if (has(kBarostatWork)) doubles({&barostatWork_, 1});
    if (has(kPullCentres)) {
      std::vector<double> components;
      for (const Vector& centre : run_.pullCentres) components.append_range(centre);
      doubles(components);
    }
  }

  void writeEnergyHistory() {
    const EnergyHistory& history = checkpoint_.energies;
    if (history.samples == 0) return;
    ints({1, kInt, std::ssize(history.sums)});
    if (history.samplesSinceFrame > 0) {
      doubles(history.squaredDeviationsSinceFrame);
      doubles(history.sumsSinceFrame);
      xdr_.int64(history.samplesSinceFrame);
    }
    doubles(history.sums);
    for (const std::int64_t count : {history.samples, history.stepsSinceFrame, history.steps}) xdr_.int64(count);
    const LambdaSamples& rows = history.lambdaRows;
    if (rows.columns.empty()) return;
    ints({std::ssize(rows.columns)});
    for (const std::vector<float>& column : rows.columns) floats(column);
    doubles({&rows.firstTime, 1});
    doubles({&parameters_.freeEnergy.initialLambda, 1});
  }

  void writeFiles() {
    ints({std::ssize(checkpoint_.files)});
    for (const FileMark& file : checkpoint_.files) {
      xdr_.string(file.name);
      xdr_.int64(file.size);
      xdr_.int32(file.digestedBytes);
      for (const std::uint8_t byte : file.digest) xdr_.int32(byte);
    }
  }

  void writeSimulatorTree() {
    if (!isModular_) return xdr_.int32(0);
    const bool pulls = !parameters_.pulling.coordinates.empty();
    ints({2 + std::ranges::count(std::array{has(kThermostatWork), has(kBathFrictions), has(kBarostatWork),
                                            has(kBoxVelocity), has(kLambdas), pulls},
                                 true)});
    TreeWriter tree(xdr_);
    tree.versioned("EnergyElement", "EnergyData", 0, 2);
    tree.versioned("energy history", "energyhistory_t", 0, 1);
    tree.flag("useCheckpoint", false);
    tree.versioned("ekinstate", "ekinstate_t", 0, 1);
    tree.flag("bUpToDate", false);

    tree.versioned("StatePropagatorData", "StatePropagatorData", 0, 7);
    tree.integer("numAtoms", static_cast<int>(run_.atoms.positions.size()));
    tree.array("positions", run_.atoms.positions);
    tree.array("velocities", run_.atoms.velocities);
    tree.matrix("box", run_.atoms.box);
    tree.integer("ddpCount", 0);  // The atoms have not been shared out among ranks.
    tree.integer("ddpCountCgGl", 0);
    tree.array("cgGl", std::span<const float>());

    if (has(kThermostatWork)) {
      tree.versioned("VelocityScalingTemperatureCoupling", "VRescaleThermostat", 0, 2);
      tree.array("thermostat integral", thermostatWork_);
      tree.object("thermostat impl", 0);
    }
    if (has(kBarostatWork)) {
      const bool weak = parameters_.pressureCoupling.barostat == Barostat::kBerendsen;
      tree.versioned(weak ? "FirstOrderPressureCoupling-Berendsen" : "FirstOrderPressureCoupling-C-rescale",
                     "FirstOrderPressureCoupling", 0, 3);
      tree.real("conserved energy contribution", barostatWork_);
      tree.longInteger("conserved energy step", run_.atoms.step);
      tree.matrix("relative box vector", parameters_.pressureCoupling.relativeBox);
    }
    if (has(kBathFrictions)) writeChains(tree);
    if (has(kBoxVelocity)) {
      tree.versioned("ParrinelloRahmanBarostat", "ParrinelloRahmanBarostat", 0, 2);
      tree.matrix("box velocity", run_.coupling.boxVelocity);
      tree.matrix("relative box vector", parameters_.pressureCoupling.relativeBox);
    }
    if (has(kLambdas)) {
      tree.versioned("FreeEnergyPerturbationData", "FreeEnergyPerturbationData", 0, 2);
      tree.integer("current FEP state", parameters_.freeEnergy.initialState);
      tree.array("lambda vector", lambdas());
    }
    if (pulls) {
      tree.versioned("PullElement", "PullElement", 1, 1);
      tree.array("Previous step COM positions", run_.pullCentres);
    }
  }

  void writeChains(TreeWriter& tree) const {
    const int groups = static_cast<int>(thermostatWork_.size()), links = parameters_.chainLinks();
    // A chain takes half of its period before a coupling step's drift, and half after it.
    const int interval = parameters_.temperatureCoupling.interval;
    const double elapsed = (run_.atoms.step - 1) % interval == 0 ? interval * parameters_.timeStep / 2 : 0;
    tree.versioned("NoseHooverChainsData-System", "NoseHooverChainsData", 0, groups);
    for (int group = 0; group < groups; ++group) {
      const auto chainIn = [&](const std::vector<double>& all) {
        return std::vector<float>(all.begin() + group * links, all.begin() + (group + 1) * links);
      };
      tree.object(std::format("T-group #{}", group), 3);
      tree.array("xi", chainIn(run_.coupling.bathIntegrals));
      tree.array("xi velocities", chainIn(run_.coupling.bathFrictions));
      tree.real("Coordinate time", static_cast<float>(elapsed));
    }
  }

  void writeMoment(const ExactState::Moment& moment) {
    xdr_.int64(moment.step);
    for (const auto& [x, y, z] : moment.positions) ints({x, y, z});
    doubles(moment.coupling);
  }

  void writeBlock(const ExactState& exact) {
    xdr_.string(kBlockName);
    xdr_.int32(kBlockVersion);
    xdr_.string(exact.engine);
    xdr_.int64(exact.originStep);
    xdr_.int32(exact.originConstrained ? 1 : 0);
    writeMoment(exact.plan);
    xdr_.float64(exact.planTemperature);
    ints({std::ssize(exact.listRoom)});
    for (const std::int32_t size : exact.listRoom) xdr_.int32(size);
    writeMoment(exact.snapshot);
    xdr_.vectors(exact.snapshotVelocities);
    for (const std::uint8_t byte : digestOf(xdr_.bytes())) xdr_.int32(byte);
  }

  const Checkpoint& checkpoint_;
  const RunState& run_;
  const RunParameters& parameters_;
  std::uint32_t entries_;
  bool isModular_;
  std::vector<double> thermostatWork_;
  double barostatWork_ = 0;
  XdrWriter xdr_;
};

}  // namespace

std::string encodeCpt(const Checkpoint& checkpoint, const System& system, std::string_view version) {
  return Encoder(checkpoint, system).encode(version);
}

}  // namespace brisk
