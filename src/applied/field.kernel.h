// Forces of a uniform electric field: one that is applied, and the correction for a slab (Yeh and Berkowitz 1999, with
// the terms for a net charge of Ballenegger, Arnold and Cerda 2009). As in GROMACS, neither has a virial, and only the
// correction has an energy.
#pragma once

#include "atoms/sums.h"
#include "model/constants.h"

BEGIN_KERNELS

/// The moments are the sums of q x, q y, q z and q z^2, with each atom in the brick of atoms/layout.h.
enum { kMoments = 4, kDipoleRun = 16, kDipoleStripes = 32 };
#define DIPOLE_UNITS 0x1p28F

/// amplitude cos(frequency t) exp(-decay t^2) in kJ/mol/nm/e, with t counted from the peak.
STRUCT(Pulse) { double amplitude, frequency, peakTime, decay; };

STRUCT(FieldSettings) {
  Pulse pulses[3];
  double timeOrigin, timeStep;
  double slabConstant;  ///< 2 pi times the Coulomb constant over the dielectric constant, or 0.
  double netCharge;
};

/// Per run of atoms: adds to the stripes of the moments.
ITEM_KERNEL(sumDipole, int atoms, GLOBAL const Cell* RESTRICT cell, GLOBAL const float* RESTRICT charges,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions, GLOBAL int64* RESTRICT moments) {
  BEGIN_ITEM;
  const Triangle m = cell->toLength;
  const float unit = (float)(1 << kFractionBits);
  int64 sum[kMoments] = {0, 0, 0, 0};
  for (int atom = item * kDipoleRun; atom < min((item + 1) * kDipoleRun, atoms); ++atom) {
    float3 r = placeOf(positions[slotOf[atom]], m);
    r = scaleAdd(-unit * floor(r.y / (unit * m.yy)), vec3(m.yx, m.yy, 0), r);
    r.x -= unit * m.xx * floor(r.x / (unit * m.xx));
    const float values[kMoments] = {r.x, r.y, r.z, r.z * r.z};
    UNROLL for (int k = 0; k < kMoments; ++k) sum[k] += roundToLong(DIPOLE_UNITS * charges[atom] * values[k]);
  }
  UNROLL for (int k = 0; k < kMoments; ++k) atomicAddLong(moments + item % kDipoleStripes * kMoments + k, sum[k]);
}

/// One item. The field's w is the slope of its z component along z. Clears the moments.
ITEM_KERNEL(findField, const FieldSettings settings, int stepOffset, int measure, GLOBAL const int64* RESTRICT clock,
            GLOBAL const Cell* RESTRICT cell, GLOBAL int64* RESTRICT moments, GLOBAL float4* RESTRICT field,
            GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  double applied[3];
  UNROLL for (int d = 0; d < 3; ++d) {
    const Pulse pulse = settings.pulses[d];
    const double t = settings.timeOrigin + (double)(*clock + stepOffset) * settings.timeStep - pulse.peakTime;
    applied[d] = pulse.amplitude * cos(pulse.frequency * t) * exp(-pulse.decay * t * t);
  }
  double sum[kMoments] = {0, 0, 0, 0};
  for (int stripe = 0; stripe < kDipoleStripes && settings.slabConstant != 0; ++stripe) {
    UNROLL for (int k = 0; k < kMoments; ++k) {
      sum[k] += (double)moments[stripe * kMoments + k] / DIPOLE_UNITS;
      moments[stripe * kMoments + k] = 0;
    }
  }
  const double unit = 1 << kFractionBits, height = unit * cell->toLength.zz, charge = settings.netCharge;
  const double scale = settings.slabConstant / (unit * cell->toLength.xx * unit * cell->toLength.yy * height);
  *field =
      vec4((float)applied[0], (float)applied[1], (float)(applied[2] - 2 * scale * sum[2]), (float)(2 * scale * charge));
  if (!measure) return;
  addSum(sums, item, kSumMesh, (float)(scale * (sum[2] * sum[2] - charge * (sum[3] + charge * height * height / 12))));
  UNROLL for (int d = 0; d < 3; ++d) addSum(sums, item, kSumDipole + d, (float)sum[d]);
}

/// Per atom.
ITEM_KERNEL(applyField, ForceLayout layout, GLOBAL const Cell* RESTRICT cell, GLOBAL const float4* RESTRICT field,
            GLOBAL const float* RESTRICT charges, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  if (charges[item] == 0) return;
  const int slot = slotOf[item];
  const float4 e = *field;
  addForce(forces, layout, slot,
           charges[item] * vec3(e.x, e.y, mulAdd(e.w, placeOf(positions[slot], cell->toLength).z, e.z)), status);
}

END_KERNELS
