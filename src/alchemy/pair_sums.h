// What a perturbed pair adds to the sums.
#pragma once

#include "alchemy/layout.h"
#include "physics/soft_core.h"

BEGIN_KERNELS

STRUCT(PerturbedPair) {
  PairState a, b;
  float3 r;
  int excluded;
  int coulombSum, lennardJonesSum;
  int firstGroup, secondGroup;  ///< Of the energy groups, or -1 if the run has none.
};

DEVICE MixedPair pairAt(const PairModel* model, const PairFlavour flavour, const Softening* core,
                        const PerturbedPair* pair, GLOBAL const LambdaPoint* lambda) {
  // The tiny term keeps 1/r finite for atoms that coincide.
  const float r2 = inner(pair->r, pair->r) + 1e-12F, coulomb = lambda->of[kCoulombLambda];
  if (pair->excluded) return mixedExclusion(model, flavour, pair->a, pair->b, coulomb, r2);
  return mixedPair(model, flavour, core, pair->a, pair->b, coulomb, lambda->of[kLennardJonesLambda], r2);
}

/// Returns the force at the tip of the pair's vector.
DEVICE float3 sumPair(const PairModel* model, const PairFlavour flavour, const Softening* core,
                      const PerturbedPair* pair, const LambdaTask* task, GLOBAL const LambdaPoint* lambdas, int item,
                      GLOBAL int64* sums, GLOBAL int64* responses) {
  const MixedPair own = pairAt(model, flavour, core, pair, lambdas + task->now);
  const float3 force = (own.coulomb.force + own.lennardJones.force) * pair->r;
  const Triangle zero = {0, 0, 0, 0, 0, 0};
  if (task->measure) addTensorSum(sums, item, kSumVirial, addProduct(zero, -0.5F, pair->r, force));
  if (!task->energies) return force;
  addSum(sums, item, pair->coulombSum, own.coulomb.energy);
  addSum(sums, item, pair->lennardJonesSum, own.lennardJones.energy);
  if (pair->firstGroup >= 0) {
    const int first = pair->coulombSum == kSumCoulomb ? kGroupCoulomb : kGroupPairCoulomb;
    addGroupSums(sums, item, pair->firstGroup, pair->secondGroup, first, own.coulomb.energy, own.lennardJones.energy);
  }
  addResponse(responses, item, kCoulombLambda, own.coulomb.slope);
  addResponse(responses, item, kLennardJonesLambda, own.lennardJones.slope);
  for (int state = 0; state < task->foreign; ++state) {
    const MixedPair other = pairAt(model, flavour, core, pair, lambdas + state);
    addResponse(responses, item, kFirstDifference + state,
                (other.coulomb.energy - own.coulomb.energy) + (other.lennardJones.energy - own.lennardJones.energy));
  }
  return force;
}

END_KERNELS
