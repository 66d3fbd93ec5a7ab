#include "atoms/atoms.hpp"

#include <algorithm>
#include <cmath>

#include "model/constants.h"
#include "model/error.hpp"
#include "model/perturbation.hpp"
#include "physics/dispersion_split.hpp"

namespace brisk {
namespace {

using kernels::kFractionBits;
using kernels::kGroupSize;
using Queue::kMain;
constexpr double kFractionUnit = 1 << kFractionBits;

/// In [0, 1].
Vector fractionOf(const AtomVector& position, const Matrix& box) {
  const double z = position[2] / box[2][2];
  const double y = (position[1] - z * box[2][1]) / box[1][1];
  const double x = (position[0] - y * box[1][0] - z * box[2][0]) / box[0][0];
  return {x - std::floor(x), y - std::floor(y), z - std::floor(z)};
}

FixedPosition fixedPositionOf(const AtomVector& position, const Matrix& box) {
  const Vector fraction = fractionOf(position, box);
  const auto fixed = [&](int d) { return static_cast<int>(std::lrint(fraction.at(d) * kFractionUnit)); };
  return {fixed(0), fixed(1), fixed(2)};
}

}  // namespace

CompactTypes::CompactTypes(const System& system) : ofTopologyType(system.topology.typeCount) {
  const Topology& topology = system.topology;
  std::vector<int> used;
  for (const MoleculeBlock& block : topology.blocks) {
    for (const Atom& atom : topology.typeOf(block).atoms) used.push_back(atom.type);
  }
  std::ranges::sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());

  const auto pair = [&](int a, int b) { return a < 0 || b < 0 ? LennardJones{} : topology.pair(a, b); };
  std::vector<int> representatives{-1};
  for (const int type : used) {
    const auto same = std::ranges::find_if(representatives, [&](int known) {
      return std::ranges::all_of(used, [&](int other) {
        return pair(known, other).c6 == pair(type, other).c6 && pair(known, other).c12 == pair(type, other).c12;
      });
    });
    ofTopologyType[type] = static_cast<int>(same - representatives.begin());
    if (same == representatives.end()) representatives.push_back(type);
  }
  count = static_cast<int>(representatives.size());
  for (const int a : representatives) {
    for (const int b : representatives) table.push_back(pair(a, b));
  }
  const LennardJonesSettings& settings = system.parameters.lennardJones;
  if (!settings.hasMesh()) return;
  for (const int a : representatives) {
    for (const int b : representatives) table.push_back({meshDispersion(settings.meshRule, pair(a, a), pair(b, b)), 0});
  }
}

double chargeScale(const Electrostatics& electrostatics) {
  return electrostatics.dielectric == 0 ? 0 : std::sqrt(BRISK_COULOMB_CONSTANT / electrostatics.dielectric);
}

std::array<double, 6> lowerHalf(const Matrix& m) { return {m[0][0], m[1][0], m[1][1], m[2][0], m[2][1], m[2][2]}; }

kernels::Grid gridFor(const State& state, double density) {
  // Groups are cubes where the atoms are. In a mostly empty box, columns are wider so that there are few per atom.
  const Matrix& box = state.box;
  const auto atoms = static_cast<double>(state.positions.size());
  const double width = std::max(std::cbrt(kGroupSize / density), std::sqrt(box[0][0] * box[1][1] * 16 / atoms));
  kernels::Grid grid{};
  grid.columnsX = std::max(1, static_cast<int>(std::lround(box[0][0] / width)));
  grid.columnsY = std::max(1, static_cast<int>(std::lround(box[1][1] / width)));
  constexpr double kAtomsPerBin = 16;
  const double bins = std::min(density * volume(box) / kAtomsPerBin, atoms);
  grid.bins = 1 + static_cast<int>(bins / (grid.columnsX * grid.columnsY));
  return grid;
}

