// Potentials on coordinates that are made of the centres of mass of groups of atoms.
#pragma once

#include "atoms/sums.h"
#include "physics/bonded_formulas.h"
#include "physics/nearest_image.h"

BEGIN_KERNELS

enum { kPullRun = 4 };
/// Sums of vectors are integers of this many to the nm, in stripes as the scalar sums are.
#define PULL_UNITS 0x1p36F
enum {
  kPullDistance,
  kPullDirection,
  kPullCylinder,
  kPullPeriodicDirection,
  kPullAngle,
  kPullAngleToAxis,
  kPullDihedral
};
/// A vector that reaches nearly half the box has a periodic image that is in doubt.
enum { kPullIsSound, kPullReachesHalfBox, kPullCylinderIsEmpty };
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
  float stiffening;  ///< Its change from state A to B.
};

/// One coordinate at one step.
STRUCT(PullRecord) {
  float value, reference, force;
  int fault;
  float vectors[3][3], centres[6][3];
};

STRUCT(PullSettings) {
  double timeOrigin, timeStep;
  float cylinderRadius;
  int groups, terms;
  int sums;           ///< Three for each group, and then kCylinderSums for each term.
  int recordedSteps;  ///< A step's records are at its number modulo this.
};

DEVICE int recordRow(PullSettings settings, int64 step) {
  return (int)((step % settings.recordedSteps + settings.recordedSteps) % settings.recordedSteps);
}

DEVICE double referenceAt(GLOBAL const PullTerm* term, PullSettings settings, int64 step) {
  return term->reference + term->rate * (settings.timeOrigin + (double)step * settings.timeStep);
}

DEVICE void addPullSums(GLOBAL int64* parts, int sumCount, int item, int first, const float* values, int count) {
  for (int k = 0; k < count; ++k) {
    const int index = stripedIndex(stripeOf(item) & (kSumStripes - 1), kSumStripes, first + k, sumCount);
    addToSharedSum(parts + index, roundToLong(values[k] * PULL_UNITS));
  }
}

/// Clears what it takes.
DEVICE void takePullSums(GLOBAL int64* parts, int sumCount, int first, float* values, int count) {
  for (int k = 0; k < count; ++k) values[k] = (float)foldStripes(parts, first + k, sumCount, false) / PULL_UNITS;
}

/// Per run: adds to its group's weighted sum of vectors from the reference atom or, with `refine`, from the centre
/// found before.
ITEM_KERNEL(sumPulled, int sumCount, int refine, GLOBAL const Cell* RESTRICT cell,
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
  addPullSums(parts, sumCount, item, 3 * group, components, 3);
}

/// Per group.
ITEM_KERNEL(findCentres, int sumCount, int refine, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const PulledGroup* RESTRICT groups, GLOBAL int64* RESTRICT parts, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL float4* RESTRICT centres) {
  BEGIN_ITEM;
  const PulledGroup group = groups[item];
  if (group.runs == 0) return;
  float sum[3];
  takePullSums(parts, sumCount, 3 * item, sum, 3);
  const float3 from = refine ? xyz(centres[item]) : placeOf(positions[slotOf[group.referenceAtom]], cell->toLength);
  centres[item] = withW(from + vec3(sum[0], sum[1], sum[2]), 0);
}

// In a cylinder, the first group stands for its mean height h = sum(w_i h_i) / sum(w_i) along an axis through the
// second group. At a distance s from that axis, w_i is the atom's weight times (1 - s^2 / R^2)^2. With its gradient
// g_i, that of h by atom i is (w_i axis + g_i (h_i - h)) / sum(w_i).

/// Of w, w h, g and g h.
enum { kCylinderSums = 8 };

STRUCT(CylinderAtom) {
  float weight, height;
  float3 gradient;
};

/// Where the first group is expected. Heights count from there, and periodic images are those nearest to it.
DEVICE float3 cylinderBase(GLOBAL const PullTerm* term, double reference, GLOBAL const float4* centres) {
  return scaleAdd(-(float)reference, xyz(term->direction), xyz(centres[term->groups[1]]));
}

DEVICE CylinderAtom cylinderAtom(float weight, float3 fromBase, float3 axis, float radius, Triangle toLength) {
  const float3 r = nearestImage(fromBase, toLength);
  const float height = inner(axis, r), perArea = 1 / (radius * radius);
  const float3 s = scaleAdd(-height, axis, r);
  const float inside = greater(1 - inner(s, s) * perArea, 0);
  const CylinderAtom atom = {weight * inside * inside, height, (-4 * weight * inside * perArea) * s};
  return atom;
}

/// Per atom of the first group of term n.
ITEM_KERNEL(sumCylinder, const PullSettings settings, int n, int firstAtom, int stepOffset,
            GLOBAL const int64* RESTRICT clock, GLOBAL const Cell* RESTRICT cell, GLOBAL const PullTerm* RESTRICT terms,
            GLOBAL const PulledAtom* RESTRICT atoms, GLOBAL const float4* RESTRICT centres,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions, GLOBAL int64* RESTRICT parts) {
  BEGIN_ITEM;
  const PulledAtom atom = atoms[firstAtom + item];
  const float3 base = cylinderBase(terms + n, referenceAt(terms + n, settings, *clock + stepOffset), centres);
  const CylinderAtom a = cylinderAtom(atom.weight, placeOf(positions[slotOf[atom.atom]], cell->toLength) - base,
                                      xyz(terms[n].direction), settings.cylinderRadius, cell->toLength);
  const float3 g = a.gradient, gh = a.height * g;
  const float values[kCylinderSums] = {a.weight, a.weight * a.height, g.x, g.y, g.z, gh.x, gh.y, gh.z};
  if (a.weight != 0)
    addPullSums(parts, settings.sums, item, 3 * settings.groups + kCylinderSums * n, values, kCylinderSums);
}

