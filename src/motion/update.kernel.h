// One leap-frog step with constraints. A thread takes a unit: a free atom, a triangle, or an atom with up to three
// others constrained to it. It also clears their forces and adds to the kinetic sums.
#pragma once

#include "atoms/sums.h"
#include "physics/constraint_solver.h"

BEGIN_KERNELS

/// The constraints join members 0 and 1, 0 and 2, and then 0 and 3 or, in a triangle, 1 and 2.
WIDE_STRUCT(Unit) {
  int4 members;  ///< Atoms or slots; -1 where absent.
  float squaredLengths[3];
  ushort triangle;
  ushort water;  ///< Left out of the reported constraint error.
};

/// Which groups an atom belongs to.
STRUCT(Membership) { uchar temperature, centreOfMass; };

STRUCT(UpdateTask) {
  ForceLayout forceLayout;
  float kick;   ///< The time over which forces act,
  float drift;  ///< and that over which velocities do.
  int constrain, move;
  int thermostat;  ///< Scale the velocities first.
  int sumKinetic, sumMomentum, sumVirial;
  int temperatureGroups, centreOfMassGroups;
  int stepOffset;  ///< From the clock.
};

/// Per slot: lists the unit that its atom leads, if any. The order is roughly spatial, and no result depends on it.
ITEM_KERNEL(listUnits, GLOBAL const int* RESTRICT atomOf, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int* RESTRICT unitLedBy, GLOBAL const Unit* RESTRICT atomUnits, GLOBAL Unit* RESTRICT units,
            GLOBAL int* RESTRICT unitCount) {
  BEGIN_ITEM;
  const int atom = atomOf[item];
  if (atom < 0 || unitLedBy[atom] < 0) return;
  Unit unit = atomUnits[unitLedBy[atom]];
  unit.members = slotsOf(unit.members, slotOf);
  units[atomicAddInt(unitCount, 1)] = unit;
}

ITEM_KERNEL(resetCount, GLOBAL int* RESTRICT count) {
  BEGIN_ITEM;
  *count = 0;
}

/// Corrects the velocities so that the unit keeps its shape over `drift`, or sets `shifts` alone if that is 0.
DEVICE bool constrainUnit(const Unit* unit, const UpdateTask* task, Triangle toLength, const int4* positions,
                          const float4* velocities, float3* shifts, GLOBAL int64* sums, int item) {
  const bool triangle = unit->triangle, two = unit->members.z >= 0, star = unit->members.w >= 0;
  const float w0 = velocities[0].w, w1 = velocities[1].w, w2 = velocities[2].w, w3 = velocities[3].w;
  const float3 zero = vec3(0, 0, 0), v0 = xyz(velocities[0]);
  ConstraintSystem s;
  s.bonds[0] = separation(positions[0], positions[1], toLength);
  s.bonds[1] = two ? separation(positions[0], positions[2], toLength) : zero;
  s.bonds[2] = star ? separation(positions[0], positions[3], toLength) : triangle ? s.bonds[1] - s.bonds[0] : zero;
  s.current[0] = scaleAdd(task->drift, v0 - xyz(velocities[1]), s.bonds[0]);
  s.current[1] = two ? scaleAdd(task->drift, v0 - xyz(velocities[2]), s.bonds[1]) : zero;
  s.current[2] = star       ? scaleAdd(task->drift, v0 - xyz(velocities[3]), s.bonds[2])
                 : triangle ? s.current[1] - s.current[0]
                            : zero;
  const float c01 = two ? w0 : 0, c02 = star ? w0 : triangle ? -w1 : 0, c12 = star ? w0 : triangle ? w2 : 0;
  s.coupling[0] = vec3(w0 + w1, c01, c02);
  s.coupling[1] = vec3(c01, w0 + w2, c12);
  s.coupling[2] = vec3(c02, c12, triangle ? w1 + w2 : w0 + w3);
  UNROLL for (int k = 0; k < 3; ++k) s.squaredLengths[k] = unit->squaredLengths[k];

  float3 multipliers = zero;
  const bool converged = solveConstraints(&s, &multipliers);
  const float3 pull0 = multipliers.x * s.bonds[0], pull1 = multipliers.y * s.bonds[1];
  const float3 pull2 = multipliers.z * s.bonds[2];
  shifts[0] = w0 * (triangle ? pull0 + pull1 : pull0 + pull1 + pull2);
  shifts[1] = w1 * (triangle ? pull2 - pull0 : -pull0);
  shifts[2] = -w2 * (triangle ? pull1 + pull2 : pull1);
  shifts[3] = -w3 * pull2;

  if (task->sumVirial) {
    const float scale = -0.5F / (task->drift * task->drift);
    Triangle virial = {0, 0, 0, 0, 0, 0};
    virial = addProduct(addProduct(virial, scale, s.bonds[0], pull0), scale, s.bonds[1], pull1);
    addTensorSum(sums, item, kSumVirial, addProduct(virial, scale, s.bonds[2], pull2));
    UNROLL for (int k = 0; k < 3; ++k) {
      if (unit->water || s.squaredLengths[k] == 0) continue;
      const float error = 0.5e6F * (inner(s.current[k], s.current[k]) - s.squaredLengths[k]) / s.squaredLengths[k];
      addSum(sums, item, kSumConstraintError, error * error);
    }
  }
  return converged;
}

