#include "bonded/bonded_forces.hpp"

#include "bonded/bonded_terms.hpp"
#include "bonded/restraints.hpp"

namespace brisk {

BondedForces::BondedForces(Device& device, Atoms& atoms, const System& system) : device_(device), atoms_(atoms) {
  const BondedTerms terms(system);
  count_ = static_cast<int>(terms.atoms.size());
  members_ = {device, terms.atoms};
  slots_.resize(device, count_);
  interactions_ = {device, terms.interactions};
  parameters_ = {device, terms.parameters};
  restraints_ = {device, restraintsOf(system)};
  bondedForces_.define({{"RARE_FORMULAS", terms.rareFormulas}});
}

void BondedForces::followSort() { findBondedSlots_(Queue::kMain, count_, members_, atoms_.slots().slotOf, slots_); }

void BondedForces::enqueue(bool measure) {
  const Slots& s = atoms_.slots();
  bondedForces_(Queue::kBonded, count_, s.forceLayout, measure, s.cell, slots_, interactions_, parameters_, s.positions,
                s.forces, s.sums, s.status);
  restrainPositions_(Queue::kBonded, static_cast<int>(restraints_.size()), s.forceLayout, measure, s.cell, restraints_,
                     s.slotOf, s.positions, s.forces, s.sums, s.status);
}

}  // namespace brisk