Atoms::Atoms(Device& device, const System& system, std::unique_ptr<Sharing> sharing)
    : device_(device), count_(system.topology.atomCount), types_(system), sharing_(std::move(sharing)) {
  const State& state = system.state;
  const double scale = chargeScale(system.parameters.electrostatics);
  std::vector<kernels::int4> positions;
  std::vector<kernels::float4> velocities;
  std::vector<int> names;
  std::vector<kernels::ushort> types(count_);
  system.topology.forEachAtom([&](int index, const Atom& atom) {
    const bool perturbed = isPerturbed(system.parameters.freeEnergy, atom);
    types[index] = perturbed ? 0 : types_.ofTopologyType[atom.type];
    if (sharing_ && !sharing_->startsWith(index)) return;
    if (sharing_) names.push_back(index);
    const auto [x, y, z] = fixedPositionOf(state.positions[index], state.box);
    const double charge = perturbed ? 0 : atom.charge, mass = startingMass(system.parameters, atom);
    positions.push_back({x, y, z, kernels::floatBits(static_cast<float>(charge * scale))});
    const AtomVector v = state.velocities.empty() ? AtomVector{} : state.velocities[index];
    velocities.push_back({v[0], v[1], v[2], mass > 0 ? static_cast<float>(1 / mass) : 0});
  });
  own_ = {device, static_cast<int>(positions.size()), sharing_ != nullptr};
  own_.positions.write(positions);
  own_.velocities.write(velocities);
  own_.atoms.write(names);
  atomTypes_ = {device, types};
  slots_.ownCount = own_.count;
  slots_.slotOf = {device, std::vector(count_, -1)};
  slots_.roles = {device, std::vector<kernels::uchar>(count_, sharing_ ? 0 : kernels::kOwned | kernels::kSearched)};
  slots_.cell = {device, std::vector{kernels::cellOf(lowerHalf(state.box).data())}};
  slots_.sums = Buffer<kernels::int64>(device, kernels::kSumCapacity * kernels::kSumStripes);
  slots_.status = Buffer<int>(device, kernels::kStatusCount);
  plan(state);
}

int Atoms::groupsFor(int atoms) const {
  return (atoms + slots_.grid.columnsX * slots_.grid.columnsY * (kGroupSize - 1)) / kGroupSize;
}

void Atoms::plan(const State& state) {
  if (slots_.count > 0) save(own_);
  density_ = localDensity(state);
  const kernels::Grid& grid = slots_.grid = gridFor(state, density_);
  const std::size_t columns = static_cast<std::size_t>(grid.columnsX) * grid.columnsY;
  slots_.columnStarts.resize(device_, columns + 1);
  columnAtoms_.resize(device_, columns);
  binCounts_.resize(device_, columns * grid.bins);
  binStarts_.resize(device_, columns * grid.bins);
  slotsRoom_ = -1;
  sortOwn();
}

void Atoms::allocateSlots(int atoms) {
  slotsRoom_ = atoms;
  const int groups = slots_.grid.groups = groupsFor(atoms);
  slots_.forceLayout.stride = slots_.count = groups * kGroupSize;
  const auto size = [&]<class T>(Buffer<T>& buffer, int elements) { buffer.resize(device_, elements); };
  size(atomVectors_, atoms);
  size(binOf_, atoms);
  size(tickets_, atoms);
  size(slots_.positions, slots_.count);
  size(slots_.velocities, slots_.count);
  size(slots_.types, slots_.count);
  size(slots_.atomOf, slots_.count);
  size(slots_.forces, 3 * 2 * slots_.count);
  size(slots_.places, slots_.count);
  size(otherPlaces_, slots_.count);
  size(slots_.lennardJonesBits, groups * kernels::kGroupClusters);
  size(slots_.clusterBounds, groups * kernels::kGroupClusters);
  size(slots_.groupBounds, groups);
  size(slots_.groupOrigins, groups);
  size(slots_.groupColumns, groups);
  size(groupAtoms_, groups);
}

void Atoms::sort() {
  save(own_);
  sortOwn();
}

void Atoms::setReach(double radius) {
  reach_ = radius;
  if (sharing_) sort();
}

