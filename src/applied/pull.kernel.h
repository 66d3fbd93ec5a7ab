// Potentials on coordinates that are made of the centres of mass of groups of atoms.
#pragma once

#include "atoms/sums.h"
#include "physics/bonded_formulas.h"
#include "physics/nearest_image.h"

BEGIN_KERNELS

enum { kPullRun = 4 };
/// Sums of vectors are integers of this many to the nm, in stripes as the scalar sums are.
#define PULL_UNITS 0x1p36F
enum { kPullDistance, kPullDirection, kPullPeriodicDirection, kPullAngle, kPullAngleToAxis, kPullDihedral };
enum { kUmbrella, kConstantForce, kFlatBelow, kFlatAbove };

/// Each group fills whole runs of these, with weights of 0 at the end.
STRUCT(PulledAtom) {
  int atom, group;
  float weight;  ///< Those of a group sum to 1.
};

STRUCT(PulledGroup) {
  int runs;           ///< No runs stand for a fixed point.
  int referenceAtom;  ///< Periodic images are those nearest to it.
};

/// The coordinate is a function of up to three vectors, each from one group to the next.
WIDE_STRUCT(PullTerm) {
  float4 axes;             ///< 1 for each that counts.
  float4 origin;           ///< The place of a first group without atoms.
  float4 direction;        ///< A unit vector.
  double reference, rate;  ///< In nm or radians, at time 0 and per ps.
  int groups[6];
  int vectors, geometry, potential;
  float forceConstant;
};

/// One coordinate at one step.
STRUCT(PullRecord) {
  float value, reference, force;
  int tooLong;  ///< A vector reaches nearly half the box, so that its periodic image is in doubt.
  float vectors[3][3], centres[6][3];
};

STRUCT(PullSettings) {
  double timeOrigin, timeStep;
  int groups, terms;
  int recordedSteps;  ///< A step's records are at its number modulo this.
};

DEVICE int recordRow(PullSettings settings, int64 step) {
  return (int)((step % settings.recordedSteps + settings.recordedSteps) % settings.recordedSteps);
}

/// Per run: adds to its group's weighted sum of vectors from the reference atom or, with `refine`, from the centre
/// found before.
ITEM_KERNEL(sumPulled, int refine, int groupCount, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const PulledAtom* RESTRICT atoms, GLOBAL const PulledGroup* RESTRICT groups,
            GLOBAL const float4* RESTRICT centres, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL int64* RESTRICT parts) {
  BEGIN_ITEM;
  const Triangle toLength = cell->toLength;
  const int group = atoms[item * kPullRun].group;
  const float3 from = refine ? xyz(centres[group]) : placeOf(positions[slotOf[groups[group].referenceAtom]], toLength);
  float3 sum = vec3(0, 0, 0);
  UNROLL for (int n = 0; n < kPullRun; ++n) {
    const int k = item * kPullRun + n;
    const float3 r = nearestImage(placeOf(positions[slotOf[atoms[k].atom]], toLength) - from, toLength);
    sum = scaleAdd(atoms[k].weight, r, sum);
  }
  const float components[3] = {sum.x, sum.y, sum.z};
  UNROLL for (int c = 0; c < 3; ++c) {
    const int index = stripedIndex(stripeOf(item) & (kSumStripes - 1), kSumStripes, 3 * group + c, 3 * groupCount);
    addToSharedSum(parts + index, roundToLong(components[c] * PULL_UNITS));
  }
}

/// Per group.
ITEM_KERNEL(findCentres, int refine, int groupCount, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const PulledGroup* RESTRICT groups, GLOBAL int64* RESTRICT parts, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL float4* RESTRICT centres) {
  BEGIN_ITEM;
  const PulledGroup group = groups[item];
  if (group.runs == 0) return;
  float sum[3];
  UNROLL for (int c = 0; c < 3; ++c) sum[c] =
      (float)foldStripes(parts, 3 * item + c, 3 * groupCount, false) / PULL_UNITS;
  const float3 from = refine ? xyz(centres[item]) : placeOf(positions[slotOf[group.referenceAtom]], cell->toLength);
  centres[item] = withW(from + vec3(sum[0], sum[1], sum[2]), 0);
}

/// The coordinate, and its gradient by each vector.
DEVICE float pullValue(int geometry, float3 direction, const float3* r, float3* gradients) {
  const float3 zero = vec3(0, 0, 0);
  if (geometry == kPullDistance) {
    const float distance = sqrt(inner(r[0], r[0]));
    gradients[0] = distance > 0 ? (1 / distance) * r[0] : zero;
    return distance;
  }
  if (geometry == kPullDihedral) {
    const Triple arms = {-r[0], r[1], r[1] + r[2]};
    const Torsion t = torsionOf(arms);
    gradients[0] = -t.gradient.first;
    gradients[1] = t.gradient.third + t.gradient.fourth;
    gradients[2] = t.gradient.fourth;
    return atan2(t.sine, t.cosine);
  }
  if (geometry == kPullAngle || geometry == kPullAngleToAxis) {
    const Triple arms = {r[0], geometry == kPullAngle ? r[1] : direction, zero};
    const Bend bend = bendOf(arms.first, arms.third);
    Triple gradient = {zero, zero, zero};
    applyBend(bend, -1, arms, &gradient);
    gradients[0] = gradient.first;
    gradients[1] = gradient.third;
    return bend.angle;
  }
  gradients[0] = direction;
  return inner(direction, r[0]);
}

