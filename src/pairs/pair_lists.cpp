#include "pairs/pair_lists.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "model/error.hpp"

namespace brisk {
namespace {

using kernels::kGroupClusters;
using kernels::kGroupSize;
using kernels::kLanes;
constexpr Queue kMain = Queue::kMain;

int roundUp(double value, int multiple) { return multiple * static_cast<int>(std::ceil(value / multiple)); }

}  // namespace

std::size_t stageBytes(const kernels::ListShape& shape, bool wideForces) {
  const std::size_t perAtom = sizeof(kernels::float4) + 3 * (wideForces ? 8 : 4) + sizeof(kernels::ushort);
  return perAtom * shape.stage + sizeof(kernels::uint64) * shape.specials;
}

PairLists::PairLists(Device& device, const Topology& topology, Atoms& atoms) : device_(device), atoms_(atoms) {
  std::vector<int> starts{0};
  std::vector<int> excluded;
  topology.forEachMolecule([&](const MoleculeType& type, int first) {
    for (int atom = 0; atom < type.atomCount(); ++atom) {
      for (const int other : type.exclusions.of(atom)) {
        if (other != atom) excluded.push_back(first + other);
      }
      starts.push_back(static_cast<int>(excluded.size()));
    }
  });
  exclusionStarts_ = {device, starts};
  excludedAtoms_ = {device, excluded};
  excludedCandidates_ = Buffer<int>(device, excluded.size());
}

void PairLists::plan(double outerRadius, double innerRadius) {
  // A row holds at most the atoms within reach of a cube of 8, and typically half of them.
  const double density = atoms_.density(), edge = std::cbrt(kernels::kClusterSize / density);
  const double reach = 4 * std::numbers::pi / 3 * std::pow(innerRadius + 0.4 * edge, 3);
  const int row = roundUp(std::min(density * reach, 4096.0), kLanes) + 2 * kLanes;
  arrays_.shape = {.tilesPerGroup = getenv("BRISK_TILES") ? atoi(getenv("BRISK_TILES")) : 1,
                   .candidates = 32,
                   .stage = kGroupSize + kLanes,
                   .specials = kGroupSize,
                   .row = row,
                   .outerRadius = static_cast<float>(outerRadius),
                   .innerRadius = static_cast<float>(innerRadius)};
  allocate();
  Buffer<int>& status = atoms_.slots().status;
  do {
    status.clear();
    search();
  } while (grow(status.read()));
  status.clear();
}

bool PairLists::grow(std::span<const int> status) {
  kernels::ListShape& shape = arrays_.shape;
  bool grown = false;
  const auto fit = [&](int& capacity, int needed, double slack, int multiple) {
    if (needed <= capacity) return;
    capacity = roundUp(needed * slack, multiple);
    grown = true;
  };
  fit(shape.candidates, status[kernels::kNeededCandidates], 1.25, 4);
  fit(shape.stage, status[kernels::kNeededStage], 1.1, kLanes);
  fit(shape.specials, status[kernels::kNeededSpecials], 1.4, 8);
  fit(shape.row, status[kernels::kNeededRow], 1.15, kLanes);

  // Rows hold 16-bit indices into the stage.
  const DeviceInfo& info = device_.info();
  const bool tooLarge = shape.stage > std::numeric_limits<kernels::ushort>::max() ||
                        (info.runsGroups && stageBytes(shape, atoms_.slots().forceLayout.wide != 0) > info.localBytes);
  if (tooLarge) {
    if (shape.tilesPerGroup > shape.candidates) throw Error("{} has too little local memory.", info.name);
    shape.tilesPerGroup += 1 + shape.tilesPerGroup / 4;
    shape.stage = kGroupSize + kLanes;
    shape.specials = kGroupSize;
  }
  if (grown || tooLarge) allocate();
  return grown || tooLarge;
}

void PairLists::allocate() {
  const kernels::ListShape& shape = arrays_.shape;
  const std::size_t groups = atoms_.slots().grid.groups;
  const std::size_t tiles = groups * shape.tilesPerGroup, candidates = groups * shape.candidates;
  if (candidates * kGroupClusters > std::numeric_limits<int>::max()) {
    throw Error("The pair list is too large: {} groups of atoms have up to {} neighbours each.", groups,
                shape.candidates);
  }
  arrays_.tileCount = static_cast<int>(tiles);
  const auto size = [&]<class T>(Buffer<T>& buffer, std::size_t elements) { buffer.resize(device_, elements); };
  size(arrays_.tiles, tiles);
  size(arrays_.stages, tiles * shape.stage);
  size(arrays_.exclusionBits, tiles * shape.specials);
  size(arrays_.rows, tiles * kGroupClusters);
  size(arrays_.rowEntries, tiles * kGroupClusters * shape.row);
  size(candidates_, candidates);
  size(candidateCounts_, groups);
  size(nearBits_, candidates * kGroupClusters);
  size(specialBits_, candidates * kGroupClusters);
  size(offsets_, candidates);
}

void PairLists::search() {
  const Slots& s = atoms_.slots();
  const ListArrays& a = arrays_;
  const int candidateClusters = s.grid.groups * a.shape.candidates * kGroupClusters;
  findCandidates_(kMain, s.grid.groups, s.grid, a.shape, s.cell, s.groupOrigins, s.groupColumns, s.columnStarts,
                  s.groupBounds, candidates_, candidateCounts_, s.status);
  testCandidates_(kMain, candidateClusters, a.shape, candidates_, candidateCounts_, s.places, s.clusterBounds,
                  nearBits_, specialBits_);
  markSpecials_(kMain, s.count, a.shape, s.atomOf, s.slotOf, s.positions, exclusionStarts_, excludedAtoms_, candidates_,
                candidateCounts_, excludedCandidates_, specialBits_);
  measureStages_(kMain, a.tileCount, a.shape, s.groupOrigins, candidates_, candidateCounts_, nearBits_, specialBits_,
                 s.lennardJonesBits, offsets_, a.tiles, s.status);
  startStages_(kMain, a.tileCount * kGroupSize, a.shape, a.tiles, a.stages, a.exclusionBits);
  fillStages_(kMain, candidateClusters, a.shape, candidates_, candidateCounts_, nearBits_, specialBits_,
              s.lennardJonesBits, offsets_, a.tiles, a.stages);
  setExclusionBits_(kMain, s.count, a.shape, s.atomOf, s.slotOf, exclusionStarts_, excludedAtoms_, excludedCandidates_,
                    specialBits_, offsets_, a.tiles, a.exclusionBits);
}

}  // namespace brisk
