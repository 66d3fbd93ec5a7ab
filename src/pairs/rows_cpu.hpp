// The CPU backend's inner list, and the pruning that builds it from the outer one (see pairs/list_layout.h).
//
// Caches do the work of local memory, so rows hold the stage's entries themselves. They follow each other in the room
// that a tile's rows have together, as 32-bit words:
//
//   TileHeader, the groups of slots that the tile touches, then for each cluster its masks and its entries.
//
// Both of those are padded to whole vectors. The entries have four sections: those with exclusions, other atoms with
// Lennard-Jones parameters, atoms of the stage's most common type, and atoms with only a charge.
//
// This is read once for each instruction set; see device/cpu/simd.hpp.
#if defined(BRISK_ROWS_CPU_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_ROWS_CPU_HPP
#undef BRISK_ROWS_CPU_HPP
#else
#define BRISK_ROWS_CPU_HPP
#endif

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "device/cpu/simd.hpp"
#include "pairs/list_layout.h"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

/// Where empty slots and the padding are, in nm. No power of its inverse that a formula takes is subnormal.
inline constexpr float kFar = 1e3F;
/// A mask has a bit for each of the cluster's atoms that the entry is excluded from, and this one if it is among them.
inline constexpr int kOwnBit = 1 << kClusterSize;

/// Ends of the sections.
struct RowHeader {
  int maskedEnd, mixedEnd, commonEnd, count;
};

struct TileHeader {
  int groups, commonType;
  RowHeader rows[kGroupClusters];
};
inline constexpr int kHeaderWords = sizeof(TileHeader) / sizeof(uint);

DEVICE int wholeVectors(int count) { return (count + kWidth - 1) & -kWidth; }

/// What places a tile's entries.
struct Frame {
  /// stagedPosition and the charge, for a vector of entries.
  DEVICE Records atoms(const uint* entries) const {
    const Ints entry = hn::LoadU(kInts, reinterpret_cast<const int*>(entries));
    const Ints top = splatInt(static_cast<int>(3U << kFractionBits));
    const Records p = loadRecords([&](int lane) HWY_ATTR { return positions + (entries[lane] & kSlotMask); });
    const Floats x = hn::ConvertTo(kFloats, asInts(p.x) - splatInt(origin.x) + hn::And(entry, top));
    const Floats y = hn::ConvertTo(kFloats, asInts(p.y) - splatInt(origin.y) + hn::And(hn::ShiftLeft<2>(entry), top));
    const Floats z = hn::ConvertTo(kFloats, asInts(p.z) - splatInt(origin.z) + hn::And(hn::ShiftLeft<4>(entry), top));
    const Triangle& m = toLength;
    return {hn::MulAdd(x, splat(m.xx), hn::MulAdd(y, splat(m.yx), z * splat(m.zx))),
            hn::MulAdd(y, splat(m.yy), z * splat(m.zy)), z * splat(m.zz), p.w};
  }

  /// The group's own slots, which are the first entries of its stage.
  DEVICE void ownAtoms(const uint* stage, float4* to) const {
    for (int first = 0; first < kGroupSize; first += kWidth) {
      storeRecords(atoms(stage + first), [&](int lane) HWY_ATTR { return to + first + lane; });
    }
    std::fill(to + origin.w, to + kGroupSize, float4{kFar, 0, 0, 0});
  }

  const int4* positions;
  int4 origin;
  Triangle toLength;
};

/// Prunes one tile at a time.
class Pruner {
 public:
  void load(const Frame& frame, Tile tile, const uint* stage, const ushort* types, int typeCount, float radius) {
    tile_ = tile;
    const std::size_t size = tile.count + 3 * kWidth;
    if (entries_.size() < size) {
      for (auto* array : {&entries_, &kept_, &masks_}) array->resize(size);
      for (auto* array : {&x_, &y_, &z_, &limits_}) array->resize(size);
    }
    std::fill_n(std::copy_n(stage, tile.count, entries_.begin()), kWidth, stage[0]);
    splitTypes(stage, types, typeCount);
    frame.ownAtoms(stage, own_);
    // |xi - xj|^2 < r^2 is tested as |xi|^2 - 2 xi.xj < r^2 - |xj|^2, which takes three operations a pair.
    for (int first = 0; first < tile.count; first += kWidth) {
      const Records r = frame.atoms(&entries_[first]);
      const Floats limit = splat(radius * radius) - hn::MulAdd(r.x, r.x, hn::MulAdd(r.y, r.y, r.z * r.z));
      hn::StoreU(r.x, kFloats, &x_[first]);
      hn::StoreU(r.y, kFloats, &y_[first]);
      hn::StoreU(r.z, kFloats, &z_[first]);
      hn::StoreU(limit, kFloats, &limits_[first]);
    }
  }

