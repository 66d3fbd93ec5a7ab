#pragma once

#include <span>
#include <vector>

#include "atoms/collect.kernel.h"
#include "atoms/sharing.hpp"
#include "atoms/sort.kernel.h"
#include "device/kernel.hpp"
#include "model/run_state.hpp"
#include "model/system.hpp"

namespace brisk {
namespace kernels {
BlockForm<decltype(sortRuns)> sortRunsBlockForm();
}

/// Lennard-Jones types that differ. Type 0 has no interaction with any other.
struct CompactTypes {
  explicit CompactTypes(const System& system);

  [[nodiscard]] std::span<const LennardJones> meshTable() const { return std::span(table).subspan(table.size() / 2); }

  std::vector<int> ofTopologyType;
  int count = 1;
  std::vector<LennardJones> table;  ///< count by count. With LJ-PME, a second such table has the c6 of the mesh.
};

/// Charges on the device are multiplied by this, so that a product of two is an energy times a length.
[[nodiscard]] double chargeScale(const Electrostatics& electrostatics);
[[nodiscard]] std::array<double, 6> lowerHalf(const Matrix& matrix);

/// Columns and bins for a state whose local density is given.
[[nodiscard]] kernels::Grid gridFor(const State& state, double density);

/// Owns the atoms' state on the device and keeps it in spatial order. Ranks that share the atoms must all make the same
/// calls, except for those that only look at members.
class Atoms {
 public:
  /// Loads and sorts the system's state.
  Atoms(Device& device, const System& system, std::unique_ptr<Sharing> sharing = {});

  /// Null for a rank that runs alone.
  [[nodiscard]] Sharing* sharing() const { return sharing_.get(); }
  /// Whether this is the rank that does what only one may do, and that reports.
  [[nodiscard]] bool leads() const { return !sharing_ || sharing_->ranks().rank() == 0; }
  /// These two count over all ranks.
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int mostGroups() const { return groupsFor(count_); }
  [[nodiscard]] const CompactTypes& types() const { return types_; }
  [[nodiscard]] const Slots& slots() const { return slots_; }
  [[nodiscard]] Slots& slots() { return slots_; }
  /// Atoms per nm^3 around a typical atom, as of the last plan.
  [[nodiscard]] double density() const { return density_; }

  /// Fits the columns to a state and sorts it into new slots.
  void plan(const State& state);
  /// Queues a new sort. Whatever refers to slots is then out of date.
  void sort();

  /// Has each rank hold all atoms within this distance of its columns. That takes a sort.
  void setReach(double radius);
  /// Has the rank that owns `key` hold these atoms too, from the next sort on. Those that are -1 are left out.
  void tie(int key, std::initializer_list<int> others);

  void save(AtomState& to);
  /// Also clears the forces and sums.
  void restore(const AtomState& from);
  /// Replaces the positions, and the velocities unless they are empty, and sorts.
  void load(std::span<const FixedPosition> positions, std::span<const AtomVector> velocities);

  /// Who gets what is downloaded. The other ranks get empty arrays.
  enum class For { kAllRanks, kLeader };
  /// Converts to the model's form. Each atom is in the box spanned by the box vectors.
  void download(const AtomState& from, State& to, bool positions, bool velocities, For whom = For::kAllRanks) const;
  [[nodiscard]] std::vector<FixedPosition> downloadFixed(const AtomState& from, For whom) const;
  /// Queues a copy of the forces, and fetches it.
  void saveForces();
  [[nodiscard]] std::vector<AtomVector> downloadForces(For whom = For::kAllRanks) const;
  void clearForces();
  /// Queues the move of the first of some scalar sums, over all ranks, into `totals`. That clears them unless they are
  /// kept.
  void foldSums(const Buffer<kernels::int64>& sums, Buffer<double>& totals, bool keep = false);
  /// The same for all of the step's, fetched.
  [[nodiscard]] std::vector<double> takeSums();
  /// Replaces integers that a queue is working on by their sums over all ranks.
  template <class Integer>
  void sumOverRanks(Queue queue, Buffer<Integer>& values) {
    if (!sharing_) return;
    device_.order(Queue::kMain, queue);
    sharing_->sum(values);
    device_.order(queue, Queue::kMain);
  }
  /// The worst of all ranks, which then all have that on their devices.
  std::vector<int> status();

 private:
  [[nodiscard]] int groupsFor(int atoms) const;
  [[nodiscard]] const Buffer<int>& ownSlots() const { return sharing_ ? slots_.ownSlots : slots_.slotOf; }
  template <class Value, class Convert>
  [[nodiscard]] auto byAtom(const Buffer<Value>& values, const Buffer<int>& atoms, int count, For whom,
                            Convert convert) const;
  void allocateSlots(int atoms);
  void sortOwn();

  Device& device_;
  int count_;
  CompactTypes types_;
  double density_ = 0;
  Slots slots_;
  std::unique_ptr<Sharing> sharing_;
  double reach_ = 0;
  AtomState own_, held_;  // While sorting. The second is only for shared atoms.
  int slotsRoom_ = 0;     // The atoms that the slots are sure to hold.
  Buffer<kernels::int64> units_;
  Buffer<kernels::ushort> atomTypes_;
  Buffer<kernels::float4> atomVectors_;  // Places while sorting, or saved forces.
  Buffer<kernels::float4> otherPlaces_;
  Buffer<int> tickets_;  // While sorting, or the atoms of the saved forces.
  Buffer<int> binOf_, binCounts_, binStarts_, columnAtoms_, groupAtoms_;

  static constexpr const char* kSort = "atoms/sort.kernel.h";
  BRISK_KERNEL(kSort, binAtoms);
  BRISK_KERNEL(kSort, sumBins);
  BRISK_KERNEL(kSort, placeColumns);
  BRISK_KERNEL(kSort, scatterToBins);
  BRISK_KERNEL(kSort, sortBins);
  BRISK_BLOCK_KERNEL(kSort, sortRuns);
  BRISK_KERNEL(kSort, orderClusters);
  BRISK_KERNEL(kSort, boundGroups);
  BRISK_KERNEL(kSort, clearBins);
  BRISK_KERNEL(kSort, fillSlots);
  static constexpr const char* kCollect = "atoms/collect.kernel.h";
  BRISK_KERNEL(kCollect, collectState);
  BRISK_KERNEL(kCollect, lookUp);
  BRISK_KERNEL(kCollect, copyWords);
  BRISK_KERNEL(kCollect, collectForces);
  BRISK_KERNEL(kCollect, clearForces);
  BRISK_KERNEL(kCollect, foldSums);
  BRISK_KERNEL(kCollect, foldUnits);
};

}  // namespace brisk
