// Bonded potentials. Each takes the atoms' positions relative to the second atom, and returns the energy and the
// forces on the others; the second atom takes minus their sum. Angles are in radians.
#pragma once

#include "device/dialect.h"
#include "model/constants.h"

BEGIN_KERNELS

/// For the first, third and fourth atom.
STRUCT(Triple) { float3 first, third, fourth; };

/// p: b0, k
DEVICE float harmonicBond(float4 p, Triple r, Triple* f) {
  const float r2 = inner(r.first, r.first), inverse = r2 > 0 ? inverseRoot(r2) : 0;
  const float stretch = mulAdd(r2, inverse, -p.x);
  f->first = -p.y * stretch * inverse * r.first;
  return 0.5F * p.y * stretch * stretch;
}

/// p: b0^2, k
DEVICE float gromosBond(float4 p, Triple r, Triple* f) {
  const float stretch = inner(r.first, r.first) - p.x;
  f->first = -p.y * stretch * r.first;
  return 0.25F * p.y * stretch * stretch;
}

/// The angle between two vectors, and the unit normal to both. That is zero if they are in a line.
STRUCT(Bend) {
  float angle;
  float3 normal;
};

DEVICE Bend bendOf(float3 first, float3 third) {
  const float3 normal = outer(first, third);
  const float normal2 = inner(normal, normal), inverse = normal2 > 1e-24F ? inverseRoot(normal2) : 0;
  const Bend bend = {atan2(normal2 * inverse, inner(first, third)), inverse * normal};
  return bend;
}

DEVICE void applyBend(Bend bend, float slope, Triple r, Triple* f) {
  f->first = -slope * reciprocal(inner(r.first, r.first)) * outer(r.first, bend.normal);
  f->third = -slope * reciprocal(inner(r.third, r.third)) * outer(bend.normal, r.third);
}

/// p: theta0, k, then b0 and k of a Urey-Bradley bond between the outer atoms
DEVICE float harmonicAngle(float4 p, Triple r, Triple* f) {
  const Bend bend = bendOf(r.first, r.third);
  const float excess = bend.angle - p.x, energy = 0.5F * p.y * excess * excess;
  applyBend(bend, p.y * excess, r, f);
  if (p.w == 0) return energy;
  Triple base;
  r.first = r.first - r.third;
  const float stretch = harmonicBond(vec4(p.z, p.w, 0, 0), r, &base);
  f->first = f->first + base.first;
  f->third = f->third - base.first;
  return energy + stretch;
}

/// The cosine of the angle between two vectors, and its gradients.
STRUCT(Cosine) {
  float value;
  float3 byFirst, byThird;
};

DEVICE Cosine cosineOf(float3 first, float3 third) {
  const float perFirst = inverseRoot(inner(first, first)), perThird = inverseRoot(inner(third, third));
  const float3 u = perFirst * first, v = perThird * third;
  const float value = inner(u, v);
  const Cosine cosine = {value, perFirst * scaleAdd(-value, u, v), perThird * scaleAdd(-value, v, u)};
  return cosine;
}

/// k (cos - cos0)^2 / (2 sin^2), and its slope in the cosine. p: cos0, k
DEVICE float restrictedPotential(float4 p, float cosine, float sine2, float* slope) {
  const float perSine2 = reciprocal(sine2), pull = p.y * (cosine - p.x) * perSine2;
  *slope = pull * mulAdd(-cosine, p.x, 1) * perSine2;
  return 0.5F * pull * (cosine - p.x);
}

/// p: cos theta0, k, and 1 to divide by sin^2 theta
DEVICE float cosineAngle(float4 p, Triple r, Triple* f) {
  const Cosine c = cosineOf(r.first, r.third);
  float slope = p.y * (c.value - p.x), energy = 0.5F * slope * (c.value - p.x);
  if (p.z != 0) energy = restrictedPotential(p, c.value, mulAdd(-c.value, c.value, 1), &slope);
  f->first = -slope * c.byFirst;
  f->third = -slope * c.byThird;
  return energy;
}

