// All bonded interactions in one launch, one to a thread.
#pragma once

#include "bonded/listed_sums.h"
#include "physics/nearest_image.h"
#include "physics/rare_formulas.h"

BEGIN_KERNELS

/// The formulas. Several kinds of term may share one.
enum {
  kHarmonicBond,
  kGromosBond,
  kHarmonicAngle,
  kCosineAngle,
  kFourierDihedral,
  kHarmonicDihedral,
  kListedPair,
  kFirstRareFormula,
  kMapFront = kFirstRareFormula,  ///< The first dihedral of a CMAP correction. The next interaction is the second,
  kMapBack,                       ///< and has this.
  kMorseBond,
  kCubicBond,
  kFeneBond,
  kRestraintBond,  ///< The only one whose atoms may be farther apart than half a height of the box.
  kLinearAngle,
  kBondBondCross,
  kBondAngleCross,
  kQuarticAngle,
  kAngleRestraint,
  kAngleRestraintZ,
  kRestrictedDihedral,
  kBendingTorsion
};

// Device code is compiled with the rare formulas that the system has and no others, since they cost registers.
// Bit n stands for formula n.
#ifndef RARE_FORMULAS
#define RARE_FORMULAS (-1)
#endif

STRUCT(Interaction) {
  ushort formula;
  ushort term;     ///< Which energy it counts towards.
  int parameters;  ///< The index of its first four.
};

/// Per interaction. An atom that is absent is -1.
ITEM_KERNEL(findBondedSlots, GLOBAL const int4* RESTRICT atoms, GLOBAL const int* RESTRICT slotOf,
            GLOBAL int4* RESTRICT slots) {
  BEGIN_ITEM;
  slots[item] = slotsOf(atoms[item], slotOf);
}

DEVICE Triple armsOf(int4 slot, GLOBAL const int4* RESTRICT positions, Triangle toLength) {
  const int4 second = positions[slot.y], third = positions[slot.z < 0 ? slot.y : slot.z];
  const float3 zero = vec3(0, 0, 0);
  Triple r = {separation(positions[slot.x], second, toLength), zero, zero};
  if (slot.z >= 0) r.third = separation(third, second, toLength);
  if (slot.w >= 0) r.fourth = r.third + separation(positions[slot.w], third, toLength);
  return r;
}

DEVICE bool isRare(int formula, int which) { return (RARE_FORMULAS >> which & 1) != 0 && formula == which; }

DEVICE float rareFormula(int formula, GLOBAL const float4* p, Triple r, Triple* f) {
  if (isRare(formula, kMorseBond)) return morseBond(p[0], r, f);
  if (isRare(formula, kCubicBond)) return cubicBond(p[0], r, f);
  if (isRare(formula, kFeneBond)) return feneBond(p[0], r, f);
  if (isRare(formula, kRestraintBond)) return restraintBond(p[0], r, f);
  if (isRare(formula, kLinearAngle)) return linearAngle(p[0], r, f);
  if (isRare(formula, kBondBondCross)) return bondBondCross(p[0], r, f);
  if (isRare(formula, kBondAngleCross)) return bondAngleCross(p[0], r, f);
  if (isRare(formula, kQuarticAngle)) return quarticAngle(p[0], p[1], r, f);
  if (isRare(formula, kAngleRestraint)) return angleRestraint(p[0], r, f);
  if (isRare(formula, kAngleRestraintZ)) return angleRestraintZ(p[0], r, f);
  if (isRare(formula, kRestrictedDihedral)) return restrictedDihedral(p[0], r, f);
  if (isRare(formula, kBendingTorsion)) return bendingTorsion(p[0], p[1], r, f);
  return 0;
}

