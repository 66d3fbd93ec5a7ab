#pragma once

#include <span>

#include "atoms/share.hpp"
#include "pairs/prune.kernel.h"
#include "pairs/search.kernel.h"

namespace brisk {
namespace kernels {
BlockForm<decltype(testCandidates)> testCandidatesBlockForm();
}

/// Which tiles to work on. On one of several ranks, a tile is local if its stage has no atom of the halo.
enum class Locality { kAll, kLocal, kNonLocal, kCount };

/// Non-local pairs share the queue of the other work that waits for the halo.
[[nodiscard]] constexpr Queue queueOf(Locality locality) {
  return locality == Locality::kAll ? Queue::kMain : locality == Locality::kLocal ? Queue::kLocalPairs : Queue::kBonded;
}

/// The arrays of the lists that pairs/list_layout.h describes.
struct ListArrays {
  kernels::ListShape shape{};
  int tileCount = 0;
  EnumTable<Locality, Buffer<kernels::Tile>> tiles;  ///< Those of another locality count as empty.
  Buffer<kernels::uint> stages;
  Buffer<kernels::uint64> exclusionBits;
  EnumTable<Locality, Buffer<kernels::Tile>> innerTiles;  ///< The CPU backend has no inner stage.
  Buffer<kernels::uint> innerStages;
  Buffer<kernels::Row> rows;
  Buffer<kernels::ushort> rowEntries;
};

/// Owns and builds the pair lists.
class PairLists {
 public:
  PairLists(Device& device, const Topology& topology, Atoms& atoms);

  /// Sizes the lists for the atoms as they are now sorted. See ListShape for the lengths.
  void plan(double outerRadius, double innerRadius, double chargeShortfall = 0);
  /// Makes room for all that a status reports. Returns whether anything had been cut short.
  bool grow(std::span<const int> status);
  /// The shape as it has grown, for a checkpoint: the split of a group into tiles changes the rounding of forces.
  [[nodiscard]] std::vector<int> room() const;
  /// Ignores any further words, which some checkpoints have.
  void resize(std::span<const int> room);

  /// Queues a search. The atoms must have been sorted since they last moved.
  void search();
  /// Queues the pruning, unless the device leaves that to its pair kernel.
  void prune(Locality locality = Locality::kAll);

  [[nodiscard]] const ListArrays& arrays() const { return arrays_; }
  /// The local memory that one tile takes in the pair kernel, and the part of it for the Lennard-Jones table, if any.
  [[nodiscard]] std::size_t stageBytes() const;
  [[nodiscard]] std::size_t localTableBytes() const;

 private:
  void allocate();
  void configurePruning();
  [[nodiscard]] int pruneThreads() const;
  [[nodiscard]] std::size_t sieveBytes() const;

  Device& device_;
  Atoms& atoms_;
  ListArrays arrays_;
  Share<kernels::Exclusion> exclusions_;
  Buffer<int> excludedCandidates_;
  Buffer<kernels::Candidate> candidates_;
  Buffer<int> candidateCounts_;
  Buffer<kernels::uchar> nearBits_, specialBits_;
  Buffer<kernels::int4> sizes_;
  Buffer<kernels::Offsets> offsets_;
  Buffer<kernels::uchar> needsHalo_;

  static constexpr const char* kFile = "pairs/search.kernel.h";
  BRISK_KERNEL(kFile, clearCounts);
  BRISK_KERNEL(kFile, findCandidates);
  BRISK_BLOCK_KERNEL(kFile, testCandidates);
  BRISK_KERNEL(kFile, markSpecials);
  BRISK_KERNEL(kFile, countCandidates);
  BRISK_KERNEL(kFile, measureStages);
  BRISK_KERNEL(kFile, startStages);
  BRISK_KERNEL(kFile, fillStages);
  BRISK_KERNEL(kFile, setExclusionBits);
  BRISK_KERNEL(kFile, markHalo);
  BRISK_KERNEL(kFile, splitTiles);
  BRISK_DEVICE_KERNEL("pairs/prune.kernel.h", pruneLists);
};

}  // namespace brisk