/// A dihedral angle (IUPAC: 0 is cis) and its gradient.
STRUCT(Torsion) {
  float cosine, sine;
  Triple gradient;
};

DEVICE Torsion torsionOf(Triple r) {
  const float3 axis = r.third, last = r.third - r.fourth;
  const float3 m = outer(r.first, axis), n = outer(axis, last);
  const float m2 = inner(m, m), n2 = inner(n, n), axis2 = inner(axis, axis);
  // Three atoms in a line leave the angle undefined, and get no force.
  const bool defined = lesser(m2, n2) > 1e-7F * axis2 * axis2;
  const float inverseM = defined ? inverseRoot(m2) : 0, inverseN = defined ? inverseRoot(n2) : 0;
  const float inverseAxis = defined ? inverseRoot(axis2) : 0, length = axis2 * inverseAxis;
  Torsion t;
  t.cosine = defined ? inner(m, n) * inverseM * inverseN : 1;
  t.sine = length * inner(r.first, n) * inverseM * inverseN;
  t.gradient.first = length * inverseM * inverseM * m;
  t.gradient.fourth = -length * inverseN * inverseN * n;
  const float perAxis2 = inverseAxis * inverseAxis;
  t.gradient.third = scaleAdd(-inner(r.first, axis) * perAxis2, t.gradient.first,
                              (inner(last, axis) * perAxis2 - 1) * t.gradient.fourth);
  return t;
}

DEVICE void applyTorque(Torsion t, float slope, Triple* f) {
  f->first = -slope * t.gradient.first;
  f->third = -slope * t.gradient.third;
  f->fourth = -slope * t.gradient.fourth;
}

/// c + the sum of a_n cos(n phi) + b_n sin(n phi). p: c, the highest n, then a_1, b_1, a_2, b_2 and so on.
DEVICE float fourierSeries(GLOBAL const float2* p, float cosPhi, float sinPhi, float* slope) {
  float energy = p[0].x, sum = 0, cosine = cosPhi, sine = sinPhi;
  for (int n = 1; n <= (int)p[0].y; ++n) {
    energy = mulAdd(p[n].x, cosine, mulAdd(p[n].y, sine, energy));
    sum = mulAdd((float)n, mulAdd(p[n].y, cosine, -p[n].x * sine), sum);
    const float next = mulAdd(cosine, cosPhi, -sine * sinPhi);
    sine = mulAdd(sine, cosPhi, cosine * sinPhi);
    cosine = next;
  }
  *slope = sum;
  return energy;
}

DEVICE float fourierDihedral(GLOBAL const float2* p, Triple r, Triple* f) {
  const Torsion t = torsionOf(r);
  float slope = 0;
  const float energy = fourierSeries(p, t.cosine, t.sine, &slope);
  applyTorque(t, slope, f);
  return energy;
}

/// How far a dihedral is outside the flat bottom of harmonicDihedral.
DEVICE float twistOf(float4 p, Torsion t) {
  const float angle = atan2(mulAdd(t.sine, p.x, -t.cosine * p.y), mulAdd(t.cosine, p.x, t.sine * p.y));
  return angle - greater(-p.w, lesser(angle, p.w));
}

/// p: cos xi0, sin xi0, k, and the half width of a flat bottom
DEVICE float harmonicDihedral(float4 p, Triple r, Triple* f) {
  const Torsion t = torsionOf(r);
  const float twist = twistOf(p, t);
  applyTorque(t, p.z * twist, f);
  return 0.5F * p.z * twist * twist;
}

/// p: c6, c12, the product of the scaled charges. Returns the Lennard-Jones energy.
DEVICE float listedPair(float4 p, Triple r, Triple* f, float* coulomb) {
  const float inverse = inverseRoot(inner(r.first, r.first)), inverse2 = inverse * inverse;
  const float inverse6 = inverse2 * inverse2 * inverse2;
  const float dispersion = p.x * inverse6, repulsion = p.y * inverse6 * inverse6;
  *coulomb = p.z * inverse;
  f->first = (12 * repulsion - 6 * dispersion + *coulomb) * inverse2 * r.first;
  return repulsion - dispersion;
}

END_KERNELS
