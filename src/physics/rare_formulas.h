// The bonded potentials that most systems do without, in the form of physics/bonded_formulas.h.
// model/term.hpp gives their equations.
#pragma once

#include "physics/bonded_formulas.h"

BEGIN_KERNELS

DEVICE float lengthOfVector(float3 r) { return sqrt(inner(r, r)); }

/// The force at the tip of r from a potential with this slope in the length of r.
DEVICE float3 radialForce(float3 r, float slope) {
  const float r2 = inner(r, r);
  return (r2 > 0 ? -slope * inverseRoot(r2) : 0) * r;
}

/// The sum of c_n x^n for n = 0 to 4, and its slope.
DEVICE float quartic(float c0, float4 c, float x, float* slope) {
  *slope = mulAdd(mulAdd(mulAdd(4 * c.w, x, 3 * c.z), x, 2 * c.y), x, c.x);
  return mulAdd(mulAdd(mulAdd(mulAdd(c.w, x, c.z), x, c.y), x, c.x), x, c0);
}

/// p: b0, D, beta
DEVICE float morseBond(float4 p, Triple r, Triple* f) {
  const float decay = exp(-p.z * (lengthOfVector(r.first) - p.x));
  f->first = radialForce(r.first, 2 * p.y * p.z * (1 - decay) * decay);
  return p.y * (1 - decay) * (1 - decay);
}

/// p: b0, k, kc
DEVICE float cubicBond(float4 p, Triple r, Triple* f) {
  const float stretch = lengthOfVector(r.first) - p.x;
  f->first = radialForce(r.first, p.y * stretch * (2 + 3 * p.z * stretch));
  return p.y * stretch * stretch * (1 + p.z * stretch);
}

/// p: b, k. Beyond b the force is not a number, which ends the run.
DEVICE float feneBond(float4 p, Triple r, Triple* f) {
  const float slack = 1 - inner(r.first, r.first) / (p.x * p.x), energy = -0.5F * p.y * p.x * p.x * log(slack);
  f->first = (slack > 0 ? -p.y / slack : energy) * r.first;
  return energy;
}

/// p: low, up1, up2, k
DEVICE float restraintBond(float4 p, Triple r, Triple* f) {
  const float length = lengthOfVector(r.first);
  const float excess = length < p.x ? length - p.x : greater(length - p.y, 0);
  const float harmonic = length > p.z ? p.z - p.y : excess;
  f->first = radialForce(r.first, p.w * harmonic);
  return p.w * harmonic * (excess - 0.5F * harmonic);
}

/// p: k, a
DEVICE float linearAngle(float4 p, Triple r, Triple* f) {
  const float3 offset = scaleAdd(p.y, r.first, (1 - p.y) * r.third);
  f->first = -p.x * p.y * offset;
  f->third = -p.x * (1 - p.y) * offset;
  return 0.5F * p.x * inner(offset, offset);
}

/// p: r1, r2, k
DEVICE float bondBondCross(float4 p, Triple r, Triple* f) {
  const float first = lengthOfVector(r.first) - p.x, third = lengthOfVector(r.third) - p.y;
  f->first = radialForce(r.first, p.z * third);
  f->third = radialForce(r.third, p.z * first);
  return p.z * first * third;
}

/// p: r1, r2, r3, k
DEVICE float bondAngleCross(float4 p, Triple r, Triple* f) {
  const float3 base = r.first - r.third;
  const float sides = (lengthOfVector(r.first) - p.x) + (lengthOfVector(r.third) - p.y);
  const float across = lengthOfVector(base) - p.z;
  const float3 alongBase = radialForce(base, p.w * sides);
  f->first = radialForce(r.first, p.w * across) + alongBase;
  f->third = radialForce(r.third, p.w * across) - alongBase;
  return p.w * across * sides;
}

/// p: theta0, c0; c: c1 to c4
DEVICE float quarticAngle(float4 p, float4 c, Triple r, Triple* f) {
  const Bend bend = bendOf(r.first, r.third);
  float slope = 0;
  const float energy = quartic(p.y, c, bend.angle - p.x, &slope);
  applyBend(bend, slope, r, f);
  return energy;
}

