#include "domain/halo.hpp"

namespace brisk {

void Halo::Loans::fit(Device& device, int loans) {
  count = loans;
  atoms.reserve(device, count);
  slots.reserve(device, count);
  forces.reserve(device, std::size_t{3} * 2 * count);
  positions.reserve(device, count);
}

void Halo::plan(const Slots& slots, const Buffer<int>& owners) {
  toOwners_ = courier_.address(
      [&](bool fill, const Buffer<int>& cursors) {
        listHalo_(Queue::kMain, slots.count, fill, cursors, slots.halo, slots.atomOf, owners, borrowed_.slots,
                  borrowed_.atoms);
      },
      [&](const Traffic& traffic) {
        borrowed_.fit(device_, traffic.out.total);
        lent_.fit(device_, traffic.in.total);
      });
  courier_.deliver(toOwners_, borrowed_.atoms, lent_.atoms);
  lookUp_(Queue::kMain, lent_.count, lent_.atoms, slots.slotOf, lent_.slots);
}

void Halo::sendPositions(const Slots& slots) {
  packPositions_(Queue::kMain, lent_.count, lent_.slots, slots.positions, lent_.positions);
  courier_.start(toOwners_.reversed(), lent_.positions, borrowed_.positions);
}

void Halo::receivePositions(const Slots& slots) {
  courier_.finish();
  unpackPositions_(Queue::kMain, borrowed_.count, borrowed_.slots, borrowed_.positions, slots.positions);
}

void Halo::returnForces(const Slots& slots) {
  packForces_(Queue::kMain, borrowed_.count, slots.forceLayout, borrowed_.slots, slots.forces, borrowed_.forces);
  courier_.deliver(toOwners_, borrowed_.forces, lent_.forces, slots.forceLayout.wide != 0 ? 6 : 3);
  unpackForces_(Queue::kMain, lent_.count, slots.forceLayout, lent_.slots, lent_.forces, slots.forces);
}

}  // namespace brisk
