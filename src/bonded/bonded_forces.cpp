#include "bonded/bonded_forces.hpp"

#include "bonded/bonded_terms.hpp"
#include "bonded/patches.hpp"
#include "bonded/restraints.hpp"

namespace brisk {

BondedForces::BondedForces(Device& device, Atoms& atoms, const System& system) : device_(device), atoms_(atoms) {
  BondedTerms terms(system);
  if (device.info().groupThreads >= kernels::kPatchSize) {
    const Patches patches(terms, atoms.count());
    patchAtoms_ = {device, patches.atoms};
    patchSlots_.resize(device, patches.atoms.size());
    places_ = {device, patches.indices};
    bondedPatches_.configure({kernels::kPatchSize, sizeof(int) * 3 * kernels::kPatchAtoms, 5},
                             {{"RARE_FORMULAS", terms.rareFormulas}});
  }
  count_ = static_cast<int>(terms.atoms.size());
  members_ = {device, terms.atoms};
  slots_.resize(device, count_);
  interactions_ = {device, terms.interactions};
  parameters_ = {device, terms.parameters};
  restraints_ = {device, restraintsOf(system)};
  const DistanceRestraintList distances(system);
  distanceRestraints_ = {device, distances.restraints};
  restrainedPairs_ = {device, distances.pairs};
  bondedForces_.define({{"RARE_FORMULAS", terms.rareFormulas}});
}

void BondedForces::followSort() {
  findBondedSlots_(Queue::kMain, count_, members_, atoms_.slots().slotOf, slots_);
  findBondedSlots_(Queue::kMain, static_cast<int>(patchAtoms_.size()), patchAtoms_, atoms_.slots().slotOf, patchSlots_);
}

void BondedForces::enqueue(bool measure) {
  const Slots& s = atoms_.slots();
  if (places_.size() > 0 && s.forceLayout.wide == 0) {
    bondedPatches_(Queue::kBonded, count_ / kernels::kPatchSize, s.forceLayout, measure, s.cell, slots_, interactions_,
                   parameters_, places_, patchSlots_, s.positions, s.forces, s.sums, s.status);
  } else {
    bondedForces_(Queue::kBonded, count_, s.forceLayout, measure, s.cell, slots_, interactions_, parameters_,
                  s.positions, s.forces, s.sums, s.status);
  }
  restrainPositions_(Queue::kBonded, static_cast<int>(restraints_.size()), s.forceLayout, measure, s.cell, restraints_,
                     s.slotOf, s.positions, s.forces, s.sums, s.status);
  restrainDistances_(Queue::kBonded, static_cast<int>(distanceRestraints_.size()), s.forceLayout, measure, s.cell,
                     distanceRestraints_, restrainedPairs_, s.slotOf, s.positions, s.forces, s.sums, s.status);
}

}  // namespace brisk
