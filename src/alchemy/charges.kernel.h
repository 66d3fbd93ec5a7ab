// The charges that take turns on a mesh.
#pragma once

#include "alchemy/layout.h"

BEGIN_KERNELS

/// kChargeSpread is qB - qA times the root of lambda (1 - lambda). kFixedCharges are those of unperturbed atoms.
enum { kChargesA, kChargesB, kMixedCharges, kChargeSpread, kFixedCharges };

/// Per slot: its position with one of those charges. `sources` may be `positions`.
ITEM_KERNEL(chargeAtoms, int which, int now, GLOBAL const LambdaPoint* RESTRICT lambdas,
            GLOBAL const AtomStates* RESTRICT states, GLOBAL const int4* positions, GLOBAL int4* sources) {
  BEGIN_ITEM;
  const int4 position = positions[item];
  const AtomStates own = states[item];
  const float lambda = lambdas[now].of[kCoulombLambda];
  float charge = which == kChargesB ? own.chargeB : own.chargeA;
  if (which == kMixedCharges) charge = mixed(own.chargeA, own.chargeB, lambda);
  if (which == kChargeSpread) charge = sqrt(lambda * (1 - lambda)) * (own.chargeB - own.chargeA);
  if (which == kFixedCharges && own.perturbed >= 0) charge = 0;
  sources[item] = ints4(position.x, position.y, position.z, floatBits(charge));
}

END_KERNELS
