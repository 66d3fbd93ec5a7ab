#pragma once

#include <cstdint>
#include <span>

#include "model/system.hpp"

// What follows from a run's free-energy settings. Without them, lambda is 0 and nothing is perturbed.

namespace brisk {

/// In slow growth, lambda counts from step 0 and runs through the states at an even pace. It stays within [0, 1].
[[nodiscard]] Lambdas lambdasAt(const FreeEnergy& settings, std::int64_t step);
/// How far slow growth has come at a step: 0 at the first state and 1 at the last.
[[nodiscard]] double progressAt(const FreeEnergy& settings, std::int64_t step);

/// The states to which energy differences are reported.
[[nodiscard]] std::span<const Lambdas> foreignStates(const FreeEnergy& settings);

/// The derivative that is reported for a component. That of kRemaining includes all without a path of their own.
[[nodiscard]] double reportedDerivative(const FreeEnergy& settings, const Lambdas& derivatives,
                                        LambdaComponent component);

[[nodiscard]] bool isPerturbed(const FreeEnergy& settings, const Atom& atom);
[[nodiscard]] inline bool isPerturbed(const FreeEnergy& settings, const TermParameters& parameters) {
  return settings.enabled && parameters.a != parameters.b;
}

/// Whether a property, such as Atom::charge and Atom::chargeB, differs between the states for any atom.
template <class Value>
[[nodiscard]] bool perturbs(const System& system, Value Atom::* a, Value Atom::* b) {
  const Topology& topology = system.topology;
  return system.parameters.freeEnergy.enabled && std::ranges::any_of(topology.blocks, [&](const MoleculeBlock& block) {
           return std::ranges::any_of(topology.typeOf(block).atoms,
                                      [&](const Atom& atom) { return atom.*a != atom.*b; });
         });
}
[[nodiscard]] bool hasPerturbedAtoms(const System& system);
[[nodiscard]] bool perturbs(const System& system, Term term);
[[nodiscard]] inline bool perturbsConstraints(const System& system) {
  return perturbs(system, Term::kConstraint) || perturbs(system, Term::kConstraintWithoutBond);
}

/// An atom's mass at the first step.
[[nodiscard]] double startingMass(const RunParameters& parameters, const Atom& atom);

/// A system without coordinates whose state A is this one's state B.
[[nodiscard]] System stateB(const System& system);

}  // namespace brisk
