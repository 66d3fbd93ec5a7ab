// Bonded terms, listed pairs and position restraints that depend on lambda, one to a thread.
#pragma once

#include "alchemy/pair_sums.h"
#include "bonded/listed_sums.h"
#include "bonded/restraints.kernel.h"
#include "physics/perturbed_formulas.h"

BEGIN_KERNELS

enum {
  kChangingBond,
  kChangingGromosBond,
  kChangingMorseBond,
  kChangingRestraintBond,
  kChangingAngle,
  kChangingCosineAngle,
  kChangingLinearAngle,
  kChangingAngleRestraint,
  kChangingAngleRestraintZ,
  kChangingPeriodicDihedral,
  kChangingCosinePowers,
  kChangingHarmonicDihedral,
  kChangingPair,  ///< Its parameters are a PairState.
  kFixedPair      ///< The same in both states, and never softened.
};

WIDE_STRUCT(PerturbedTerm) {
  int4 atoms;  ///< -1 where absent.
  float4 a[2], b[2];
  int formula, component;
  short energySum, coulombSum;
  short firstGroup, secondGroup;  ///< As in PerturbedPair.
};

DEVICE float4 mixedFour(float4 a, float4 b, float lambda) {
  return vec4(mixed(a.x, b.x, lambda), mixed(a.y, b.y, lambda), mixed(a.z, b.z, lambda), mixed(a.w, b.w, lambda));
}
DEVICE float4 changeOfFour(float4 a, float4 b) { return withW(xyz(b) - xyz(a), b.w - a.w); }

/// The energy and its derivative by lambda.
DEVICE float2 termAt(const PerturbedTerm* term, GLOBAL const LambdaPoint* point, Triple r, Triple* f) {
  const float lambda = point->of[term->component];
  const float4 p = mixedFour(term->a[0], term->b[0], lambda), d = changeOfFour(term->a[0], term->b[0]);
  const int formula = term->formula;
  if (formula == kChangingBond) return changingBond(p, d, r, f);
  if (formula == kChangingGromosBond) return changingGromosBond(p, d, r, f);
  if (formula == kChangingMorseBond) return changingMorseBond(p, d, r, f);
  if (formula == kChangingRestraintBond) return changingRestraintBond(p, d, r, f);
  if (formula == kChangingAngle) return changingAngle(p, d, r, f);
  if (formula == kChangingCosineAngle) return changingCosineAngle(p, d, r, f);
  if (formula == kChangingLinearAngle) return changingLinearAngle(p, d, r, f);
  if (formula == kChangingAngleRestraint) return changingAngleRestraint(p, d, r, f);
  if (formula == kChangingAngleRestraintZ) return changingAngleRestraintZ(p, d, r, f);
  if (formula == kChangingPeriodicDihedral) return changingPeriodicDihedral(p, d, r, f);
  if (formula == kChangingHarmonicDihedral) return changingHarmonicDihedral(p, d, r, f);
  return changingCosinePowers(p, mixedFour(term->a[1], term->b[1], lambda), d, changeOfFour(term->a[1], term->b[1]), r,
                              f);
}

/// A restraint between molecules may be of any length.
DEVICE float3 armOf(int tip, int base, GLOBAL const int4* positions, Triangle toLength) {
  return tip < 0 ? vec3(0, 0, 0) : nearestImage(separation(positions[tip], positions[base], toLength), toLength);
}

