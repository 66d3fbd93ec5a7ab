// All sums over atoms are integers, so that they do not depend on the order of their terms.
#pragma once

#include "atoms/layout.h"
#if !DEVICE_CODE
#include "atoms/sums_cpu.hpp"
#endif

BEGIN_KERNELS

/// Forces count in 2^-12 kJ/mol/nm. Component c of a slot is element c * stride + slot, of 32 bits or, if the run
/// has met forces too large for that, of 64.
STRUCT(ForceLayout) { int stride, wide; };
#define FORCE_UNITS 4096.0F

/// Addends are kept to an eighth of what a narrow sum holds, so that one that wraps around is far out of bounds.
DEVICE void checkForceUnits(float magnitude, GLOBAL int* status) {
  if (!(magnitude < 0x1p28F)) atomicMaxInt(status + kNeededWideForces, magnitude < 0x1p56F ? 1 : 2);
}

/// Whether the host will redo this step with more room. Atoms then stay put, so that wrong forces do not make them
/// ask for still more.
DEVICE bool willBeRedone(GLOBAL const int* status, ForceLayout layout) {
  const int4 lists = *(GLOBAL const int4*)status;
  const int rows = status[kNeededRow] | status[kNeededPartners];
  return (lists.x | lists.y | lists.z | lists.w | rows | (layout.wide ? 0 : status[kNeededWideForces])) != 0;
}

DEVICE void addForceUnits(GLOBAL int* forces, ForceLayout layout, int index, int64 units) {
  if (layout.wide) {
    atomicAddLong((GLOBAL int64*)forces + index, units);
  } else {
    atomicAddInt(forces + index, (int)units);
  }
}

/// The same for lanes that mostly add to one element at the same time.
DEVICE void addSharedForceUnits(GLOBAL int* forces, ForceLayout layout, int index, int64 units) {
  if (layout.wide) {
    addForceUnits(forces, layout, index, units);
  } else {
    addToSharedInt(forces + index, (int)units);
  }
}

// With these two, the force is sure to be in the sum only when the kernel has ended.

DEVICE void addToSlot(GLOBAL int* forces, ForceLayout layout, int slot, int64 x, int64 y, int64 z) {
#if !DEVICE_CODE
  if (!layout.wide) {
    PrivateForces(forces, layout.stride).add(slot, (int)x, (int)y, (int)z);
    return;
  }
#endif
  addForceUnits(forces, layout, slot, x);
  addForceUnits(forces, layout, slot + layout.stride, y);
  addForceUnits(forces, layout, slot + 2 * layout.stride, z);
}

DEVICE void addForce(GLOBAL int* forces, ForceLayout layout, int slot, float3 force, GLOBAL int* status) {
  const float3 units = FORCE_UNITS * force;
  checkForceUnits(fabs(units.x) + fabs(units.y) + fabs(units.z), status);
  if (layout.wide) {
    addToSlot(forces, layout, slot, roundToLong(units.x), roundToLong(units.y), roundToLong(units.z));
  } else {
    addToSlot(forces, layout, slot, roundToInt(units.x), roundToInt(units.y), roundToInt(units.z));
  }
}

DEVICE float3 readForce(GLOBAL const int* forces, ForceLayout layout, int slot) {
  const int y = slot + layout.stride, z = y + layout.stride;
  GLOBAL const int64* wide = (GLOBAL const int64*)forces;
  const float3 units = layout.wide ? vec3((float)wide[slot], (float)wide[y], (float)wide[z])
                                   : vec3((float)forces[slot], (float)forces[y], (float)forces[z]);
  return (1 / FORCE_UNITS) * units;
}

DEVICE void clearForce(GLOBAL int* forces, ForceLayout layout, int slot) {
  UNROLL for (int c = 0; c < 3; ++c) {
    if (layout.wide) {
      ((GLOBAL int64*)forces)[slot + c * layout.stride] = 0;
    } else {
      forces[slot + c * layout.stride] = 0;
    }
  }
}

