#include "formats/energy_terms.hpp"

#include <algorithm>
#include <utility>

#include "model/perturbation.hpp"
#include "model/units.hpp"

namespace brisk {
namespace {

constexpr double kAvogadro = 6.02214076e23;
constexpr double kSiPerMassDensity = 1e24 / kAvogadro;  // kg/m^3 in one u/nm^3
constexpr const char* kEnergyUnit = "kJ/mol";

using Terms = std::vector<EnergyTerm>;
using Value = decltype(EnergyTerm::value);

/// A row and a column.
using Element = std::pair<int, int>;
constexpr std::array<Element, 6> kBoxElements{{{0, 0}, {1, 1}, {2, 2}, {1, 0}, {2, 0}, {2, 1}}};

void add(Terms& terms, std::string name, const char* unit, LogTable table, Value value) {
  terms.push_back({std::move(name), unit, table, std::move(value)});
}

void addEnergy(Terms& terms, std::string_view name, Value value) {
  add(terms, std::string(name), kEnergyUnit, LogTable::kEnergies, std::move(value));
}

bool hasShear(const Matrix& matrix) { return matrix[1][0] != 0 || matrix[2][0] != 0 || matrix[2][1] != 0; }
double totalEnergy(const Observables& o) { return o.potential.total() + trace(o.kinetic); }

std::string axis(int dimension) { return {static_cast<char>('X' + dimension)}; }
std::string axes(Element element) { return axis(element.first) + axis(element.second); }

Value elementOf(Matrix Observables::* matrix, Element element) {
  return [=](const Observables& o) { return (o.*matrix)[element.first][element.second]; };
}

bool hasListedPairs(const Topology& topology) {
  return topology.interactionCount(Term::kPair) + topology.interactionCount(Term::kChargedPair) > 0;
}

void addPotentialTerms(Terms& terms, const System& system) {
  const Topology& topology = system.topology;
  const auto addListed = [&](Term term) {
    addEnergy(terms, info(term).energyName, [term](const Observables& o) { return o.potential.listed[term]; });
    if (term == Term::kDistanceRestraint) addEnergy(terms, "D.R.Viol. (nm)", &Observables::restraintViolation);
  };
  const auto addPresent = [&](auto isSelected) {
    for (const Term term : allOf<Term>()) {
      if (isSelected(term) && !info(term).energyName.empty() && topology.interactionCount(term) > 0) addListed(term);
    }
  };
  const auto addPart = [&](std::string_view name, double PotentialEnergy::* part) {
    addEnergy(terms, name, [part](const Observables& o) { return o.potential.*part; });
  };

  addPresent([](Term term) { return term < Term::kPair; });
  if (hasListedPairs(topology)) {
    addListed(Term::kPair);
    addPart("Coulomb-14", &PotentialEnergy::pairCoulomb);
  }
  addPart("LJ (SR)", &PotentialEnergy::lennardJones);
  if (system.parameters.lennardJones.dispersionCorrection != DispersionCorrection::kNone) {
    addPart("Disper. corr.", &PotentialEnergy::dispersionCorrection);
  }
  addPart("Coulomb (SR)", &PotentialEnergy::coulomb);
  const CoulombMethod method = system.parameters.electrostatics.method;
  if (method != CoulombMethod::kCutoff && method != CoulombMethod::kReactionField) {
    addPart("Coul. recip.", &PotentialEnergy::coulombReciprocal);
  }
  if (system.parameters.lennardJones.hasMesh()) addPart("LJ recip.", &PotentialEnergy::lennardJonesReciprocal);
  addPresent([](Term term) { return term > Term::kNonbondedPair; });
  if (!system.parameters.pulling.coordinates.empty()) addPart("COM Pull En.", &PotentialEnergy::pull);
  addEnergy(terms, "Potential", [](const Observables& o) { return o.potential.total(); });
}

/// The mean over the groups, weighted by their degrees of freedom.
Value meanTemperature(const std::vector<TemperatureGroup>& groups) {
  return [groups](const Observables& o) {
    double sum = 0;
    double weight = 0;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      sum += groups[group].degreesOfFreedom * o.temperatures.at(group);
      weight += groups[group].degreesOfFreedom;
    }
    return weight > 0 ? sum / weight : 0;
  };
}

bool hasInertia(Barostat barostat) { return barostat == Barostat::kParrinelloRahman || barostat == Barostat::kMttk; }

/// Without coupling the total energy serves. Langevin dynamics and a piston under shear stress have no such quantity.
bool hasConservedEnergy(const RunParameters& parameters) {
  const PressureCoupling& pressure = parameters.pressureCoupling;
  if (parameters.integrator == Integrator::kStochastic) return false;
  if (hasInertia(pressure.barostat) && hasShear(pressure.referencePressure)) return false;
  return parameters.temperatureCoupling.thermostat != Thermostat::kNone || pressure.barostat != Barostat::kNone;
}

void addKineticTerms(Terms& terms, const RunParameters& parameters) {
  addEnergy(terms, "Kinetic En.", [](const Observables& o) { return trace(o.kinetic); });
  addEnergy(terms, "Total Energy", totalEnergy);
  if (hasConservedEnergy(parameters)) {
    addEnergy(terms, "Conserved En.", [](const Observables& o) { return totalEnergy(o) + o.couplingEnergy; });
  }
  add(terms, "Temperature", "K", LogTable::kEnergies, meanTemperature(parameters.temperatureCoupling.groups));
}

void addDerivatives(Terms& terms, const FreeEnergy& settings) {
  constexpr EnumTable<LambdaComponent, std::string_view> kNames{
      {"dVremain/dl", "dEkin/dl", "dVcoul/dl", "dVvdw/dl", "dVbonded/dl", "dVrestraint/dl", ""}};
  for (const LambdaComponent component : allOf<LambdaComponent>()) {
    if (!settings.separateDerivative[component] || kNames[component].empty()) continue;
    addEnergy(terms, kNames[component],
              [=](const Observables& o) { return reportedDerivative(settings, o.derivatives, component); });
  }
}

void addTotals(Terms& terms, const System& system) {
  const RunParameters& parameters = system.parameters;
  if (!parameters.minimises()) addKineticTerms(terms, parameters);
  if (parameters.lennardJones.dispersionCorrection != DispersionCorrection::kNone) {
    add(terms, "Pres. DC", "bar", LogTable::kEnergies, &Observables::dispersionPressure);
  }
  add(terms, "Pressure", "bar", LogTable::kEnergies, [](const Observables& o) { return trace(o.pressure) / 3; });
  addDerivatives(terms, parameters.freeEnergy);
  if (parameters.constraints.algorithm == ConstraintAlgorithm::kLincs &&
      system.topology.interactionCount(Term::kConstraint) > 0) {
    add(terms, "Constr. rmsd", "", LogTable::kEnergies, &Observables::constraintDeviation);
    terms.back().averaged = false;
  }
}

std::span<const Element> changingElements(const PressureCoupling& coupling) {
  return std::span(kBoxElements).first(hasShear(coupling.compressibility) ? 6 : 3);
}

void addBoxTerms(Terms& terms, const System& system) {
  const PressureCoupling& coupling = system.parameters.pressureCoupling;
  for (const Element& element : changingElements(coupling)) {
    const std::string suffix = hasShear(coupling.compressibility) ? axes(element) : axis(element.first);
    add(terms, "Box-" + suffix, "nm", LogTable::kBox, elementOf(&Observables::box, element));
  }
  double mass = 0;
  system.topology.forEachAtom([&](int, const Atom& atom) { mass += startingMass(system.parameters, atom); });
  add(terms, "Volume", "nm^3", LogTable::kNone, [](const Observables& o) { return volume(o.box); });
  add(terms, "Density", "kg/m^3", LogTable::kNone,
      [mass](const Observables& o) { return kSiPerMassDensity * mass / volume(o.box); });
  if (hasShear(coupling.referencePressure) || system.parameters.reruns) return;

  // The work is that against the reference pressure, not the instantaneous one.
  const double pressure = trace(coupling.referencePressure) / 3 / kBarPerEnergyDensity;
  const auto work = [pressure](const Observables& o) { return pressure * volume(o.box); };
  add(terms, "pV", kEnergyUnit, LogTable::kNone, work);
  add(terms, "Enthalpy", kEnergyUnit, LogTable::kNone,
      [work](const Observables& o) { return totalEnergy(o) + work(o); });
}

void addStressTerms(Terms& terms, const PressureCoupling& coupling) {
  const auto addTensor = [&](const char* prefix, const char* unit, LogTable table, Matrix Observables::* tensor) {
    for (int i = 0; i < 9; ++i) {
      const Element element{i / 3, i % 3};
      add(terms, prefix + axes(element), unit, table, elementOf(tensor, element));
    }
  };
  addTensor("Vir-", kEnergyUnit, LogTable::kVirial, &Observables::virial);
  addTensor("Pres-", "bar", LogTable::kPressure, &Observables::pressure);
  add(terms, "#Surf*SurfTen", "bar nm", LogTable::kNone, [](const Observables& o) {
    return (o.pressure[2][2] - (o.pressure[0][0] + o.pressure[1][1]) / 2) * o.box[2][2];
  });
  if (!hasInertia(coupling.barostat)) return;
  for (const Element& element : changingElements(coupling)) {
    add(terms, "Box-Vel-" + axes(element), "nm/ps", LogTable::kNone, elementOf(&Observables::boxVelocity, element));
  }
}

void addDipoleTerms(Terms& terms) {
  constexpr double kDebyePerChargeLength = 48.0320471257;
  for (int d = 0; d < 3; ++d) {
    add(terms, "Mu-" + axis(d), "D", LogTable::kNone,
        [d](const Observables& o) { return kDebyePerChargeLength * o.dipole[d]; });
  }
}

void addGroupPairTerms(Terms& terms, const Topology& topology) {
  constexpr std::array<std::pair<const char*, double GroupPairEnergy::*>, 4> kParts{
      {{"Coul-SR:", &GroupPairEnergy::coulomb},
       {"LJ-SR:", &GroupPairEnergy::lennardJones},
       {"Coul-14:", &GroupPairEnergy::pairCoulomb},
       {"LJ-14:", &GroupPairEnergy::pairLennardJones}}};
  const std::vector<std::string>& names = topology.groups[GroupKind::kEnergy].names;
  for (std::size_t a = 0; a < names.size() && names.size() > 1; ++a) {
    for (std::size_t b = a; b < names.size(); ++b) {
      for (const auto& part : std::span(kParts).first(hasListedPairs(topology) ? 4 : 2)) {
        add(terms, part.first + names[a] + '-' + names[b], kEnergyUnit, LogTable::kGroupPairs,
            [=](const Observables& o) { return o.groupPairs.at(b * (b + 1) / 2 + a).*part.second; });
      }
    }
  }
}

void addBathTerms(Terms& terms, const std::vector<std::string>& names, std::size_t chainLinks) {
  const std::size_t links = std::max<std::size_t>(chainLinks, 1);
  for (std::size_t k = 0; k < names.size() * links; ++k) {
    const std::string name = (chainLinks > 0 ? std::to_string(k % links) + '-' : "") + names[k / links];
    add(terms, "Xi-" + name, "1/ps", LogTable::kNone, [k](const Observables& o) { return o.bathIntegrals.at(k); });
    add(terms, "vXi-" + name, "1/ps", LogTable::kNone, [k](const Observables& o) { return o.bathFrictions.at(k); });
  }
}

void addGroupTerms(Terms& terms, const System& system) {
  const std::vector<std::string>& names = system.topology.groups[GroupKind::kTemperature].names;
  for (std::size_t group = 0; group < names.size(); ++group) {
    add(terms, "T-" + names[group], "K", names.size() > 1 ? LogTable::kTemperatures : LogTable::kNone,
        [group](const Observables& o) { return o.temperatures.at(group); });
  }
  const Thermostat thermostat = system.parameters.temperatureCoupling.thermostat;
  if (thermostat == Thermostat::kNoseHoover && system.parameters.temperatureCoupling.printChainVariables) {
    addBathTerms(terms, names, system.parameters.chainLinks());
  }
  if (thermostat != Thermostat::kVelocityRescale && thermostat != Thermostat::kBerendsen) return;
  for (std::size_t group = 0; group < names.size(); ++group) {
    add(terms, "Lamb-" + names[group], "", LogTable::kNone,
        [group](const Observables& o) { return o.thermostatScaling.at(group); });
  }
}

}  // namespace