/// Per term. `bare` has neither cut-off nor modifier.
ITEM_KERNEL(perturbedTerms, LAMBDA_PARAMETERS, const PairModel bare, const Softening core,
            GLOBAL const PerturbedTerm* RESTRICT terms) {
  BEGIN_ITEM;
  const PerturbedTerm term = terms[item];
  const int4 slot = slotsOf(term.atoms, slotOf);
  const Triangle toLength = cell->toLength;
  const float3 zero = vec3(0, 0, 0), third = armOf(slot.z, slot.y, positions, toLength);
  const Triple r = {armOf(slot.x, slot.y, positions, toLength), third,
                    third + armOf(slot.w, slot.z, positions, toLength)};
  Triple f = {zero, zero, zero};

  if (term.formula >= kChangingPair) {
    const PairFlavour plain = {0, 0, 0, 0, kShiftedLennardJones, 0, 0};
    const PerturbedPair pair = {{term.a[0].x, term.a[0].y, term.a[0].z},
                                {term.b[0].x, term.b[0].y, term.b[0].z},
                                r.first,
                                0,
                                term.coulombSum,
                                term.energySum,
                                term.firstGroup,
                                term.secondGroup};
    Softening own = core;
    if (term.formula == kFixedPair) own.coulomb = own.lennardJones = 0;
    f.first = sumPair(&bare, plain, &own, &pair, &task, lambdas, item, sums, responses);
  } else {
    const float2 own = termAt(&term, lambdas + task.now, r, &f);
    if (task.measure) addListedVirial(sums, item, r, f, term.formula == kChangingAngleRestraintZ);
    if (task.energies) {
      addSum(sums, item, term.energySum, own.x);
      addResponse(responses, item, term.component, own.y);
    }
    for (int state = 0; state < task.foreign; ++state) {
      Triple unused = f;
      addResponse(responses, item, kFirstDifference + state, termAt(&term, lambdas + state, r, &unused).x - own.x);
    }
  }
  addListedForces(forces, task.forceLayout, slot, f, status);
}

STRUCT(PerturbedRestraint) { Restraint a, b; };

/// The force of a restraint whose atom is at `fromA` from the reference of state A, and whose reference moves by
/// `path`.
DEVICE float3 restraintAt(const PerturbedRestraint* restraint, float3 fromA, float3 path, Triangle toLength,
                          float lambda, float3* r) {
  const float4 k = mixedFour(restraint->a.constants, restraint->b.constants, lambda);
  *r = nearestImage(scaleAdd(-lambda, path, fromA), toLength);
  return vec3(-k.x * r->x, -k.y * r->y, -k.z * r->z);
}

/// Per harmonic position restraint.
ITEM_KERNEL(perturbedRestraints, LAMBDA_PARAMETERS, GLOBAL const PerturbedRestraint* RESTRICT restraints) {
  BEGIN_ITEM;
  const PerturbedRestraint restraint = restraints[item];
  const int slot = slotOf[restraint.a.anchor.w];
  const Triangle toLength = cell->toLength;
  const float3 offset = xyz(restraint.a.offset), shift = xyz(restraint.b.offset) - offset;
  const float3 fromA = separation(positions[slot], restraint.a.anchor, toLength) - offset;
  const float3 path = separation(restraint.b.anchor, restraint.a.anchor, toLength) + shift;
  const float lambda = lambdas[task.now].of[kRestraintLambda];
  float3 r = fromA;
  const float3 force = restraintAt(&restraint, fromA, path, toLength, lambda, &r);
  addForce(forces, task.forceLayout, slot, force, status);
  if (task.measure) addRestraintVirial(sums, item, scaleAdd(lambda, shift, r + offset), force);
  if (!task.energies) return;
  const float energy = -0.5F * inner(force, r);
  const float3 stiffening = xyz(restraint.b.constants) - xyz(restraint.a.constants);
  addSum(sums, item, kSumListed + restraint.a.term, energy);
  addResponse(responses, item, kRestraintLambda,
              0.5F * inner(stiffening, vec3(r.x * r.x, r.y * r.y, r.z * r.z)) + inner(force, path));
  for (int state = 0; state < task.foreign; ++state) {
    const float3 other = restraintAt(&restraint, fromA, path, toLength, lambdas[state].of[kRestraintLambda], &r);
    addResponse(responses, item, kFirstDifference + state, -0.5F * inner(other, r) - energy);
  }
}

END_KERNELS
