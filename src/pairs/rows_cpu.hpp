// The CPU backend's inner list. See pairs/list_layout.h for the outer one.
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
    return atoms(entries, [&](int lane) HWY_ATTR { return positions + (entries[lane] & kSlotMask); });
  }

  template <class Place>
  DEVICE Records atoms(const uint* entries, Place place) const {
    const Ints entry = hn::LoadU(kInts, reinterpret_cast<const int*>(entries));
    const Ints top = splatInt(static_cast<int>(3U << kFractionBits));
    const Records p = loadRecords(place);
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

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
