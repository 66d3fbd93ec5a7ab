// The block form of sortRuns, in atoms/sort.kernel.h. A block is one group.
#include "atoms/atoms.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "atoms/sort_cpu.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/block.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

bool sortRunsBlock(int firstSlot, int size, const int* groupAtoms, const float4* from, float4* to) {
  static_assert(kBlockItems == kGroupSize);
  from += firstSlot;
  to += firstSlot;
  RecordBlock<float4> places;
  places.load([&](int n) HWY_ATTR { return from + n; });
  const int atoms = groupAtoms[firstSlot / kGroupSize];
  for (int first = 0; first < atoms; first += size) {
    const int end = min(first + size, atoms);
    const float3 axis = longestAxis(from, first, end);
    HWY_ALIGN float keys[kGroupSize];
    for (int n = 0; n < kGroupSize; ++n) keys[n] = inner(axis, xyz(places[n]));
    for (int base = first; base < end; base += kWidth) {
      const Floats key = hn::Load(kFloats, keys + base);
      const Ints atom = asInts(hn::Load(kFloats, places.w + base));
      Ints rank = splatInt(first);
      for (int k = first; k < end; ++k) {
        const Mask earlier = hn::RebindMask(kFloats, asInts(splat(places.w[k])) < atom);
        const Mask before = hn::Or(splat(keys[k]) < key, hn::And(splat(keys[k]) == key, earlier));
        rank -= asInts(hn::VecFromMask(kFloats, before));
      }
      HWY_ALIGN int ranks[kWidth];
      hn::Store(rank, kInts, ranks);
      for (int lane = 0; lane < min(kWidth, end - base); ++lane) to[ranks[lane]] = from[base + lane];
    }
  }
  return true;
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(sortRunsBlock);
BlockForm<decltype(sortRuns)> sortRunsBlockForm() { return &HWY_DYNAMIC_DISPATCH(sortRunsBlock); }

}  // namespace brisk::kernels
#endif