/// Within half a turn of 0.
DEVICE double principalAngle(double angle) { return angle - 2 * BRISK_PI * floor(angle / (2 * BRISK_PI) + 0.5); }

DEVICE float3 alongAxes(float3 axes, float3 v) { return vec3(axes.x * v.x, axes.y * v.y, axes.z * v.z); }

/// Whether r comes within 2% of half a box vector, both seen along the axes that count.
DEVICE bool reachesHalfBox(float3 axes, float3 r, Triangle m) {
  const float3 edges[3] = {vec3(m.xx, 0, 0), vec3(m.yx, m.yy, 0), vec3(m.zx, m.zy, m.zz)};
  const float counts[3] = {axes.x, axes.y, axes.z};
  bool reaches = false;
  UNROLL for (int d = 0; d < 3; ++d) {
    const float3 limit = 0.49F * (float)(1 << kFractionBits) * alongAxes(axes, edges[d]);
    reaches = reaches || (counts[d] != 0 && inner(alongAxes(axes, r), r) > inner(limit, limit));
  }
  return reaches;
}

DEVICE void storeVector(GLOBAL float* to, float3 v) {
  to[0] = v.x;
  to[1] = v.y;
  to[2] = v.z;
}

/// One item: the force on each group.
ITEM_KERNEL(pullGroups, const PullSettings settings, int stepOffset, int measure, GLOBAL const int64* RESTRICT clock,
            GLOBAL const Cell* RESTRICT cell, GLOBAL const PullTerm* RESTRICT terms,
            GLOBAL const PulledGroup* RESTRICT groups, GLOBAL const float4* RESTRICT centres,
            GLOBAL float4* RESTRICT groupForces, GLOBAL PullRecord* RESTRICT records, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  const int64 step = *clock + stepOffset;
  for (int g = 0; g < settings.groups; ++g) groupForces[g] = vec4(0, 0, 0, 0);
  for (int n = 0; n < settings.terms; ++n) {
    GLOBAL const PullTerm* term = terms + n;
    GLOBAL PullRecord* record = records + recordRow(settings, step) * settings.terms + n;
    double reference = term->reference + term->rate * (settings.timeOrigin + (double)step * settings.timeStep);
    if (term->geometry == kPullDihedral) reference = principalAngle(reference);
    const bool periodic = term->geometry == kPullPeriodicDirection;
    const float3 axes = xyz(term->axes), direction = xyz(term->direction), zero = vec3(0, 0, 0);
    const float3 expected = periodic ? (float)reference * direction : zero;
    const float3 limited = term->geometry != kPullDirection
                               ? axes
                               : alongAxes(axes, vec3(direction.x != 0, direction.y != 0, direction.z != 0));
    float3 r[3] = {zero, zero, zero}, gradients[3] = {zero, zero, zero};
    record->tooLong = 0;
    for (int k = 0; k < term->vectors; ++k) {
      const int from = term->groups[2 * k], to = term->groups[2 * k + 1];
      const float3 start = groups[from].runs == 0 ? xyz(term->origin) : xyz(centres[from]);
      r[k] = alongAxes(axes, nearestImage(xyz(centres[to]) - start - expected, cell->toLength)) + expected;
      if (!periodic && reachesHalfBox(limited, r[k], cell->toLength)) record->tooLong = 1;
      storeVector(record->vectors[k], r[k]);
      storeVector(record->centres[2 * k], xyz(centres[from]));
      storeVector(record->centres[2 * k + 1], xyz(centres[to]));
    }

    const float value = pullValue(term->geometry, direction, r, gradients);
    float excess = (float)(term->geometry == kPullDihedral ? principalAngle(value - reference) : value - reference);
    if (term->potential == kFlatBelow) excess = greater(excess, 0);
    if (term->potential == kFlatAbove) excess = lesser(excess, 0);
    const bool linear = term->potential == kConstantForce;
    const float force = -term->forceConstant * (linear ? 1 : excess);
    record->value = value;
    record->reference = (float)reference;
    record->force = force;

    for (int k = 0; k < term->vectors; ++k) {
      const int from = term->groups[2 * k], to = term->groups[2 * k + 1];
      groupForces[from] = withW(scaleAdd(-force, gradients[k], xyz(groupForces[from])), 0);
      groupForces[to] = withW(scaleAdd(force, gradients[k], xyz(groupForces[to])), 0);
      if (measure && !periodic) addTwistingVirial(sums, item, force * gradients[k], r[k]);
    }
    if (measure) addSum(sums, item, kSumPull, -force * (linear ? value : 0.5F * excess));
  }
}

/// Per pulled atom.
ITEM_KERNEL(pullAtoms, ForceLayout layout, GLOBAL const PulledAtom* RESTRICT atoms,
            GLOBAL const float4* RESTRICT groupForces, GLOBAL const int* RESTRICT slotOf, GLOBAL int* RESTRICT forces,
            GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const PulledAtom atom = atoms[item];
  if (atom.weight != 0) addForce(forces, layout, slotOf[atom.atom], atom.weight * xyz(groupForces[atom.group]), status);
}

END_KERNELS
