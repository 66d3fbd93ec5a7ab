#include "motion/update.hpp"

#include <algorithm>

#include "motion/constraint_graph.hpp"

namespace brisk {
namespace {

using Queue::kMain;
constexpr int kPatchThreads = 128;
constexpr int kWholeNetworkThreads = 256;

template <class T>
int countOf(const Buffer<T>& buffer) {
  return static_cast<int>(buffer.size());
}

int featuresOf(const RunParameters& parameters, const UpdatePlan& plan) {
  int features = 0;
  if (std::ranges::contains(plan.carried, true)) features |= kernels::kCarriedSites;
  if (parameters.temperatureCoupling.thermostat == Thermostat::kNoseHoover ||
      parameters.pressureCoupling.barostat == Barostat::kParrinelloRahman) {
    features |= kernels::kFriction;
  }
  if (parameters.hasFrozenAtoms()) features |= kernels::kFrozenAtoms;
  if (parameters.integrator == Integrator::kStochastic) return features | kernels::kLangevin;
  return parameters.integrator == Integrator::kLeapFrog ? features : features | kernels::kProjection;
}

std::vector<kernels::AcceleratedAtom> acceleratedAtomsOf(const System& system) {
  std::vector<kernels::AcceleratedAtom> atoms;
  if (system.parameters.accelerations.empty()) return atoms;
  system.topology.forEachAtom([&](int index, const Atom& atom) {
    const Vector& a = system.parameters.accelerations.at(system.topology.groups[GroupKind::kAcceleration].of(index));
    if (atom.mass > 0 && a != Vector{}) atoms.push_back({kernels::vec4(a[0], a[1], a[2], 0), index});
  });
  return atoms;
}

}  // namespace

Update::Update(Device& device, Atoms& atoms, const Coupling& coupling, const System& system)
    : Update(device, atoms, coupling, system, UpdatePlan(system)) {}

Update::Update(Device& device, Atoms& atoms, const Coupling& coupling, const System& system, UpdatePlan plan)
    : device_(device),
      atoms_(atoms),
      coupling_(coupling),
      features_(featuresOf(system.parameters, plan)),
      sites_(device, atoms, std::move(plan.sites), plan.carried),
      atomUnits_(device, plan.units),
      unitCount_(device, 1),
      ownUnits_(countOf(atomUnits_)),
      siteWeights_(device, plan.siteWeights),
      accelerated_(device, atoms, acceleratedAtomsOf(system), [](const auto& row) { return row.atom; }),
      patches_(device, atoms, plan.patches, [&](const auto& row) { return plan.members[row.firstMember].index; }),
      wholeNetworks_(device, atoms, plan.wholeNetworks,
                     [&](const auto& row) { return plan.members[row.firstMember].index; }),
      scratch_(device, plan.scratchLength),
      atomMembers_(device, plan.members),
      members_(device, plan.members.size()),
      staged_(device, plan.hasHalos ? plan.members.size() : 0),
      links_(device, plan.links),
      colourEnds_(device, plan.colourEnds),
      moments_(device, coupling.settings().centreOfMassGroups * kernels::kMomentStripes * kernels::kMomentCount),
      rotations_(device, coupling.settings().centreOfMassGroups) {
  const Topology& topology = system.topology;
  std::vector<int> ledBy(topology.atomCount, -1);
  for (int unit = 0; unit < std::ssize(plan.units); ++unit) ledBy[plan.units[unit].members.x] = unit;
  unitLedBy_ = {device, ledBy};
  std::vector<kernels::Membership> memberships(topology.atomCount);
  for (int atom = 0; atom < topology.atomCount; ++atom) {
    memberships[atom] = {static_cast<kernels::uchar>(topology.groups[GroupKind::kTemperature].of(atom)),
                         static_cast<kernels::uchar>(topology.groups[GroupKind::kCentreOfMass].of(atom)),
                         static_cast<kernels::uchar>(frozenAxes(system, atom))};
  }
  memberships_ = {device, memberships};
  listUnits_.preferOrder();
  updateUnits_.define({{"UPDATE_FEATURES", features_}});
  stageMembers_.define({{"UPDATE_FEATURES", features_}});
  const auto threads = [&](int most) { return std::clamp(device.info().groupThreads, 64, most); };
  updateNetworks_.configure(
      {threads(kPatchThreads), sizeof(kernels::float4) * PATCH_LENGTH(kernels::kPatchMembers, kernels::kPatchLinks)},
      {{"UPDATE_FEATURES", features_}});
  if (wholeNetworks_.total() > 0) {
    updateWhole_.configure({threads(kWholeNetworkThreads), sizeof(kernels::float4)},
                           {{"UPDATE_FEATURES", features_}, {"WHOLE_NETWORKS", 1}});
  }
}

void Update::followSort() {
  const Slots& s = atoms_.slots();
  resetCount_(kMain, 1, unitCount_);
  units_.reserve(device_, std::min(countOf(atomUnits_), s.ownCount));
  listUnits_(kMain, s.count, s.atomOf, s.slotOf, s.roles, unitLedBy_, atomUnits_, units_, unitCount_);
  if (atoms_.sharing() != nullptr) ownUnits_ = unitCount_.front();
  findMemberSlots_(kMain, countOf(members_), atomMembers_, s.slotOf, s.roles, members_);
}

// Networks and units have no atom in common, and run side by side.
void Update::enqueue(kernels::UpdateTask task) {
  const Slots& s = atoms_.slots();
  task.forceLayout = s.forceLayout;
  task.features = features_;
  task.seed = coupling_.settings().seed;
  task.temperatureGroups = coupling_.settings().temperatureGroups;
  task.centreOfMassGroups = coupling_.settings().centreOfMassGroups;
  const auto launch = [&](auto& kernel, Queue queue, int count, const auto&... more) {
    kernel(queue, count, task, s.cell, coupling_.clock(), s.atomOf, memberships_, coupling_.bathFactors(),
           coupling_.boxFriction(), s.positions, s.velocities, s.forces, s.sums, s.status, more...);
  };
  const bool hasNetworks = countOf(members_) > 0;
  if (hasNetworks) {
    device_.order(Queue::kBonded, kMain);
    launch(stageMembers_, Queue::kBonded, countOf(staged_), members_, staged_);
    launch(updateNetworks_, Queue::kBonded, patches_.count(), countOf(staged_) > 0, patches_.rows(), members_, staged_,
           links_, colourEnds_, scratch_);
    launch(updateWhole_, Queue::kBonded, wholeNetworks_.count(), false, wholeNetworks_.rows(), members_, staged_,
           links_, colourEnds_, scratch_);
  }
  launch(updateUnits_, kMain, ownUnits_, units_, siteWeights_);
  if (hasNetworks) device_.order(kMain, Queue::kBonded);
}

void Update::accelerate(float time) {
  accelerateAtoms_(kMain, accelerated_.count(), time, accelerated_.rows(), atoms_.slots().slotOf,
                   atoms_.slots().velocities);
}

void Update::correctVelocities() {
  const Slots& s = atoms_.slots();
  correctVelocities_(kMain, s.count, coupling_.settings().centreOfMassGroups, s.atomOf, memberships_,
                     coupling_.velocityCorrections(), s.velocities);
}

void Update::removeRotation() {
  const Slots& s = atoms_.slots();
  const int groups = countOf(rotations_);
  sumMoments_(kMain, s.count, groups, s.cell, s.atomOf, memberships_, s.positions, s.velocities, moments_);
  atoms_.sumOverRanks(kMain, moments_);
  findRotations_(kMain, groups, moments_, rotations_);
  stopRotations_(kMain, s.count, groups, s.cell, s.atomOf, memberships_, rotations_, s.positions, s.velocities);
}

}  // namespace brisk