/// What the forces on the atoms of a cylinder need.
WIDE_STRUCT(CylinderForce) {
  float4 base;  ///< Its w is the mean height.
  float4 axis;  ///< Its w is the force along it over the sum of the weights.
};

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
            GLOBAL int64* RESTRICT parts, GLOBAL float4* RESTRICT groupForces, GLOBAL CylinderForce* RESTRICT cylinders,
            GLOBAL PullRecord* RESTRICT records, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  const int64 step = *clock + stepOffset;
  for (int g = 0; g < settings.groups; ++g) groupForces[g] = vec4(0, 0, 0, 0);
  for (int n = 0; n < settings.terms; ++n) {
    GLOBAL const PullTerm* term = terms + n;
    GLOBAL PullRecord* record = records + recordRow(settings, step) * settings.terms + n;
    double reference = referenceAt(term, settings, step);
    if (term->geometry == kPullDihedral) reference = principalAngle(reference);
    const bool periodic = term->geometry == kPullPeriodicDirection, cylinder = term->geometry == kPullCylinder;
    const float3 axes = xyz(term->axes), direction = xyz(term->direction), zero = vec3(0, 0, 0);
    const float3 expected = periodic ? (float)reference * direction : zero;
    const float3 limited = term->geometry != kPullDirection && !cylinder
                               ? axes
                               : alongAxes(axes, vec3(direction.x != 0, direction.y != 0, direction.z != 0));
    float3 r[3] = {zero, zero, zero}, gradients[3] = {zero, zero, zero};
    record->fault = kPullIsSound;
    float inside[kCylinderSums] = {1, 0, 0, 0, 0, 0, 0, 0};
    if (cylinder) takePullSums(parts, settings.sums, 3 * settings.groups + kCylinderSums * n, inside, kCylinderSums);
    if (inside[0] == 0) record->fault = kPullCylinderIsEmpty;
    const float perWeight = inside[0] == 0 ? 0 : 1 / inside[0], height = inside[1] * perWeight;
    const float3 base = cylinderBase(term, reference, centres);
    for (int k = 0; k < term->vectors; ++k) {
      const int from = term->groups[2 * k], to = term->groups[2 * k + 1];
      const float3 centre = cylinder ? scaleAdd(height, direction, base) : xyz(centres[from]);
      const float3 start = groups[from].runs == 0 ? xyz(term->origin) : centre;
      r[k] = alongAxes(axes, nearestImage(xyz(centres[to]) - start - expected, cell->toLength)) + expected;
      if (!periodic && reachesHalfBox(limited, r[k], cell->toLength)) record->fault = kPullReachesHalfBox;
      storeVector(record->vectors[k], r[k]);
      storeVector(record->centres[2 * k], centre);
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
    if (cylinder) {
      // The axis moves with the second group. As in GROMACS, the forces across it have no virial.
      const float3 across =
          scaleAdd(-height, vec3(inside[2], inside[3], inside[4]), vec3(inside[5], inside[6], inside[7]));
      groupForces[term->groups[1]] = withW(scaleAdd(force * perWeight, across, xyz(groupForces[term->groups[1]])), 0);
      cylinders[n].base = withW(base, height);
      cylinders[n].axis = withW(direction, -force * perWeight);
    }

    for (int k = 0; k < term->vectors; ++k) {
      const int from = term->groups[2 * k], to = term->groups[2 * k + 1];
      if (!cylinder) groupForces[from] = withW(scaleAdd(-force, gradients[k], xyz(groupForces[from])), 0);
      groupForces[to] = withW(scaleAdd(force, gradients[k], xyz(groupForces[to])), 0);
      if (measure && !periodic) addTwistingVirial(sums, item, force * gradients[k], r[k]);
    }
    if (!measure) continue;
    addSum(sums, item, kSumPull, -force * (linear ? value : 0.5F * excess));
    addSum(sums, item, kSumPullSlope, term->stiffening * (linear ? value : 0.5F * excess * excess));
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

/// Per atom of the first group of term n.
ITEM_KERNEL(pullCylinder, float radius, int n, int firstAtom, ForceLayout layout, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const CylinderForce* RESTRICT cylinders, GLOBAL const PulledAtom* RESTRICT atoms,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces,
            GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const PulledAtom atom = atoms[firstAtom + item];
  const CylinderForce c = cylinders[n];
  const int slot = slotOf[atom.atom];
  const CylinderAtom a = cylinderAtom(atom.weight, placeOf(positions[slot], cell->toLength) - xyz(c.base), xyz(c.axis),
                                      radius, cell->toLength);
  if (a.weight == 0) return;
  addForce(forces, layout, slot, c.axis.w * scaleAdd(a.weight, xyz(c.axis), (a.height - c.base.w) * a.gradient),
           status);
}

END_KERNELS
