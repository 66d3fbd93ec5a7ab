// SIMD vectors for the host forms of kernels, on top of Highway. Like all of its per-target headers, this one is read
// once for each instruction set, after <hwy/foreach_target.h>.
#if defined(BRISK_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_SIMD_HPP
#undef BRISK_SIMD_HPP
#else
#define BRISK_SIMD_HPP
#endif

#include <hwy/highway.h>

#include <array>

#include "device/dialect.h"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using kernels::greater, kernels::inverseRoot, kernels::lesser, kernels::mulAdd;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Mask = hn::Mask<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr IntTag kInts;
inline constexpr int kWidth = hn::MaxLanes(kFloats);

DEVICE Floats splat(float x) { return hn::Set(kFloats, x); }
DEVICE Ints splatInt(int x) { return hn::Set(kInts, x); }
DEVICE Ints asInts(Floats x) { return hn::BitCast(kInts, x); }
DEVICE Floats asFloats(Ints x) { return hn::BitCast(kFloats, x); }
DEVICE float laneSum(Floats x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }

/// Unspecified where the result does not fit, which spares the steps that saturate it.
template <class Vector>
DEVICE auto nearestInts(Vector x) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  using Result = hn::Vec<hn::RebindToSigned<hn::DFromV<Vector>>>;
  if constexpr (sizeof x == 16) return Result{_mm_cvtps_epi32(x.raw)};
  if constexpr (sizeof x == 32) return Result{_mm256_cvtps_epi32(x.raw)};
  if constexpr (sizeof x == 64) return Result{_mm512_cvtps_epi32(x.raw)};
#else
  return hn::NearestInt(x);
#endif
}

/// The sums over the lanes of three vectors.
template <class Tag>
DEVICE float3 laneSums(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag> y, hn::Vec<Tag> z) {
  if constexpr (hn::MaxLanes(Tag()) > 4) {
    const hn::Half<Tag> half;
    const auto fold = [&](hn::Vec<Tag> v) HWY_ATTR { return hn::LowerHalf(half, v) + hn::UpperHalf(half, v); };
    return laneSums(half, fold(x), fold(y), fold(z));
  } else {
    const auto xy = hn::InterleaveLower(tag, x, y) + hn::InterleaveUpper(tag, x, y);
    const auto zz = hn::InterleaveLower(tag, z, z) + hn::InterleaveUpper(tag, z, z);
    float4 sums;
    hn::Store(hn::ConcatLowerLower(tag, zz, xy) + hn::ConcatUpperUpper(tag, zz, xy), tag,
              reinterpret_cast<float*>(&sums));
    return xyz(sums);
  }
}

/// a < b for numbers that are not negative. Integer comparisons do not compete with multiplications for a unit.
DEVICE Mask isBelow(Floats a, Floats b) { return hn::RebindMask(kFloats, asInts(a) < asInts(b)); }

/// All lanes if `count` is beyond the width, and none if it is negative.
DEVICE Mask firstLanes(int count) { return hn::RebindMask(kFloats, hn::Iota(kInts, 0) < splatInt(count)); }

/// A bit for each lane.
DEVICE uint maskBits(Mask mask) {
  uchar bytes[8] = {};
  hn::StoreMaskBits(kFloats, mask, bytes);
  return bytes[0] | static_cast<uint>(bytes[1]) << 8;
}

/// Stores the lanes whose bits are set side by side, and returns their number. A whole vector may be overwritten.
DEVICE int storeChosen(Ints values, uint bits, uint* to) {
#if HWY_TARGET == HWY_AVX2
  // Highway's own would copy its table at every call. For each mask, this has the numbers of the lanes that are set.
  static constexpr auto kSetLanes = [] {
    std::array<std::array<uchar, 8>, 256> lanes{};
    for (int mask = 0; mask < 256; ++mask) {
      for (int lane = 0, count = 0; lane < 8; ++lane) {
        if ((mask >> lane & 1) != 0) lanes[mask][count++] = static_cast<uchar>(lane);
      }
    }
    return lanes;
  }();
  const Ints lanes = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uchar, IntTag>(), kSetLanes[bits].data()));
  const Ints chosen = hn::TableLookupLanes(values, hn::IndicesFromVec(kInts, lanes));
#else
  const uchar bytes[8] = {static_cast<uchar>(bits), static_cast<uchar>(bits >> 8)};
  const Ints chosen = hn::Compress(values, hn::LoadMaskBits(kInts, bytes));
#endif
  hn::StoreU(chosen, kInts, reinterpret_cast<int*>(to));
  return static_cast<int>(hwy::PopCount(bits));
}

/// N vectors that go through a formula together, so that their chains of dependent operations overlap.
template <int N>
struct Pack {
  Floats v[N];

  DEVICE static Pack of(Floats x) {
    Pack result;
    UNROLL for (int n = 0; n < N; ++n) result.v[n] = x;
    return result;
  }
};

#define BRISK_EACH(expression)                                 \
  Pack<N> result;                                              \
  UNROLL for (int n = 0; n < N; ++n) result.v[n] = expression; \
  return result
