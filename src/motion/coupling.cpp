#include "motion/coupling.hpp"

#include <cmath>
#include <numeric>

#include "model/units.hpp"

namespace brisk {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): the layouts of sums, state and records.

Matrix lowerMatrix(const double* t) { return {{{t[0], 0, 0}, {t[1], t[2], 0}, {t[3], t[4], t[5]}}}; }
Matrix symmetricMatrix(const double* t) { return {{{t[0], t[1], t[3]}, {t[1], t[2], t[4]}, {t[3], t[4], t[5]}}}; }

double temperatureOf(double kineticEnergy, double degreesOfFreedom) {
  return degreesOfFreedom > 0 ? 2 * kineticEnergy / (kBoltzmann * degreesOfFreedom) : 0;
}

Bath bathOf(const TemperatureGroup& group, const RunParameters& parameters) {
  const TemperatureCoupling& coupling = parameters.temperatureCoupling;
  const double period = coupling.interval * parameters.timeStep;
  const bool coupled =
      coupling.thermostat != Thermostat::kNone && group.couplingTime >= 0 && group.degreesOfFreedom > 0;
  return {group.degreesOfFreedom, kBoltzmann * group.referenceTemperature * group.degreesOfFreedom / 2,
          !coupled                 ? 1
          : group.couplingTime > 0 ? std::exp(-period / group.couplingTime)
                                   : 0};
}

}  // namespace

Coupling::Coupling(Device& device, Atoms& atoms, const System& system, int recordCapacity)
    : device_(device),
      atoms_(atoms),
      tail_(dispersionTail(system)),
      constraintCount_(static_cast<double>(system.topology.interactionCount(Term::kConstraint) +
                                           system.topology.interactionCount(Term::kConstraintWithoutBond))),
      clock_(device, 1),
      recordCount_(device, 1) {
  const RunParameters& parameters = system.parameters;
  std::vector<Bath> baths;
  for (const TemperatureGroup& group : parameters.temperatureCoupling.groups) {
    baths.push_back(bathOf(group, parameters));
    degreesOfFreedom_.push_back(group.degreesOfFreedom);
  }
  const AtomGroups& motionGroups = system.topology.groups[GroupKind::kCentreOfMass];
  std::vector<double> masses(parameters.motionRemoval.mode == MotionRemovalMode::kNone ? 0 : motionGroups.count());
  system.topology.forEachAtom([&](int index, const Atom& atom) {
    if (motionGroups.of(index) < std::ssize(masses)) masses[motionGroups.of(index)] += atom.mass;
  });

  settings_.seed = parameters.seed;
  settings_.virialVolume = tail_.virialVolume;
  settings_.temperatureGroups = static_cast<int>(baths.size());
  settings_.centreOfMassGroups = static_cast<int>(masses.size());
  settings_.recordLength = kRecordGroups + 2 * settings_.temperatureGroups;
  if (const PressureCoupling& barostat = parameters.pressureCoupling; barostat.barostat != Barostat::kNone) {
    for (int d = 0; d < 3; ++d) {
      settings_.compressibility[d] =
          barostat.compressibility.at(d).at(d) * barostat.interval * parameters.timeStep / barostat.couplingTime;
      settings_.referencePressure[d] = barostat.referencePressure.at(d).at(d);
    }
    settings_.barostatTemperature = std::max(parameters.temperatureCoupling.ensembleTemperature, 0.0);
    settings_.semiIsotropic = barostat.geometry == PressureGeometry::kSemiIsotropic;
  }

  baths_ = {device, baths};
  groupMasses_ = {device, masses};
  totals_.resize(device, kSumGroups + baths.size() + 3 * masses.size());
  records_.resize(device, static_cast<std::size_t>(recordCapacity) * settings_.recordLength);
  thermostatFactors_.resize(device, baths.size());
  corrections_.resize(device, 1 + masses.size());
  Memory memory(kStateGroups + 2 * baths.size());
  std::ranges::copy(lowerHalf(system.state.box), memory.begin() + kStateBox);
  for (std::size_t g = 0; g < baths.size(); ++g) memory[kStateGroups + 2 * g + 1] = 1;
  state_.resize(device, memory.size());
  restore(memory);
}

void Coupling::setClock(std::int64_t step) { setClock_(Queue::kMain, 1, step, clock_); }

void Coupling::enqueue(const CouplingTask& task) {
  const Slots& s = atoms_.slots();
  atoms_.foldSums(static_cast<int>(totals_.size()), totals_);
  couple_(Queue::kMain, 1, settings_, task, clock_, totals_, baths_, groupMasses_, state_, s.cell, thermostatFactors_,
          corrections_, records_, recordCount_, s.status);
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
  std::vector<float> factors;
  for (std::size_t at = kStateGroups + 1; at < memory.size(); at += 2)
    factors.push_back(static_cast<float>(memory[at]));
  thermostatFactors_.write(factors);
}

Matrix Coupling::boxIn(const Memory& memory, bool beforeScaling) {
  return lowerMatrix(&memory[beforeScaling ? kStateEarlierBox : kStateBox]);
}

double Coupling::temperatureIn(const Memory& memory) const {
  return temperatureOf(memory[kStateKinetic] + memory[kStateKinetic + 2] + memory[kStateKinetic + 5],
                       std::accumulate(degreesOfFreedom_.begin(), degreesOfFreedom_.end(), 0.0));
}

Observables Coupling::decode(const double* record) const {
  Observables result;
  result.box = lowerMatrix(record + kRecordBox);
  const double perVolume = 1 / volume(result.box);
  std::copy(record + kSumListed, record + kSumGroups, result.potential.listed.values.begin());
  result.potential.pairCoulomb = record[kSumPairCoulomb];
  result.potential.lennardJones = record[kSumLennardJones];
  result.potential.dispersionCorrection = tail_.energyVolume * perVolume + tail_.selfEnergy;
  result.potential.coulomb = record[kSumCoulomb];
  result.potential.coulombReciprocal = record[kSumMesh];
  result.kinetic = symmetricMatrix(record + kSumKinetic);
  result.virial = symmetricMatrix(record + kSumVirial);
  result.pressure = symmetricMatrix(record + kRecordPressure);
  result.dispersionPressure = -2 * kBarPerEnergyDensity * tail_.virialVolume * perVolume * perVolume;
  result.couplingEnergy = record[kRecordExchanged];
  result.constraintDeviation = 1e-6 * std::sqrt(record[kSumConstraintError] / std::max(constraintCount_, 1.0));
  for (std::size_t g = 0; g < degreesOfFreedom_.size(); ++g) {
    result.temperatures.push_back(temperatureOf(record[kRecordGroups + 2 * g], degreesOfFreedom_[g]));
    result.thermostatScaling.push_back(record[kRecordGroups + 2 * g + 1]);
  }
  return result;
}

}  // namespace brisk
