#include "motion/coupling.hpp"

#include <cmath>
#include <limits>

#include "model/perturbation.hpp"
#include "model/units.hpp"
#include "motion/constraint_graph.hpp"

namespace brisk {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): the layouts of sums, state and records.

Matrix lowerMatrix(const double* t) { return {{{t[0], 0, 0}, {t[1], t[2], 0}, {t[3], t[4], t[5]}}}; }
Matrix symmetricMatrix(const double* t) { return {{{t[0], t[1], t[3]}, {t[1], t[2], t[4]}, {t[3], t[4], t[5]}}}; }

/// `t` holds the yx, zx and zy elements.
void addAntisymmetric(Matrix& m, double scale, const double* t) {
  for (const auto& [row, column] : {std::pair{1, 0}, {2, 0}, {2, 1}}) {
    m.at(row).at(column) += scale * t[row + column - 1];
    m.at(column).at(row) -= scale * t[row + column - 1];
  }
}

double temperatureOf(double kineticEnergy, double degreesOfFreedom) {
  return degreesOfFreedom > 0 ? 2 * kineticEnergy / (kBoltzmann * degreesOfFreedom) : 0;
}

int kindOf(Thermostat thermostat) {
  return thermostat == Thermostat::kBerendsen         ? kBerendsenThermostat
         : thermostat == Thermostat::kVelocityRescale ? kRescalingThermostat
         : thermostat == Thermostat::kNoseHoover      ? kNoseHooverThermostat
                                                      : kNoThermostat;
}

/// Appends the group's schedule.
Bath bathOf(const TemperatureGroup& group, const RunParameters& parameters, std::vector<SchedulePoint>& schedules) {
  Bath bath{};
  bath.degreesOfFreedom = group.degreesOfFreedom;
  bath.firstPoint = static_cast<int>(schedules.size());
  if (group.annealing == Annealing::kNone || group.annealingPoints.empty()) {
    schedules.push_back({0, std::max(group.referenceTemperature, 0.0)});
  } else {
    for (const AnnealingPoint& point : group.annealingPoints) schedules.push_back({point.time, point.temperature});
  }
  bath.points = static_cast<int>(schedules.size()) - bath.firstPoint;
  bath.periodic = group.annealing == Annealing::kPeriodic;

  // Stochastic rescaling with a coupling time of 0 is instant. For the others, that means no coupling.
  const TemperatureCoupling& coupling = parameters.temperatureCoupling;
  const double time = group.couplingTime;
  const bool instant = time == 0 && coupling.thermostat == Thermostat::kVelocityRescale;
  if (coupling.thermostat != Thermostat::kNone && (time > 0 || instant) && group.degreesOfFreedom > 0) {
    bath.rate = instant ? std::numeric_limits<double>::infinity() : coupling.interval * parameters.timeStep / time;
  }
  bath.retained = std::exp(-bath.rate);
  const double temperature = referenceTemperature(bath, schedules.data(), parameters.timeAt(parameters.firstStep));
  if (coupling.thermostat == Thermostat::kNoseHoover && parameters.chainLinks() == 0 && bath.rate > 0 &&
      temperature > 0) {
    bath.inverseInertia = std::pow(2 * BRISK_PI / time, 2) / temperature;
  }
  const bool langevin = parameters.integrator == Integrator::kStochastic && time > 0;
  bath.damping = langevin ? std::exp(-parameters.timeStep / time) : 1;
  return bath;
}

BarostatSettings barostatOf(const RunParameters& parameters) {
  const PressureCoupling& coupling = parameters.pressureCoupling;
  BarostatSettings settings{};
  std::ranges::copy(lowerHalf(coupling.compressibility), settings.compressibility);
  std::ranges::copy(lowerHalf(coupling.referencePressure), settings.reference);
  settings.period = coupling.interval * parameters.timeStep;
  settings.couplingTime = coupling.couplingTime;
  settings.kind = coupling.barostat == Barostat::kBerendsen          ? kBerendsenBarostat
                  : coupling.barostat == Barostat::kCellRescale      ? kRescalingBarostat
                  : coupling.barostat == Barostat::kParrinelloRahman ? kPistonBarostat
                                                                     : kNoBarostat;
  constexpr EnumTable<PressureGeometry, int> kGeometries{{kIsotropic, kSemiIsotropic, kAnisotropic, kSurfaceTension}};
  settings.geometry = kGeometries[coupling.geometry];
  return settings;
}

