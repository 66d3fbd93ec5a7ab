#include "engine/landscape.hpp"

#include "engine/at_rest.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

using Queue::kMain;
constexpr int kAtomsPerPart = 128;
/// In nm. The atom that goes farthest usually takes ten or more steps for half of this.
constexpr double kDescentListMargin = 0.14;

}  // namespace

Landscape::Landscape(Device& device, const System& system)
    : device_(device),
      box_(system.state.box),
      timers_(device, false),
      atoms_(device, system),
      forces_(device, atoms_, system, false, timers_),
      coupling_(device, atoms_, system, 1),
      applied_(device, atoms_, system, coupling_.clock(), 1),
      update_(device, atoms_, coupling_, system),
      base_(device, atoms_.count()),
      trial_(device, atoms_.count()),
      searched_(device, atoms_.count()),
      findings_(device, kernels::kFindingCount),
      direction_(device, atoms_.count()),
      earlierForces_(device, atoms_.count()),
      parts_(device, (atoms_.count() + kAtomsPerPart - 1) / kAtomsPerPart) {
  device_.forgetReplays();
  update_.followSort();
  stopAtoms_(kMain, atoms_.slots().count, atoms_.slots().velocities);
  if (!system.parameters.constraints.continuation && !move()) {
    throw Error("The starting structure cannot be made to satisfy the constraints.");
  }
  update_.sites().placeAll();
  forces_.plan(system.state, 0, kDescentListMargin);
}

std::vector<int> Landscape::takeStatus() {
  Buffer<int>& buffer = atoms_.slots().status;
  std::vector<int> status = buffer.read();
  if (std::ranges::any_of(status, [](int entry) { return entry != 0; })) buffer.clear();
  return status;
}

bool Landscape::move() {
  kernels::UpdateTask task{};
  task.drift = 1;
  task.constrain = task.move = 1;
  update_.enqueue(task);
  update_.sites().place();
  return takeStatus()[kernels::kFailedStep] == 0;
}

std::optional<Landscape::Point> Landscape::tryMove(double length) {
  const Slots& s = atoms_.slots();
  aimAtoms_(kMain, atoms_.count(), static_cast<float>(length), s.slotOf, base_.positions, direction_, s.positions,
            s.velocities);
  return move() ? evaluate() : std::nullopt;
}

bool Landscape::listsHold() {
  const Slots& s = atoms_.slots();
  followLists_(kMain, atoms_.count(), forces_.listPlan().longestMove(), s.cell, searched_.positions, s.slotOf,
               s.positions, findings_);
  if (findings_.read()[kernels::kFoundFarMove] == 0) return true;
  findings_.clear();
  return false;
}

std::optional<Landscape::Point> Landscape::evaluate() {
  const bool first = !std::exchange(evaluated_, true);
  if (forces_.narrowForcesIfDue()) device_.forgetReplays();
  const auto project = [&](const AtRest::Work& work) {
    if (work.search) {
      update_.followSort();
      atoms_.save(searched_);
    }
    update_.sites().spreadForces(true);
    stopAtoms_(kMain, atoms_.slots().count, atoms_.slots().velocities);
    kernels::UpdateTask task{};
    task.kick = task.drift = 1;
    task.virialScale = -0.5F;
    task.constrain = task.project = 1;
    update_.enqueue(task);
  };
  std::optional<Observables> observables = AtRest{device_, atoms_, forces_, coupling_, applied_, true}.evaluate(
      0, {.newBox = first, .search = first || !listsHold()}, project);
  if (!observables || takeStatus()[kernels::kFailedStep] != 0) return std::nullopt;
  atoms_.save(trial_);
  return Point{std::move(*observables), productsOf(trial_.velocities, direction_)};
}

kernels::Products Landscape::turn(double share) {
  secants_.clear();
  mix(1, base_.velocities, share, direction_);
  mix(1, base_.velocities, 0, earlierForces_);
  return productsOf(base_.velocities, direction_);
}

// The two-loop recursion of Nocedal (1980), from an inverse Hessian of s y / y y for the newest secant.
kernels::Products Landscape::turnByCurvature(double length, int depth) {
  const Vectors& forces = base_.velocities;
  if (depth < 1) return turn(0);
  if (std::ssize(secants_) < depth) secants_.push_back({{device_, direction_.size()}, {device_, direction_.size()}});
  std::ranges::rotate(secants_, secants_.end() - 1);
  Secant& newest = secants_.front();
  mix(length, direction_, 0, newest.move);
  mix(1, earlierForces_, 0, newest.fall);
  mix(-1, forces, 1, newest.fall);
  const kernels::Products products = productsOf(newest.fall, newest.move);
  newest.curvature = products.fd;
  if (!(newest.curvature > 0)) return turn(0);

  mix(1, forces, 0, earlierForces_);
  mix(1, forces, 0, direction_);
  std::vector<double> shares;
  for (const Secant& secant : secants_) {
    shares.push_back(productsOf(secant.move, direction_).fd / secant.curvature);
    mix(-shares.back(), secant.fall, 1, direction_);
  }
  mix(0, forces, products.fd / products.ff, direction_);
  for (std::size_t k = secants_.size(); k-- > 0;) {
    const Secant& secant = secants_[k];
    mix(shares[k] - productsOf(secant.fall, direction_).fd / secant.curvature, secant.move, 1, direction_);
  }
  return productsOf(forces, direction_);
}

void Landscape::mix(double a, const Vectors& x, double b, Vectors& y) {
  mixVectors_(kMain, atoms_.count(), static_cast<float>(a), x, static_cast<float>(b), y);
}

kernels::Products Landscape::productsOf(const Vectors& forces, const Vectors& direction) {
  sumProducts_(kMain, static_cast<int>(parts_.size()), kAtomsPerPart, atoms_.count(), forces, direction, earlierForces_,
               parts_);
  kernels::Products sum{};
  for (const kernels::Products& part : parts_.read()) kernels::mergeProducts(&sum, part);
  return sum;
}

State Landscape::base() const {
  State state;
  state.box = box_;
  atoms_.download(base_, state, true, true);
  state.forces = std::exchange(state.velocities, {});
  return state;
}

}  // namespace brisk
