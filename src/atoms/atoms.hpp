#pragma once

#include <span>
#include <vector>

#include "atoms/collect.kernel.h"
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

/// Positions and velocities on the device, in the topology's order.
struct AtomState {
  AtomState(Device& device, int atoms) : positions(device, atoms), velocities(device, atoms) {}

  Buffer<kernels::int4> positions;     ///< w holds the bits of the scaled charge.
  Buffer<kernels::float4> velocities;  ///< w is the inverse mass.
};

/// The arrays that every stage of a step works on. See atoms/layout.h and atoms/sums.h.
struct Slots {
  kernels::Grid grid{};
  int count = 0;

  Buffer<kernels::int4> positions;
  Buffer<kernels::float4> velocities;
  Buffer<kernels::ushort> types;
  Buffer<int> atomOf;
  Buffer<int> slotOf;  ///< By atom.
  kernels::ForceLayout forceLayout{};
  Buffer<int> forces;

  // As of the last sort.
  Buffer<kernels::float4> places;
  Buffer<kernels::uchar> lennardJonesBits;
  Buffer<kernels::Bounds> clusterBounds;
  Buffer<kernels::Bounds> groupBounds;
  Buffer<kernels::int4> groupOrigins;
  Buffer<int> groupColumns;
  Buffer<int> columnStarts;

  Buffer<kernels::Cell> cell;
  Buffer<kernels::int64> sums;
  Buffer<int> status;
};

/// Owns the atoms' state on the device and keeps it in spatial order.
class Atoms {
 public:
  /// Loads and sorts the system's state.
  Atoms(Device& device, const System& system);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const CompactTypes& types() const { return types_; }
  [[nodiscard]] const Slots& slots() const { return slots_; }
  [[nodiscard]] Slots& slots() { return slots_; }
  /// Atoms per nm^3 around a typical atom, as of the last plan.
  [[nodiscard]] double density() const { return density_; }

  /// Fits the columns to a state and sorts it into new slots.
  void plan(const State& state);
  /// Queues a new sort. Whatever refers to slots is then out of date.
  void sort();

  void save(AtomState& to);
  /// Also clears the forces and sums.
  void restore(const AtomState& from);
  /// Replaces the positions, and the velocities unless they are empty, and sorts.
  void load(std::span<const FixedPosition> positions, std::span<const AtomVector> velocities);

  /// Converts to the model's form. Each atom is in the box spanned by the box vectors.
  void download(const AtomState& from, State& to, bool positions, bool velocities) const;
  /// Queues a copy of the forces, and fetches it.
  void saveForces();
  [[nodiscard]] std::vector<AtomVector> downloadForces() const;
  void clearForces();
  /// Queues the move of the first `count` scalar sums into `totals`, which clears them unless they are kept.
  void foldSums(int count, Buffer<double>& totals, bool keep = false);
  /// The same for all of them, fetched.
  [[nodiscard]] std::vector<double> takeSums();

 private:
  void sortUnsorted();

  Device& device_;
  int count_;
  CompactTypes types_;
  double density_ = 0;
  Slots slots_;
  AtomState unsorted_;
  Buffer<kernels::ushort> atomTypes_;
  Buffer<kernels::float4> atomVectors_;  // Places while sorting, or saved forces.
  Buffer<kernels::float4> otherPlaces_;
  Buffer<int> binOf_, tickets_, binCounts_, binStarts_, columnAtoms_, groupAtoms_;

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
  BRISK_KERNEL(kCollect, copyState);
  BRISK_KERNEL(kCollect, collectForces);
  BRISK_KERNEL(kCollect, clearForces);
  BRISK_KERNEL(kCollect, foldSums);
};

}  // namespace brisk