std::vector<FrozenAtom> frozenAtomsOf(const System& system) {
  std::vector<FrozenAtom> frozen;
  for (int atom = 0; atom < system.topology.atomCount; ++atom) {
    if (const int axes = frozenAxes(system, atom); axes != 0) frozen.push_back({atom, axes});
  }
  return frozen;
}

/// References that follow the box are fractions of its vectors, and would jump with other vectors.
bool mayFoldBox(const System& system) {
  const PressureCoupling& coupling = system.parameters.pressureCoupling;
  const auto isFree = [](const MoleculeBlock& block) { return block.restraintPositions.empty(); };
  return coupling.barostat != Barostat::kNone && coupling.geometry == PressureGeometry::kAnisotropic &&
         (coupling.referenceScaling == ReferenceScaling::kNone || std::ranges::all_of(system.topology.blocks, isFree));
}

/// From the first link of the first group's chain, to a CouplingHistory or Observables.
void appendLinks(const CouplingSettings& settings, const double* link, auto& to) {
  for (int n = 0; n < settings.temperatureGroups * settings.chainLinks; ++n, link += kLinkLength) {
    to.bathFrictions.push_back(link[kLinkFriction]);
    to.bathIntegrals.push_back(link[kLinkIntegral]);
  }
}

}  // namespace

Coupling::Coupling(Device& device, Atoms& atoms, const System& system, int recordCapacity)
    : device_(device),
      atoms_(atoms),
      tail_(dispersionTail(system)),
      constraintCount_(static_cast<double>(system.topology.interactionCount(Term::kConstraint) +
                                           system.topology.interactionCount(Term::kConstraintWithoutBond))),
      mayFold_(mayFoldBox(system)),
      clock_(device, 1),
      recordCount_(device, 1),
      boxFriction_(device, 1) {
  const RunParameters& parameters = system.parameters;
  const TemperatureCoupling& temperature = parameters.temperatureCoupling;
  std::vector<SchedulePoint> schedules;
  for (const TemperatureGroup& group : temperature.groups) hostBaths_.push_back(bathOf(group, parameters, schedules));
  const std::vector<Bath>& baths = hostBaths_;
  const AtomGroups& motionGroups = system.topology.groups[GroupKind::kCentreOfMass];
  std::vector<double> masses(parameters.motionRemoval.mode == MotionRemovalMode::kNone ? 0 : motionGroups.count());
  system.topology.forEachAtom([&](int index, const Atom& atom) {
    if (motionGroups.of(index) < std::ssize(masses)) masses[motionGroups.of(index)] += startingMass(parameters, atom);
  });

  settings_.seed = parameters.seed;
  settings_.virialVolume = tail_.virialVolume;
  settings_.temperatureGroups = static_cast<int>(baths.size());
  settings_.centreOfMassGroups = static_cast<int>(masses.size());
  settings_.chainLinks = parameters.chainLinks();
  // Over a step or two the kinetic energy hardly changes, and the bath may as well follow GROMACS's step for step.
  settings_.centredPush =
      temperature.thermostat == Thermostat::kNoseHoover && settings_.chainLinks == 0 && temperature.interval > 2;
  const int energyGroups = system.topology.groups[GroupKind::kEnergy].count();
  settings_.groupPairSums = energyGroups > 1 ? kGroupPairSums * energyGroups * (energyGroups + 1) / 2 : 0;
  const int groupState = chainStart(&settings_, settings_.temperatureGroups);
  settings_.recordLength = kRecordGroups + groupState + settings_.groupPairSums;
  settings_.timeOrigin = parameters.timeOrigin;
  settings_.timeStep = parameters.timeStep;
  settings_.thermostat = settings_.chainLinks > 0 ? kChainThermostat : kindOf(temperature.thermostat);
  settings_.thermostatPeriod = temperature.interval * parameters.timeStep;
  const bool variable = temperature.ensemble == EnsembleTemperature::kVariable && !baths.empty();
  settings_.ensembleTemperature = variable ? -1 : std::max(temperature.ensembleTemperature, 0.0);
  settings_.leastEdge = parameters.electrostatics.cutoff;
  settings_.barostat = barostatOf(parameters);

  baths_ = {device, baths};
  schedules_ = {device, schedules};
  groupMasses_ = {device, masses};
  if (settings_.barostat.kind != kNoBarostat)
    frozenAtoms_ = {device, atoms, frozenAtomsOf(system), [](FrozenAtom row) { return row.atom; }};
  totals_.resize(device, energyGroups > 1 ? kSumGroupPairs + settings_.groupPairSums
                                          : kSumGroups + baths.size() + 3 * masses.size());
  records_.resize(device, static_cast<std::size_t>(recordCapacity) * settings_.recordLength);
  bathFactors_.resize(device, baths.size());
  corrections_.resize(device, 1 + masses.size());
  Memory memory(kStateGroups + groupState);
  setBox(memory, system.state.box);
  std::ranges::copy(lowerHalf(parameters.pressureCoupling.boxVelocity), memory.begin() + kStateBoxVelocity);
  for (std::size_t g = 0; g < baths.size(); ++g) memory[kStateGroups + kGroupLength * g + kGroupFactor] = 1;
  state_.resize(device, memory.size());
  restore(memory);
}

