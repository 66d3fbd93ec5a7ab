// All bonded interactions in one launch, one to a thread.
#pragma once

#include "atoms/sums.h"
#include "physics/bonded_formulas.h"

BEGIN_KERNELS

/// The formulas. Several kinds of term may share one.
enum { kHarmonicBond, kHarmonicAngle, kFourierDihedral, kHarmonicDihedral, kListedPair };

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

/// Per interaction.
ITEM_KERNEL(bondedForces, ForceLayout layout, int measure, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const int4* RESTRICT slots, GLOBAL const Interaction* RESTRICT interactions,
            GLOBAL const float4* RESTRICT parameters, GLOBAL const int4* RESTRICT positions,
            GLOBAL int* RESTRICT forces, GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const int4 slot = slots[item];
  const Interaction interaction = interactions[item];
  const float4 p = parameters[interaction.parameters];
  const Triangle toLength = cell->toLength;
  const int4 second = positions[slot.y], third = positions[slot.z < 0 ? slot.y : slot.z];
  const float3 zero = vec3(0, 0, 0);
  Triple r = {separation(positions[slot.x], second, toLength), zero, zero}, f = {zero, zero, zero};
  if (slot.z >= 0) r.third = separation(third, second, toLength);
  if (slot.w >= 0) r.fourth = r.third + separation(positions[slot.w], third, toLength);

  float energy = 0, coulomb = 0;
  switch (interaction.formula) {
    case kHarmonicBond:
      energy = harmonicBond(p, r, &f);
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
    default:
      energy = listedPair(p, r, &f, &coulomb);
  }

  addForce(forces, layout, slot.x, f.first, status);
  addForce(forces, layout, slot.y, -(f.first + f.third + f.fourth), status);
  if (slot.z >= 0) addForce(forces, layout, slot.z, f.third, status);
  if (slot.w >= 0) addForce(forces, layout, slot.w, f.fourth, status);
  if (measure) {
    Triangle virial = {0, 0, 0, 0, 0, 0};
    virial = addProduct(virial, -0.5F, r.first, f.first);
    virial = addProduct(virial, -0.5F, r.third, f.third);
    addTensorSum(sums, item, kSumVirial, addProduct(virial, -0.5F, r.fourth, f.fourth));
    addSum(sums, item, kSumListed + interaction.term, energy);
    if (coulomb != 0) addSum(sums, item, kSumPairCoulomb, coulomb);
  }
}

END_KERNELS
