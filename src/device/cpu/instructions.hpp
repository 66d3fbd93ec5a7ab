// The baseline of x86-64 leaves mulAdd to the C library, so the loops over items are compiled a second time for
// processors that have the instruction. Both give the same bits.
#pragma once

namespace brisk {

#if defined(__x86_64__)
#define BRISK_FUSED [[gnu::target("avx2,fma,bmi,bmi2,popcnt")]]
inline bool hasFusedMultiplyAdd() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}
#else
#define BRISK_FUSED
inline bool hasFusedMultiplyAdd() { return true; }
#endif

}  // namespace brisk
