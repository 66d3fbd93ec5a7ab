// Barostats. Tensors, the box and its velocity are six doubles in the order of Triangle. Pressures are in bar.
#pragma once

#include "physics/random.h"

BEGIN_KERNELS

enum { kNoBarostat, kBerendsenBarostat, kRescalingBarostat, kPistonBarostat };
enum { kIsotropic, kSemiIsotropic, kAnisotropic, kSurfaceTension };
enum { kXx, kYx, kYy, kZx, kZy, kZz };

STRUCT(BarostatSettings) {
  double compressibility[6];
  double reference[6];  ///< With kSurfaceTension, xx and yy hold the tension times the number of surfaces, in bar nm.
  double period, couplingTime;
  int kind, geometry;
};

DEVICE int diagonalElement(int axis) { return axis * (axis + 3) / 2; }
DEVICE bool isDiagonal(int element) { return element == kXx || element == kYy || element == kZz; }
DEVICE double volumeOf(const double* box) { return box[kXx] * box[kYy] * box[kZz]; }

/// The product of two lower triangular matrices.
DEVICE void multiplyLower(const double* a, const double* b, double* product) {
  product[kXx] = a[kXx] * b[kXx];
  product[kYx] = a[kYx] * b[kXx] + a[kYy] * b[kYx];
  product[kYy] = a[kYy] * b[kYy];
  product[kZx] = a[kZx] * b[kXx] + a[kZy] * b[kYx] + a[kZz] * b[kZx];
  product[kZy] = a[kZy] * b[kYy] + a[kZz] * b[kZy];
  product[kZz] = a[kZz] * b[kZz];
}

DEVICE void invertLower(const double* m, double* inverse) {
  inverse[kXx] = 1 / m[kXx];
  inverse[kYy] = 1 / m[kYy];
  inverse[kZz] = 1 / m[kZz];
  inverse[kYx] = -m[kYx] * inverse[kXx] * inverse[kYy];
  inverse[kZy] = -m[kZy] * inverse[kYy] * inverse[kZz];
  inverse[kZx] = -(m[kZx] * inverse[kXx] + m[kZy] * inverse[kYx]) * inverse[kZz];
}

/// Axes that scale together share the mean of their values.
DEVICE void shareAmongAxes(int geometry, double* tensor) {
  if (geometry == kAnisotropic) return;
  const double plane = (tensor[kXx] + tensor[kYy]) / 2;
  if (geometry == kIsotropic) tensor[kZz] = (2 * plane + tensor[kZz]) / 3;
  tensor[kXx] = tensor[kYy] = geometry == kIsotropic ? tensor[kZz] : plane;
  tensor[kYx] = tensor[kZx] = tensor[kZy] = 0;
}

/// The matrix by which weak coupling (Berendsen and others 1984) multiplies the box.
DEVICE void weakCouplingScaling(const BarostatSettings* s, const double* box, const double* pressure, double* scaling) {
  const double rate = s->period / s->couplingTime;
  double excess[6];
  UNROLL for (int k = 0; k < 6; ++k) excess[k] = pressure[k] - s->reference[k];
  shareAmongAxes(s->geometry, excess);
  // The upper half of the symmetric strain is turned into the lower one.
  UNROLL for (int k = 0; k < 6; ++k) {
    const double strain = rate * s->compressibility[k] * excess[k] / 3;
    scaling[k] = isDiagonal(k) ? 1 + strain : 2 * strain;
  }
  if (s->geometry != kSurfaceTension) return;

  // The height is set first; the area then answers to the normal pressure that is expected after that.
  const double relief = s->compressibility[kZz] == 0 ? 0 : rate * excess[kZz];
  scaling[kZz] = 1 + s->compressibility[kZz] * relief;
  const double lateral = (pressure[kXx] + pressure[kYy]) / 2 + s->reference[kXx] / (scaling[kZz] * box[kZz]);
  scaling[kXx] = scaling[kYy] = 1 + rate * s->compressibility[kXx] * (lateral - pressure[kZz] + relief) / 2;
}

