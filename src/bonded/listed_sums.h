// What a listed interaction adds to the forces and the virial. See physics/bonded_formulas.h for its Triples.
#pragma once

#include "atoms/sums.h"
#include "physics/bonded_formulas.h"

BEGIN_KERNELS

DEVICE void addListedForces(GLOBAL int* forces, ForceLayout layout, int4 slot, Triple f, GLOBAL int* status) {
  addForce(forces, layout, slot.x, f.first, status);
  addForce(forces, layout, slot.y, -(f.first + f.third + f.fourth), status);
  if (slot.z >= 0) addForce(forces, layout, slot.z, f.third, status);
  if (slot.w >= 0) addForce(forces, layout, slot.w, f.fourth, status);
}

/// `twists` says that it is between two atoms, and exerts a torque.
DEVICE void addListedVirial(GLOBAL int64* sums, int item, Triple r, Triple f, bool twists) {
  if (twists) {
    addTwistingVirial(sums, item, r.first, f.first);
  } else {
    Triangle virial = {0, 0, 0, 0, 0, 0};
    virial = addProduct(virial, -0.5F, r.first, f.first);
    virial = addProduct(virial, -0.5F, r.third, f.third);
    addTensorSum(sums, item, kSumVirial, addProduct(virial, -0.5F, r.fourth, f.fourth));
  }
}

/// Scaling the box moves a restrained atom against its reference in proportion to its distance from the anchor.
DEVICE void addRestraintVirial(GLOBAL int64* sums, int item, float3 fromAnchor, float3 force) {
  const float3 arm = -0.5F * fromAnchor;
  const Triangle virial = {arm.x * force.x, 0, arm.y * force.y, 0, 0, arm.z * force.z};
  addTensorSum(sums, item, kSumVirial, virial);
}

END_KERNELS
