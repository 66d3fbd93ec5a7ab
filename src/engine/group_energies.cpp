#include "engine/group_energies.hpp"

#include "alchemy/perturbed_terms.hpp"
#include "bonded/bonded_terms.hpp"

namespace brisk {

GroupEnergies::GroupEnergies(Device& device, const Atoms& atoms, const PairLists& lists, const System& system,
                             const kernels::PairModel& model)
    : device_(device), atoms_(atoms), lists_(lists), model_(model) {
  std::vector<kernels::uchar> groupOf = system.topology.groups[GroupKind::kEnergy].indices;
  groupOf.resize(atoms.count());
  groupOf_ = {device, groupOf};

  std::vector<kernels::float2> table;
  for (const LennardJones& pair : atoms.types().table) table.push_back(kernels::vec2(6 * pair.c6, 12 * pair.c12));
  table_ = {device, table};

  const BondedTerms terms(withoutPerturbedTerms(system));
  std::vector<kernels::ListedPair> pairs;
  for (std::size_t n = 0; n < terms.atoms.size(); ++n) {
    if (terms.interactions[n].formula != kernels::kListedPair) continue;
    pairs.push_back({terms.parameters[terms.interactions[n].parameters], terms.atoms[n].x, terms.atoms[n].y});
  }
  listedPairs_ = {device, atoms, pairs, [](const auto& row) { return row.first; }};
}

void GroupEnergies::enqueue() {
  const Slots& s = atoms_.slots();
  const ListArrays& a = lists_.arrays();
  sumStagesByGroup_(Queue::kMain, a.tileCount * kernels::kGroupSize, model_, a.shape, atoms_.types().count, s.cell,
                    s.positions, s.types, table_, s.atomOf, groupOf_, s.groupOrigins, a.tiles[Locality::kAll], a.stages,
                    a.exclusionBits, s.sums);
  sumListedByGroup_(Queue::kMain, listedPairs_.count(), s.cell, listedPairs_.rows(), s.slotOf, s.positions, groupOf_,
                    s.sums);
}

}  // namespace brisk
