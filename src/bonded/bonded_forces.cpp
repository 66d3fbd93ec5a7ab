#include "bonded/bonded_forces.hpp"

#include "bonded/bonded_terms.hpp"
#include "bonded/patches.hpp"
#include "bonded/restraints.hpp"

namespace brisk {

BondedForces::BondedForces(Device& device, Atoms& atoms, const System& system) : device_(device), atoms_(atoms) {
  BondedTerms terms(system);
  // A patch may hold molecules from all over the box, so ranks share single interactions.
  if (device.info().groupThreads >= kernels::kPatchSize && atoms.sharing() == nullptr) {
    const Patches patches(terms, atoms.count());
    patchAtoms_ = {device, patches.atoms};
    patchSlots_.resize(device, patches.atoms.size());
    places_ = {device, patches.indices};
    bondedPatches_.configure({kernels::kPatchSize, sizeof(int) * 3 * kernels::kPatchAtoms, 5},
                             {{"RARE_FORMULAS", terms.rareFormulas}});
  }
  // The halves of a CMAP correction stay together.
  const auto keyOf = [&](std::ptrdiff_t n) {
    return terms.atoms[terms.interactions[n].formula == kernels::kMapBack ? n - 1 : n].x;
  };
  for (std::ptrdiff_t n = 0; n < std::ssize(terms.atoms); ++n)
    atoms.tie(keyOf(n), {terms.atoms[n].x, terms.atoms[n].y, terms.atoms[n].z, terms.atoms[n].w});
  members_ = {device, atoms, terms.atoms, [&](const auto& row) { return keyOf(&row - terms.atoms.data()); }};
  interactions_ = {device, atoms, terms.interactions,
                   [&](const auto& row) { return keyOf(&row - terms.interactions.data()); }};
  parameters_ = {device, terms.parameters};
  restraints_ = {device, atoms, restraintsOf(system), [](const auto& row) { return row.anchor.w; }};
  const DistanceRestraintList distances(system);
  const auto firstAtomOf = [&](const kernels::DistanceRestraint& row) { return distances.pairs[row.firstPair].first; };
  for (const kernels::DistanceRestraint& row : distances.restraints) {
    for (const auto [first, second] : std::span(distances.pairs).subspan(row.firstPair, row.pairs))
      atoms.tie(firstAtomOf(row), {first, second});
  }
  distanceRestraints_ = {device, atoms, distances.restraints, firstAtomOf};
  restrainedPairs_ = {device, distances.pairs};
  bondedForces_.define({{"RARE_FORMULAS", terms.rareFormulas}});
}

void BondedForces::followSort() {
  slots_.reserve(device_, members_.count());
  findBondedSlots_(Queue::kMain, members_.count(), members_.rows(), atoms_.slots().slotOf, slots_);
  findBondedSlots_(Queue::kMain, static_cast<int>(patchAtoms_.size()), patchAtoms_, atoms_.slots().slotOf, patchSlots_);
}

void BondedForces::enqueue(bool measure) {
  const Slots& s = atoms_.slots();
  if (places_.size() > 0 && s.forceLayout.wide == 0) {
    bondedPatches_(Queue::kBonded, members_.count() / kernels::kPatchSize, s.forceLayout, measure, s.cell, slots_,
                   interactions_.rows(), parameters_, places_, patchSlots_, s.positions, s.forces, s.sums, s.status);
  } else {
    bondedForces_(Queue::kBonded, members_.count(), s.forceLayout, measure, s.cell, slots_, interactions_.rows(),
                  parameters_, s.positions, s.forces, s.sums, s.status);
  }
  restrainPositions_(Queue::kBonded, restraints_.count(), s.forceLayout, measure, s.cell, restraints_.rows(), s.slotOf,
                     s.positions, s.forces, s.sums, s.status);
  restrainDistances_(Queue::kBonded, distanceRestraints_.count(), s.forceLayout, measure, s.cell,
                     distanceRestraints_.rows(), restrainedPairs_, s.slotOf, s.positions, s.forces, s.sums, s.status);
}

}  // namespace brisk
