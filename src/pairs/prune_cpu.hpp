// Builds the inner list of pairs/rows_cpu.hpp from the outer one.
// This is read once for each instruction set; see device/cpu/simd.hpp.
#if defined(BRISK_PRUNE_CPU_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_PRUNE_CPU_HPP
#undef BRISK_PRUNE_CPU_HPP
#else
#define BRISK_PRUNE_CPU_HPP
#endif

#include <cstring>
#include <span>
#include <vector>

#include "pairs/rows_cpu.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

/// Takes one tile at a time.
class Pruner {
 public:
  void load(const Frame& frame, Tile tile, const uint* stage, const uint64* exclusions, const ushort* types,
            const ListShape& shape) {
    tile_ = tile;
    const float radius = shape.innerRadius - shape.chargeShortfall;
    const float lennardJonesBonus = shape.innerRadius * shape.innerRadius - radius * radius;
    for (int i = 0; i < kGroupSize; ++i) bonuses_[i] = types[stage[i]] != 0 ? lennardJonesBonus : 0;
    const std::size_t size = tile.count + 3 * kWidth;
    if (entries_.size() < size) {
      for (auto* array : {&entries_, &kept_, &masks_, &near_, &lowExclusions_, &highExclusions_}) array->resize(size);
      for (auto* array : {&x_, &y_, &z_, &limits_}) array->resize(size);
    }
    std::copy_n(stage, tile.specialEnd, entries_.data());
    splitTypes(stage, types);
    std::fill_n(std::copy(stage + tile.lennardJonesEnd, stage + tile.count, &entries_[tile.lennardJonesEnd]), kWidth,
                stage[0]);
    for (int j = 0; j < tile.specialEnd; ++j) {
      lowExclusions_[j] = static_cast<uint>(exclusions[j]);
      highExclusions_[j] = static_cast<uint>(exclusions[j] >> 32);
    }
    // |xi - xj|^2 < r^2 is tested as |xi|^2 - 2 xi.xj < r^2 - |xj|^2, which takes three operations a pair.
    const Frame local = frame;
    const uint* const entries = entries_.data();
    float *const x = x_.data(), *const y = y_.data(), *const z = z_.data(), *const limits = limits_.data();
    for (int first = 0; first < tile.count; first += kWidth) {
      const Records r = local.atoms(entries + first);
      hn::StoreU(r.x, kFloats, x + first);
      hn::StoreU(r.y, kFloats, y + first);
      hn::StoreU(r.z, kFloats, z + first);
      hn::StoreU(splat(radius * radius) - hn::MulAdd(r.x, r.x, hn::MulAdd(r.y, r.y, r.z * r.z)), kFloats,
                 limits + first);
    }
    std::fill(x + frame.origin.w, x + kGroupSize, kFar);
  }

  /// Returns the number of words that the tile takes, and leaves it empty if they do not fit.
  /// `ownEnd` is the number of the group's own atoms that this tile pairs up.
  std::size_t write(int atoms, int ownEnd, std::span<uint> room) {
    std::size_t words = kHeaderWords;
    const auto append = [&](const std::vector<uint>& from, int count) {
      if (words + count <= room.size()) std::copy_n(from.data(), count, room.data() + words);
      words += count;
    };
    TileHeader header{.groups = listGroups(), .commonType = commonType_, .rows = {}};
    append(kept_, header.groups);
    for (int cluster = 0; cluster * kClusterSize < atoms; ++cluster) {
      const RowHeader row = header.rows[cluster] = pruneRow(cluster, ownEnd);
      append(masks_, wholeVectors(row.maskedEnd));
      append(kept_, wholeVectors(row.count));
    }
    if (words > room.size()) header = {};
    std::memcpy(room.data(), &header, sizeof header);
    return words;
  }

 private:
  DEVICE static Ints at(const uint* from) { return hn::LoadU(kInts, reinterpret_cast<const int*>(from)); }

  /// A vote among a sample finds the common type, if one has a clear majority. Any other would be correct too.
  void splitTypes(const uint* stage, const ushort* types) {
    const int begin = tile_.specialEnd, end = tile_.lennardJonesEnd;
    uint *const typeOf = masks_.data(), *const mixed = entries_.data(), *const common = kept_.data();
    for (int j = begin; j < end; ++j) typeOf[j] = types[stage[j] & kSlotMask];
    uint leader = 0;
    for (int j = begin, lead = 0; j < end; j += kClusterSize) {
      leader = lead == 0 ? typeOf[j] : leader;
      lead += typeOf[j] == leader ? 1 : -1;
    }
    commonType_ = static_cast<int>(leader);
    int mixedEnd = begin, commonCount = 0;
    for (int j = begin; j < end; j += kWidth) {
      const Mask real = firstLanes(end - j), same = hn::RebindMask(kFloats, at(typeOf + j) == splatInt(commonType_));
      mixedEnd += storeChosen(at(stage + j), maskBits(hn::AndNot(same, real)), mixed + mixedEnd);
      commonCount += storeChosen(at(stage + j), maskBits(hn::And(same, real)), common + commonCount);
    }
    std::copy_n(common, commonCount, mixed + mixedEnd);
    mixedEnd_ = mixedEnd;
  }

