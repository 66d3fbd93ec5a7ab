// Harmonic and flat-bottomed position restraints, one to a thread.
#pragma once

#include "atoms/sums.h"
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
    // Scaling the box moves the atom against its reference in proportion to its distance from the anchor.
    const float3 arm = -0.5F * (r + offset);
    const Triangle virial = {arm.x * force.x, 0, arm.y * force.y, 0, 0, arm.z * force.z};
    addTensorSum(sums, item, kSumVirial, virial);
    addSum(sums, item, kSumListed + restraint.term, energy);
  }
}

END_KERNELS