EnergyTerms::EnergyTerms(const System& system) {
  addPotentialTerms(terms_, system);
  const bool moves = !system.parameters.reruns;
  if (moves) {
    addTotals(terms_, system);
  } else {
    addDerivatives(terms_, system.parameters.freeEnergy);
  }
  if (system.parameters.pressureCoupling.barostat != Barostat::kNone) addBoxTerms(terms_, system);
  if (moves) addStressTerms(terms_, system.parameters.pressureCoupling);
  if (system.parameters.electrostatics.correctsDipole()) addDipoleTerms(terms_);
  addGroupPairTerms(terms_, system.topology);
  if (moves) addGroupTerms(terms_, system);
}

std::vector<double> EnergyTerms::evaluate(const Observables& observables) const {
  std::vector<double> values;
  values.reserve(terms_.size());
  for (const EnergyTerm& term : terms_) values.push_back(term.value(observables));
  return values;
}

EnergySums::EnergySums(const EnergyTerms& terms) : entries_(terms.all().size()) {
  for (const EnergyTerm& term : terms.all()) averaged_.push_back(term.averaged);
}

void EnergySums::add(std::span<const double> values) {
  // Welford's update: a sample adds n / (n + 1) of its squared distance from the mean of the n before it.
  const auto n = static_cast<double>(count_++);
  for (std::size_t term = 0; term < entries_.size(); ++term) {
    if (!averaged_[term]) continue;
    Entry& entry = entries_[term];
    const double distance = n > 0 ? values[term] - entry.sum / n : 0;
    entry.squaredDeviation += distance * distance * n / (n + 1);
    entry.sum += values[term];
  }
}

void EnergySums::assign(std::int64_t count, std::span<const double> sums, std::span<const double> squaredDeviations) {
  count_ = count;
  for (std::size_t term = 0; term < sums.size(); ++term) {
    entries_.at(term) = {sums[term], squaredDeviations.empty() ? 0 : squaredDeviations[term]};
  }
}

void EnergySums::clear() {
  std::ranges::fill(entries_, Entry{});
  count_ = 0;
}

std::vector<double> EnergySums::each(double Entry::* part) const {
  std::vector<double> values(entries_.size());
  std::ranges::transform(entries_, values.begin(), part);
  return values;
}

std::vector<double> EnergySums::means() const {
  std::vector<double> means = each(&Entry::sum);
  for (double& mean : means) mean /= static_cast<double>(count_);
  return means;
}

}  // namespace brisk