/// p: theta0, k, n. For the angle between the vectors to the first and the third atom.
DEVICE float periodicAngle(float4 p, Triple r, Triple* f) {
  const Bend bend = bendOf(r.first, r.third);
  const float phase = p.z * (bend.angle - p.x);
  applyBend(bend, p.y * p.z * sin(phase), r, f);
  return p.y * (1 - cos(phase));
}

DEVICE float angleRestraint(float4 p, Triple r, Triple* f) {
  r.third = r.third - r.fourth;
  const float energy = periodicAngle(p, r, f);
  f->fourth = -f->third;
  return energy;
}

DEVICE float angleRestraintZ(float4 p, Triple r, Triple* f) {
  r.third = vec3(0, 0, -1);
  const float energy = periodicAngle(p, r, f);
  f->third = vec3(0, 0, 0);
  return energy;
}

/// p: cos phi0, k
DEVICE float restrictedDihedral(float4 p, Triple r, Triple* f) {
  const Torsion t = torsionOf(r);
  float slope = 0;
  const float energy = restrictedPotential(p, t.cosine, t.sine * t.sine, &slope);
  applyTorque(t, -slope * t.sine, f);
  return energy;
}

/// p: k, a0; a: a1 to a4
DEVICE float bendingTorsion(float4 p, float4 a, Triple r, Triple* f) {
  const Torsion t = torsionOf(r);
  const Cosine front = cosineOf(r.first, r.third), back = cosineOf(-r.third, r.fourth - r.third);
  const float front2 = greater(1 - front.value * front.value, 0), back2 = greater(1 - back.value * back.value, 0);
  const float sines = p.x * sqrt(front2 * back2);
  float slope = 0;
  const float series = quartic(p.y, a, t.cosine, &slope);
  applyTorque(t, -sines * front2 * back2 * slope * t.sine, f);
  // The slope of sin^3 in the cosine is -3 sin cos.
  const float onFront = 3 * sines * series * front.value * back2, onBack = 3 * sines * series * back.value * front2;
  f->first = scaleAdd(onFront, front.byFirst, f->first);
  f->third = scaleAdd(onFront, front.byThird, scaleAdd(-onBack, back.byFirst + back.byThird, f->third));
  f->fourth = scaleAdd(onBack, back.byThird, f->fourth);
  return sines * front2 * back2 * series;
}

/// The cubic on [0, 1] with these values and slopes at its ends: its value and its slope at t.
DEVICE float2 hermite(float low, float lowSlope, float high, float highSlope, float t) {
  const float rise = high - low, square = 3 * rise - 2 * lowSlope - highSlope, cube = lowSlope + highSlope - 2 * rise;
  return vec2(mulAdd(mulAdd(mulAdd(cube, t, square), t, lowSlope), t, low),
              mulAdd(mulAdd(3 * cube, t, 2 * square), t, lowSlope));
}

/// One of the two dihedrals of a CMAP correction, `r`, given the other. It takes its own torque and half the energy.
/// p: the grid's size, then at own * size + other: the energy, and its derivatives per cell by own, other and both.
DEVICE float correctionMap(GLOBAL const float4* p, Triple r, Triple other, Triple* f) {
  const Torsion t = torsionOf(r), u = torsionOf(other);
  const float perRadian = p[0].x / (float)(2 * BRISK_PI);
  const float x = mulAdd(atan2(t.sine, t.cosine), perRadian, 0.5F * p[0].x);
  const float y = mulAdd(atan2(u.sine, u.cosine), perRadian, 0.5F * p[0].x);
  const int size = (int)p[0].x;
  const int row = clampInt(roundToInt(floor(x)), 0, size - 1), column = clampInt(roundToInt(floor(y)), 0, size - 1);
  float values[2], slopes[2];
  UNROLL for (int k = 0; k < 2; ++k) {
    GLOBAL const float4* line = p + 1 + (row + k == size ? 0 : row + k) * size;
    const float4 low = line[column], high = line[column + 1 == size ? 0 : column + 1];
    values[k] = hermite(low.x, low.z, high.x, high.z, y - (float)column).x;
    slopes[k] = hermite(low.y, low.w, high.y, high.w, y - (float)column).x;
  }
  const float2 result = hermite(values[0], slopes[0], values[1], slopes[1], x - (float)row);
  applyTorque(t, result.y * perRadian, f);
  return 0.5F * result.x;
}

END_KERNELS
