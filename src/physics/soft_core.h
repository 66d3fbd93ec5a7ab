// The pair potential between states A and B. Each state has the weight w, which is 1 - lambda for A and lambda for B,
// and a potential that is softened by its absence u = 1 - w:
//
//   Beutler and others 1994   the potential at the distance (alpha sigma^6 u^p + r^6)^(1/6)
//   Gapsys and others 2012    within a distance r0 that grows as u^(1/6), its Taylor parabola around r0
//
// The part of 1/r that a mesh carries is taken back at the true distance.
#pragma once

#include "physics/single_pair.h"

BEGIN_KERNELS

STRUCT(Softening) {
  int gapsys, power;
  float coulomb, lennardJones;  ///< Beutler's alpha, or Gapsys's scale of r0. 0 leaves the core hard.
  float sigma6;                 ///< For a pair without c6 or c12.
  float leastSigma6;
  float perCoulombConstant;  ///< Turns a product of scaled charges into e^2.
  float coulombCutoff;
};

/// A pair in one state: the product of the scaled charges, 6 c6 and 12 c12.
STRUCT(PairState) { float charges, c6, c12; };

STRUCT(SoftValue) {
  float energy;
  float force;  ///< Over r.
  float slope;  ///< By u for one state, and by lambda for the two together.
};

/// Beutler's squared distance. `stretch` is its derivative by r^2, and `growth` that by u.
STRUCT(SoftDistance) { float r2, stretch, growth; };

DEVICE SoftDistance softDistance(const Softening* core, float alphaSigma6, float absence, float r2) {
  SoftDistance soft = {r2, 1, 0};
  if (core->gapsys || alphaSigma6 == 0) return soft;
  const float perAbsence = core->power == 2 ? alphaSigma6 * absence : alphaSigma6;
  if (absence > 0) soft.r2 = cbrt(mulAdd(perAbsence, absence, r2 * r2 * r2));
  const float inverse2 = reciprocal(soft.r2);
  soft.stretch = r2 * inverse2 * (r2 * inverse2);
  soft.growth = (float)core->power / 3 * perAbsence * inverse2 * inverse2;
  return soft;
}

/// From a potential and its force at the soft distance.
DEVICE SoftValue atSoftDistance(SoftDistance soft, float energy, float force) {
  const SoftValue value = {energy, force * soft.stretch, -0.5F * force * soft.growth};
  return value;
}

/// `v` holds a potential and its first three derivatives at r0. `growth` is d r0 / d u.
DEVICE SoftValue onParabola(float4 v, float r0, float growth, float r2) {
  const float inverse = inverseRoot(r2), step = r2 * inverse - r0;
  const SoftValue value = {mulAdd(mulAdd(0.5F * v.z, step, v.y), step, v.x), -mulAdd(v.z, step, v.y) * inverse,
                           0.5F * v.w * step * step * growth};
  return value;
}

DEVICE float sigma6Of(const Softening* core, PairState pair) {
  return pair.c6 > 0 && pair.c12 > 0 ? greater(0.5F * pair.c12 * reciprocal(pair.c6), core->leastSigma6) : core->sigma6;
}

/// Of unit charges.
DEVICE SoftValue smoothCoulomb(const PairModel* model, const PairFlavour flavour, float r2) {
  const SoftValue value = {smoothCoulombPotential(model, flavour, r2), coulombForce(model, flavour, r2, 0), 0};
  return value;
}

DEVICE SoftValue addScaled(SoftValue sum, float scale, SoftValue more) {
  const SoftValue value = {mulAdd(scale, more.energy, sum.energy), mulAdd(scale, more.force, sum.force),
                           mulAdd(scale, more.slope, sum.slope)};
  return value;
}

/// `softness` is Softening::coulomb, or 0 for a hard core. A reaction field is softened as a whole by Beutler's core.
DEVICE SoftValue softCoulomb(const PairModel* model, const PairFlavour flavour, const Softening* core, float softness,
                             PairState pair, float absence, float r2) {
  const SoftValue none = {0, 0, 0};
  if (pair.charges == 0) return none;
  const SoftDistance soft = softDistance(core, softness * sigma6Of(core, pair), absence, r2);
  const float smoothAt = flavour.mesh ? r2 : soft.r2, inverse = inverseRoot(soft.r2);
  if (!(smoothAt < model->cutoffSquared)) return none;
  SoftValue value = atSoftDistance(soft, inverse, inverse * inverse * inverse);
  if (core->gapsys && softness > 0 && absence > 0) {
    const float reach = softness * sqrt(cbrt(absence)) * mulAdd(fabs(pair.charges), core->perCoulombConstant, 1);
    const float r0 = lesser(reach, core->coulombCutoff), t = reciprocal(r0);
    if (r2 < r0 * r0) {
      value =
          onParabola(vec4(t, -t * t, 2 * t * t * t, -6 * t * t * t * t), r0, reach > r0 ? 0 : r0 / (6 * absence), r2);
    }
  }
  value.energy -= model->coulombShift;
  const SoftValue smooth = smoothCoulomb(model, flavour, smoothAt);
  value = addScaled(value, 1, flavour.mesh ? smooth : atSoftDistance(soft, smooth.energy, smooth.force));
  return addScaled(none, pair.charges, value);
}

