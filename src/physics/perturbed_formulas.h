// Bonded potentials whose parameters are interpolated between two states. Each returns the energy and its derivative by
// lambda, given the parameters p and their change d from A to B. Angles are in radians.
#pragma once

#include "physics/rare_formulas.h"

BEGIN_KERNELS

/// The derivative of k (x - x0)^2 / 2, given x - x0.
DEVICE float springSlope(float excess, float k, float changeOfK, float changeOfRest) {
  return excess * mulAdd(0.5F * changeOfK, excess, -k * changeOfRest);
}

DEVICE float2 changingBond(float4 p, float4 d, Triple r, Triple* f) {
  return vec2(harmonicBond(p, r, f), springSlope(lengthOfVector(r.first) - p.x, p.y, d.y, d.x));
}

DEVICE float2 changingGromosBond(float4 p, float4 d, Triple r, Triple* f) {
  return vec2(gromosBond(p, r, f), 0.5F * springSlope(inner(r.first, r.first) - p.x, p.y, d.y, d.x));
}

DEVICE float2 changingMorseBond(float4 p, float4 d, Triple r, Triple* f) {
  const float stretch = lengthOfVector(r.first) - p.x, decay = exp(-p.z * stretch);
  return vec2(morseBond(p, r, f), (1 - decay) * (d.y * (1 - decay) + 2 * p.y * decay * (d.z * stretch - p.z * d.x)));
}

/// Beyond up2, it is a spring at up1 less one at up2.
DEVICE float2 changingRestraintBond(float4 p, float4 d, Triple r, Triple* f) {
  const float length = lengthOfVector(r.first);
  const float outwards =
      springSlope(greater(length - p.y, 0), p.w, d.w, d.y) - springSlope(greater(length - p.z, 0), p.w, d.w, d.z);
  return vec2(restraintBond(p, r, f), length < p.x ? springSlope(length - p.x, p.w, d.w, d.x) : outwards);
}

DEVICE float2 changingAngle(float4 p, float4 d, Triple r, Triple* f) {
  return vec2(harmonicAngle(p, r, f), springSlope(bendOf(r.first, r.third).angle - p.x, p.y, d.y, d.x) +
                                          springSlope(lengthOfVector(r.first - r.third) - p.z, p.w, d.w, d.z));
}

DEVICE float2 changingCosineAngle(float4 p, float4 d, Triple r, Triple* f) {
  return vec2(cosineAngle(p, r, f), springSlope(cosineOf(r.first, r.third).value - p.x, p.y, d.y, d.x));
}

DEVICE float2 changingLinearAngle(float4 p, float4 d, Triple r, Triple* f) {
  const float3 base = r.first - r.third, offset = scaleAdd(p.y, base, r.third);
  return vec2(linearAngle(p, r, f), inner(offset, scaleAdd(0.5F * d.x, offset, p.x * d.y * base)));
}

DEVICE float periodicAngleSlope(float4 p, float4 d, float3 first, float3 third) {
  const float phase = p.z * (bendOf(first, third).angle - p.x);
  return d.y * (1 - cos(phase)) - p.y * p.z * sin(phase) * d.x;
}

DEVICE float2 changingAngleRestraint(float4 p, float4 d, Triple r, Triple* f) {
  return vec2(angleRestraint(p, r, f), periodicAngleSlope(p, d, r.first, r.third - r.fourth));
}

DEVICE float2 changingAngleRestraintZ(float4 p, float4 d, Triple r, Triple* f) {
  return vec2(angleRestraintZ(p, r, f), periodicAngleSlope(p, d, r.first, vec3(0, 0, -1)));
}

/// p: phi0, k, n
DEVICE float2 changingPeriodicDihedral(float4 p, float4 d, Triple r, Triple* f) {
  const Torsion t = torsionOf(r);
  const float phase = mulAdd(p.z, atan2(t.sine, t.cosine), -p.x);
  applyTorque(t, -p.y * p.z * sin(phase), f);
  return vec2(p.y * (1 + cos(phase)), d.y * (1 + cos(phase)) + p.y * sin(phase) * d.x);
}

/// The sum of c_n cos^n(phi - 180). p: c0 to c3; q: c4, c5; d and e are their changes.
DEVICE float2 changingCosinePowers(float4 p, float4 q, float4 d, float4 e, Triple r, Triple* f) {
  const Torsion t = torsionOf(r);
  const float x = -t.cosine;
  float slope = 0;
  const float change = mulAdd(x, quartic(d.y, vec4(d.z, d.w, e.x, e.y), x, &slope), d.x);
  const float tail = quartic(p.y, vec4(p.z, p.w, q.x, q.y), x, &slope);
  applyTorque(t, mulAdd(x, slope, tail) * t.sine, f);
  return vec2(mulAdd(x, tail, p.x), change);
}

/// p: phi0, the half width of a flat bottom, k
DEVICE float2 changingHarmonicDihedral(float4 p, float4 d, Triple r, Triple* f) {
  const float4 converted = vec4(cos(p.x), sin(p.x), p.z, p.y);
  const float twist = twistOf(converted, torsionOf(r));
  return vec2(harmonicDihedral(converted, r, f), springSlope(twist, p.z, d.z, twist > 0 ? d.x + d.y : d.x - d.y));
}

END_KERNELS
