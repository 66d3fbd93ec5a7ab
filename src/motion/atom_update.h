// What an update does to one atom, before and after its constraints are solved.
#pragma once

#include "atoms/sums.h"
#include "motion/steering.h"
#include "physics/random.h"

BEGIN_KERNELS

/// What a run may need of its updates. Device code is compiled for those features alone, since they cost registers.
enum { kCarriedSites = 1, kFriction = 2, kLangevin = 4, kFrozenAtoms = 8, kProjection = 16 };

/// Which groups an atom belongs to.
STRUCT(Membership) {
  uchar temperature, centreOfMass;
  uchar frozen;  ///< A bit for each axis.
};

STRUCT(UpdateTask) {
  ForceLayout forceLayout;
  int64 seed;
  float kick;         ///< The time over which forces act,
  float drift;        ///< and that over which velocities do.
  float virialScale;  ///< On the sum of bond times mass times shift; 0 if the constraints' virial is not wanted.
  int features;
  int constrain;  ///< Also stops frozen atoms.
  int move;
  int project;     ///< Make the velocities normal to the constraints, in place of keeping their lengths. Needs a drift
                   ///< of 1.
  int keepForces;  ///< Needs kProjection.
  int thermostat, boxFriction, langevin;  ///< See motion/steering.h.
  int sumKinetic, sumMomentum;
  int temperatureGroups, centreOfMassGroups;
  int stepOffset;  ///< From the clock.
};

/// A task with its arrays. Every update kernel starts with UPDATE_PARAMETERS, and gathers them with UPDATE_ARGUMENTS.
STRUCT(UpdateJob) {
  UpdateTask task;
  GLOBAL const int64* clock;
  GLOBAL const int* atomOf;
  GLOBAL const Membership* memberships;
  GLOBAL const BathFactors* bathFactors;
  GLOBAL const Triangle* boxFriction;
  GLOBAL int4* positions;
  GLOBAL float4* velocities;
  GLOBAL int* forces;
  GLOBAL int64* sums;
  GLOBAL int* status;
};
#define UPDATE_PARAMETERS                                                                               \
  const UpdateTask task, GLOBAL const Cell *RESTRICT cell, GLOBAL const int64 *RESTRICT clock,          \
      GLOBAL const int *RESTRICT atomOf, GLOBAL const Membership *RESTRICT memberships,                 \
      GLOBAL const BathFactors *RESTRICT bathFactors, GLOBAL const Triangle *RESTRICT boxFriction,      \
      GLOBAL int4 *RESTRICT positions, GLOBAL float4 *RESTRICT velocities, GLOBAL int *RESTRICT forces, \
      GLOBAL int64 *RESTRICT sums, GLOBAL int *RESTRICT status
#define UPDATE_ARGUMENTS \
  {task, clock, atomOf, memberships, bathFactors, boxFriction, positions, velocities, forces, sums, status}

#ifndef UPDATE_FEATURES
#define UPDATE_FEATURES (job->task.features)
#endif
DEVICE bool has(const UpdateJob* job, int feature) { return (UPDATE_FEATURES & feature) != 0; }
DEVICE bool projects(const UpdateJob* job) { return has(job, kProjection) && job->task.project; }
DEVICE bool addsNoise(const UpdateJob* job) { return has(job, kLangevin) && job->task.langevin; }
DEVICE Membership groupsOf(const UpdateJob* job, int slot) { return job->memberships[job->atomOf[slot]]; }

/// Constraints treat an atom that is frozen along some axes as free. Their shift along those axes is then dropped.
DEVICE float3 allowedShift(const UpdateJob* job, int slot, float3 shift) {
  return has(job, kFrozenAtoms) && job->task.constrain ? withoutFrozen(shift, groupsOf(job, slot).frozen) : shift;
}

/// The velocity after friction and force. An atom that is frozen along all axes gets an inverse mass of 0.
DEVICE float4 kicked(const UpdateJob* job, int slot, float4 velocity, float3 force) {
  float3 v = xyz(velocity);
  float share = 1;
  if (job->task.thermostat) {
    GLOBAL const BathFactors* factors = job->bathFactors + groupsOf(job, slot).temperature;
    v = factors->velocity * v;
    if (has(job, kFriction)) share = factors->kick;
  }
  if (has(job, kFriction) && job->task.boxFriction) {
    v = scaleAdd(-share, transformBack(*job->boxFriction, xyz(velocity)), v);
  }
  v = scaleAdd(share * job->task.kick * velocity.w, force, v);
  if (!has(job, kFrozenAtoms) || !job->task.constrain) return withW(v, velocity.w);
  const int frozen = groupsOf(job, slot).frozen;
  return withW(withoutFrozen(v, frozen), frozen == 7 ? 0 : velocity.w);
}

