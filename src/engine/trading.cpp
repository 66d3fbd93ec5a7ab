// How dynamics gives up its configuration between two steps, and takes another.

#include <cmath>
#include <limits>

#include "engine/at_rest.hpp"
#include "engine/dynamics.hpp"

namespace brisk {

Microstate Dynamics::withdraw() {
  if (snapshot_.step != step_) takeSnapshot();
  State state;
  atoms_.download(snapshot_.atoms, state, false, true, Atoms::For::kLeader);
  return {snapshotMoment(), std::move(state.velocities)};
}

void Dynamics::passOn(Microstate& configuration) const {
  if (atoms_.sharing() == nullptr) return;
  Ranks& ranks = atoms_.sharing()->ranks();
  ranks.broadcast(configuration.moment.coupling);
  ranks.broadcast(configuration.moment.positions);
  ranks.broadcast(configuration.velocities);
}

double Dynamics::energyOf(const Microstate& given) {
  Microstate configuration{given.moment, {}};
  passOn(configuration);
  coupling_.restore(configuration.moment.coupling);
  atoms_.load(configuration.moment.positions, {});
  const auto found = AtRest{device_, atoms_, forces_, coupling_, applied_}.evaluate(step_, {.newBox = true});
  return found ? found->potential.total() : std::numeric_limits<double>::infinity();
}

void Dynamics::adopt(Microstate configuration, double warming) {
  passOn(configuration);
  if (atoms_.sharing() != nullptr) atoms_.sharing()->ranks().broadcast(warming);
  const auto scale = static_cast<float>(std::sqrt(warming));
  for (AtomVector& velocity : configuration.velocities) {
    for (float& component : velocity) component *= scale;
  }
  coupling_.restore(coupling_.warmed(std::move(configuration.moment.coupling), warming, snapshot_.coupling));
  atoms_.load(configuration.moment.positions, configuration.velocities);
  takeSnapshot();
}

}  // namespace brisk
