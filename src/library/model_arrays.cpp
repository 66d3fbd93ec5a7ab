// A system from a caller's arrays, as one molecule.

#include <cmath>
#include <format>
#include <ranges>
#include <set>

#include "library/arguments.hpp"
#include "mesh/mesh_plan.hpp"
#include "model/text.hpp"

namespace brisk {
namespace {

struct TermKind {
  std::string_view name;
  Term term;
  int parameters;
};

constexpr std::array kTermKinds{TermKind{"bond", Term::kBond, 2},
                                TermKind{"angle", Term::kAngle, 2},
                                TermKind{"urey-bradley", Term::kUreyBradley, 4},
                                TermKind{"dihedral", Term::kProperDihedral, 3},
                                TermKind{"ryckaert-bellemans", Term::kRyckaertBellemans, 6},
                                TermKind{"improper", Term::kImproperDihedral, 2},
                                TermKind{"pair", Term::kPair, 2},
                                TermKind{"constraint", Term::kConstraint, 1},
                                TermKind{"settle", Term::kSettle, 2}};

void requireFinite(std::string_view name, std::span<const double> values) {
  for (std::size_t n = 0; n < values.size(); ++n) {
    requireArgument(std::isfinite(static_cast<float>(values[n])), "{}[{}] is not finite.", name, n);
  }
}

double positive(std::string_view name, double value) {
  requireArgument(value > 0 && std::isfinite(value), "{} must be positive, not {}.", name, value);
  return value;
}

void requireDistinctAtoms(std::string_view name, std::size_t row, std::span<const int> atoms, int atomCount) {
  for (const int atom : atoms) {
    requireArgument(atom >= 0 && atom < atomCount, "{}: row {} has atom {}, but atoms are 0 to {}.", name, row, atom,
                    atomCount - 1);
    requireArgument(std::ranges::count(atoms, atom) == 1, "{}: row {} has atom {} twice.", name, row, atom);
  }
}

void setLennardJones(const ModelArrays& arrays, Topology& topology) {
  const auto types = static_cast<std::size_t>(std::sqrt(arrays.c6.size()));
  requireArgument(types > 0 && types * types == arrays.c6.size(), "c6 must be a square table, but has {} entries.",
                  arrays.c6.size());
  requireArgument(arrays.c12.size() == arrays.c6.size(), "c12 has {} entries, but c6 has {}.", arrays.c12.size(),
                  arrays.c6.size());
  for (const auto& [name, table] : {std::pair{"c6", &arrays.c6}, {"c12", &arrays.c12}}) {
    requireFinite(name, *table);
    for (std::size_t n = 0; n < table->size(); ++n) {
      requireArgument((*table)[n] == (*table)[n % types * types + n / types],
                      "{} is not symmetric for the types {} and {}.", name, n / types, n % types);
    }
  }
  topology.typeCount = static_cast<int>(types);
  for (std::size_t n = 0; n < arrays.c6.size(); ++n) topology.lennardJones.push_back({arrays.c6[n], arrays.c12[n]});
}

std::vector<Atom> atomsOf(const ModelArrays& arrays, const Topology& topology) {
  requireOnePerAtom("masses", arrays.masses.size(), topology.atomCount);
  requireOnePerAtom("charges", arrays.charges.size(), topology.atomCount);
  requireOnePerAtom("types", arrays.types.size(), topology.atomCount);
  requireFinite("masses", arrays.masses);
  requireFinite("charges", arrays.charges);
  std::vector<Atom> atoms(topology.atomCount);
  for (int n = 0; n < topology.atomCount; ++n) {
    Atom& atom = atoms[n];
    atom.mass = atom.massB = arrays.masses[n];
    atom.charge = atom.chargeB = arrays.charges[n];
    atom.type = atom.typeB = arrays.types[n];
    requireArgument(atom.mass > 0, "masses[{}] must be positive, not {}.", n, atom.mass);
    requireArgument(atom.type >= 0 && atom.type < topology.typeCount, "types[{}] is {}, but c6 has the types 0 to {}.",
                    n, atom.type, topology.typeCount - 1);
    atom.name = std::format("index {}", n);  // The engine's messages count atoms from 1.
  }
  return atoms;
}

Exclusions exclusionsOf(const ModelArrays& arrays, int atomCount) {
  std::vector<std::pair<int, int>> pairs;
  for (std::size_t row = 0; row < arrays.exclusions.size(); ++row) {
    requireDistinctAtoms("exclusions", row, arrays.exclusions[row], atomCount);
    const auto [a, b] = arrays.exclusions[row];
    pairs.insert(pairs.end(), {{a, b}, {b, a}});
  }
  for (int atom = 0; atom < atomCount; ++atom) pairs.emplace_back(atom, atom);
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  Exclusions exclusions{std::vector<int>(atomCount + 1), {}};
  for (const auto& [atom, other] : pairs) {
    exclusions.atoms.push_back(other);
    exclusions.starts[atom + 1] = static_cast<int>(exclusions.atoms.size());
  }
  return exclusions;
}

void addTerms(const TermArrays& given, Topology& topology) {
  const auto* kind = std::ranges::find(kTermKinds, given.kind, &TermKind::name);
  requireArgument(kind != kTermKinds.end(), "terms has the kind '{}', which is none of {}.", given.kind,
                  joined(kTermKinds | std::views::transform(&TermKind::name), ", "));
  const std::string name = std::format("terms['{}']", given.kind);
  const std::size_t width = info(kind->term).atomCount, rows = given.atoms.size() / width;
  requireArgument(given.atoms.size() == rows * width && given.parameters.size() == rows * kind->parameters,
                  "{} needs {} atoms and {} parameters for each row, but has {} and {} in all.", name, width,
                  kind->parameters, given.atoms.size(), given.parameters.size());
  requireFinite(name + ": parameters", given.parameters);
  InteractionList& list = topology.moleculeTypes[0].interactions[kind->term];
  list.atoms.append_range(given.atoms);
  for (std::size_t row = 0; row < rows; ++row) {
    requireDistinctAtoms(name, row, std::span(given.atoms).subspan(row * width, width), topology.atomCount);
    TermParameters::Values p{};
    std::copy_n(&given.parameters[row * kind->parameters], kind->parameters, p.begin());
    requireArgument(kind->term != Term::kProperDihedral || p[2] == std::round(p[2]),
                    "{}: row {} has a multiplicity of {}, which is no integer.", name, row, p[2]);
    requireArgument(kind->term != Term::kConstraint || p[0] > 0, "{}: row {} has no positive length.", name, row);
    requireArgument(kind->term != Term::kSettle || (p[1] > 0 && p[1] < 2 * p[0]),
                    "{}: the distances of row {} make no triangle.", name, row);
    list.parameters.push_back(static_cast<int>(topology.termParameters.size()));
    topology.termParameters.push_back({p, p});
  }
}

Topology topologyOf(const ModelArrays& arrays) {
  requireArgument(!arrays.positions.empty(), "positions is empty.");
  requireArgument(std::isfinite(arrays.pairChargeScale), "pairChargeScale is not finite.");
  Topology topology;
  topology.atomCount = static_cast<int>(arrays.positions.size());
  topology.pairChargeScale = arrays.pairChargeScale;
  for (AtomGroups& groups : topology.groups.values) groups.names = {"System"};
  setLennardJones(arrays, topology);
  topology.moleculeTypes.push_back(
      {"System", atomsOf(arrays, topology), {{"SYS", 1}}, exclusionsOf(arrays, topology.atomCount), {}});
  topology.blocks.emplace_back().moleculeCount = 1;
  for (const TermArrays& terms : arrays.terms) addTerms(terms, topology);
  return topology;
}

/// A pair that is constrained twice counts once.
double constraintCount(const Topology& topology) {
  std::set<std::pair<int, int>> pairs;
  for (const Term term : {Term::kConstraint, Term::kSettle}) {
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int) {
      for (std::size_t k = 0; k < atoms.size(); ++k) pairs.insert(std::minmax(atoms[k], atoms[(k + 1) % atoms.size()]));
    });
  }
  return static_cast<double>(pairs.size());
}

