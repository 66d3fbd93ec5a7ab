#include "atoms/sums_cpu.hpp"

#include "atoms/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "atoms/sums_cpu.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

void mergeForces(int4* line, int* forces, int stride) {
  for (int first = 0; first < kGroupSize; first += kWidth) {
    const Records r = loadRecords([&](int lane) HWY_ATTR { return line + first + lane; });
    const Ints sums[3] = {asInts(r.x), asInts(r.y), asInts(r.z)};
    UNROLL for (int c = 0; c < 3; ++c) {
      int* const to = forces + c * stride + first;
      hn::StoreU(hn::LoadU(kInts, to) + sums[c], kInts, to);
    }
    UNROLL for (int k = 0; k < 4; ++k) hn::Store(splatInt(0), kInts, reinterpret_cast<int*>(line + first) + k * kWidth);
  }
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

static_assert(kLastStripe < kSumStripes);

HWY_EXPORT(mergeForces);

void PrivateForces::open(PrivateLines& lines, int* forces, int stride) {
  lines.open(stride / kGroupSize, kGroupSize * sizeof(int4), [=](int group, void* line) {
    HWY_DYNAMIC_DISPATCH(mergeForces)(static_cast<int4*>(line), forces + group * kGroupSize, stride);
  });
}

}  // namespace brisk::kernels
#endif
