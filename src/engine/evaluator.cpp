#include "engine/evaluator.hpp"

#include <bit>

#include "engine/at_rest.hpp"
#include "engine/blow_up.hpp"

namespace brisk {
namespace {

VirtualSites sitesByThemselves(Device& device, Atoms& atoms, const Topology& topology) {
  SiteList list(topology);
  const std::vector<bool> carried(list.sites.size());
  return {device, atoms, std::move(list), carried};
}

kernels::FineTriangle fineInverse(const Matrix& box) {
  const auto [xx, yx, yy, zx, zy, zz] = lowerHalf(box);
  const std::array inverse{1 / xx,          -yx / (xx * yy), 1 / yy, (yx * zy - zx * yy) / (xx * yy * zz),
                           -zy / (yy * zz), 1 / zz};
  std::array<float, 6> high{}, low{};
  for (std::size_t k = 0; k < inverse.size(); ++k) {
    const double element = inverse.at(k) * (1 << kernels::kFractionBits);
    high.at(k) = static_cast<float>(element);
    low.at(k) = static_cast<float>(element - high.at(k));
  }
  return {std::bit_cast<kernels::Triangle>(high), std::bit_cast<kernels::Triangle>(low)};
}

}  // namespace

Evaluator::Evaluator(Device& device, const System& system, const EvaluatorOptions& options)
    : device_(device),
      system_(system),
      options_(options),
      timers_(device, options.timeStages),
      atoms_(device, system),
      field_(device, atoms_, system, options.tuneMesh, timers_),
      coupling_(device, atoms_, system, 1),
      applied_(device, atoms_, system, coupling_.clock(), 1),
      sites_(sitesByThemselves(device, atoms_, system.topology)),
      memory_(coupling_.memory()),
      positions_(device, 3 * atoms_.count()),
      forces_(device, 3 * atoms_.count()),
      findings_(device, kernels::kFindingCount),
      searched_(device, atoms_.count()) {
  field_.keepOnly(options.halves);
}

State Evaluator::loadedState() const {
  State state;
  state.box = box_;
  state.positions.resize(atoms_.count());
  device_.read(positions_.handle(), state.positions.data(), positions_.size() * sizeof(float));
  return state;
}

std::optional<int> Evaluator::load(const Matrix& box) {
  if (std::exchange(box_, box) != box) {
    Coupling::setBox(memory_, box);
    coupling_.restore(memory_);
    needsSearch_ = newBox_ = true;
  }
  const Slots& s = atoms_.slots();
  timers_.time("Load positions", Queue::kMain, [&] {
    importPositions_(Queue::kMain, atoms_.count(), fineInverse(box), positions_, s.slotOf, s.positions, findings_);
    if (options_.placeSites) sites_.placeAll();
    if (needsSearch_) return;
    followLists_(Queue::kMain, atoms_.count(), field_.listPlan().longestMove(), s.cell, searched_.positions, s.slotOf,
                 s.positions, findings_);
  });
  if (const std::vector<int> found = findings_.read(); found != std::vector<int>(found.size())) {
    findings_.clear();
    needsSearch_ = true;
    if (found[kernels::kFoundBadAtom] != 0) return found[kernels::kFoundBadAtom] - 1;
  }
  if (!plannedBox_ || outgrowsPlan(box, *plannedBox_)) {
    const State state = loadedState();
    plannedBox_.reset();
    needsSearch_ = newBox_ = true;
    atoms_.slots().status.clear();
    device_.forgetReplays();
    atoms_.plan(state);
    field_.plan(state, 0, options_.listMargin);
    plannedBox_ = box;
  }
  return std::nullopt;
}

Observables Evaluator::evaluate(std::int64_t step, bool wantsEnergies) {
  if (field_.narrowForcesIfDue()) device_.forgetReplays();
  const auto collect = [&](const AtRest::Work& work) {
    const Slots& s = atoms_.slots();
    if (work.search) atoms_.save(searched_);
    sites_.spreadForces(work.energies);
    exportForces_(Queue::kMain, atoms_.count(), s.forceLayout, s.slotOf, s.forces, forces_);
  };
  // Lists that fail to grow are of no more use, so the next call then plans anew.
  const std::optional<Matrix> planned = std::exchange(plannedBox_, std::nullopt);
  std::optional<Observables> found = AtRest{device_, atoms_, field_, coupling_, applied_, !timers_.on()}.evaluate(
      step, {std::exchange(newBox_, false), std::exchange(needsSearch_, false), wantsEnergies},
      [&](const AtRest::Work& work) { timers_.time("Collect forces", Queue::kMain, [&] { collect(work); }); });
  plannedBox_ = planned;
  timers_.collect();
  if (found) return std::move(*found);
  const std::string overlap = describeOverlap(system_, loadedState());
  throw Error("A force is not finite, or too large to sum{}.", overlap.empty() ? "" : ": " + overlap);
}

}  // namespace brisk
