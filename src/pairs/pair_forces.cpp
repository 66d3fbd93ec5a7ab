#include "pairs/pair_forces.hpp"

namespace brisk {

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
  const GroupShape shape{.threads = std::min(device_.info().subGroupThreads, tune("PT", 128)),
                         .localBytes = lists_.stageBytes(),
                         .groupsPerUnit = tune("PG", 4)};
  for (const int measure : {0, 1}) {
    (measure != 0 ? measuredPairForces_ : pairForces_)
        .configure(shape, {{"DEGREE", flavour.degree},
                           {"CENTRED", flavour.centred},
                           {"FORCE_VANISHES", flavour.forceVanishes},
                           {"MESH", flavour.mesh},
                           {"LENNARD_JONES", flavour.lennardJones},
                           {"TWIN_RANGE", flavour.twinRange},
                           {"MEASURE", measure},
                           {"WIDE", wide},
                           {"LOCAL_TABLE", lists_.localTableBytes() > 0}});
  }
}

void PairForces::enqueue(bool prune, bool measure) {
  const Slots& s = atoms_.slots();
  const ListArrays& a = lists_.arrays();
  const bool inner = device_.info().runsGroups;
  const kernels::PairTask task{
      a.shape, s.forceLayout, atoms_.types().count, a.tileCount, tune("AHEAD", 4) * device_.info().computeUnits,
      prune,   measure};
  (measure ? measuredPairForces_ : pairForces_)(Queue::kMain, a.tileCount, model_, task, s.cell, s.positions, s.types,
                                                table_, s.groupOrigins, inner ? a.innerTiles : a.tiles,
                                                inner ? a.innerStages : a.stages, a.exclusionBits, a.rows, a.rowEntries,
                                                s.forces, s.sums, s.status);
}

}  // namespace brisk