void Coupling::setClock(std::int64_t step) { setClock_(Queue::kMain, 1, step, clock_); }

void Coupling::enqueue(const CouplingTask& task, bool keepSums, Queue queue) {
  const Slots& s = atoms_.slots();
  if (task.summed != 0) atoms_.foldSums(s.sums, totals_, keepSums);
  // All ranks scale their boxes alike only if they agree on whether the step will be redone.
  if (atoms_.sharing() != nullptr && (task.scaleBox != 0 || task.pushPiston != 0)) atoms_.status();
  device_.order(queue, Queue::kMain);
  couple_(queue, 1, settings_, task, s.forceLayout, clock_, totals_, baths_, schedules_, groupMasses_, state_, s.cell,
          bathFactors_, boxFriction_, corrections_, records_, recordCount_, s.status);
  if (task.scaleBox != 0) {
    holdFrozenAtoms_(Queue::kMain, frozenAtoms_.count(), state_, s.cell, frozenAtoms_.rows(), s.slotOf, s.positions);
  }
}

void Coupling::forgetMotion() { forgetMotion_(Queue::kMain, static_cast<int>(totals_.size()), atoms_.slots().sums); }

void Coupling::foldBox() {
  if (!mayFold_) return;
  Memory folded = memory();
  const auto fold = [&](int vector, int by) {
    // Boxes such as the rhombic dodecahedron lean by exactly a half.
    constexpr double kMostLean = 0.5005;
    const int row = diagonalElement(vector) - vector, byRow = diagonalElement(by) - by;
    const double lean = folded[kStateBox + row + by] / folded[kStateBox + byRow + by];
    const int turns = std::abs(lean) > kMostLean ? static_cast<int>(std::lround(lean)) : 0;
    for (const int matrix : {kStateBox, kStateBoxVelocity}) {
      for (int d = 0; d <= by; ++d) folded[matrix + row + d] -= turns * folded[matrix + byRow + d];
    }
    return turns;
  };
  const int zy = fold(2, 1), zx = fold(2, 0), yx = fold(1, 0);
  if (zy == 0 && zx == 0 && yx == 0) return;
  restore(folded);
  changeLattice_(Queue::kMain, atoms_.slots().count, zy, zx, yx, atoms_.slots().positions);
}

std::vector<Observables> Coupling::takeRecords(int count) {
  if (count == 0) return {};
  const std::vector<double> records = records_.read(static_cast<std::size_t>(count) * settings_.recordLength);
  recordCount_.write(0);
  std::vector<Observables> decoded;
  for (std::size_t at = 0; at < records.size(); at += settings_.recordLength) decoded.push_back(decode(&records[at]));
  return decoded;
}

