#include "engine/rerun.hpp"

#include <cmath>

#include "engine/at_rest.hpp"
#include "engine/blow_up.hpp"
#include "engine/support.hpp"

namespace brisk {
namespace {

VirtualSites uncarriedSites(Device& device, Atoms& atoms, const Topology& topology) {
  SiteList list(topology);
  const std::vector<bool> carried(list.sites.size());
  return {device, atoms, std::move(list), carried};
}

/// Fields and pulling take their time from a step.
std::int64_t stepAt(const RunParameters& parameters, double time) {
  constexpr double kFarthest = 0x1p60;
  const double steps = parameters.timeStep > 0 ? (time - parameters.timeOrigin) / parameters.timeStep : 0;
  return std::llround(std::clamp(steps, -kFarthest, kFarthest));
}

}  // namespace

Rerun::Rerun(Device& device, const System& system, bool placeSites)
    : device_(device),
      system_(system),
      placeSites_(placeSites),
      timers_(device, false),
      atoms_(device, system),
      forces_(device, atoms_, system, false, timers_),
      coupling_(device, atoms_, system, 1),
      applied_(device, atoms_, system, coupling_.clock(), 1),
      sites_(uncarriedSites(device, atoms_, system.topology)),
      memory_(coupling_.memory()) {}

void Rerun::load(const State& frame) {
  if (frame.box != box_) {
    requireRoomForCutoff(system_.parameters, frame.box);
    Coupling::setBox(memory_, frame.box);
    coupling_.restore(memory_);
  }
  atoms_.load(fixedPositionsOf(frame), {});
  if (placeSites_) sites_.placeAll();
  if (!plannedBox_ || outgrowsPlan(frame.box, *plannedBox_)) {
    atoms_.plan(frame);
    forces_.plan(frame, 0);
    plannedBox_ = frame.box;
  }
}

Rerun::Result Rerun::evaluate(State& frame, bool wantsForces) {
  load(frame);
  const bool newBox = std::exchange(box_, frame.box) != frame.box;
  // A time in single precision may miss its step, so the frame's own step counts if it fits.
  const RunParameters& parameters = system_.parameters;
  const bool fits = static_cast<float>(parameters.timeAt(frame.step)) == static_cast<float>(frame.time);
  const std::int64_t clock = fits ? frame.step : stepAt(parameters, frame.time);
  const auto found = AtRest{device_, atoms_, forces_, coupling_, applied_}.evaluate(clock, newBox, [&] {
    if (!wantsForces) return;
    sites_.spreadForces(false);
    atoms_.saveForces();
  });
  if (!found) {
    const std::string overlap = describeOverlap(system_, frame);
    throw Error("A force is not finite, or too large to sum{}.", overlap.empty() ? "" : ": " + overlap);
  }
  if (wantsForces) frame.forces = atoms_.downloadForces();
  Result result{*found, applied_.pullFrames(clock, clock)};
  result.observables.step = frame.step;
  result.observables.time = frame.time;
  for (PullFrame& pulled : result.pulled) pulled.time = frame.time;
  return result;
}

}  // namespace brisk
