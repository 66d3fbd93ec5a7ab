#include "reference/forces.hpp"

#include "reference/geometry.hpp"

namespace brisk::reference {

Configuration::Configuration(const System& system, const State& state)
    : topology(system.topology), parameters(system.parameters), box(state.box) {
  for (const AtomVector& position : state.positions) positions.push_back(toDouble(position));
}

void Result::addForce(int atom, const Vector& position, const Vector& force) {
  forces[atom] = forces[atom] + force;
  for (int d = 0; d < 3; ++d) virial[d] = virial[d] - 0.5 * position[d] * force;
}

Result operator+(Result sum, const Result& other) {
  for (const Term term : allOf<Term>()) sum.energy.listed[term] += other.energy.listed[term];
  sum.energy.pairCoulomb += other.energy.pairCoulomb;
  sum.energy.lennardJones += other.energy.lennardJones;
  sum.energy.coulomb += other.energy.coulomb;
  sum.energy.coulombReciprocal += other.energy.coulombReciprocal;
  for (std::size_t i = 0; i < sum.forces.size(); ++i) sum.forces[i] = sum.forces[i] + other.forces[i];
  for (int d = 0; d < 3; ++d) sum.virial[d] = sum.virial[d] + other.virial[d];
  return sum;
}

Result evaluate(const Configuration& configuration) {
  return lennardJones(configuration) + coulomb(configuration) + listed(configuration);
}

double relativeForceError(const std::vector<AtomVector>& forces, const Result& reference) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < reference.forces.size(); ++i) {
    const Vector difference = toDouble(forces.at(i)) - reference.forces[i];
    error += dot(difference, difference);
    size += dot(reference.forces[i], reference.forces[i]);
  }
  return std::sqrt(error / size);
}

}  // namespace brisk::reference
