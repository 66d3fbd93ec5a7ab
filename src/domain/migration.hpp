#pragma once

#include "atoms/atoms.hpp"
#include "domain/courier.hpp"
#include "domain/migration.kernel.h"

namespace brisk {

/// Decides which rank owns and which ranks hold each atom, and moves the atoms there. See domain/layout.h, and Sharing
/// for the calls.
class Migration {
 public:
  Migration(Device& device, Courier& courier, const System& system);

  [[nodiscard]] bool startsWith(int atom) const { return startsWith_[atom]; }
  void tie(int key, int atom) { newTies_.push_back({key, atom}); }

  void deal(Slots& slots, double reach, const AtomState& own, AtomState& held);
  void followSort(Slots& slots);

  [[nodiscard]] int heldAtoms() const { return heldAtoms_; }
  /// The most work that a rank has, over the mean.
  [[nodiscard]] double imbalance() const { return imbalance_; }
  /// By atom, for those that this rank holds.
  [[nodiscard]] const Buffer<int>& owners() const { return ownerOf_; }

 private:
  void takeNewTies();
  void placeBorders(const Slots& slots, double reach, const AtomState& own);
  void send(Slots& slots, const AtomState& own, const std::vector<kernels::Request>& requests, AtomState& held);
  /// Of all ranks.
  [[nodiscard]] std::vector<kernels::Request> gatherRequests(const Slots& slots);

  Device& device_;
  Courier& courier_;
  int rank_;
  int heldAtoms_ = 0;
  double imbalance_ = 1;
  std::vector<bool> startsWith_;
  std::vector<kernels::Tie> newTies_;
  Buffer<kernels::Tie> ties_;
  Buffer<kernels::uchar> atomWork_;
  Buffer<int> leaders_, indexOf_, ownerOf_;  // By atom.
  Buffer<int> columns_, columnWork_, columnRanks_, holderStarts_, holders_;
  Buffer<kernels::Request> requests_;
  AtomState outgoing_;
  Buffer<int> outgoingOwners_, heldOwners_, missing_, counter_;

  static constexpr const char* kFile = "domain/migration.kernel.h";
  BRISK_KERNEL(kFile, weighColumns);
  BRISK_KERNEL(kFile, routeAtoms);
  BRISK_KERNEL(kFile, forgetAtoms);
  BRISK_KERNEL(kFile, noteArrivals);
  BRISK_KERNEL(kFile, findMissing);
  BRISK_KERNEL(kFile, classifySlots);
  BRISK_KERNEL(kFile, markTied);
};

}  // namespace brisk