DEVICE void sumMotion(const UpdateTask* task, Membership groups, float4 velocity, Triangle* kinetic, GLOBAL int64* sums,
                      int item) {
  const float mass = velocity.w > 0 ? 1 / velocity.w : 0;
  const float3 v = xyz(velocity);
  *kinetic = addProduct(*kinetic, 0.5F * mass, v, v);
  addSum(sums, item, kSumGroups + groups.temperature, 0.5F * mass * inner(v, v));
  if (task->sumMomentum && groups.centreOfMass < task->centreOfMassGroups) {
    const int first = kSumGroups + task->temperatureGroups + 3 * groups.centreOfMass;
    addSum(sums, item, first, mass * v.x);
    addSum(sums, item, first + 1, mass * v.y);
    addSum(sums, item, first + 2, mass * v.z);
  }
}

/// Per unit.
ITEM_KERNEL(update, const UpdateTask task, GLOBAL const Cell* RESTRICT cell, GLOBAL const int64* RESTRICT clock,
            GLOBAL const Unit* RESTRICT units, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const Membership* RESTRICT memberships, GLOBAL const float* RESTRICT thermostatFactors,
            GLOBAL int4* RESTRICT positions, GLOBAL float4* RESTRICT velocities, GLOBAL int* RESTRICT forces,
            GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const Unit unit = units[item];
  const int slots[4] = {unit.members.x, unit.members.y, unit.members.z, unit.members.w};
  int4 x[4];
  float4 v[4];
  float3 f[4], shifts[4];
  // An absent member loads the first one again, so that no load waits for a branch.
  UNROLL for (int k = 0; k < 4; ++k) {
    const int slot = slots[k] < 0 ? slots[0] : slots[k];
    x[k] = positions[slot];
    v[k] = velocities[slot];
    f[k] = readForce(forces, task.forceLayout, slot);
  }
  const Cell box = *cell;
  float largestForce = 0;
  UNROLL for (int k = 0; k < 4; ++k) {
    float3 velocity = xyz(v[k]);
    if (task.thermostat && slots[k] >= 0)
      velocity = thermostatFactors[memberships[atomOf[slots[k]]].temperature] * velocity;
    v[k] = withW(scaleAdd(task.kick * v[k].w, f[k], velocity), v[k].w);
    shifts[k] = vec3(0, 0, 0);
    largestForce = greater(largestForce, largestMagnitude(f[k]));
  }
  checkForceUnits(FORCE_UNITS * largestForce, status);

  bool sound = true;
  if (task.constrain && slots[1] >= 0) sound = constrainUnit(&unit, &task, box.toLength, x, v, shifts, sums, item);

  const float perDrift = task.drift == 0 ? 0 : 1 / task.drift;
  Triangle kinetic = {0, 0, 0, 0, 0, 0};
  UNROLL for (int k = 0; k < 4; ++k) {
    if (slots[k] < 0) continue;
    const float3 move = scaleAdd(task.drift, xyz(v[k]), shifts[k]);
    sound = sound && inner(move, move) < 0.25F;  // Half a nanometre in one step is no longer dynamics.
    v[k] = withW(scaleAdd(perDrift, shifts[k], xyz(v[k])), v[k].w);
    velocities[slots[k]] = v[k];
    if (task.move) positions[slots[k]] = displaced(x[k], move, box.toFraction);
    clearForce(forces, task.forceLayout, slots[k]);
    if (task.sumKinetic) sumMotion(&task, memberships[atomOf[slots[k]]], v[k], &kinetic, sums, item);
  }
  if (task.sumKinetic) addTensorSum(sums, item, kSumKinetic, kinetic);
  if (!sound) reportFailure(status, *clock + task.stepOffset, atomOf[slots[0]]);
}

/// Per slot: takes out the centre-of-mass velocity of the atom's group, then scales by the barostat's factors.
/// `corrections` holds those factors, then the groups' velocities.
ITEM_KERNEL(correctVelocities, int centreOfMassGroups, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const Membership* RESTRICT memberships, GLOBAL const float4* RESTRICT corrections,
            GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  if (atomOf[item] < 0) return;
  const int group = memberships[atomOf[item]].centreOfMass;
  float3 v = xyz(velocities[item]);
  if (group < centreOfMassGroups) v = v - xyz(corrections[1 + group]);
  const float4 scale = corrections[0];
  velocities[item] = vec4(scale.x * v.x, scale.y * v.y, scale.z * v.z, velocities[item].w);
}

END_KERNELS
