// Removes the angular momentum of centre-of-mass groups that have no linear momentum. Atoms count at their places in
// the box, so, as in GROMACS, this has a meaning only for a group that stays clear of the box's faces.
#pragma once

#include "motion/atom_update.h"

BEGIN_KERNELS

/// Sums over a group, in SUM_UNITS: m, m r, m r x v, and m r r^T in the order of Triangle.
enum { kMass, kFirstMoment, kAngularMomentum = 4, kSecondMoment = 7, kMomentCount = 13, kMomentStripes = 32 };

STRUCT(Rotation) { float4 centre, angularVelocity; };

/// Per slot.
ITEM_KERNEL(sumMoments, int groups, GLOBAL const Cell* RESTRICT cell, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const Membership* RESTRICT memberships, GLOBAL const int4* RESTRICT positions,
            GLOBAL const float4* RESTRICT velocities, GLOBAL int64* RESTRICT moments) {
  BEGIN_ITEM;
  if (velocities[item].w == 0) return;
  const int group = memberships[atomOf[item]].centreOfMass;
  if (group >= groups) return;
  const float3 r = placeOf(positions[item], cell->toLength), l = outer(r, xyz(velocities[item]));
  const double x = r.x, y = r.y, z = r.z, mass = (double)SUM_UNITS / velocities[item].w;
  const double values[kMomentCount] = {1, x, y, z, l.x, l.y, l.z, x * x, y * x, y * y, z * x, z * y, z * z};
  GLOBAL int64* stripe = moments + (group * kMomentStripes + stripeOf(item) % kMomentStripes) * kMomentCount;
  UNROLL for (int k = 0; k < kMomentCount; ++k) atomicAddLong(stripe + k, (int64)floor(mass * values[k] + 0.5));
}

/// Per group: solves inertia times angular velocity = angular momentum, and clears the moments.
ITEM_KERNEL(findRotations, GLOBAL int64* RESTRICT moments, GLOBAL Rotation* RESTRICT rotations) {
  BEGIN_ITEM;
  double means[kMomentCount];
  UNROLL for (int k = 0; k < kMomentCount; ++k) {
    int64 sum = 0;
    for (int stripe = item * kMomentStripes; stripe < (item + 1) * kMomentStripes; ++stripe) {
      sum += moments[stripe * kMomentCount + k];
      moments[stripe * kMomentCount + k] = 0;
    }
    means[k] = k == kMass || sum == 0 ? (double)sum : (double)sum / means[kMass];
  }
  const double *c = means + kFirstMoment, *s = means + kSecondMoment, *l = means + kAngularMomentum;
  const float xx = (float)(s[0] - c[0] * c[0]), yx = (float)(s[1] - c[1] * c[0]), yy = (float)(s[2] - c[1] * c[1]);
  const float zx = (float)(s[3] - c[2] * c[0]), zy = (float)(s[4] - c[2] * c[1]), zz = (float)(s[5] - c[2] * c[2]);
  // A little inertia about every axis, in nm^2, lets a line or a single atom have a solution too.
  const float least = 1e-5F * (xx + yy + zz) + 1e-6F;
  const float3 a = vec3(yy + zz + least, -yx, -zx), b = vec3(-yx, xx + zz + least, -zy);
  const float3 d = vec3(-zx, -zy, xx + yy + least);
  const float3 turn = scaleAdd((float)l[0], outer(b, d), scaleAdd((float)l[1], outer(d, a), (float)l[2] * outer(a, b)));
  rotations[item].centre = vec4((float)c[0], (float)c[1], (float)c[2], 0);
  rotations[item].angularVelocity = withW((1 / inner(a, outer(b, d))) * turn, 0);
}

/// Per slot.
ITEM_KERNEL(stopRotations, int groups, GLOBAL const Cell* RESTRICT cell, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const Membership* RESTRICT memberships, GLOBAL const Rotation* RESTRICT rotations,
            GLOBAL const int4* RESTRICT positions, GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  const float4 v = velocities[item];
  if (v.w == 0) return;
  const Membership own = memberships[atomOf[item]];
  if (own.centreOfMass >= groups) return;
  const Rotation rotation = rotations[own.centreOfMass];
  const float3 arm = placeOf(positions[item], cell->toLength) - xyz(rotation.centre);
  velocities[item] = withW(xyz(v) - withoutFrozen(outer(xyz(rotation.angularVelocity), arm), own.frozen), v.w);
}

END_KERNELS
