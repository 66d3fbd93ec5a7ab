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

std::vector<FixedPosition> fixedPositionsOf(const State& state) {
  std::vector<FixedPosition> positions(state.positions.size());
  std::ranges::transform(state.positions, positions.begin(), [&](const AtomVector& position) {
    const Vector fraction = fractionOf(position, state.box);
    const auto fixed = [&](int d) { return static_cast<int>(std::lrint(fraction.at(d) * kFractionUnit)); };
    return FixedPosition{fixed(0), fixed(1), fixed(2)};
  });
  return positions;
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

Atoms::Atoms(Device& device, const System& system)
    : device_(device),
      count_(system.topology.atomCount),
      types_(system),
      unsorted_(device, count_),
      atomVectors_(device, count_),
      binOf_(device, count_),
      tickets_(device, count_) {
  const State& state = system.state;
  const double scale = chargeScale(system.parameters.electrostatics);
  const std::vector<FixedPosition> fixed = fixedPositionsOf(state);
  std::vector<kernels::int4> positions(count_);
  std::vector<kernels::float4> velocities(count_);
  std::vector<kernels::ushort> types(count_);
  system.topology.forEachAtom([&](int index, const Atom& atom) {
    const auto [x, y, z] = fixed[index];
    const bool perturbed = isPerturbed(system.parameters.freeEnergy, atom);
    const double charge = perturbed ? 0 : atom.charge, mass = startingMass(system.parameters, atom);
    positions[index] = {x, y, z, kernels::floatBits(static_cast<float>(charge * scale))};
    const AtomVector v = state.velocities.empty() ? AtomVector{} : state.velocities[index];
    velocities[index] = {v[0], v[1], v[2], mass > 0 ? static_cast<float>(1 / mass) : 0};
    types[index] = perturbed ? 0 : types_.ofTopologyType[atom.type];
  });
  unsorted_.positions.write(positions);
  unsorted_.velocities.write(velocities);
  atomTypes_ = {device, types};
  slots_.slotOf = Buffer<int>(device, count_);
  slots_.cell = {device, std::vector{kernels::cellOf(lowerHalf(state.box).data())}};
  slots_.sums = Buffer<kernels::int64>(device, kernels::kSumCapacity * kernels::kSumStripes);
  slots_.status = Buffer<int>(device, kernels::kStatusCount);
  plan(state);
}

void Atoms::plan(const State& state) {
  if (slots_.count > 0) save(unsorted_);
  density_ = localDensity(state);
  // Groups are cubes where the atoms are. In a mostly empty box, columns are wider so that there are few per atom.
  const Matrix& box = state.box;
  const double width = std::max(std::cbrt(kGroupSize / density_), std::sqrt(box[0][0] * box[1][1] * 16 / count_));
  kernels::Grid& grid = slots_.grid;
  grid.columnsX = std::max(1, static_cast<int>(std::lround(box[0][0] / width)));
  grid.columnsY = std::max(1, static_cast<int>(std::lround(box[1][1] / width)));
  const int columns = grid.columnsX * grid.columnsY;
  constexpr double kAtomsPerBin = 16;
  grid.bins = 1 + static_cast<int>(std::min(density_ * volume(box) / kAtomsPerBin, 1.0 * count_) / columns);
  grid.groups = (count_ + columns * (kGroupSize - 1)) / kGroupSize;
  slots_.count = grid.groups * kGroupSize;
  slots_.forceLayout.stride = slots_.count;

  const auto size = [&]<class T>(Buffer<T>& buffer, int elements) { buffer.resize(device_, elements); };
  size(slots_.positions, slots_.count);
  size(slots_.velocities, slots_.count);
  size(slots_.types, slots_.count);
  size(slots_.atomOf, slots_.count);
  size(slots_.forces, 3 * 2 * slots_.count);
  size(slots_.places, slots_.count);
  size(otherPlaces_, slots_.count);
  size(slots_.lennardJonesBits, grid.groups * kernels::kGroupClusters);
  size(slots_.clusterBounds, grid.groups * kernels::kGroupClusters);
  size(slots_.groupBounds, grid.groups);
  size(slots_.groupOrigins, grid.groups);
  size(slots_.groupColumns, grid.groups);
  size(groupAtoms_, grid.groups);
  size(slots_.columnStarts, columns + 1);
  size(columnAtoms_, columns);
  size(binCounts_, columns * grid.bins);
  size(binStarts_, columns * grid.bins);
  sortUnsorted();
}

void Atoms::sort() {
  save(unsorted_);
  sortUnsorted();
}

void Atoms::sortUnsorted() {
  Slots& s = slots_;
  const int columns = s.grid.columnsX * s.grid.columnsY;
  binAtoms_(kMain, count_, s.grid, s.cell, unsorted_.positions, atomVectors_, binOf_, tickets_, binCounts_);
  sumBins_(kMain, columns, s.grid, binCounts_, binStarts_, columnAtoms_);
  placeColumns_(kMain, columns + 1, s.grid, columnAtoms_, s.columnStarts, groupAtoms_, s.groupColumns);
  scatterToBins_(kMain, count_, s.grid, atomVectors_, binOf_, tickets_, binStarts_, s.columnStarts, otherPlaces_);
  sortBins_(kMain, count_, s.grid, atomVectors_, binOf_, binCounts_, binStarts_, s.columnStarts, otherPlaces_,
            s.places);
  clearBins_(kMain, columns * s.grid.bins, binCounts_);
  sortRuns_(kMain, s.count, kGroupSize, groupAtoms_, s.places, otherPlaces_);
  sortRuns_(kMain, s.count, kGroupSize / 2, groupAtoms_, otherPlaces_, s.places);
  sortRuns_(kMain, s.count, kGroupSize / 4, groupAtoms_, s.places, otherPlaces_);
  orderClusters_(kMain, s.grid.groups * kernels::kGroupClusters, groupAtoms_, atomTypes_, otherPlaces_, s.places,
                 s.lennardJonesBits, s.clusterBounds);
  boundGroups_(kMain, s.grid.groups, s.cell, groupAtoms_, s.clusterBounds, s.groupBounds, s.groupOrigins);
  fillSlots_(kMain, s.count, s.places, unsorted_.positions, unsorted_.velocities, atomTypes_, s.positions, s.velocities,
             s.types, s.atomOf, s.slotOf);
}

void Atoms::save(AtomState& to) {
  collectState_(kMain, count_, slots_.slotOf, slots_.positions, slots_.velocities, to.positions, to.velocities);
}

void Atoms::restore(const AtomState& from) {
  copyState_(kMain, count_, from.positions, from.velocities, unsorted_.positions, unsorted_.velocities);
  sortUnsorted();
  slots_.forces.clear();
  slots_.sums.clear();
}

void Atoms::load(std::span<const FixedPosition> positions, std::span<const AtomVector> velocities) {
  const auto replaceXyz = [](auto& buffer, const auto& vectors) {
    if (vectors.empty()) return;
    auto values = buffer.read();
    for (std::size_t n = 0; n < values.size(); ++n)
      values[n] = {vectors[n][0], vectors[n][1], vectors[n][2], values[n].w};
    buffer.write(values);
  };
  save(unsorted_);
  replaceXyz(unsorted_.positions, positions);
  replaceXyz(unsorted_.velocities, velocities);
  sortUnsorted();
}

void Atoms::download(const AtomState& from, State& to, bool positions, bool velocities) const {
  if (positions) {
    const Matrix& box = to.box;
    to.positions.reserve(count_);
    for (const kernels::int4& position : from.positions.read()) {
      const auto fraction = [](int fixed) { return (fixed & kernels::kFractionMask) / kFractionUnit; };
      const double x = fraction(position.x), y = fraction(position.y), z = fraction(position.z);
      to.positions.push_back({static_cast<float>(x * box[0][0] + y * box[1][0] + z * box[2][0]),
                              static_cast<float>(y * box[1][1] + z * box[2][1]), static_cast<float>(z * box[2][2])});
    }
  }
  if (velocities) {
    for (const kernels::float4& v : from.velocities.read()) to.velocities.push_back({v.x, v.y, v.z});
  }
}

void Atoms::saveForces() {
  collectForces_(kMain, count_, slots_.forceLayout, slots_.slotOf, slots_.forces, atomVectors_);
}

std::vector<AtomVector> Atoms::downloadForces() const {
  std::vector<AtomVector> forces;
  for (const kernels::float4& f : atomVectors_.read()) forces.push_back({f.x, f.y, f.z});
  return forces;
}

void Atoms::clearForces() { clearForces_(kMain, slots_.count, slots_.forceLayout, slots_.forces); }

std::vector<double> Atoms::takeSums() {
  Buffer<double> totals(device_, kernels::kSumCapacity);
  foldSums(kernels::kSumCapacity, totals);
  return totals.read();
}

void Atoms::foldSums(int count, Buffer<double>& totals, bool keep) {
  foldSums_(kMain, count, keep, slots_.sums, totals);
}

}  // namespace brisk
