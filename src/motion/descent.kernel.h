// The vector operations of the minimisers. They give every atom unit mass and keep forces in the place of velocities,
// so that the update kernels can constrain both a move and a force.
#pragma once

#include "atoms/layout.h"

BEGIN_KERNELS

/// Per atom: puts it back at the base, with a velocity that takes it to the trial in unit time.
ITEM_KERNEL(aimAtoms, float length, GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT base,
            GLOBAL const float4* RESTRICT direction, GLOBAL int4* RESTRICT positions,
            GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  positions[slotOf[item]] = base[item];
  velocities[slotOf[item]] = withW(length * xyz(direction[item]), 1);
}

/// Per slot.
ITEM_KERNEL(stopAtoms, GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  velocities[item] = vec4(0, 0, 0, 1);
}

/// Per atom: y = a x + b y.
ITEM_KERNEL(mixVectors, float a, GLOBAL const float4* RESTRICT x, float b, GLOBAL float4* RESTRICT y) {
  BEGIN_ITEM;
  y[item] = withW(scaleAdd(b, xyz(y[item]), a * xyz(x[item])), 0);
}

/// Over atoms, of the force f, the direction d and the force e at the last turn.
STRUCT(Products) {
  double ff, fd, fe;
  double largestForce2, largestDirection2;
  int atom;  ///< The first with the largest force.
};

DEVICE void mergeProducts(Products* sum, Products part) {
  sum->ff += part.ff;
  sum->fd += part.fd;
  sum->fe += part.fe;
  if (part.largestDirection2 > sum->largestDirection2) sum->largestDirection2 = part.largestDirection2;
  if (part.largestForce2 > sum->largestForce2) {
    sum->largestForce2 = part.largestForce2;
    sum->atom = part.atom;
  }
}

/// Per run of `run` atoms.
ITEM_KERNEL(sumProducts, int run, int atoms, GLOBAL const float4* RESTRICT forces,
            GLOBAL const float4* RESTRICT direction, GLOBAL const float4* RESTRICT earlierForces,
            GLOBAL Products* RESTRICT parts) {
  BEGIN_ITEM;
  Products sum = {0, 0, 0, 0, 0, 0};
  for (int atom = item * run; atom < min((item + 1) * run, atoms); ++atom) {
    const float3 f = xyz(forces[atom]), d = xyz(direction[atom]);
    const Products part = {inner(f, f), inner(f, d), inner(f, xyz(earlierForces[atom])),
                           inner(f, f), inner(d, d), atom};
    mergeProducts(&sum, part);
  }
  parts[item] = sum;
}

END_KERNELS