/// The forces of one interaction. Its second atom takes minus their sum.
DEVICE Triple evaluate(int item, int4 slot, int measure, GLOBAL const Cell* RESTRICT cell,
                       GLOBAL const int4* RESTRICT slots, GLOBAL const Interaction* RESTRICT interactions,
                       GLOBAL const float4* RESTRICT parameters, GLOBAL const int4* RESTRICT positions,
                       GLOBAL int64* RESTRICT sums) {
  const Interaction interaction = interactions[item];
  const float4 p = parameters[interaction.parameters];
  const Triangle toLength = cell->toLength;
  const float3 zero = vec3(0, 0, 0);
  Triple r = armsOf(slot, positions, toLength);
  if (isRare(interaction.formula, kRestraintBond)) r.first = nearestImage(r.first, toLength);
  Triple f = {zero, zero, zero};

  float energy = 0, coulomb = 0;
  switch (interaction.formula) {
    case kHarmonicBond:
      energy = harmonicBond(p, r, &f);
      break;
    case kGromosBond:
      energy = gromosBond(p, r, &f);
      break;
    case kCosineAngle:
      energy = cosineAngle(p, r, &f);
      break;
    case kHarmonicAngle:
      energy = harmonicAngle(p, r, &f);
      break;
    case kFourierDihedral:
      energy = fourierDihedral((GLOBAL const float2*)(parameters + interaction.parameters), r, &f);
      break;
    case kHarmonicDihedral:
      energy = harmonicDihedral(p, r, &f);
      break;
    case kListedPair:
      energy = listedPair(p, r, &f, &coulomb);
      break;
    default:
      if (isRare(interaction.formula, kMapFront) || isRare(interaction.formula, kMapBack)) {
        const int4 other = slots[interaction.formula == kMapFront ? item + 1 : item - 1];
        energy = correctionMap(parameters + interaction.parameters, r, armsOf(other, positions, toLength), &f);
      } else {
        energy = rareFormula(interaction.formula, parameters + interaction.parameters, r, &f);
      }
  }

  if (measure) {
    addListedVirial(sums, item, r, f, isRare(interaction.formula, kAngleRestraintZ));
    addSum(sums, item, kSumListed + interaction.term, energy);
    if (coulomb != 0) addSum(sums, item, kSumPairCoulomb, coulomb);
  }
  return f;
}

/// Per interaction. Padding has no atoms.
ITEM_KERNEL(bondedForces, ForceLayout layout, int measure, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const int4* RESTRICT slots, GLOBAL const Interaction* RESTRICT interactions,
            GLOBAL const float4* RESTRICT parameters, GLOBAL const int4* RESTRICT positions,
            GLOBAL int* RESTRICT forces, GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const int4 slot = slots[item];
  if (slot.x < 0) return;
  const Triple f = evaluate(item, slot, measure, cell, slots, interactions, parameters, positions, sums);
  addListedForces(forces, layout, slot, f, status);
}

/// A patch is some interactions that share most of their atoms.
enum { kPatchSize = 256, kPatchAtoms = 128 };

#if DEVICE_CODE
DEVICE void addToPatch(LOCAL int* sums, uint place, float3 force, GLOBAL int* status) {
  const float3 units = FORCE_UNITS * force;
  checkForceUnits(fabs(units.x) + fabs(units.y) + fabs(units.z), status);
  localAddInt(sums + (place & 0xFF), roundToInt(units.x));
  localAddInt(sums + (place & 0xFF) + kPatchAtoms, roundToInt(units.y));
  localAddInt(sums + (place & 0xFF) + 2 * kPatchAtoms, roundToInt(units.z));
}
#endif

/// The same as bondedForces with narrow sums, but a group adds up the forces of a patch in local memory first.
GROUP_KERNEL(bondedPatches, const ForceLayout layout, const int measure, GLOBAL const Cell* RESTRICT cell,
             GLOBAL const int4* RESTRICT slots, GLOBAL const Interaction* RESTRICT interactions,
             GLOBAL const float4* RESTRICT parameters, GLOBAL const uint* RESTRICT places,
             GLOBAL const int4* RESTRICT patchSlots, GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces,
             GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  LOCAL int* own = (LOCAL int*)localMemory;
  const int item = group * kPatchSize + thread;
  const int4 slot = slots[item];
  const uint place = places[item];
  const int target = thread < kPatchAtoms ? ((GLOBAL const int*)patchSlots)[group * kPatchAtoms + thread] : -1;
  for (int n = thread; n < 3 * kPatchAtoms; n += kPatchSize) own[n] = 0;
  groupBarrier();
  if (slot.x >= 0) {
    const Triple f = evaluate(item, slot, measure, cell, slots, interactions, parameters, positions, sums);
    addToPatch(own, place, f.first, status);
    addToPatch(own, place >> 8, -(f.first + f.third + f.fourth), status);
    if (slot.z >= 0) addToPatch(own, place >> 16, f.third, status);
    if (slot.w >= 0) addToPatch(own, place >> 24, f.fourth, status);
  }
  groupBarrier();
  if (target >= 0) {
    UNROLL for (int c = 0; c < 3; ++c) atomicAddInt(forces + target + c * layout.stride, own[thread + c * kPatchAtoms]);
  }
}
#endif

END_KERNELS
