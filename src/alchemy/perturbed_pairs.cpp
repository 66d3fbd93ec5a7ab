#include "alchemy/perturbed_pairs.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "model/perturbation.hpp"

namespace brisk {
namespace {

/// The outer list's radius counts from the box around a cluster, and that of a row from an atom. This is the typical
/// difference, in nm.
constexpr double kClusterReach = 0.2;
constexpr double kSpareRoom = 1.3;

/// A GPU gives each item a pair or two if the rows are few. No result depends on this.
int lanesFor(const DeviceInfo& device, std::size_t rows) {
  constexpr std::size_t kBusyItems = 1 << 17, kFewest = 16, kMost = 512;
  return static_cast<int>(device.isGpu ? std::clamp(std::bit_floor(kBusyItems / rows), 2 * kFewest, kMost) : kFewest);
}

}  // namespace

kernels::Softening softeningOf(const RunParameters& parameters) {
  const SoftCore& core = parameters.freeEnergy.softCore;
  const bool gapsys = core.function == SoftCoreFunction::kGapsys;
  const double scale = chargeScale(parameters.electrostatics);
  const auto sigma6 = static_cast<float>(std::pow(gapsys ? core.gapsysSigma : core.sigma, 6));
  const double coulombAlpha = core.appliesToCoulomb ? core.alpha : 0;
  return {.gapsys = gapsys,
          .power = core.lambdaPower == 2 ? 2 : 1,
          .coulomb = static_cast<float>(gapsys ? core.gapsysCoulombScale : coulombAlpha),
          .lennardJones = static_cast<float>(gapsys ? core.gapsysLennardJonesScale : core.alpha),
          .sigma6 = sigma6,
          .leastSigma6 = !gapsys && core.appliesToCoulomb ? sigma6 : 0,
          .perCoulombConstant = static_cast<float>(scale > 0 ? 1 / (scale * scale) : 0),
          .coulombCutoff = static_cast<float>(parameters.electrostatics.cutoff)};
}

PerturbedPairs::PerturbedPairs(Device& device, LambdaState& state, const PairLists& lists, const System& system)
    : device_(device), state_(state), lists_(lists), core_(softeningOf(system.parameters)) {
  const Topology& topology = system.topology;
  const double scale = chargeScale(system.parameters.electrostatics);
  std::vector<kernels::AtomStates> byAtom;
  std::vector<kernels::PerturbedAtom> perturbed;
  std::vector<int> excluded;
  topology.forEachMolecule([&](const MoleculeType& type, int first) {
    for (int index = 0; index < type.atomCount(); ++index) {
      const Atom& atom = type.atoms[index];
      const bool changes = isPerturbed(system.parameters.freeEnergy, atom);
      byAtom.push_back({static_cast<float>(atom.charge * scale), static_cast<float>(atom.chargeB * scale),
                        static_cast<kernels::ushort>(atom.type), static_cast<kernels::ushort>(atom.typeB),
                        changes ? static_cast<int>(perturbed.size()) : -1});
      if (!changes) continue;
      const auto start = std::ssize(excluded);
      excluded.push_back(first + index);
      for (const int other : type.exclusions.of(index)) {
        excluded.push_back(first + other);
        state.atoms.tie(first + index, {first + other});
      }
      std::sort(excluded.begin() + start, excluded.end());
      excluded.erase(std::unique(excluded.begin() + start, excluded.end()), excluded.end());
      perturbed.push_back({first + index, static_cast<int>(start), static_cast<int>(excluded.size())});
    }
  });
  std::vector<kernels::float2> table;
  table.reserve(topology.lennardJones.size());
  for (const LennardJones& pair : topology.lennardJones) table.push_back(kernels::vec2(6 * pair.c6, 12 * pair.c12));

  byAtom_ = {device, byAtom};
  perturbed_ = {device, perturbed};
  excluded_ = {device, excluded};
  table_ = {device, table};
  rowLengths_.resize(device, perturbed.size());
  shape_.lanes = lanesFor(device.info(), perturbed.size());
  shape_.typeCount = topology.typeCount;
  shape_.hasEnergyGroups = topology.hasEnergyGroups();
  std::vector<kernels::uchar> energyGroupOf = topology.groups[GroupKind::kEnergy].indices;
  energyGroupOf.resize(shape_.hasEnergyGroups != 0 ? topology.atomCount : 0);
  energyGroupOf_ = {device, energyGroupOf};
}

void PerturbedPairs::followSort() {
  const Slots& s = state_.atoms.slots();
  if (static_cast<int>(states_.size()) != s.count) {
    states_.resize(device_, s.count);
    perturbedBits_.resize(device_, s.count / kernels::kClusterSize);
  }
  placeStates_(Queue::kMain, s.count / kernels::kClusterSize, s.atomOf, byAtom_, states_, perturbedBits_, rowLengths_);
}

void PerturbedPairs::plan(const kernels::PairModel& model) {
  model_ = model;
  perturbedPairs_.define({{"DEGREE", model.flavour.degree}});
  forcesAlone_.define({{"DEGREE", model.flavour.degree}, {"FORCES_ALONE", 1}});
  radius_ = static_cast<float>(lists_.arrays().shape.outerRadius + kClusterReach);
  allocate(4 * std::numbers::pi / 3 * std::pow(radius_, 3) * state_.atoms.density());
}

bool PerturbedPairs::grow(std::span<const int> status) {
  if (status[kernels::kNeededPartners] <= shape_.capacity) return false;
  allocate(status[kernels::kNeededPartners]);
  return true;
}

void PerturbedPairs::allocate(double partners) {
  shape_.capacity = static_cast<int>(kSpareRoom * partners) + 1;
  rows_.resize(device_, perturbed_.size() * shape_.capacity);
}

void PerturbedPairs::search() {
  const Slots& s = state_.atoms.slots();
  const ListArrays& a = lists_.arrays();
  // Few of the partners beyond this come within the cut-off before the next search.
  const float nearRadius = std::lerp(a.shape.innerRadius, radius_, 0.3F);
  findPartners_(Queue::kBonded, a.tileCount * a.shape.stage, a.shape, nearRadius, radius_, shape_.capacity, s.cell,
                s.positions, s.atomOf, s.groupOrigins, a.tiles[Locality::kAll], a.stages, states_, perturbedBits_,
                perturbed_, excluded_, rowLengths_, rows_);
}

void PerturbedPairs::enqueue() {
  const bool sums = state_.task.measure != 0 || state_.task.energies != 0;
  state_.launch(sums ? perturbedPairs_ : forcesAlone_, perturbed_.size() * shape_.lanes, model_, core_, shape_, states_,
                table_, perturbed_, excluded_, rowLengths_, rows_, state_.atoms.slots().atomOf,
                state_.atoms.slots().roles, energyGroupOf_);
}

}  // namespace brisk
