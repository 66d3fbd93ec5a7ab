// Dialect functions for NVIDIA GPUs from compute capability 8.0, whose OpenCL reaches these instructions only as
// inline PTX. A pointer's value counts from the start of its own address space, as the instructions expect.
#pragma once

#define PTX_CONVERSION(name, Result, constraint, instruction)      \
  DEVICE Result name(float x) {                                    \
    Result result;                                                 \
    __asm__(instruction " %0, %1;" : constraint(result) : "f"(x)); \
    return result;                                                 \
  }
PTX_CONVERSION(inverseRoot, float, "=f", "rsqrt.approx.ftz.f32")
PTX_CONVERSION(reciprocal, float, "=f", "rcp.approx.ftz.f32")
PTX_CONVERSION(roundToLong, int64, "=l", "cvt.rni.ftz.s64.f32")
PTX_CONVERSION(roundToInt, int, "=r", "cvt.rni.ftz.s32.f32")

DEVICE void raiseLocal(__local int* to, int x) {
  int most;
  __asm__ volatile("redux.sync.max.s32 %0, %1, 0xffffffff;" : "=r"(most) : "r"(x));
  if (get_local_id(0) % 32 == 0) atomic_max(to, most);
}

DEVICE void startCopyOfBytes(ulong to, ulong from, const int bytes) {
  if (bytes == 16) __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "l"(to), "l"(from));
  if (bytes == 8) __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8;" : : "l"(to), "l"(from));
  if (bytes == 4) __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "l"(to), "l"(from));
}
#define startCopy(to, from) startCopyOfBytes((ulong)(to), (ulong)(from), sizeof *(to))
DEVICE void finishCopies() { __asm__ volatile("cp.async.wait_all;" : : : "memory"); }
DEVICE void fetchEarly(__global const void* address) {
  __asm__ volatile("prefetch.global.L2 [%0];" : : "l"((ulong)address));
}

DEVICE int64 sumOver(uint lanes, int x) {
  int sum;
  __asm__ volatile("redux.sync.add.s32 %0, %1, %2;" : "=r"(sum) : "r"(x), "r"(lanes));
  return sum;
}

/// The active lanes if they all have this address, or else none.
DEVICE uint lanesSharing(ulong address) {
  uint lanes, agreeing;
  __asm__ volatile("activemask.b32 %0;" : "=r"(lanes));
  __asm__ volatile("match.all.sync.b32 %0, %1, %2;" : "=r"(agreeing) : "r"((uint)address), "r"(lanes));
  return agreeing;
}
DEVICE bool isFirstOf(uint lanes) { return (lanes & ((1U << get_local_id(0) % 32) - 1)) == 0; }

/// Where all active lanes add to one sum, they first add up among themselves, in pieces of 22 bits.
DEVICE void addToSharedSum(__global int64* to, int64 x) {
  const uint lanes = lanesSharing((ulong)to);
  if (lanes != 0) {
    const int64 high = sumOver(lanes, (int)(x >> 44)), middle = sumOver(lanes, (int)(x >> 22) & 0x3FFFFF);
    x = (high << 44) + (middle << 22) + sumOver(lanes, (int)x & 0x3FFFFF);
  }
  if (isFirstOf(lanes)) atom_add(to, x);
}
DEVICE void addToSharedInt(__global int* to, int x) {
  const uint lanes = lanesSharing((ulong)to);
  if (lanes != 0) x = (int)sumOver(lanes, x);
  if (isFirstOf(lanes)) atomic_add(to, x);
}
DEVICE int stripeOf(int item) { return (int)(get_group_id(0) + get_local_id(0) / 32); }
DEVICE int stripedIndex(int stripe, int stripes, int value, int values) { return value * stripes + stripe; }
