// The charges that a mesh carries in place of the slots' own.
#pragma once

#include "alchemy/layout.h"

BEGIN_KERNELS

/// kFixedCharges are those of unperturbed atoms.
enum { kChargesA, kChargesB, kFixedCharges };

DEVICE float chargeOf(AtomStates own, int which) {
  return which == kChargesB ? own.chargeB : which == kChargesA || own.perturbed < 0 ? own.chargeA : 0;
}

/// Per slot: replaces its own charge.
ITEM_KERNEL(chargeSlots, int which, GLOBAL const AtomStates* RESTRICT states, GLOBAL int4* RESTRICT positions) {
  BEGIN_ITEM;
  positions[item].w = floatBits(chargeOf(states[item], which));
}

/// Per slot.
ITEM_KERNEL(listCharges, int which, GLOBAL const AtomStates* RESTRICT states, GLOBAL float* RESTRICT strengths) {
  BEGIN_ITEM;
  strengths[item] = chargeOf(states[item], which);
}

/// Per slot: two layers, of the mixed charges and of qB - qA times the root of lambda (1 - lambda).
ITEM_KERNEL(mixCharges, int slots, int now, GLOBAL const LambdaPoint* RESTRICT lambdas,
            GLOBAL const AtomStates* RESTRICT states, GLOBAL float* RESTRICT strengths) {
  BEGIN_ITEM;
  const AtomStates own = states[item];
  const float lambda = lambdas[now].of[kCoulombLambda];
  strengths[item] = mixed(own.chargeA, own.chargeB, lambda);
  strengths[slots + item] = sqrt(lambda * (1 - lambda)) * (own.chargeB - own.chargeA);
}

END_KERNELS
