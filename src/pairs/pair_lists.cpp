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
using Queue::kMain;

int roundUp(double value, int multiple) { return multiple * static_cast<int>(std::ceil(value / multiple)); }

}  // namespace

std::size_t PairLists::localTableBytes() const {
  constexpr std::size_t kMostBytes = 8192;
  const std::size_t bytes = (atoms_.types().table.size() + 1) * sizeof(kernels::float2);
  return bytes <= kMostBytes ? bytes : 0;
}

std::size_t PairLists::stageBytes() const {
  const kernels::ListShape& shape = arrays_.shape;
  const std::size_t sumBytes = atoms_.slots().forceLayout.wide != 0 ? 8 : 4;
  return (sizeof(kernels::float4) + 3 * sumBytes + sizeof(kernels::ushort)) * shape.innerStage +
         sizeof(kernels::uint64) * shape.specials +
         kGroupClusters * (sizeof(kernels::Row) + sizeof(kernels::ushort) * shape.row) + localTableBytes();
}

int PairLists::pruneThreads() const { return std::min(device_.info().subGroupThreads, 128); }

// The group's atoms, each sub-group's scratch, the Sieve, and the larger of the stage's and the rows' entries.
std::size_t PairLists::sieveBytes() const {
  const kernels::ListShape& shape = arrays_.shape;
  return sizeof(kernels::float4) * (kGroupSize + 2 * pruneThreads()) + 4 * shape.stage +
         std::max(4 * shape.stage, 2 * (kGroupClusters * shape.row + pruneThreads()));
}

PairLists::PairLists(Device& device, const Topology& topology, Atoms& atoms) : device_(device), atoms_(atoms) {
  std::vector<kernels::Exclusion> exclusions;
  topology.forEachMolecule([&](const MoleculeType& type, int first) {
    for (int atom = 0; atom < type.atomCount(); ++atom) {
      for (const int other : type.exclusions.of(atom)) {
        if (other != atom) exclusions.push_back({first + atom, first + other});
      }
    }
  });
  exclusions_ = {device, atoms, exclusions, [](kernels::Exclusion pair) { return pair.atom; }, kernels::kSearched};
  configurePruning();
}

void PairLists::plan(double outerRadius, double innerRadius, double chargeShortfall) {
  // A row holds at most the atoms within reach of a cube of 8, and typically half of them.
  const double density = atoms_.density(), edge = std::cbrt(kernels::kClusterSize / density);
  const double reach = 4 * std::numbers::pi / 3 * std::pow(innerRadius + 0.4 * edge, 3);
  const int row = roundUp(std::min(density * reach, 4096.0), kLanes) + 3 * kLanes;
  arrays_.shape = {.tilesPerGroup = 1,
                   .candidates = 32,
                   .stage = kGroupSize + kLanes,
                   .innerStage = kGroupSize + kLanes,
                   .specials = kGroupSize,
                   .row = device_.info().runsGroups ? kLanes : row * 3 / 2,  // The host's entries are twice as wide.
                   .outerRadius = static_cast<float>(outerRadius),
                   .innerRadius = static_cast<float>(innerRadius),
                   .chargeShortfall = static_cast<float>(chargeShortfall)};
  allocate();
  Buffer<int>& status = atoms_.slots().status;
  do {
    status.clear();
    search();
    prune();
  } while (grow(atoms_.status()));
  status.clear();
}

bool PairLists::grow(std::span<const int> status) {
  kernels::ListShape& shape = arrays_.shape;
  bool grown = false;
  const auto fit = [&](int& capacity, int which, double factor, int multiple) {
    if (status[which] <= capacity) return;
    capacity = roundUp(status[which] * factor, multiple);
    grown = true;
  };
  // The fewer the tiles, the less their largest says about later ones. Without local memory to fit in, spare room costs
  // far less than steps that are redone. What was found from a list that was cut short is not the whole need.
  const double tiles = 1.0 * atoms_.mostGroups() * shape.tilesPerGroup;
  const double slack = std::min((device_.info().runsGroups ? 1.06 : 1.25) + 3.5 / std::sqrt(tiles), 1.4);
  fit(shape.candidates, kernels::kNeededCandidates, slack + 0.15, 4);
  if (!grown) {
    fit(shape.stage, kernels::kNeededStage, slack + 0.05, kLanes);
    fit(shape.specials, kernels::kNeededSpecials, slack + 0.3, 8);
  }
  if (!grown) {
    fit(shape.innerStage, kernels::kNeededInnerStage, slack, kLanes);
    fit(shape.row, kernels::kNeededRow, slack, 8);
  }

  // Rows hold 16-bit indices into the stage.
  const DeviceInfo& info = device_.info();
  const bool tooLarge = shape.stage > std::numeric_limits<kernels::ushort>::max() ||
                        (info.runsGroups && std::max(sieveBytes(), stageBytes()) > info.localBytes);
  if (tooLarge) {
    if (shape.tilesPerGroup > shape.candidates) throw Error("{} has too little local memory.", info.name);
    shape.tilesPerGroup += 1 + shape.tilesPerGroup / 4;
    shape.stage = shape.innerStage = kGroupSize + kLanes;
    shape.specials = kGroupSize;
    shape.row = kLanes;
  }
  if (grown || tooLarge) allocate();
  return grown || tooLarge;
}