/// The scalar sums of one step, in units of 2^-20. A tensor takes six, in the order of Triangle.
enum {
  kSumVirial = 0,  ///< -(sum of r F) / 2
  kSumCoulomb = 6,
  kSumLennardJones,
  kSumMesh,
  kSumDispersionMesh,
  kSumPairCoulomb,
  kSumPull,
  kSumViolation,                         ///< Of the distance restraints, in nm.
  kSumTwist,                             ///< The yx, zx and zy elements of the antisymmetric part of the virial.
  kSumDipole = kSumTwist + 3,            ///< In e nm, with a dipole correction.
  kSumConstraintError = kSumDipole + 3,  ///< Squared relative errors, in parts per million.
  kSumConstraintSlope,                   ///< The constraints' share of dH/dlambda,
  kSumPullSlope,                         ///< and that of the pull coordinates.
  kSumKinetic,
  kSumListed = kSumKinetic + 6,           ///< One for each Term.
  kSumGroups = kSumListed + 47,           ///< The kinetic energy of each temperature group, then the momentum of each
                                          ///< centre-of-mass group.
  kSumGroupPairs = kSumGroups + 4 * 256,  ///< Energies between energy groups a <= b, at b (b + 1) / 2 + a.
  kGroupPairSums = 4,
  kMostEnergyGroups = 64,
  kSumCapacity = kSumGroupPairs + kGroupPairSums * kMostEnergyGroups * (kMostEnergyGroups + 1) / 2,
  kSumStripes = DEVICE_CODE ? 16 : 64  ///< The host allocates the most.
};
#define SUM_UNITS 0x1p20F

DEVICE void addSum(GLOBAL int64* sums, int item, int which, float value) {
  const int index = stripedIndex(stripeOf(item) & (kSumStripes - 1), kSumStripes, which, kSumCapacity);
  addToSharedSum(sums + index, roundToLong(value * SUM_UNITS));
}

/// The kGroupPairSums of two energy groups.
enum { kGroupCoulomb, kGroupLennardJones, kGroupPairCoulomb, kGroupPairLennardJones };

/// Adds to the sums `first` and `first + 1` of energy groups a and b.
DEVICE void addGroupSums(GLOBAL int64* sums, int item, int a, int b, int first, float coulomb, float lennardJones) {
  if (coulomb == 0 && lennardJones == 0) return;
  const int index = kSumGroupPairs + kGroupPairSums * (max(a, b) * (max(a, b) + 1) / 2 + min(a, b)) + first;
  addSum(sums, item, index, coulomb);
  addSum(sums, item, index + 1, lennardJones);
}

/// Adds up the stripes of one of `values` sums and, unless they are to be kept, clears them.
DEVICE int64 foldStripes(GLOBAL int64* sums, int which, int values, bool keep) {
  uint64 total = 0;
  UNROLL for (int stripe = 0; stripe < kSumStripes; ++stripe) {
    total += (uint64)sums[stripedIndex(stripe, kSumStripes, which, values)];
  }
  for (int stripe = 0; stripe < kSumStripes && !keep; ++stripe)
    sums[stripedIndex(stripe, kSumStripes, which, values)] = 0;
  return (int64)total;
}

/// t + scale a b^T, lower half.
DEVICE Triangle addProduct(Triangle t, float scale, float3 a, float3 b) {
  const float3 s = scale * a;
  const Triangle sum = {mulAdd(s.x, b.x, t.xx), mulAdd(s.y, b.x, t.yx), mulAdd(s.y, b.y, t.yy),
                        mulAdd(s.z, b.x, t.zx), mulAdd(s.z, b.y, t.zy), mulAdd(s.z, b.z, t.zz)};
  return sum;
}

DEVICE void addTensorSum(GLOBAL int64* sums, int item, int first, Triangle t) {
  const float values[6] = {t.xx, t.yx, t.yy, t.zx, t.zy, t.zz};
  UNROLL for (int k = 0; k < 6; ++k) addSum(sums, item, first + k, values[k]);
}

/// Adds -a b^T / 2 to the virial, for a force that exerts a torque and so makes it asymmetric.
DEVICE void addTwistingVirial(GLOBAL int64* sums, int item, float3 a, float3 b) {
  const Triangle zero = {0, 0, 0, 0, 0, 0};
  addTensorSum(sums, item, kSumVirial, addProduct(addProduct(zero, -0.25F, a, b), -0.25F, b, a));
  const float3 twist = 0.25F * outer(a, b);
  addSum(sums, item, kSumTwist, twist.z);
  addSum(sums, item, kSumTwist + 1, -twist.y);
  addSum(sums, item, kSumTwist + 2, twist.x);
}

END_KERNELS
