// Reads a stage's atoms out of the slots, on the CPU.
// It is read once for each instruction set; see device/cpu/simd.hpp.
#if defined(BRISK_STAGE_CPU_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_STAGE_CPU_HPP
#undef BRISK_STAGE_CPU_HPP
#else
#define BRISK_STAGE_CPU_HPP
#endif

#include "device/cpu/simd.hpp"
#include "pairs/list_layout.h"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

/// Where empty slots and the padding are, in nm. No power of its inverse that a formula takes is subnormal.
inline constexpr float kFar = 1e3F;

/// stagedPosition and the charge, for a vector of entries. Those past a stage's end are of earlier lists, and so valid.
DEVICE Records stagedAtoms(const uint* entries, const int4* positions, int4 origin, const Triangle& m) {
  const Ints entry = hn::LoadU(kInts, reinterpret_cast<const int*>(entries));
  const Ints top = splatInt(static_cast<int>(3U << kFractionBits));
  const Records p = loadRecords([&](int lane) HWY_ATTR { return positions + (entries[lane] & kSlotMask); });
  const Floats x = hn::ConvertTo(kFloats, asInts(p.x) - splatInt(origin.x) + hn::And(entry, top));
  const Floats y = hn::ConvertTo(kFloats, asInts(p.y) - splatInt(origin.y) + hn::And(hn::ShiftLeft<2>(entry), top));
  const Floats z = hn::ConvertTo(kFloats, asInts(p.z) - splatInt(origin.z) + hn::And(hn::ShiftLeft<4>(entry), top));
  return {hn::MulAdd(x, splat(m.xx), hn::MulAdd(y, splat(m.yx), z * splat(m.zx))),
          hn::MulAdd(y, splat(m.yy), z * splat(m.zy)), z * splat(m.zz), p.w};
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
