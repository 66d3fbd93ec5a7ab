#include "model/perturbation.hpp"

#include <cmath>

namespace brisk {

double progressAt(const FreeEnergy& settings, std::int64_t step) {
  const double legs = std::max(static_cast<double>(settings.states.size()) - 1, 1.0);
  const double start = settings.initialState >= 0 ? settings.initialState / legs : settings.initialLambda;
  return start + static_cast<double>(step) * settings.lambdaPerStep;
}

Lambdas lambdasAt(const FreeEnergy& settings, std::int64_t step) {
  Lambdas lambdas;
  if (!settings.enabled) return lambdas;
  const std::vector<Lambdas>& states = settings.states;
  if (!settings.grows() && settings.initialState >= 0) return states[settings.initialState];
  const double progress = std::clamp(progressAt(settings, step), 0.0, 1.0);
  lambdas.values.fill(progress);
  if (!settings.grows() || states.empty()) return lambdas;

  const double place = progress * static_cast<double>(states.size() - 1);
  const auto before = static_cast<std::size_t>(place), after = std::min(before + 1, states.size() - 1);
  for (const LambdaComponent component : allOf<LambdaComponent>()) {
    lambdas[component] = std::lerp(states[before][component], states[after][component], place - std::floor(place));
  }
  return lambdas;
}

std::span<const Lambdas> foreignStates(const FreeEnergy& settings) {
  const std::span<const Lambdas> all = settings.states;
  if (settings.neighbours < 0 || settings.initialState < 0 || settings.initialLambda >= 0) return all;
  const std::size_t own = settings.initialState, reach = settings.neighbours, first = own - std::min(own, reach);
  return all.first(std::min(own + reach + 1, all.size())).subspan(first);
}

double reportedDerivative(const FreeEnergy& settings, const Lambdas& derivatives, LambdaComponent component) {
  double sum = derivatives[component];
  if (component != LambdaComponent::kRemaining) return sum;
  for (const LambdaComponent other : allOf<LambdaComponent>()) {
    if (other != component && !settings.separateDerivative[other]) sum += derivatives[other];
  }
  return sum;
}

bool isPerturbed(const FreeEnergy& settings, const Atom& atom) {
  return settings.enabled && (atom.mass != atom.massB || atom.charge != atom.chargeB || atom.type != atom.typeB);
}

bool hasPerturbedAtoms(const System& system) {
  return perturbs(system, &Atom::mass, &Atom::massB) || perturbs(system, &Atom::charge, &Atom::chargeB) ||
         perturbs(system, &Atom::type, &Atom::typeB);
}

bool perturbs(const System& system, Term term) {
  const FreeEnergy& settings = system.parameters.freeEnergy;
  if (!settings.enabled) return false;
  bool found = false;
  system.topology.forEachInteraction(term, [&](std::span<const int>, int parameters) {
    found = found || isPerturbed(settings, system.topology.termParameters[parameters]);
  });
  return found;
}

double startingMass(const RunParameters& parameters, const Atom& atom) {
  if (!isPerturbed(parameters.freeEnergy, atom)) return atom.mass;
  return std::lerp(atom.mass, atom.massB,
                   lambdasAt(parameters.freeEnergy, parameters.firstStep)[LambdaComponent::kMass]);
}

System stateB(const System& system) {
  System other{system.topology, system.parameters, {}};
  for (MoleculeType& type : other.topology.moleculeTypes) {
    for (Atom& atom : type.atoms) {
      atom.mass = atom.massB;
      atom.charge = atom.chargeB;
      atom.type = atom.typeB;
    }
  }
  for (TermParameters& parameters : other.topology.termParameters) parameters.a = parameters.b;
  for (MoleculeBlock& block : other.topology.blocks) {
    if (!block.restraintPositionsB.empty()) block.restraintPositions = block.restraintPositionsB;
  }
  PressureCoupling& coupling = other.parameters.pressureCoupling;
  if (!coupling.restraintCentresB.empty()) coupling.restraintCentres = coupling.restraintCentresB;
  return other;
}

}  // namespace brisk