void Coupling::restore(const Memory& memory) {
  state_.write(memory);
  recordCount_.write(0);
  atoms_.slots().cell.write(cellOf(&memory[kStateBox]));
  std::vector<BathFactors> factors(hostBaths_.size());
  Triangle friction{};
  steer(&settings_, hostBaths_.data(), memory.data(), factors.data(), &friction);
  bathFactors_.write(factors);
  boxFriction_.write(friction);
}

Matrix Coupling::boxIn(const Memory& memory, bool beforeScaling) {
  return lowerMatrix(&memory[beforeScaling ? kStateEarlierBox : kStateBox]);
}

void Coupling::setBox(Memory& memory, const Matrix& box) {
  std::ranges::copy(lowerHalf(box), memory.begin() + kStateBox);
}

CouplingHistory Coupling::historyIn(const Memory& memory, double time, bool thermostatHasActed) const {
  // A push cannot be taken back without its pressure. The reference pressure gives no further one.
  CouplingHistory history{lowerMatrix(&memory[kStateBoxVelocity]),
                          symmetricMatrix(settings_.barostat.reference),
                          {},
                          {},
                          memory[kStateExchanged],
                          true};
  const double period = settings_.thermostatPeriod;
  const double* group = &memory[kStateGroups];
  for (int g = 0; g < settings_.temperatureGroups; ++g) {
    // The inverse of coupleGroup. The earlier half of a centred push goes into the history's friction.
    const Bath& bath = hostBaths_[g];
    const double energy = group[kGroupKinetic], factor = thermostatHasActed ? group[kGroupFactor] : 1;
    const bool undoes = thermostatHasActed && bath.inverseInertia != 0;
    double rate = undoes ? frictionRate(bath, group[kGroupTemperature], energy) : 0;
    if (settings_.centredPush != 0)
      rate = (undoes ? rate : -memory[kStateGroups + chainStart(&settings_, g) + kPushEarlierRate]) / 2;
    if (settings_.chainLinks == 0) {
      const double friction = group[kGroupFriction], change = period * rate;
      history.bathFrictions.push_back(friction - change);
      history.bathIntegrals.push_back(group[kGroupIntegral] -
                                      period * ((thermostatHasActed ? friction : 0) - change / 2));
    }
    history.exchangedEnergy -= energy * (1 - factor * factor);
    group += kGroupLength;
  }
  appendLinks(settings_, group, history);
  history.exchangedEnergy -= chainEnergy(history, time);
  return history;
}

// The memory counts what a chain has taken as exchanged, and a history leaves it in the chain.
double Coupling::chainEnergy(const CouplingHistory& history, double time) const {
  const std::vector<SchedulePoint> schedules = schedules_.read();
  double energy = 0;
  for (int link = 0; link < settings_.temperatureGroups * settings_.chainLinks; ++link) {
    Bath bath = hostBaths_[link / settings_.chainLinks];
    const double temperature = referenceTemperature(bath, schedules.data(), time);
    if (!(temperature > 0)) continue;
    if (link % settings_.chainLinks > 0) bath.degreesOfFreedom = 1;
    bath.inverseInertia = std::pow(2 * BRISK_PI * bath.rate / settings_.thermostatPeriod, 2) / temperature;
    energy += noseHooverEnergy(bath, temperature, history.bathFrictions.at(link), history.bathIntegrals.at(link));
  }
  return energy;
}

void Coupling::adopt(const CouplingHistory& history, double time, bool pushPiston) {
  Memory state = memory();
  std::ranges::copy(lowerHalf(history.boxVelocity), state.begin() + kStateBoxVelocity);
  if (pushPiston) {
    acceleratePiston(&settings_.barostat, &state[kStateBox], lowerHalf(history.pressure).data(),
                     &state[kStateBoxVelocity]);
  }
  state[kStateExchanged] = history.exchangedEnergy + chainEnergy(history, time);
  for (int n = 0; n < std::ssize(history.bathFrictions); ++n) {
    const bool chained = settings_.chainLinks > 0;
    double* bath = &state[kStateGroups] + (chained ? chainStart(&settings_, 0) + n * kLinkLength : n * kGroupLength);
    bath[chained ? int{kLinkFriction} : kGroupFriction] = history.bathFrictions[n];
    bath[chained ? int{kLinkIntegral} : kGroupIntegral] = history.bathIntegrals[n];
    if (settings_.centredPush != 0)
      state[kStateGroups + chainStart(&settings_, n) + kPushIsKnown] = history.isCentred ? 1 : 0;
  }
  restore(state);
}

