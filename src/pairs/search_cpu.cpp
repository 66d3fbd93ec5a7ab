// The block form of testCandidates, in pairs/search.kernel.h.
#include "pairs/pair_lists.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pairs/search_cpu.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/block.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

bool testCandidatesBlock(int firstItem, ListShape shape, const Candidate* candidates, const int* candidateCounts,
                         const float4* places, const Bounds* clusterBounds, const uchar* lennardJonesBits,
                         uchar* nearBits, uchar* specialBits) {
  static_assert(kBlockItems == kGroupSize);
  for (int item = firstItem; item < firstItem + kBlockItems; item += kGroupClusters) {
    const int index = item / kGroupClusters, owner = index / shape.candidates;
    if (index - owner * shape.candidates >= candidateCounts[owner]) continue;
    const Candidate candidate = candidates[index];
    const float3 shift = vec3(candidate.shiftX, candidate.shiftY, candidate.shiftZ);
    RecordBlock<float4> others;
    others.load([&](int n) HWY_ATTR { return places + (candidate.entry & kSlotMask) + n; });
    HWY_ALIGN float nearest[kGroupSize];
    std::ranges::fill(nearest, 1e30F);
    for (int c = owner * kGroupClusters; c < (owner + 1) * kGroupClusters; ++c) {
      const float3 low = xyz(clusterBounds[c].low) - shift, high = xyz(clusterBounds[c].high) - shift;
      for (int n = 0; n < kGroupSize; ++n) {
        nearest[n] = lesser(nearest[n], gapSquared(low, high, xyz(others[n]), xyz(others[n])));
      }
    }
    const auto within = [&](float limit) HWY_ATTR {
      uint64 bits = 0;
      for (int first = 0; first < kGroupSize; first += kWidth) {
        bits |= uint64{maskBits(hn::Load(kFloats, nearest + first) < splat(limit))} << first;
      }
      return bits;
    };
    const uint64 lennardJones = bitsOf(lennardJonesBits, static_cast<int>(candidate.entry & kSlotMask) / kGroupSize);
    const uint64 bits = within(chargeLimitOf(shape)) | (lennardJones & within(shape.outerRadius * shape.outerRadius));
    for (int c = 0; c < kGroupClusters; ++c) {
      nearBits[item + c] = static_cast<uchar>(bits >> c * kClusterSize);
      specialBits[item + c] = 0;
    }
  }
  return true;
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(testCandidatesBlock);
BlockForm<decltype(testCandidates)> testCandidatesBlockForm() { return &HWY_DYNAMIC_DISPATCH(testCandidatesBlock); }

}  // namespace brisk::kernels
#endif
