#include "engine/rerun.hpp"

#include <cmath>

#include "engine/support.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

/// Fields and pulling take their time from a step.
std::int64_t stepAt(const RunParameters& parameters, double time) {
  constexpr double kFarthest = 0x1p60;
  const double steps = parameters.timeStep > 0 ? (time - parameters.timeOrigin) / parameters.timeStep : 0;
  return std::llround(std::clamp(steps, -kFarthest, kFarthest));
}

}  // namespace

Rerun::Result Rerun::evaluate(State& frame, bool wantsForces) {
  requireRoomForCutoff(parameters_, frame.box);
  evaluator_.writePositions(frame.positions);
  if (const std::optional<int> atom = evaluator_.load(frame.box)) {
    throw Error("The position of atom {} is not finite, or is beyond {:g} nm.", *atom + 1, FARTHEST_POSITION);
  }
  // A time in single precision may miss its step, so the frame's own step counts if it fits.
  const bool fits = static_cast<float>(parameters_.timeAt(frame.step)) == static_cast<float>(frame.time);
  const std::int64_t clock = fits ? frame.step : stepAt(parameters_, frame.time);
  Result result{evaluator_.evaluate(clock, true), evaluator_.applied().pullFrames(clock, clock)};
  result.observables.step = frame.step;
  result.observables.time = frame.time;
  for (PullFrame& pulled : result.pulled) pulled.time = frame.time;
  if (wantsForces) {
    frame.forces.resize(frame.positions.size());
    evaluator_.readForces(frame.forces);
  }
  return result;
}

}  // namespace brisk
