// One leap-frog step with constraints. A thread takes a unit: a free atom, a triangle, or an atom with up to three
// others constrained to it. It also clears their forces and adds to the kinetic sums.
#pragma once

#include "motion/atom_update.h"
#include "physics/constraint_solver.h"
#include "physics/site_formulas.h"

BEGIN_KERNELS

/// The constraints join members 0 and 1, 0 and 2, and then 0 and 3 or, in a triangle, 1 and 2.
/// Member 3 of a triangle is a virtual site that it carries.
WIDE_STRUCT(Unit) {
  int4 members;  ///< Atoms or slots; -1 where absent.
  float squaredLengths[3];
  uchar triangle;
  uchar water;         ///< Left out of the reported constraint error.
  ushort siteWeights;  ///< Where to find the shares of members 1 and 2 in the site.
};

/// Per slot: lists the unit that its atom leads, if this rank owns one. The order is roughly spatial, and no result
/// depends on it.
ITEM_KERNEL(listUnits, GLOBAL const int* RESTRICT atomOf, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const uchar* RESTRICT roles, GLOBAL const int* RESTRICT unitLedBy,
            GLOBAL const Unit* RESTRICT atomUnits, GLOBAL Unit* RESTRICT units, GLOBAL int* RESTRICT unitCount) {
  BEGIN_ITEM;
  const int atom = atomOf[item];
  if (atom < 0 || (roles[atom] & kOwned) == 0 || unitLedBy[atom] < 0) return;
  Unit unit = atomUnits[unitLedBy[atom]];
  unit.members = slotsOf(unit.members, slotOf);
  units[atomicAddInt(unitCount, 1)] = unit;
}

ITEM_KERNEL(resetCount, GLOBAL int* RESTRICT count) {
  BEGIN_ITEM;
  *count = 0;
}

/// Fills in all but the lengths.
DEVICE void describeUnit(const UpdateJob* job, const Unit* unit, Triangle toLength, const int4* positions,
                         const float4* velocities, ConstraintSystem* s) {
  const UpdateTask* task = &job->task;
  const bool triangle = unit->triangle, two = unit->members.z >= 0, star = unit->members.w >= 0 && !triangle;
  const bool project = projects(job);
  const float w0 = velocities[0].w, w1 = velocities[1].w, w2 = velocities[2].w, w3 = velocities[3].w;
  const float3 zero = vec3(0, 0, 0), v0 = xyz(velocities[0]);
  s->bonds[0] = separation(positions[0], positions[1], toLength);
  s->bonds[1] = two ? separation(positions[0], positions[2], toLength) : zero;
  s->bonds[2] = star ? separation(positions[0], positions[3], toLength) : triangle ? s->bonds[1] - s->bonds[0] : zero;
  s->current[0] = scaleAdd(task->drift, v0 - xyz(velocities[1]), project ? zero : s->bonds[0]);
  s->current[1] = two ? scaleAdd(task->drift, v0 - xyz(velocities[2]), project ? zero : s->bonds[1]) : zero;
  s->current[2] = star       ? scaleAdd(task->drift, v0 - xyz(velocities[3]), project ? zero : s->bonds[2])
                  : triangle ? s->current[1] - s->current[0]
                             : zero;
  const float c01 = two ? w0 : 0, c02 = star ? w0 : triangle ? -w1 : 0, c12 = star ? w0 : triangle ? w2 : 0;
  s->coupling[0] = vec3(w0 + w1, c01, c02);
  s->coupling[1] = vec3(c01, w0 + w2, c12);
  s->coupling[2] = vec3(c02, c12, triangle ? w1 + w2 : w0 + w3);
}

/// Scales the bonds by their multipliers, which makes them pulls, and shares those out.
DEVICE void shiftsOf(bool triangle, const float4* velocities, float3 multipliers, float3* pulls, float3* shifts) {
  pulls[0] = multipliers.x * pulls[0];
  pulls[1] = multipliers.y * pulls[1];
  pulls[2] = multipliers.z * pulls[2];
  shifts[0] = velocities[0].w * (triangle ? pulls[0] + pulls[1] : pulls[0] + pulls[1] + pulls[2]);
  shifts[1] = velocities[1].w * (triangle ? pulls[2] - pulls[0] : -pulls[0]);
  shifts[2] = -velocities[2].w * (triangle ? pulls[1] + pulls[2] : pulls[1]);
  shifts[3] = -velocities[3].w * pulls[2];
}

/// Finds the shifts that keep the unit's shape over the drift.
DEVICE bool constrainUnit(const UpdateJob* job, const Unit* unit, Triangle toLength, const int4* positions,
                          const float4* velocities, float3* shifts, bool measure, int item) {
  const bool project = projects(job);
  ConstraintSystem s;
  describeUnit(job, unit, toLength, positions, velocities, &s);
  UNROLL for (int k = 0; k < 3; ++k) s.squaredLengths[k] = unit->squaredLengths[k];
  float3 multipliers = vec3(0, 0, 0), pulls[3] = {s.bonds[0], s.bonds[1], s.bonds[2]};
  const bool converged = solveConstraints(&s, project, &multipliers);
  shiftsOf(unit->triangle, velocities, multipliers, pulls, shifts);
  const int slots[4] = {unit->members.x, unit->members.y, unit->members.z, unit->members.w};
  UNROLL for (int k = 0; k < 4; ++k) shifts[k] = allowedShift(job, slots[k] < 0 ? slots[0] : slots[k], shifts[k]);

  if (measure) {
    Triangle virial = {0, 0, 0, 0, 0, 0};
    UNROLL for (int k = 0; k < 3; ++k) {
      const float arm = unit->water ? 1 : armFactor(s.bonds[k], s.squaredLengths[k]);
      virial = addProduct(virial, arm * job->task.virialScale, s.bonds[k], pulls[k]);
    }
    addTensorSum(job->sums, item, kSumVirial, virial);
    UNROLL for (int k = 0; k < 3; ++k) {
      if (unit->water || s.squaredLengths[k] == 0) continue;
      addConstraintError(job, item, project ? s.bonds[k] : s.current[k], s.squaredLengths[k]);
    }
  }
  return converged;
}