  /// Returns the number of words that the tile takes, and leaves it empty if they do not fit.
  /// `ownEnd` is the number of the group's own atoms that this tile pairs up.
  std::size_t write(const uint64* exclusions, int atoms, int ownEnd, std::span<uint> room) {
    std::size_t words = kHeaderWords;
    const auto append = [&](const std::vector<uint>& from, int count) {
      if (words + count <= room.size()) std::copy_n(from.data(), count, room.data() + words);
      words += count;
    };
    TileHeader header{.groups = listGroups(), .commonType = commonType_, .rows = {}};
    append(kept_, header.groups);
    for (int cluster = 0; cluster * kClusterSize < atoms; ++cluster) {
      const RowHeader row = header.rows[cluster] = pruneRow(exclusions, cluster, ownEnd);
      append(masks_, wholeVectors(row.maskedEnd));
      append(kept_, wholeVectors(row.count));
    }
    if (words > room.size()) header = {};
    std::memcpy(room.data(), &header, sizeof header);
    return words;
  }

 private:
  void splitTypes(const uint* stage, const ushort* types, int typeCount) {
    typeCounts_.assign(typeCount, 0);
    for (int j = tile_.specialEnd; j < tile_.lennardJonesEnd; ++j) ++typeCounts_[types[stage[j] & kSlotMask]];
    commonType_ = static_cast<int>(std::ranges::max_element(typeCounts_) - typeCounts_.begin());
    mixedEnd_ = tile_.lennardJonesEnd - typeCounts_[commonType_];
    for (int j = tile_.specialEnd, mixed = j, common = mixedEnd_; j < tile_.lennardJonesEnd; ++j) {
      entries_[types[stage[j] & kSlotMask] == commonType_ ? common++ : mixed++] = stage[j];
    }
  }

  /// A group may be listed more than once.
  int listGroups() {
    int count = 0;
    uint last = ~0U;
    for (int j = 0; j < tile_.count; ++j) {
      const uint group = kept_[count] = (entries_[j] & kSlotMask) / kGroupSize;
      count += std::exchange(last, group) != group;
    }
    return count;
  }

  RowHeader pruneRow(const uint64* exclusions, int cluster, int ownEnd) {
    const int first = cluster * kClusterSize;
    uint *const kept = kept_.data(), *const masks = masks_.data();
    const auto maskOf = [&](int j) { return static_cast<uint>(exclusions[j] >> first & 0xFF); };
    RowHeader row{};
    int count = 0;
    for (const auto& [begin, end] : {std::pair{first, ownEnd}, {kGroupSize, tile_.specialEnd}}) {
      for (int j = begin; j < end; ++j) {
        kept[count] = entries_[j];
        masks[count] = maskOf(j) | (j < first + kClusterSize ? kOwnBit : 0);
        count += maskOf(j) != 0;
      }
    }
    row.maskedEnd = count;
    std::fill_n(masks + count, kWidth, 0);

    for (int i = 0; i < kClusterSize; ++i) {
      const float3 position = xyz(own_[first + i]);
      cluster_[i] = withW(-2.0F * position, inner(position, position));
    }
    // Specials that are in the row already are out of reach for the moment.
    float* const limits = limits_.data();
    savedLimits_.assign(limits, limits + tile_.specialEnd);
    for (int j = 0; j < tile_.specialEnd; ++j) {
      limits[j] = maskOf(j) != 0 || (j >= ownEnd && j < kGroupSize) ? -1e30F : limits[j];
    }
    row.mixedEnd = keepNear(first, mixedEnd_, count);
    std::ranges::copy(savedLimits_, limits);
    row.commonEnd = keepNear(mixedEnd_, tile_.lennardJonesEnd, row.mixedEnd);
    row.count = keepNear(tile_.lennardJonesEnd, tile_.count, row.commonEnd);
    std::fill_n(kept + row.count, kWidth, entries_[0]);
    return row;
  }

  /// Appends to the `count` entries kept so far, and returns the new count.
  HWY_NOINLINE int keepNear(int begin, int end, int count) {
    const float *x = x_.data(), *y = y_.data(), *z = z_.data(), *limits = limits_.data();
    const int* const entries = reinterpret_cast<const int*>(entries_.data());
    int* const kept = reinterpret_cast<int*>(kept_.data());
    using Two = Pack<2>;
    const auto load = [](const float* from)
                          HWY_ATTR { return Two{hn::LoadU(kFloats, from), hn::LoadU(kFloats, from + kWidth)}; };
    for (int j = begin; j < end; j += 2 * kWidth) {
      const Two xj = load(x + j), yj = load(y + j), zj = load(z + j), limit = load(limits + j);
      Two nearest = Two::of(splat(1e30F));
      UNROLL for (const float4& o : cluster_) {
        const Two partial = mulAdd(Two::of(splat(o.y)), yj, mulAdd(Two::of(splat(o.z)), zj, Two::of(splat(o.w))));
        nearest = lesser(nearest, mulAdd(Two::of(splat(o.x)), xj, partial));
      }
      UNROLL for (int n = 0; n < 2; ++n) {
        const int first = j + n * kWidth;
        const Mask near = hn::And(nearest.v[n] < limit.v[n], firstLanes(end - first));
        count += storeChosen(hn::LoadU(kInts, entries + first), near, kept + count);
      }
    }
    return count;
  }

  Tile tile_{};
  int commonType_ = 0, mixedEnd_ = 0;
  float4 own_[kGroupSize] = {};
  float4 cluster_[kClusterSize] = {};  // -2 xi and |xi|^2.
  std::vector<uint> entries_, kept_, masks_;
  std::vector<float> x_, y_, z_, limits_, savedLimits_;
  std::vector<int> typeCounts_;
};

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
