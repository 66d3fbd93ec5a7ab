#include "bonded/bonded_forces.hpp"

#include "bonded/bonded_terms.hpp"

namespace brisk {

BondedForces::BondedForces(Device& device, Atoms& atoms, const System& system) : device_(device), atoms_(atoms) {
  const BondedTerms terms(system);
  count_ = static_cast<int>(terms.atoms.size());
  members_ = {device, terms.atoms};
  slots_.resize(device, count_);
  interactions_ = {device, terms.interactions};
  parameters_ = {device, terms.parameters};
}

void BondedForces::followSort() { findBondedSlots_(Queue::kMain, count_, members_, atoms_.slots().slotOf, slots_); }

void BondedForces::enqueue(bool measure) {
  const Slots& s = atoms_.slots();
  bondedForces_(Queue::kBonded, count_, s.forceLayout, measure, s.cell, slots_, interactions_, parameters_, s.positions,
                s.forces, s.sums, s.status);
}

}  // namespace brisk