/// The same for stochastic cell rescaling (Bernetti and Bussi 2020). Axes that scale together share their noise.
DEVICE void stochasticScaling(const BarostatSettings* s, const double* box, const double* pressure, double temperature,
                              uint64 random, double* scaling) {
  double excess[6];
  UNROLL for (int k = 0; k < 6; ++k) excess[k] = pressure[k] - s->reference[k];
  shareAmongAxes(s->geometry, excess);
  if (s->geometry == kSurfaceTension) excess[kXx] += s->reference[kXx] * (1 + 1 / box[kZz]) - s->reference[kZz];
  double factors[2] = {1, 1};
  UNROLL for (int part = 0; part < 2; ++part) {
    if (part == 1 && s->geometry == kIsotropic) break;
    const int k = part == 0 ? kXx : kZz, axes = s->geometry == kIsotropic ? 3 : 2 - part;
    const double rate = s->compressibility[k] * s->period / s->couplingTime / 3;
    const double variance = 2 * BRISK_BOLTZMANN * temperature * BRISK_BAR * rate / (volumeOf(box) * axes);
    factors[part] = exp(rate * excess[k] + sqrt(variance) * drawNormal(&random));
  }
  scaling[kXx] = scaling[kYy] = factors[0];
  scaling[kZz] = s->geometry == kIsotropic ? factors[0] : factors[1];
  scaling[kYx] = scaling[kZx] = scaling[kZy] = 0;
}

/// Of one element of the box, with Parrinello and Rahman's barostat: 4 pi^2 beta / (3 tau^2 L), L the longest side.
DEVICE double inversePistonMass(const BarostatSettings* s, const double* box, int element) {
  const double wider = box[kXx] > box[kYy] ? box[kXx] : box[kYy], longest = wider > box[kZz] ? wider : box[kZz];
  return 4 * BRISK_PI * BRISK_PI * s->compressibility[element] / (3 * s->couplingTime * s->couplingTime * longest);
}

/// The box's acceleration is V / W times inverse(box)^T (P - reference), with its upper half turned into the lower.
DEVICE void acceleratePiston(const BarostatSettings* s, const double* box, const double* pressure, double* velocity) {
  double e[6], m[6], push[6];
  UNROLL for (int k = 0; k < 6; ++k) e[k] = pressure[k] - s->reference[k];
  if (s->geometry == kSurfaceTension) {
    e[kXx] = e[kYy] = (pressure[kXx] + pressure[kYy]) / 2 - pressure[kZz] + s->reference[kXx] / box[kZz];
  }
  invertLower(box, m);
  push[kXx] = m[kXx] * e[kXx] + m[kYx] * e[kYx] + m[kZx] * e[kZx];
  push[kYy] = m[kYy] * e[kYy] + m[kZy] * e[kZy];
  push[kZz] = m[kZz] * e[kZz];
  push[kYx] = (m[kXx] + m[kYy]) * e[kYx] + m[kYx] * e[kYy] + m[kZx] * e[kZy] + m[kZy] * e[kZx];
  push[kZx] = (m[kXx] + m[kZz]) * e[kZx] + m[kYx] * e[kZy] + m[kZx] * e[kZz];
  push[kZy] = (m[kYy] + m[kZz]) * e[kZy] + m[kZy] * e[kZz];
  const double impulse = s->period * volumeOf(box);
  if (s->geometry == kAnisotropic) {
    UNROLL for (int k = 0; k < 6; ++k) velocity[k] += impulse * inversePistonMass(s, box, k) * push[k];
    return;
  }

  // Otherwise the box keeps its shape, in all three dimensions or in the xy plane.
  double rates[6] = {push[kXx] * m[kXx], 0, push[kYy] * m[kYy], 0, 0, push[kZz] * m[kZz]}, change[6];
  shareAmongAxes(s->geometry, rates);
  UNROLL for (int k = 0; k < 6; ++k) rates[k] *= inversePistonMass(s, box, k);
  multiplyLower(box, rates, change);
  UNROLL for (int k = 0; k < 6; ++k) velocity[k] += impulse * change[k];
}

/// The strain of one period, inverse(box) times the box's change. It is also the friction on the atoms' velocities.
DEVICE void pistonStrain(const BarostatSettings* s, const double* box, const double* velocity, double* strain) {
  double inverse[6];
  invertLower(box, inverse);
  multiplyLower(inverse, velocity, strain);
  UNROLL for (int k = 0; k < 6; ++k) strain[k] *= s->period;
}

/// What the piston adds to the conserved energy: its kinetic energy, and the work against the reference pressure.
DEVICE double pistonEnergy(const BarostatSettings* s, const double* box, const double* velocity) {
  double energy = volumeOf(box) * (s->reference[kXx] + s->reference[kYy] + s->reference[kZz]) / 3;
  UNROLL for (int k = 0; k < 6; ++k) {
    if (s->compressibility[k] > 0) energy += velocity[k] * velocity[k] / (2 * inversePistonMass(s, box, k));
  }
  return energy / BRISK_BAR;
}

END_KERNELS
