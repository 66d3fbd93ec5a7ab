#include "library/arguments.hpp"

#include <cmath>
#include <format>

#include "engine/evaluator.kernel.h"
#include "engine/support.hpp"
#include "model/error.hpp"
#include "model/validation.hpp"

namespace brisk {

void requireOnePerAtom(std::string_view name, std::size_t size, int atoms) {
  requireArgument(std::cmp_equal(size, atoms), "{} has {} rows, but there are {} atoms.", name, size, atoms);
}

void requireUsableBox(const Matrix& box, const RunParameters& parameters) {
  for (const Vector& row : box) {
    requireArgument(std::abs(row[0]) + std::abs(row[1]) + std::abs(row[2]) < FARTHEST_POSITION,
                    "box is not finite, or is too large.");
  }
  requireArgument(isValidBox(box, Periodicity::kXyz),
                  "box must have its vectors as rows, with a positive diagonal and zeros above it.");
  try {
    requireRoomForCutoff(parameters, box);
  } catch (const Error& error) {
    requireArgument(false, "box: {}", error.what());
  }
}

void refusePosition(int atom) {
  throw std::invalid_argument(
      std::format("positions[{}] is not finite, or is beyond {:g} nm.", atom, FARTHEST_POSITION));
}

void startFrom(const SimulationState& state, System& system) {
  constexpr std::int64_t kFarthestStep = std::int64_t{1} << 53;  // Tables hold steps as doubles.
  const int atoms = system.topology.atomCount;
  requireArgument(state.step >= 0 && state.step < kFarthestStep, "step must be from 0 to 2^53, not {}.", state.step);
  requireUsableBox(state.box, system.parameters);
  requireOnePerAtom("positions", state.positions.size(), atoms);
  if (!state.velocities.empty()) requireOnePerAtom("velocities", state.velocities.size(), atoms);
  const auto size = [](const Float3& v) { return std::abs(v[0]) + std::abs(v[1]) + std::abs(v[2]); };
  for (int atom = 0; atom < atoms; ++atom) {
    if (!(size(state.positions[atom]) < FARTHEST_POSITION)) refusePosition(atom);
    requireArgument(state.velocities.empty() || std::isfinite(size(state.velocities[atom])),
                    "velocities[{}] is not finite.", atom);
  }
  system.parameters.firstStep = state.step;
  system.state = {state.step, system.parameters.timeAt(state.step), state.box, state.positions, state.velocities, {}};
}

}  // namespace brisk