/// Langevin friction and noise act in the middle of the drift. Returns the mean of the velocities before and after.
DEVICE float4 meanOverImpulse(const UpdateJob* job, int slot, float4 velocity) {
  const Membership groups = groupsOf(job, slot);
  const BathFactors factors = job->bathFactors[groups.temperature];
  const float3 noise = drawNormals(randomStream(job->task.seed, *job->clock + job->task.stepOffset, job->atomOf[slot]));
  const float3 after = scaleAdd(factors.damping, xyz(velocity), factors.noise * sqrt(velocity.w) * noise);
  return withW(withoutFrozen(0.5F * (xyz(velocity) + after), groups.frozen), velocity.w);
}

/// The velocity that makes up for a constraint's shift over the drift.
DEVICE float4 corrected(const UpdateJob* job, float4 velocity, float3 shift) {
  return withW(scaleAdd(job->task.drift == 0 ? 0 : 1 / job->task.drift, shift, xyz(velocity)), velocity.w);
}

/// The inverse of meanOverImpulse, for a mean that the constraints have corrected.
DEVICE float4 afterImpulse(float4 before, float4 mean) { return withW(2 * xyz(mean) - xyz(before), before.w); }

/// The virial's arm is a constraint's proper length, as in LINCS, where the bond is off it at the start of a run.
DEVICE float armFactor(float3 bond, float squaredLength) {
  return squaredLength == 0 ? 0 : inverseRoot(inner(bond, bond) / squaredLength);
}

DEVICE void addConstraintError(const UpdateJob* job, int item, float3 bond, float squaredLength) {
  const float error = 0.5e6F * (inner(bond, bond) - squaredLength) / squaredLength;
  addSum(job->sums, item, kSumConstraintError, error * error);
}

DEVICE void releaseForce(const UpdateJob* job, int slot) {
  if (!(has(job, kProjection) && job->task.keepForces)) clearForce(job->forces, job->task.forceLayout, slot);
}

/// Half a nanometre in one step is no longer dynamics.
DEVICE bool isPlausible(float3 move) { return inner(move, move) < 0.25F; }

/// Adds an atom's motion to the sums of its groups, and to a tensor that the caller sums.
DEVICE void sumMotion(const UpdateJob* job, int item, int slot, float4 velocity, Triangle* kinetic) {
  const UpdateTask* task = &job->task;
  const Membership groups = groupsOf(job, slot);
  const float mass = velocity.w > 0 ? 1 / velocity.w : 0;
  const float3 v = xyz(velocity);
  *kinetic = addProduct(*kinetic, 0.5F * mass, v, v);
  addSum(job->sums, item, kSumGroups + groups.temperature, 0.5F * mass * inner(v, v));
  if (task->sumMomentum && groups.centreOfMass < task->centreOfMassGroups) {
    const int first = kSumGroups + task->temperatureGroups + 3 * groups.centreOfMass;
    addSum(job->sums, item, first, mass * v.x);
    addSum(job->sums, item, first + 1, mass * v.y);
    addSum(job->sums, item, first + 2, mass * v.z);
  }
}

/// Stores an atom, clears its force and adds to the kinetic sums. Returns whether its move is plausible.
DEVICE bool storeAtom(const UpdateJob* job, int item, int slot, int4 position, float4 velocity, float3 move,
                      Triangle* kinetic) {
  const UpdateTask* task = &job->task;
  job->velocities[slot] = velocity;
  if (task->move) job->positions[slot] = position;
  releaseForce(job, slot);
  if (task->sumKinetic) sumMotion(job, item, slot, velocity, kinetic);
  return !task->move || isPlausible(move);
}

DEVICE void reportAtom(const UpdateJob* job, int slot) {
  reportFailure(job->status, *job->clock + job->task.stepOffset, job->atomOf[slot]);
}

END_KERNELS
