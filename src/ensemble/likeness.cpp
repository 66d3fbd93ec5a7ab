#include "ensemble/likeness.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/error.hpp"
#include "model/perturbation.hpp"
#include "model/schedule.hpp"
#include "model/text.hpp"
#include "motion/constraint_graph.hpp"

namespace brisk {

Likeness::Likeness(const System& system, std::int64_t firstStep) {
  const RunParameters& p = system.parameters;
  if (p.minimises() || p.reruns) throw Error("Replica exchange needs dynamics, not a minimisation or a rerun.");
  if (p.temperatureCoupling.ensemble != EnsembleTemperature::kConstant ||
      !(p.temperatureCoupling.ensembleTemperature > 0) || p.anneals()) {
    throw Error("Replica exchange needs a thermostat with one constant temperature above 0.");
  }
  if (p.freeEnergy.grows()) throw Error("Replica exchange needs a constant lambda. Set delta-lambda to 0.");

  add("first and last step", firstStep, Schedule(p).lastStep());
  add("integrator and dt", p.integrator, p.timeStep);
  add("pbc", p.periodicity);
  add("coulombtype, rcoulomb and ewald-rtol", p.electrostatics.method, p.electrostatics.cutoff,
      p.electrostatics.ewaldTolerance);
  add("use of energygrps", system.topology.hasEnergyGroups());
  addAtoms(system);
  addCoupling(system);
}

std::vector<double>& Likeness::valuesOf(std::string_view name) {
  const auto found = std::ranges::find(traits_, name, &Trait::name);
  return found != traits_.end() ? found->values : traits_.emplace_back(Trait{std::string(name), {}}).values;
}

void Likeness::addMatrix(std::string_view name, const Matrix& matrix) {
  for (const auto& [x, y, z] : matrix) add(name, x, y, z);
}

void Likeness::addAtoms(const System& system) {
  const Topology& topology = system.topology;
  topology.forEachAtom([&](int index, const Atom& atom) {
    add("atoms and their masses", startingMass(system.parameters, atom));
    add("temperature and freeze groups", topology.groups[GroupKind::kTemperature].of(index), frozenAxes(system, index));
  });
  const double lambda = lambdasAt(system.parameters.freeEnergy, 0)[LambdaComponent::kBonded];
  constexpr std::string_view kRigid = "constraints and virtual sites";
  for (const Term term : allOf<Term>()) {
    if (!isConstraint(term) && !isVirtualSite(term)) continue;
    add(kRigid, topology.interactionCount(term));
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      const auto& [a, b] = topology.termParameters[parameters];
      for (const int atom : atoms) add(kRigid, atom);
      add(kRigid, isConstraint(term) ? std::lerp(a[0], b[0], lambda) : a[0], a[1], a[2]);
    });
  }
}

void Likeness::addCoupling(const System& system) {
  const TemperatureCoupling& temperature = system.parameters.temperatureCoupling;
  const PressureCoupling& pressure = system.parameters.pressureCoupling;
  add("tcoupl and nsttcouple", temperature.thermostat, temperature.groups.size(), system.parameters.chainLinks(),
      temperature.thermostat == Thermostat::kNone ? 0 : temperature.interval);
  constexpr std::string_view kBarostat = "pcoupl, pcoupltype and nstpcouple";
  add(kBarostat, pressure.barostat);
  if (pressure.barostat == Barostat::kNone) return addMatrix("box, which no barostat changes", system.state.box);
  add(kBarostat, pressure.geometry, pressure.interval);

  // Only a hydrostatic pressure does the work p V. That of another cancels if the conditions are the same.
  const Matrix& reference = pressure.referencePressure;
  const double p = reference[0][0];
  if (pressure.geometry != PressureGeometry::kSurfaceTension && reference == Matrix{{{p, 0, 0}, {0, p, 0}, {0, 0, p}}})
    return;
  constexpr std::string_view kStress = "ref-t and ref-p, where ref-p is not hydrostatic";
  add(kStress, temperature.ensembleTemperature);
  addMatrix(kStress, reference);
}

void Likeness::requireLike(const Likeness& first) const {
  std::set<std::string_view> different;
  for (const auto& [one, other] : {std::pair{this, &first}, {&first, this}}) {
    for (const Trait& trait : one->traits_) {
      if (!std::ranges::contains(other->traits_, trait)) different.insert(trait.name);
    }
  }
  if (different.empty()) return;
  throw Error("For replica exchange, these must be as in the first folder:\n  {}", joined(different, "\n  "));
}

}  // namespace brisk