DEVICE SoftValue softLennardJones(const PairModel* model, const PairFlavour flavour, const Softening* core,
                                  float softness, PairState pair, float absence, float r2) {
  const SoftValue none = {0, 0, 0};
  if (pair.c6 == 0 && pair.c12 == 0) return none;
  const float sigma6 = sigma6Of(core, pair);
  SoftDistance soft = softDistance(core, softness * sigma6, absence, r2);
  if (!(soft.r2 < model->lennardJonesCutoffSquared)) return none;
  const float r02 = core->gapsys && softness > 0 ? softness * softness * cbrt(26.0F / 7 * sigma6 * absence) : 0;
  // An atom may overlap with one that is absent. The limit keeps the other state's r^-14 finite.
  const float at = greater(greater(soft.r2, r02), 1e-5F), t = inverseRoot(at);
  const float energy = lennardJonesPotential(model, flavour, pair.c6, pair.c12, at, t);
  const float force = addLennardJonesForce(model, flavour, pair.c6, pair.c12, at, t, 0);
  if (!(r2 < r02)) return atSoftDistance(soft, energy, force);
  const float t2 = t * t, t6 = t2 * t2 * t2, dispersion = pair.c6 * t6 * t2, repulsion = pair.c12 * t6 * t6 * t2;
  const float r0 = at * t;
  return onParabola(vec4(energy, -force * r0, 13 * repulsion - 7 * dispersion, (56 * dispersion - 182 * repulsion) * t),
                    r0, r0 / (6 * absence), r2);
}

/// The two states together, from their values at the absences lambda and 1 - lambda.
DEVICE SoftValue mixStates(SoftValue a, SoftValue b, float lambda) {
  const float weightA = 1 - lambda;
  const SoftValue value = {mulAdd(weightA, a.energy, lambda * b.energy), mulAdd(weightA, a.force, lambda * b.force),
                           b.energy - a.energy + mulAdd(weightA, a.slope, -lambda * b.slope)};
  return value;
}

STRUCT(MixedPair) { SoftValue coulomb, lennardJones; };

/// A pair that repels in both states needs no soft core.
DEVICE MixedPair mixedPair(const PairModel* model, const PairFlavour flavour, const Softening* core, PairState a,
                           PairState b, float coulombLambda, float lennardJonesLambda, float r2) {
  const bool hard = a.c12 > 0 && b.c12 > 0;
  const float coulomb = hard ? 0 : core->coulomb, lennardJones = hard ? 0 : core->lennardJones;
  const MixedPair pair = {
      mixStates(softCoulomb(model, flavour, core, coulomb, a, coulombLambda, r2),
                softCoulomb(model, flavour, core, coulomb, b, 1 - coulombLambda, r2), coulombLambda),
      mixStates(softLennardJones(model, flavour, core, lennardJones, a, lennardJonesLambda, r2),
                softLennardJones(model, flavour, core, lennardJones, b, 1 - lennardJonesLambda, r2),
                lennardJonesLambda)};
  return pair;
}

/// An excluded pair, as physics/pair_model.h has it.
DEVICE MixedPair mixedExclusion(const PairModel* model, const PairFlavour flavour, PairState a, PairState b,
                                float coulombLambda, float r2) {
  const float inverse = flavour.mesh ? inverseRoot(r2) : 0;
  const SoftValue none = {0, 0, 0}, beyond = {-inverse, -inverse * inverse * inverse, 0};
  const SoftValue unit = r2 < model->cutoffSquared ? smoothCoulomb(model, flavour, r2) : beyond;
  const MixedPair pair = {mixStates(addScaled(none, a.charges, unit), addScaled(none, b.charges, unit), coulombLambda),
                          none};
  return pair;
}

END_KERNELS
