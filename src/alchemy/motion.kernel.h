// Masses and constraint lengths that depend on lambda.
#pragma once

#include "alchemy/layout.h"
#include "motion/networks.kernel.h"

BEGIN_KERNELS

STRUCT(PerturbedMass) {
  int atom;
  float a, b;
};

/// Per perturbed mass: a share of the derivative of its kinetic energy, at constant velocity.
ITEM_KERNEL(sumKineticSlope, float share, GLOBAL const PerturbedMass* RESTRICT masses,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const float4* RESTRICT velocities,
            GLOBAL int64* RESTRICT responses) {
  BEGIN_ITEM;
  const PerturbedMass mass = masses[item];
  const float3 v = xyz(velocities[slotOf[mass.atom]]);
  addResponse(responses, item, kMassLambda, 0.5F * share * (mass.b - mass.a) * inner(v, v));
}

/// Per perturbed mass.
ITEM_KERNEL(growMasses, int now, GLOBAL const LambdaPoint* RESTRICT lambdas,
            GLOBAL const PerturbedMass* RESTRICT masses, GLOBAL const int* RESTRICT slotOf,
            GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  const PerturbedMass ends = masses[item];
  const float mass = mixed(ends.a, ends.b, lambdas[now].of[kMassLambda]);
  velocities[slotOf[ends.atom]].w = mass > 0 ? 1 / mass : 0;
}

/// Per link.
ITEM_KERNEL(growLinks, int now, GLOBAL const LambdaPoint* RESTRICT lambdas, GLOBAL Link* RESTRICT links) {
  BEGIN_ITEM;
  if (links[item].lengthening == 0) return;
  const float length = mulAdd(lambdas[now].of[kBondedLambda], links[item].lengthening, links[item].lengthA);
  links[item].squaredLength = length * length;
}

END_KERNELS