RunParameters parametersOf(const ModelArrays& arrays, const Topology& topology) {
  constexpr int kEnergyInterval = 100, kThermostatInterval = 10;
  RunParameters p;
  p.pairList.radius = p.electrostatics.cutoff = p.lennardJones.cutoff = positive("cutoff", arrays.cutoff);
  requireArgument(arrays.electrostatics == "pme" || arrays.electrostatics == "reaction-field",
                  "electrostatics must be 'pme' or 'reaction-field', not '{}'.", arrays.electrostatics);
  p.electrostatics.method = arrays.electrostatics == "pme" ? CoulombMethod::kPme : CoulombMethod::kReactionField;
  requireArgument(arrays.ewaldTolerance >= 1e-9 && arrays.ewaldTolerance <= 0.1,
                  "ewaldTolerance must be from 1e-9 to 0.1, not {}.", arrays.ewaldTolerance);
  p.electrostatics.ewaldTolerance = arrays.ewaldTolerance;
  p.mesh.spacing = positive("meshSpacing", arrays.meshSpacing);
  requireUsableBox(arrays.box, p);
  for (int d = 0; d < 3 && p.electrostatics.method == CoulombMethod::kPme; ++d) {
    const auto [x, y, z] = arrays.box.at(d);
    const double points = std::ceil(std::hypot(x, y, z) / p.mesh.spacing);
    requireArgument(points < 1e5, "meshSpacing is too fine for the box.");
    p.mesh.size.at(d) = sizeForFft(std::max(static_cast<int>(points), 2 * p.mesh.order));
  }
  if (arrays.dispersionCorrection) p.lennardJones.dispersionCorrection = DispersionCorrection::kEnergyAndPressure;

  p.timeStep = positive("timeStep", arrays.timeStep);
  p.seed = arrays.seed;
  p.output.energyCalculation = kEnergyInterval;
  p.motionRemoval = {MotionRemovalMode::kLinear, kEnergyInterval};
  TemperatureGroup& group = p.temperatureCoupling.groups.emplace_back();
  group.degreesOfFreedom = std::max(3.0 * topology.atomCount - 3 - constraintCount(topology), 0.0);
  if (arrays.temperature) {
    p.temperatureCoupling.thermostat = Thermostat::kVelocityRescale;
    p.temperatureCoupling.interval = kThermostatInterval;
    group.referenceTemperature = positive("temperature", *arrays.temperature);
    group.couplingTime = positive("couplingTime", arrays.couplingTime);
  }
  return p;
}

}  // namespace

Model Model::fromArrays(const ModelArrays& arrays) {
  System system;
  system.topology = topologyOf(arrays);
  system.parameters = parametersOf(arrays, system.topology);
  startFrom({0, arrays.box, arrays.positions, arrays.velocities}, system);
  return Model(std::move(system));
}

}  // namespace brisk