DEVICE void passOnSiteForce(float2 weights, float3* f) {
  f[0] = scaleAdd(1 - weights.x - weights.y, f[3], f[0]);
  f[1] = scaleAdd(weights.x, f[3], f[1]);
  f[2] = scaleAdd(weights.y, f[3], f[2]);
}

DEVICE int4 carriedSite(float2 weights, const int4* x, const Cell* box) {
  const float3 offset =
      scaleAdd(weights.x, separation(x[1], x[0], box->toLength), weights.y * separation(x[2], x[0], box->toLength));
  return placedSite(x[3], x[0], offset, box->toFraction);
}

/// Per unit.
ITEM_KERNEL(updateUnits, UPDATE_PARAMETERS, GLOBAL const Unit* RESTRICT units,
            GLOBAL const float2* RESTRICT siteWeights) {
  BEGIN_ITEM;
  const UpdateJob job = UPDATE_ARGUMENTS;
  const Unit unit = units[item];
  int slots[4] = {unit.members.x, unit.members.y, unit.members.z, unit.members.w};
  int4 x[4];
  float4 v[4];
  float3 f[4], shifts[4];
  float largestForce = 0;
  // An absent member loads the first one again, so that no load waits for a branch.
  UNROLL for (int k = 0; k < 4; ++k) {
    const int slot = slots[k] < 0 ? slots[0] : slots[k];
    x[k] = positions[slot];
    v[k] = velocities[slot];
    f[k] = readForce(forces, task.forceLayout, slot);
    largestForce = greater(largestForce, largestMagnitude(f[k]));
  }
  const Cell box = *cell;
  const bool carries = has(&job, kCarriedSites) && unit.triangle && slots[3] >= 0;
  const float2 weights = carries ? siteWeights[unit.siteWeights] : vec2(0, 0);
  if (carries) {
    passOnSiteForce(weights, f);
    slots[3] = -1;
  }
  UNROLL for (int k = 0; k < 4; ++k) {
    v[k] = kicked(&job, slots[k] < 0 ? slots[0] : slots[k], v[k], f[k]);
    shifts[k] = vec3(0, 0, 0);
  }
  if (willBeRedone(status, task.forceLayout)) return;
  checkForceUnits(FORCE_UNITS * largestForce, status);

  const bool constrain = task.constrain && slots[1] >= 0;
  bool sound = !constrain || constrainUnit(&job, &unit, box.toLength, x, v, shifts, task.virialScale != 0, item);
  float4 before[4] = {v[0], v[1], v[2], v[3]};
  if (addsNoise(&job)) {
    UNROLL for (int k = 0; k < 4; ++k) {
      before[k] = corrected(&job, v[k], shifts[k]);
      if (slots[k] >= 0) v[k] = meanOverImpulse(&job, slots[k], before[k]);
    }
    if (constrain) sound = constrainUnit(&job, &unit, box.toLength, x, v, shifts, false, item) && sound;
  }

  Triangle kinetic = {0, 0, 0, 0, 0, 0};
  UNROLL for (int k = 0; k < 4; ++k) {
    if (slots[k] < 0) continue;
    const float3 move = scaleAdd(task.drift, xyz(v[k]), shifts[k]);
    const float4 mean = corrected(&job, v[k], shifts[k]);
    x[k] = displaced(x[k], move, box.toFraction);
    const float4 velocity = addsNoise(&job) ? afterImpulse(before[k], mean) : mean;
    sound = storeAtom(&job, item, slots[k], x[k], velocity, move, &kinetic) && sound;
  }
  if (carries) {
    if (task.move) positions[unit.members.w] = carriedSite(weights, x, &box);
    releaseForce(&job, unit.members.w);
  }
  if (task.sumKinetic) addTensorSum(sums, item, kSumKinetic, kinetic);
  if (!sound) reportAtom(&job, slots[0]);
}

/// Per slot: takes out the centre-of-mass velocity of the atom's group, then scales by the barostat's factors.
/// `corrections` holds those factors, then the groups' velocities.
ITEM_KERNEL(correctVelocities, int centreOfMassGroups, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const Membership* RESTRICT memberships, GLOBAL const float4* RESTRICT corrections,
            GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  if (atomOf[item] < 0) return;
  const Membership groups = memberships[atomOf[item]];
  float3 v = xyz(velocities[item]);
  if (groups.centreOfMass < centreOfMassGroups)
    v = v - withoutFrozen(xyz(corrections[1 + groups.centreOfMass]), groups.frozen);
  const float4 scale = corrections[0];
  velocities[item] = vec4(scale.x * v.x, scale.y * v.y, scale.z * v.z, velocities[item].w);
}

WIDE_STRUCT(AcceleratedAtom) {
  float4 acceleration;
  int atom;
};

/// Per accelerated atom.
ITEM_KERNEL(accelerateAtoms, float time, GLOBAL const AcceleratedAtom* RESTRICT atoms,
            GLOBAL const int* RESTRICT slotOf, GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  GLOBAL float4* velocity = velocities + slotOf[atoms[item].atom];
  *velocity = withW(scaleAdd(time, xyz(atoms[item].acceleration), xyz(*velocity)), velocity->w);
}

END_KERNELS