// The inertia of a Nose-Hoover bath grows with the temperature, so its friction stays. That of a piston does not.
Coupling::Memory Coupling::warmed(Memory other, double warming, const Memory& own) const {
  for (int k = 0; k < 6; ++k) {
    other[kStateKinetic + k] *= warming;
    other[kStateBoxVelocity + k] *= std::sqrt(warming);
  }
  for (int g = 0; g < settings_.temperatureGroups; ++g) {
    const int group = kStateGroups + g * kGroupLength;
    other[group + kGroupKinetic] *= warming;
    other[group + kGroupTemperature] = own[group + kGroupTemperature];
  }
  return other;
}

double Coupling::temperatureIn(const Memory& memory) const {
  double degreesOfFreedom = 0;
  for (const Bath& bath : hostBaths_) degreesOfFreedom += bath.degreesOfFreedom;
  const double* kinetic = &memory[kStateKinetic];
  return temperatureOf(kinetic[kXx] + kinetic[kYy] + kinetic[kZz], degreesOfFreedom);
}

Observables Coupling::decode(const double* record) const {
  Observables result;
  result.box = lowerMatrix(record + kRecordBox);
  result.boxVelocity = lowerMatrix(record + kRecordBoxVelocity);
  const double perVolume = 1 / volume(result.box);
  std::copy(record + kSumListed, record + kSumGroups, result.potential.listed.values.begin());
  result.potential.pairCoulomb = record[kSumPairCoulomb];
  result.potential.lennardJones = record[kSumLennardJones];
  result.potential.dispersionCorrection = tail_.energyVolume * perVolume + tail_.selfEnergy;
  result.potential.coulomb = record[kSumCoulomb];
  result.potential.coulombReciprocal = record[kSumMesh];
  result.potential.lennardJonesReciprocal = record[kSumDispersionMesh];
  result.potential.pull = record[kSumPull];
  result.restraintViolation = record[kSumViolation];
  result.kinetic = symmetricMatrix(record + kSumKinetic);
  result.virial = symmetricMatrix(record + kSumVirial);
  result.pressure = symmetricMatrix(record + kRecordPressure);
  const double* twist = record + kSumTwist;
  addAntisymmetric(result.virial, 1, twist);
  addAntisymmetric(result.pressure, -2 * kBarPerEnergyDensity * perVolume, twist);
  std::copy_n(record + kSumDipole, 3, result.dipole.begin());
  result.dispersionPressure = -2 * kBarPerEnergyDensity * tail_.virialVolume * perVolume * perVolume;
  result.couplingEnergy = record[kRecordExchanged];
  result.constraintDeviation = 1e-6 * std::sqrt(record[kSumConstraintError] / std::max(constraintCount_, 1.0));
  result.derivatives[LambdaComponent::kBonded] = record[kSumConstraintSlope];
  result.derivatives[LambdaComponent::kRestraint] = record[kSumPullSlope];
  const double* group = record + kRecordGroups;
  for (const Bath& bath : hostBaths_) {
    result.temperatures.push_back(temperatureOf(group[kGroupKinetic], bath.degreesOfFreedom));
    result.thermostatScaling.push_back(group[kGroupFactor]);
    if (settings_.chainLinks == 0) {
      result.bathFrictions.push_back(group[kGroupFriction]);
      result.bathIntegrals.push_back(group[kGroupIntegral]);
    }
    group += kGroupLength;
  }
  const double* const end = record + settings_.recordLength;
  appendLinks(settings_, group, result);
  for (const double* pair = end - settings_.groupPairSums; pair != end; pair += kGroupPairSums) {
    result.groupPairs.push_back({pair[0], pair[1], pair[2], pair[3]});
  }
  return result;
}

}  // namespace brisk
