// Forces of a uniform electric field: one that is applied, and a dipole correction to the Ewald sum. That is for a slab
// (Yeh and Berkowitz 1999, with the terms for a net charge of Ballenegger, Arnold and Cerda 2009) or for a dielectric
// around a sphere of images (de Leeuw, Perram and Smith 1980). As in GROMACS, none has a virial, and only the
// corrections have an energy.
#pragma once

#include "atoms/sums.h"
#include "model/constants.h"

BEGIN_KERNELS

/// The moments are the sums of q x, q y, q z and q z^2. The last has a meaning only without anchors.
enum { kMoments = 4, kDipoleRun = 16, kDipoleStripes = 32 };
#define DIPOLE_UNITS 0x1p28F

/// amplitude cos(frequency t) exp(-decay t^2) in kJ/mol/nm/e, with t counted from the peak.
STRUCT(Pulse) { double amplitude, frequency, peakTime, decay; };

/// An atom's share of the dipole is a charge times the vector from its anchor. So that molecules count as whole, that
/// charge includes the atoms that hang on it. Without an anchor, the vector is its place in the brick of
/// atoms/layout.h.
STRUCT(FieldAtom) {
  int atom, anchor;
  float charge, armCharge;
};

STRUCT(FieldSettings) {
  Pulse pulses[3];
  double timeOrigin, timeStep;
  double dipoleConstants[3];  ///< The energy is the sum of these times the dipole's squared components, over V.
  double netCharge;           ///< Of a slab.
};

/// Per run of atoms: adds to the stripes of the moments.
ITEM_KERNEL(sumDipole, int count, GLOBAL const Cell* RESTRICT cell, GLOBAL const FieldAtom* RESTRICT atoms,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions, GLOBAL int64* RESTRICT moments) {
  BEGIN_ITEM;
  const Triangle m = cell->toLength;
  const float unit = (float)(1 << kFractionBits);
  int64 sum[kMoments] = {0, 0, 0, 0};
  for (int n = item * kDipoleRun; n < min((item + 1) * kDipoleRun, count); ++n) {
    const FieldAtom arm = atoms[n];
    float3 r = placeOf(positions[slotOf[arm.atom]], m);
    r = scaleAdd(-unit * floor(r.y / (unit * m.yy)), vec3(m.yx, m.yy, 0), r);
    r.x -= unit * m.xx * floor(r.x / (unit * m.xx));
    if (arm.anchor >= 0) r = separation(positions[slotOf[arm.atom]], positions[slotOf[arm.anchor]], m);
    const float values[kMoments] = {r.x, r.y, r.z, r.z * r.z};
    UNROLL for (int k = 0; k < kMoments; ++k) sum[k] += roundToLong(DIPOLE_UNITS * arm.armCharge * values[k]);
  }
  UNROLL for (int k = 0; k < kMoments; ++k) atomicAddLong(moments + item % kDipoleStripes * kMoments + k, sum[k]);
}

/// One item. The field's w is the slope of its z component along z. Clears the moments.
ITEM_KERNEL(findField, const FieldSettings settings, int stepOffset, int measure, GLOBAL const int64* RESTRICT clock,
            GLOBAL const Cell* RESTRICT cell, GLOBAL int64* RESTRICT moments, GLOBAL float4* RESTRICT field,
            GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  double total[3];
  UNROLL for (int d = 0; d < 3; ++d) {
    const Pulse pulse = settings.pulses[d];
    const double t = settings.timeOrigin + (double)(*clock + stepOffset) * settings.timeStep - pulse.peakTime;
    total[d] = pulse.amplitude * cos(pulse.frequency * t) * exp(-pulse.decay * t * t);
  }
  double sum[kMoments] = {0, 0, 0, 0};
  for (int stripe = 0; stripe < kDipoleStripes && settings.dipoleConstants[2] != 0; ++stripe) {
    UNROLL for (int k = 0; k < kMoments; ++k) {
      sum[k] += (double)moments[stripe * kMoments + k] / DIPOLE_UNITS;
      moments[stripe * kMoments + k] = 0;
    }
  }
  const double unit = 1 << kFractionBits, height = unit * cell->toLength.zz, charge = settings.netCharge;
  const double perVolume = 1 / (unit * cell->toLength.xx * unit * cell->toLength.yy * height);
  const double slope = 2 * perVolume * settings.dipoleConstants[2] * charge;
  double energy = -slope / 2 * (sum[3] + charge * height * height / 12);
  UNROLL for (int d = 0; d < 3; ++d) {
    total[d] -= 2 * perVolume * settings.dipoleConstants[d] * sum[d];
    energy += perVolume * settings.dipoleConstants[d] * sum[d] * sum[d];
  }
  *field = vec4((float)total[0], (float)total[1], (float)total[2], (float)slope);
  if (!measure) return;
  addSum(sums, item, kSumMesh, (float)energy);
  UNROLL for (int d = 0; d < 3; ++d) addSum(sums, item, kSumDipole + d, (float)sum[d]);
}

/// Per atom.
ITEM_KERNEL(applyField, ForceLayout layout, GLOBAL const Cell* RESTRICT cell, GLOBAL const float4* RESTRICT field,
            GLOBAL const FieldAtom* RESTRICT atoms, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const float charge = atoms[item].charge;
  if (charge == 0) return;
  const int slot = slotOf[atoms[item].atom];
  const float4 e = *field;
  addForce(forces, layout, slot, charge * vec3(e.x, e.y, mulAdd(e.w, placeOf(positions[slot], cell->toLength).z, e.z)),
           status);
}

END_KERNELS
