// Position and distance restraints, one to a thread.
#pragma once

#include "bonded/listed_sums.h"
#include "physics/nearest_image.h"

BEGIN_KERNELS

/// The reference is a point that follows the box, plus an offset that does not.
WIDE_STRUCT(Restraint) {
  int4 anchor;       ///< A position, with the atom in w.
  float4 offset;     ///< w is the radius of a flat bottom; a negative one keeps the atom outside.
  float4 constants;  ///< kx, ky, kz. With a flat bottom, 1 for each axis along which distance counts, and k in w.
  int term, flat;
};

/// Per restraint.
ITEM_KERNEL(restrainPositions, ForceLayout layout, int measure, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const Restraint* RESTRICT restraints, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces, GLOBAL int64* RESTRICT sums,
            GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const Restraint restraint = restraints[item];
  const int slot = slotOf[restraint.anchor.w];
  const Triangle toLength = cell->toLength;
  const float3 offset = xyz(restraint.offset);
  const float3 r = nearestImage(separation(positions[slot], restraint.anchor, toLength) - offset, toLength);
  const float4 k = restraint.constants;
  float3 force = vec3(-k.x * r.x, -k.y * r.y, -k.z * r.z);
  float energy = -0.5F * inner(force, r);
  if (restraint.flat) {
    const float distance = sqrt(2 * energy), radius = restraint.offset.w;
    const float excess = distance == 0 ? 0 : radius < 0 ? lesser(distance + radius, 0) : greater(distance - radius, 0);
    force = (excess == 0 ? 0 : k.w * excess / distance) * force;
    energy = 0.5F * k.w * excess * excess;
  }
  addForce(forces, layout, slot, force, status);
  if (measure) {
    addRestraintVirial(sums, item, r + offset, force);
    addSum(sums, item, kSumListed + restraint.term, energy);
  }
}

/// Acts on R = (sum of r^-6)^(-1/6) over its pairs. It is harmonic below `low` and above `high`, and linear from
/// `linear` on.
STRUCT(DistanceRestraint) {
  int firstPair, pairs;
  float low, high, linear, forceConstant;
  int equalShares;  ///< The pairs share the force equally, and not as the gradient of R would have it.
  int term;
};

STRUCT(AtomPair) { int first, second; };

DEVICE float3 pairVector(AtomPair pair, GLOBAL const int* slotOf, GLOBAL const int4* positions, Triangle toLength) {
  return nearestImage(separation(positions[slotOf[pair.first]], positions[slotOf[pair.second]], toLength), toLength);
}

/// Per restraint.
ITEM_KERNEL(restrainDistances, ForceLayout layout, int measure, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const DistanceRestraint* RESTRICT restraints, GLOBAL const AtomPair* RESTRICT pairs,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces,
            GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const DistanceRestraint p = restraints[item];
  const Triangle toLength = cell->toLength;
  float sum = 0;
  for (int k = p.firstPair; k < p.firstPair + p.pairs; ++k) {
    const float3 r = pairVector(pairs[k], slotOf, positions, toLength);
    sum += reciprocal(inner(r, r) * inner(r, r) * inner(r, r));
  }
  const float distance = exp(log(sum) / -6), violation = distance - greater(lesser(distance, p.high), p.low);
  if (violation == 0) return;

  const float width = p.linear - p.high, harmonic = lesser(violation, width);
  Triangle virial = {0, 0, 0, 0, 0, 0};
  for (int k = p.firstPair; k < p.firstPair + p.pairs; ++k) {
    const float3 r = pairVector(pairs[k], slotOf, positions, toLength);
    const float inverse = inverseRoot(inner(r, r)), ratio = distance * inverse, cube = ratio * ratio * ratio;
    const float stretch = p.equalShares ? lesser(violation / (float)p.pairs, width) : harmonic * cube * cube * ratio;
    const float3 force = -p.forceConstant * stretch * inverse * r;
    addForce(forces, layout, slotOf[pairs[k].first], force, status);
    addForce(forces, layout, slotOf[pairs[k].second], -force, status);
    virial = addProduct(virial, -0.5F, r, force);
  }
  if (!measure) return;
  addTensorSum(sums, item, kSumVirial, virial);
  addSum(sums, item, kSumListed + p.term, p.forceConstant * harmonic * (violation - harmonic / 2));
  addSum(sums, item, kSumViolation, fabs(violation));
}

END_KERNELS