void Atoms::tie(int key, std::initializer_list<int> others) {
  for (const int atom : others) {
    if (sharing_ && atom >= 0 && atom != key) sharing_->tie(key, atom);
  }
}

void Atoms::sortOwn() {
  Slots& s = slots_;
  const bool shared = sharing_ != nullptr;
  if (shared) sharing_->deal(s, reach_, own_, held_);
  const AtomState& from = shared ? held_ : own_;
  if (from.count > slotsRoom_) allocateSlots(std::min(count_, from.count + from.count / 16));
  const int columns = s.grid.columnsX * s.grid.columnsY;
  binAtoms_(kMain, from.count, s.grid, shared, s.cell, from.atoms, from.positions, atomVectors_, binOf_, tickets_,
            binCounts_);
  sumBins_(kMain, columns, s.grid, binCounts_, binStarts_, columnAtoms_);
  placeColumns_(kMain, columns + 1, s.grid, columnAtoms_, s.columnStarts, groupAtoms_, s.groupColumns);
  scatterToBins_(kMain, from.count, s.grid, atomVectors_, binOf_, tickets_, binStarts_, s.columnStarts, otherPlaces_);
  sortBins_(kMain, from.count, s.grid, atomVectors_, binOf_, binCounts_, binStarts_, s.columnStarts, otherPlaces_,
            s.places);
  clearBins_(kMain, columns * s.grid.bins, binCounts_);
  sortRuns_(kMain, s.count, kGroupSize, groupAtoms_, s.places, otherPlaces_);
  sortRuns_(kMain, s.count, kGroupSize / 2, groupAtoms_, otherPlaces_, s.places);
  sortRuns_(kMain, s.count, kGroupSize / 4, groupAtoms_, s.places, otherPlaces_);
  orderClusters_(kMain, s.grid.groups * kernels::kGroupClusters, groupAtoms_, atomTypes_, otherPlaces_, s.places,
                 s.lennardJonesBits, s.clusterBounds);
  boundGroups_(kMain, s.grid.groups, s.cell, groupAtoms_, s.clusterBounds, s.groupBounds, s.groupOrigins);
  fillSlots_(kMain, s.count, shared, s.places, from.positions, from.velocities, atomTypes_, s.positions, s.velocities,
             s.types, s.atomOf, s.slotOf);
  if (shared) sharing_->followSort(s);
}

void Atoms::save(AtomState& to) {
  to.fit(device_, slots_.ownCount, sharing_ != nullptr);
  collectState_(kMain, to.count, ownSlots(), slots_.positions, slots_.velocities, to.positions, to.velocities);
  if (sharing_) lookUp_(kMain, to.count, ownSlots(), slots_.atomOf, to.atoms);
}

void Atoms::restore(const AtomState& from) {
  own_.fit(device_, from.count, sharing_ != nullptr);
  copyWords_(kMain, 4 * from.count, 0, 0, from.positions.as<int>(), own_.positions.as<int>());
  copyWords_(kMain, 4 * from.count, 0, 0, from.velocities.as<int>(), own_.velocities.as<int>());
  if (sharing_) copyWords_(kMain, from.count, 0, 0, from.atoms, own_.atoms);
  sortOwn();
  slots_.forces.clear();
  slots_.sums.clear();
}

void Atoms::load(std::span<const FixedPosition> positions, std::span<const AtomVector> velocities) {
  save(own_);
  const std::vector<int> names = own_.atoms.read(sharing_ ? own_.count : 0);
  const auto replaceXyz = [&](auto& buffer, const auto& vectors) {
    if (vectors.empty()) return;
    auto values = buffer.read(own_.count);
    for (std::size_t n = 0; n < values.size(); ++n) {
      const auto [x, y, z] = vectors[sharing_ ? names[n] : n];
      values[n] = {x, y, z, values[n].w};
    }
    buffer.write(values);
  };
  replaceXyz(own_.positions, positions);
  replaceXyz(own_.velocities, velocities);
  sortOwn();
}

}  // namespace brisk