  /// A group may be listed more than once.
  int listGroups() {
    const auto groups = [&](int j) HWY_ATTR {
      return hn::ShiftRight<std::countr_zero(uint{kGroupSize})>(hn::And(at(&entries_[j]), splatInt(kSlotMask)));
    };
    kept_[0] = entries_[0] / kGroupSize;
    int count = 1;
    for (int j = kGroupSize; j < tile_.count; j += kWidth) {
      const Mask same = hn::RebindMask(kFloats, groups(j) == groups(j - 1));
      count += storeChosen(groups(j), maskBits(hn::Not(same)), &kept_[count]);
    }
    return count;
  }

  RowHeader pruneRow(int cluster, int ownEnd) {
    const int first = cluster * kClusterSize;
    constexpr int kStep = 2 * kWidth;
    const int turn = (tile_.lennardJonesEnd + kStep - 1) & -kStep;
    findNear(first, 0, turn, true);
    findNear(first, turn, tile_.count, false);
    uint *const kept = kept_.data(), *const masks = masks_.data(), *const near = near_.data();
    const uint* const exclusions = (first < 32 ? lowExclusions_ : highExclusions_).data();
    int count = 0;
    for (int j = 0; j < tile_.specialEnd; j += kWidth) {
      const Mask later = hn::AndNot(firstLanes(first - j), firstLanes(ownEnd - j));
      const Mask listed = j < kGroupSize ? later : firstLanes(kWidth);
      const Ints mask = hn::And(hn::ShiftRightSame(at(exclusions + j), first % 32), splatInt(0xFF));
      const Mask excluded = hn::AndNot(hn::RebindMask(kFloats, mask == splatInt(0)), firstLanes(tile_.specialEnd - j));
      const uint bits = maskBits(hn::And(listed, excluded));
      const Ints own =
          hn::IfThenElseZero(hn::RebindMask(kInts, firstLanes(first + kClusterSize - j)), splatInt(kOwnBit));
      storeChosen(hn::Or(mask, own), bits, masks + count);
      count += storeChosen(at(&entries_[j]), bits, kept + count);
      near[j / kWidth] &= maskBits(listed) & ~bits;
    }
    std::fill_n(masks + count, kWidth, 0);

    // A section ends after the entries kept from the vectors before its end, and those of part of one more.
    const uint* const entries = entries_.data();
    std::size_t done = 0;
    const auto keepTo = [&](std::size_t end) HWY_ATTR {
      for (; done < end / kWidth; ++done) count += storeChosen(at(entries + done * kWidth), near[done], kept + count);
      return count + static_cast<int>(hwy::PopCount(near[done] & ((1U << end % kWidth) - 1)));
    };
    const RowHeader row{count, keepTo(mixedEnd_), keepTo(tile_.lennardJonesEnd), keepTo(tile_.count)};
    storeChosen(at(entries + done * kWidth), near[done], kept + count);
    std::fill_n(kept + row.count, kWidth, entries[0]);
    return row;
  }

  /// Sets a bit in near_ for each entry of a range that is within reach of the cluster whose first slot is given.
  HWY_NOINLINE void findNear(int first, int begin, int end, bool lennardJones) {
    const float *x = x_.data(), *y = y_.data(), *z = z_.data(), *limits = limits_.data();
    float4 own[kClusterSize];
    for (int i = 0; i < kClusterSize; ++i) {
      const float3 position = vec3(x[first + i], y[first + i], z[first + i]);
      own[i] = withW(-2.0F * position, inner(position, position) - (lennardJones ? bonuses_[first + i] : 0));
    }
    using Two = Pack<2>;
    const auto load = [](const float* from)
                          HWY_ATTR { return Two{hn::LoadU(kFloats, from), hn::LoadU(kFloats, from + kWidth)}; };
    uint* near = near_.data() + begin / kWidth;
    for (int j = begin; j < end; j += 2 * kWidth) {
      const Two xj = load(x + j), yj = load(y + j), zj = load(z + j);
      Two nearest;
      UNROLL for (int i = 0; i < kClusterSize; ++i) {
        const float4& o = own[i];
        const Two partial = mulAdd(Two::of(splat(o.y)), yj, mulAdd(Two::of(splat(o.z)), zj, Two::of(splat(o.w))));
        const Two whole = mulAdd(Two::of(splat(o.x)), xj, partial);
        nearest = i == 0 ? whole : lesser(nearest, whole);
      }
      UNROLL for (int n = 0; n < 2; ++n)* near++ = maskBits(nearest.v[n] < hn::LoadU(kFloats, limits + j + n * kWidth));
    }
  }

  Tile tile_{};
  int commonType_ = 0, mixedEnd_ = 0;
  float bonuses_[kGroupSize] = {};  // Each own slot's squared radius for Lennard-Jones partners, less that for charges.
  std::vector<uint> entries_, lowExclusions_, highExclusions_;
  std::vector<float> x_, y_, z_, limits_;
  std::vector<uint> near_;  // For each vector of entries.
  std::vector<uint> kept_, masks_;
};

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
