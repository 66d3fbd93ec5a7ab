#pragma once

#include "atoms/slots.hpp"
#include "domain/courier.hpp"
#include "domain/halo.kernel.h"

namespace brisk {

/// Keeps the positions of the atoms that this rank borrows up to date, and gives their forces back. See Sharing.
class Halo {
 public:
  Halo(Device& device, Courier& courier) : device_(device), courier_(courier) { listHalo_.preferOrder(); }
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;
  ~Halo() { courier_.drop(); }

  /// `owners` is by atom.
  void plan(const Slots& slots, const Buffer<int>& owners);
  [[nodiscard]] int borrowedAtoms() const { return borrowed_.count; }
  void sendPositions(const Slots& slots);
  void receivePositions(const Slots& slots);
  void returnForces(const Slots& slots);

 private:
  /// The atoms that this rank borrows, or those that it lends, by the other rank.
  struct Loans {
    void fit(Device& device, int loans);

    int count = 0;
    Buffer<int> atoms, slots, forces;
    Buffer<kernels::int4> positions;
  };

  Device& device_;
  Courier& courier_;
  Traffic toOwners_;
  Loans borrowed_, lent_;

  static constexpr const char* kFile = "domain/halo.kernel.h";
  BRISK_KERNEL(kFile, listHalo);
  BRISK_KERNEL(kFile, packPositions);
  BRISK_KERNEL(kFile, unpackPositions);
  BRISK_KERNEL(kFile, packForces);
  BRISK_KERNEL(kFile, unpackForces);
  BRISK_KERNEL("atoms/collect.kernel.h", lookUp);
};

}  // namespace brisk