template <int N>
DEVICE Pack<N> operator+(const Pack<N>& a, const Pack<N>& b) {
  BRISK_EACH(a.v[n] + b.v[n]);
}
template <int N>
DEVICE Pack<N> operator-(const Pack<N>& a, const Pack<N>& b) {
  BRISK_EACH(a.v[n] - b.v[n]);
}
template <int N>
DEVICE Pack<N> operator*(const Pack<N>& a, const Pack<N>& b) {
  BRISK_EACH(a.v[n] * b.v[n]);
}
template <int N>
DEVICE Pack<N> mulAdd(const Pack<N>& a, const Pack<N>& b, const Pack<N>& c) {
  BRISK_EACH(hn::MulAdd(a.v[n], b.v[n], c.v[n]));
}
template <int N>
DEVICE Pack<N> lesser(const Pack<N>& a, const Pack<N>& b) {
  BRISK_EACH(hn::Min(a.v[n], b.v[n]));
}
template <int N>
DEVICE Pack<N> greater(const Pack<N>& a, const Pack<N>& b) {
  BRISK_EACH(hn::Max(a.v[n], b.v[n]));
}

/// For normal, positive numbers: the processor's estimate y, and Newton's step y (3/2 - x/2 y y).
template <int N>
DEVICE Pack<N> inverseRoot(const Pack<N>& x) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  Pack<N> y, step;
  UNROLL for (int n = 0; n < N; ++n) y.v[n] = hn::ApproximateReciprocalSqrt(x.v[n]);
  UNROLL for (int n = 0; n < N; ++n) step.v[n] = asFloats(asInts(x.v[n]) - splatInt(1 << 23)) * y.v[n];
  UNROLL for (int n = 0; n < N; ++n) step.v[n] = hn::NegMulAdd(step.v[n], y.v[n], splat(1.5F));
  return y * step;
#else
  BRISK_EACH(splat(1) / hn::Sqrt(x.v[n]));
#endif
}
#undef BRISK_EACH

/// One record of four numbers in each lane.
struct Records {
  Floats x, y, z, w;
};

// In the functions below, `place(lane)` gives the address of that lane's record, aligned to 16 bytes.

/// Swaps rows and columns within each block of four lanes.
DEVICE Records transposed(const Records& r) {
  const hn::Repartition<double, FloatTag> pairs;
  const auto a = hn::BitCast(pairs, hn::InterleaveLower(kFloats, r.x, r.y));
  const auto b = hn::BitCast(pairs, hn::InterleaveLower(kFloats, r.z, r.w));
  const auto c = hn::BitCast(pairs, hn::InterleaveUpper(kFloats, r.x, r.y));
  const auto d = hn::BitCast(pairs, hn::InterleaveUpper(kFloats, r.z, r.w));
  return {
      hn::BitCast(kFloats, hn::InterleaveLower(pairs, a, b)), hn::BitCast(kFloats, hn::InterleaveUpper(pairs, a, b)),
      hn::BitCast(kFloats, hn::InterleaveLower(pairs, c, d)), hn::BitCast(kFloats, hn::InterleaveUpper(pairs, c, d))};
}

/// The records of lanes `lane`, `lane` + 4 and so on, one to a block.
template <class Tag, class Place>
DEVICE hn::Vec<Tag> loadBlocks(Tag tag, Place place, int lane) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::Load(tag, reinterpret_cast<const float*>(place(lane)));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, loadBlocks(half, place, lane + hn::MaxLanes(half)), loadBlocks(half, place, lane));
  }
}

template <class Tag, class Visit>
DEVICE void forEachBlock(hn::Vec<Tag> blocks, Tag /*tag*/, Visit visit, int lane) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    visit(lane, blocks);
  } else {
    const hn::Half<Tag> half;
    forEachBlock(hn::LowerHalf(half, blocks), half, visit, lane);
    forEachBlock(hn::UpperHalf(half, blocks), half, visit, lane + hn::MaxLanes(half));
  }
}

/// Calls visit(lane, a vector of its four numbers).
template <class Visit>
DEVICE void forEachRecord(const Records& records, Visit visit) {
  const Records r = transposed(records);
  forEachBlock(r.x, kFloats, visit, 0);
  forEachBlock(r.y, kFloats, visit, 1);
  forEachBlock(r.z, kFloats, visit, 2);
  forEachBlock(r.w, kFloats, visit, 3);
}

template <class Place>
DEVICE Records loadRecords(Place place) {
  return transposed({loadBlocks(kFloats, place, 0), loadBlocks(kFloats, place, 1), loadBlocks(kFloats, place, 2),
                     loadBlocks(kFloats, place, 3)});
}

template <class Place>
DEVICE void storeRecords(const Records& records, Place place) {
  forEachRecord(records, [&](int lane, auto record) HWY_ATTR {
    hn::Store(record, hn::CappedTag<float, 4>(), reinterpret_cast<float*>(place(lane)));
  });
}

/// Lanes may share a record. Its w becomes unspecified.
template <class Place>
DEVICE void addToRecords(Ints x, Ints y, Ints z, Place place) {
  const hn::CappedTag<int, 4> tag;
  forEachRecord({asFloats(x), asFloats(y), asFloats(z), asFloats(z)}, [&](int lane, auto record) HWY_ATTR {
    int* const sum = reinterpret_cast<int*>(place(lane));
    hn::Store(hn::BitCast(tag, record) + hn::Load(tag, sum), tag, sum);
  });
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
