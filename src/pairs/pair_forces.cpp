#include "pairs/pair_forces.hpp"

namespace brisk {

namespace {

int fittingTiles(const DeviceInfo& device, const PairLists& lists) {
  constexpr std::size_t kReservedBytes = 1024;  // Of local memory, for each group.
  return static_cast<int>((device.unitLocalBytes + kReservedBytes) / (lists.stageBytes() + kReservedBytes));
}

/// How many tiles a compute unit should hold at a time.
int residentTiles(const DeviceInfo& device, const Atoms& atoms, const PairLists& lists) {
  // Where all run at once, no unit should get more than its share. Half of the columns' last groups count.
  const kernels::Grid& grid = atoms.slots().grid;
  const double groups = 1.0 * atoms.count() / kernels::kGroupSize + 0.4 * grid.columnsX * grid.columnsY;
  const double share = std::ceil(groups * std::max(lists.arrays().shape.tilesPerGroup, 1) / device.computeUnits);
  return static_cast<int>(std::clamp(std::min<double>(share, fittingTiles(device, lists)), 1.0, 5.0));
}

}  // namespace

PairForces::PairForces(Device& device, Atoms& atoms, const PairLists& lists, const kernels::PairModel& model)
    : device_(device), atoms_(atoms), lists_(lists), model_(model) {
  std::vector<kernels::float2> table;
  for (const LennardJones& pair : atoms.types().table) {
    table.push_back({static_cast<float>(6 * FORCE_UNITS * pair.c6), static_cast<float>(12 * FORCE_UNITS * pair.c12)});
  }
  table.resize(table.size() + table.size() % 2);  // Kernels copy 16 bytes at a time.
  table_ = {device, table};
}

void PairForces::plan() {
  const int wide = atoms_.slots().forceLayout.wide;
  const kernels::PairFlavour& flavour = model_.flavour;
  const DeviceInfo& device = device_.info();
  resident_ = residentTiles(device, atoms_, lists_);
  // Few tiles need more threads each to hide latency. Registers are limited so that five small groups or two large
  // ones fit.
  const bool few = resident_ <= 2 || fittingTiles(device, lists_) <= 3;
  const int threads = std::min(device.subGroupThreads, few ? 256 : 128);
  const GroupShape shape{threads, lists_.stageBytes(), 640 / std::max(threads, 128)};
  for (const int energies : {0, 1}) {
    (energies != 0 ? withEnergies_ : pairForces_)
        .configure(shape, {{"DEGREE", flavour.degree},
                           {"CENTRED", flavour.centred},
                           {"FORCE_VANISHES", flavour.forceVanishes},
                           {"MESH", flavour.mesh},
                           {"LENNARD_JONES", flavour.lennardJones},
                           {"TWIN_RANGE", flavour.twinRange},
                           {"DISPERSION_MESH", flavour.dispersionMesh},
                           {"ENERGIES", energies},
                           {"WIDE", wide},
                           {"LOCAL_TABLE", lists_.localTableBytes() > 0}});
  }
}

void PairForces::enqueue(bool prune, bool measure, bool energies, Locality locality) {
  const Slots& s = atoms_.slots();
  const ListArrays& a = lists_.arrays();
  const bool inner = device_.info().runsGroups;
  const kernels::PairTask task{
      a.shape, s.forceLayout, atoms_.types().count, a.tileCount, resident_ * device_.info().computeUnits, prune,
      measure, energies};
  (energies ? withEnergies_ : pairForces_)(queueOf(locality), a.tileCount, model_, task, s.cell, s.positions, s.types,
                                           table_, s.groupOrigins, (inner ? a.innerTiles : a.tiles)[locality],
                                           inner ? a.innerStages : a.stages, a.exclusionBits, a.rows, a.rowEntries,
                                           s.forces, s.sums, s.status);
}

}  // namespace brisk
