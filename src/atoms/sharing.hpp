#pragma once

#include <memory>
#include <string>

#include "atoms/slots.hpp"
#include "ranks/ranks.hpp"

namespace brisk {

/// A table whose rows each belong to an atom, and the rows for which this rank has a certain role. See Share.
struct Selection {
  int role = kernels::kOwned;
  int rowWords = 1;
  Buffer<int> keys;  ///< The atom of each row.
  Buffer<int> all, chosen;
  int count = 0;  ///< Of the chosen rows, which keep their order.
};

/// What the stages of a step need when several ranks share the atoms. src/domain provides it.
/// Whatever communicates must be called by all ranks, and works on the main queue.
class Sharing {
 public:
  /// In place of a key atom, for work that falls to the first rank.
  static constexpr int kLeader = -1;

  virtual ~Sharing() = default;

  [[nodiscard]] virtual Ranks& ranks() const = 0;
  /// Whether this rank owns an atom before the first sort.
  [[nodiscard]] virtual bool startsWith(int atom) const = 0;
  /// See Atoms::tie.
  virtual void tie(int key, int atom) = 0;
  /// Chooses the rows now, and again after every sort for as long as the selection exists.
  virtual void keepUp(const Slots& slots, const std::shared_ptr<Selection>& selection) = 0;

  /// Before a sort: draws the borders anew, and replaces `held` by all atoms that this rank needs. Sets their `slotOf`
  /// to their indices there.
  virtual void deal(Slots& slots, double reach, const AtomState& own, AtomState& held) = 0;
  virtual void followSort(Slots& slots) = 0;
  /// After a search has marked the halo's slots that it needs.
  virtual void planHalo(const Slots& slots) = 0;

  /// Between these two, work that needs no halo may be queued.
  virtual void sendPositions(const Slots& slots) = 0;
  virtual void receivePositions(const Slots& slots) = 0;
  /// Moves the forces on the halo to the owners of its atoms.
  virtual void returnForces(const Slots& slots) = 0;

  /// For the log, on the first rank. It needs a planned halo.
  [[nodiscard]] virtual std::string describe(const Slots& slots) = 0;

  virtual void sum(Buffer<int>& values) = 0;
  virtual void sum(Buffer<kernels::int64>& values) = 0;
};

}  // namespace brisk