std::vector<int> PairLists::room() const {
  const kernels::ListShape& s = arrays_.shape;
  return {s.tilesPerGroup, s.candidates, s.stage, s.innerStage, s.specials, s.row};
}

void PairLists::resize(std::span<const int> room) {
  kernels::ListShape& s = arrays_.shape;
  s = {room[0], room[1], room[2], room[3], room[4], room[5], s.outerRadius, s.innerRadius, s.chargeShortfall};
  allocate();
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
  for (const Locality locality : allOf<Locality>()) {
    if (locality != Locality::kAll && atoms_.sharing() == nullptr) continue;
    size(arrays_.tiles[locality], tiles);
    if (device_.info().runsGroups) size(arrays_.innerTiles[locality], tiles);
  }
  if (atoms_.sharing() != nullptr) size(needsHalo_, tiles * kernels::kStagePieces);
  size(arrays_.stages, tiles * shape.stage);
  size(arrays_.exclusionBits, tiles * shape.specials);
  size(arrays_.rows, tiles * kGroupClusters);
  size(arrays_.rowEntries, tiles * kGroupClusters * shape.row);
  size(candidates_, candidates);
  size(candidateCounts_, groups);
  size(nearBits_, candidates * kGroupClusters);
  size(specialBits_, candidates * kGroupClusters);
  size(sizes_, candidates);
  size(offsets_, candidates);
  if (device_.info().runsGroups) size(arrays_.innerStages, tiles * shape.innerStage);
  configurePruning();
}

void PairLists::configurePruning() {
  if (device_.info().runsGroups) pruneLists_.configure({pruneThreads(), sieveBytes(), 896 / pruneThreads()});
}

void PairLists::search() {
  const Slots& s = atoms_.slots();
  const ListArrays& a = arrays_;
  const int groups = s.grid.groups, candidates = groups * a.shape.candidates;
  if (a.tileCount != groups * a.shape.tilesPerGroup) allocate();  // This rank has got more slots.
  const int exclusions = exclusions_.count();
  excludedCandidates_.reserve(device_, exclusions);
  const Buffer<kernels::Tile>& tiles = a.tiles[Locality::kAll];
  clearCounts_(kMain, groups, candidateCounts_);
  findCandidates_(kMain, groups * kernels::kSearchers, s.grid, a.shape, s.cell, s.groupOrigins, s.groupColumns,
                  s.columnStarts, s.groupBounds, candidates_, candidateCounts_, s.status);
  testCandidates_(kMain, candidates * kGroupClusters, a.shape, candidates_, candidateCounts_, s.places, s.clusterBounds,
                  s.lennardJonesBits, nearBits_, specialBits_);
  markSpecials_(kMain, exclusions, a.shape, exclusions_.rows(), s.slotOf, s.positions, candidates_, candidateCounts_,
                excludedCandidates_, specialBits_);
  countCandidates_(kMain, candidates, a.shape, candidates_, candidateCounts_, nearBits_, specialBits_,
                   s.lennardJonesBits, sizes_);
  measureStages_(kMain, candidates + a.tileCount, a.shape, s.groupOrigins, candidateCounts_, sizes_, offsets_, tiles,
                 s.status);
  startStages_(kMain, a.tileCount * kGroupSize, a.shape, tiles, a.stages, a.exclusionBits);
  fillStages_(kMain, candidates * kGroupClusters, a.shape, candidates_, candidateCounts_, nearBits_, specialBits_,
              s.lennardJonesBits, offsets_, tiles, a.stages);
  setExclusionBits_(kMain, exclusions, a.shape, exclusions_.rows(), s.slotOf, excludedCandidates_, candidates_,
                    specialBits_, offsets_, tiles, a.exclusionBits);
  if (Sharing* sharing = atoms_.sharing()) {
    markHalo_(kMain, a.tileCount * kernels::kStagePieces, a.shape, tiles, a.stages, s.halo, needsHalo_);
    splitTiles_(kMain, a.tileCount, tiles, needsHalo_, a.tiles[Locality::kLocal], a.tiles[Locality::kNonLocal]);
    sharing->planHalo(s);
  }
}

void PairLists::prune(Locality locality) {
  if (!device_.info().runsGroups) return;
  const Slots& s = atoms_.slots();
  const ListArrays& a = arrays_;
  pruneLists_(queueOf(locality), a.tileCount, a.shape, s.cell, s.positions, s.lennardJonesBits, s.groupOrigins,
              a.tiles[locality], a.stages, a.exclusionBits, a.innerTiles[locality], a.innerStages, a.rows, a.rowEntries,
              s.status);
}

}  // namespace brisk
