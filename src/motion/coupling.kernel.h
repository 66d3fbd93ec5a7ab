// What follows from the sums of a step, in one thread and in double precision: temperatures, pressure, the
// thermostat, the barostat, centre-of-mass velocities, and the record for the energy file.
// Tensors and the box are six numbers, in the order of Triangle.
#pragma once

#include "atoms/sums.h"
#include "motion/steering.h"
#include "physics/barostats.h"
#include "physics/thermostats.h"

BEGIN_KERNELS

STRUCT(CouplingSettings) {
  int64 seed;
  double timeOrigin, timeStep;
  double virialVolume;  ///< Of the dispersion correction.
  double thermostatPeriod;
  double ensembleTemperature;  ///< Negative if it is that of the first group.
  double leastEdge;            ///< Of the box. The work of a search grows without bound in one that collapses.
  BarostatSettings barostat;
  int thermostat, chainLinks;
  int centredPush;  ///< See pushFriction.
  int groupPairSums;
  int temperatureGroups, centreOfMassGroups;
  int recordLength;
};

/// What is kept for a temperature group.
enum {
  kGroupKinetic,      ///< Of the last half step that was measured.
  kGroupFactor,       ///< The last one on its velocities.
  kGroupFriction,     ///< Of a Nose-Hoover bath,
  kGroupIntegral,     ///< and its integral over time.
  kGroupTemperature,  ///< The reference for the next step.
  kGroupLength
};

/// And with a centred push, these.
enum {
  kPushEarlierRate,  ///< The friction's rate of change just after the last scaling,
  kPushIsKnown,      ///< and 1 if there is one. The first push of a run is GROMACS's.
  kPushLength
};

/// What is carried from step to step, besides the atoms: an array of doubles.
enum {
  kStateBox = 0,
  kStateEarlierBox = 6,  ///< Before the last scaling.
  kStateBoxVelocity = 12,
  kStateKinetic = 18,    ///< Of the last half step that was measured.
  kStateExchanged = 24,  ///< The energy that rescaling has taken.
  kStateGroups           ///< The temperature groups, and then their chains or pushes.
};

/// One step's results, an array of doubles: the sums up to kSumGroups, with the whole virial and the full step's
/// kinetic energy, and then these.
enum {
  kRecordBox = kSumGroups,
  kRecordBoxVelocity = kRecordBox + 6,
  kRecordPressure = kRecordBoxVelocity + 6,
  kRecordExchanged = kRecordPressure + 6,
  kRecordGroups  ///< As kStateGroups, at the full step. The sums of the energy groups come last.
};

STRUCT(CouplingTask) {
  int stepOffset;
  int summed;    ///< The totals are this step's. Without them, only a piston can scale the box.
  int fullStep;  ///< Their kinetic energies are at the time of the forces, and not half a step later.
  int scaled;    ///< The update applied the thermostat's factors.
  int record, thermostat, removeMotion;
  int scaleBox;
  int pushPiston;  ///< For the next step's scaling.
};

ITEM_KERNEL(setClock, int64 step, GLOBAL int64* RESTRICT clock) {
  BEGIN_ITEM;
  *clock = step;
}

/// Where a group's chain or push starts, counted from the first group.
DEVICE int chainStart(const CouplingSettings* settings, int group) {
  return settings->temperatureGroups * kGroupLength +
         group * (settings->centredPush ? kPushLength : settings->chainLinks * kLinkLength);
}

DEVICE void copySix(GLOBAL const double* from, double* to) { UNROLL for (int k = 0; k < 6; ++k) to[k] = from[k]; }

/// Derives from the state what the next update needs.
DEVICE void steer(const CouplingSettings* settings, GLOBAL const Bath* baths, GLOBAL const double* state,
                  GLOBAL BathFactors* bathFactors, GLOBAL Triangle* boxFriction) {
  for (int g = 0; g < settings->temperatureGroups; ++g) {
    GLOBAL const double* group = state + kStateGroups + g * kGroupLength;
    // Friction acts on the mean of the old and the new velocity (Holian and others 1995), which is reversible.
    const double drag = settings->thermostatPeriod * group[kGroupFriction] / 2, kick = drag == 0 ? 1 : 1 / (1 + drag);
    const double damping = baths[g].damping;
    const float variance = (float)(BRISK_BOLTZMANN * group[kGroupTemperature] * (1 - damping * damping));
    const BathFactors factors = {(float)((group[kGroupFactor] - drag) * kick), (float)kick, (float)damping,
                                 sqrt(variance)};
    bathFactors[g] = factors;
  }
  if (settings->barostat.kind != kPistonBarostat) return;
  double box[6], velocity[6], strain[6];
  copySix(state + kStateBox, box);
  copySix(state + kStateBoxVelocity, velocity);
  pistonStrain(&settings->barostat, box, velocity, strain);
  const Triangle friction = {(float)strain[0], (float)strain[1], (float)strain[2],
                             (float)strain[3], (float)strain[4], (float)strain[5]};
  *boxFriction = friction;
}

/// Advances a leap-frog Nose-Hoover bath by the period between two scalings. That is reversible if the kinetic energy
/// that drives it is the mean of those at the period's two ends. GROMACS takes the later one alone, which feeds the
/// bath's oscillation wherever the atoms have time to make up for a scaling.
DEVICE void pushFriction(const CouplingSettings* settings, Bath bath, GLOBAL double* group, GLOBAL double* push) {
  const double period = settings->thermostatPeriod, energy = group[kGroupKinetic];
  const double rate = frictionRate(bath, group[kGroupTemperature], energy);
  const bool centred = settings->centredPush && push[kPushIsKnown] != 0;
  const double change = period * (centred ? (push[kPushEarlierRate] + rate) / 2 : rate);
  group[kGroupIntegral] += period * (group[kGroupFriction] + change / 2);
  group[kGroupFriction] += change;
  if (!settings->centredPush) return;
  const double drag = period * group[kGroupFriction] / 2, factor = (1 - drag) / (1 + drag);
  push[kPushEarlierRate] = frictionRate(bath, group[kGroupTemperature], energy * factor * factor);
  push[kPushIsKnown] = 1;
}

/// Lets the thermostat answer to a group's kinetic energy. Returns the energy that its rescaling takes.
DEVICE double coupleGroup(const CouplingSettings* settings, Bath bath, uint64 random, GLOBAL double* group,
                          GLOBAL double* chain) {
  const double energy = group[kGroupKinetic], temperature = group[kGroupTemperature];
  group[kGroupFactor] = 1;
  if (bath.rate == 0) return 0;
  if (settings->thermostat == kNoseHooverThermostat) {
    pushFriction(settings, bath, group, chain);
    return 0;
  }
  const bool chained = settings->thermostat == kChainThermostat;
  if (!(chained ? temperature > 0 : energy > 0)) return 0;
  const double factor =
      (float)(chained ? chainFactor(bath, settings->thermostatPeriod, temperature, energy, settings->chainLinks, chain)
              : settings->thermostat == kBerendsenThermostat ? weakCouplingFactor(bath, temperature, energy)
                                                             : rescalingFactor(bath, temperature, energy, random));
  group[kGroupFactor] = factor;
  return energy * (1 - factor * factor);
}

/// Finds the matrix that multiplies the box. Returns the energy that scaling by it takes from the atoms.
DEVICE double findScaling(const CouplingSettings* settings, int64 step, GLOBAL const double* state, const double* box,
                          const double* virial, const double* pressure, double* scaling) {
  const BarostatSettings* barostat = &settings->barostat;
  if (barostat->kind == kPistonBarostat) {
    double velocity[6];
    copySix(state + kStateBoxVelocity, velocity);
    pistonStrain(barostat, box, velocity, scaling);
    UNROLL for (int d = 0; d < 3; ++d) scaling[diagonalElement(d)] += 1;
    return 0;
  }
  const bool weak = barostat->kind == kBerendsenBarostat;
  if (weak) {
    weakCouplingScaling(barostat, box, pressure, scaling);
  } else {
    const double given = settings->ensembleTemperature;
    stochasticScaling(barostat, box, pressure, given < 0 ? (state + kStateGroups)[kGroupTemperature] : given,
                      randomStream(settings->seed, step, -1), scaling);
  }
  // Only stochastic rescaling also scales the velocities, and so does work against the kinetic pressure.
  double work = 0;
  UNROLL for (int k = 0; k < 6; ++k) {
    work += (scaling[k] - (isDiagonal(k) ? 1 : 0)) * (weak ? -2 * virial[k] : pressure[k] * volumeOf(box) / BRISK_BAR);
  }
  return work;
}

DEVICE bool isPlausible(const double* scaling) {
  bool plausible = true;
  UNROLL for (int k = 0; k < 6; ++k) {
    plausible = plausible && (isDiagonal(k) ? scaling[k] > 0.8 && scaling[k] < 1.25 : fabs(scaling[k]) < 0.2);
  }
  return plausible;
}

/// What the baths add to the total energy to make it conserved.
DEVICE double bathEnergy(const CouplingSettings* settings, GLOBAL const Bath* baths, GLOBAL const double* state) {
  double energy = state[kStateExchanged];
  for (int g = 0; g < settings->temperatureGroups; ++g) {
    GLOBAL const double* group = state + kStateGroups + g * kGroupLength;
    energy += noseHooverEnergy(baths[g], group[kGroupTemperature], group[kGroupFriction], group[kGroupIntegral]);
  }
  if (settings->barostat.kind != kPistonBarostat) return energy;
  double box[6], velocity[6];
  copySix(state + kStateBox, box);
  copySix(state + kStateBoxVelocity, velocity);
  return energy + pistonEnergy(&settings->barostat, box, velocity);
}

/// `totals` are this step's sums. `corrections` is for correctVelocities.
ITEM_KERNEL(couple, const CouplingSettings settings, const CouplingTask task, const ForceLayout layout,
            GLOBAL const int64* RESTRICT clock, GLOBAL const double* RESTRICT totals, GLOBAL const Bath* RESTRICT baths,
            GLOBAL const SchedulePoint* RESTRICT schedules, GLOBAL const double* RESTRICT groupMasses,
            GLOBAL double* RESTRICT state, GLOBAL Cell* RESTRICT cell, GLOBAL BathFactors* RESTRICT bathFactors,
            GLOBAL Triangle* RESTRICT boxFriction, GLOBAL float4* RESTRICT corrections, GLOBAL double* RESTRICT records,
            GLOBAL int* RESTRICT recordCount, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  // The sums of a step that will be redone are incomplete, and a box scaled by them could ask for still more room.
  const bool stalled = willBeRedone(status, layout);
  const int64 step = *clock + task.stepOffset;
  const double earlierShare = task.fullStep ? 0 : 0.5;
  double box[6], kinetic[6], virial[6], pressure[6];
  copySix(state + kStateBox, box);
  const double perVolume = 1 / volumeOf(box);
  UNROLL for (int k = 0; k < 6; ++k) {
    kinetic[k] = earlierShare * state[kStateKinetic + k] + (1 - earlierShare) * totals[kSumKinetic + k];
    virial[k] = totals[kSumVirial + k] + (isDiagonal(k) ? settings.virialVolume * perVolume : 0);
    pressure[k] = 2 * BRISK_BAR * perVolume * (kinetic[k] - virial[k]);
  }

  double scaling[6] = {1, 0, 1, 0, 0, 1}, scaled[6], work = 0;
  if (task.scaleBox) {
    if (!stalled) work = findScaling(&settings, step, state, box, virial, pressure, scaling);
    multiplyLower(box, scaling, scaled);
    if (!isPlausible(scaling) || min(scaled[kXx], min(scaled[kYy], scaled[kZz])) < settings.leastEdge) {
      reportFailure(status, step, -1);
      UNROLL for (int k = 0; k < 6; ++k) scaling[k] = isDiagonal(k) ? 1 : 0;
      multiplyLower(box, scaling, scaled);
    }
    UNROLL for (int k = 0; k < 6; ++k) {
      state[kStateEarlierBox + k] = box[k];
      state[kStateBox + k] = scaled[k];
    }
    *cell = cellOf(scaled);
  }
  const bool rescales = settings.barostat.kind == kRescalingBarostat;
  corrections[0] = rescales ? vec4((float)(1 / scaling[kXx]), (float)(1 / scaling[kYy]), (float)(1 / scaling[kZz]), 0)
                            : vec4(1, 1, 1, 0);

  if (task.record) {
    GLOBAL double* record = records + (*recordCount)++ * settings.recordLength;
    UNROLL for (int k = 0; k < kSumGroups; ++k) record[k] = totals[k];
    UNROLL for (int k = 0; k < 6; ++k) {
      record[kSumVirial + k] = virial[k];
      record[kSumKinetic + k] = kinetic[k];
      record[kRecordBox + k] = box[k];
      record[kRecordBoxVelocity + k] = state[kStateBoxVelocity + k];
      record[kRecordPressure + k] = pressure[k];
    }
    // GROMACS's conserved energy holds the work of a scaling already in the step that it follows.
    record[kRecordExchanged] = bathEnergy(&settings, baths, state) + (rescales ? 0 : work);
    const int kept = chainStart(&settings, settings.temperatureGroups);
    for (int k = 0; k < kept; ++k) record[kRecordGroups + k] = state[kStateGroups + k];
    for (int k = 0; k < settings.groupPairSums; ++k) record[kRecordGroups + kept + k] = totals[kSumGroupPairs + k];
    for (int g = 0; g < settings.temperatureGroups; ++g) {
      GLOBAL double* group = record + kRecordGroups + g * kGroupLength;
      if (!task.scaled) group[kGroupFactor] = 1;
      group[kGroupKinetic] = earlierShare * group[kGroupKinetic] + (1 - earlierShare) * totals[kSumGroups + g];
      // A full step's kinetic energy is that before its rescaling.
      if (task.fullStep)
        record[kRecordExchanged] -= group[kGroupKinetic] * (1 - group[kGroupFactor] * group[kGroupFactor]);
    }
  }

  if (task.summed) {
    UNROLL for (int k = 0; k < 6; ++k) state[kStateKinetic + k] = totals[kSumKinetic + k];
  }
  const double nextTime = settings.timeOrigin + (double)(step + (task.fullStep ? 0 : 1)) * settings.timeStep;
  for (int g = 0; g < settings.temperatureGroups; ++g) {
    GLOBAL double* group = state + kStateGroups + g * kGroupLength;
    if (task.summed) group[kGroupKinetic] = totals[kSumGroups + g];
    group[kGroupTemperature] = referenceTemperature(baths[g], schedules, nextTime);
    if (!task.thermostat) continue;
    work += coupleGroup(&settings, baths[g], randomStream(settings.seed, step, g), group,
                        state + kStateGroups + chainStart(&settings, g));
  }
  state[kStateExchanged] += work;

  for (int g = 0; g < settings.centreOfMassGroups; ++g) {
    GLOBAL const double* momentum = totals + kSumGroups + settings.temperatureGroups + 3 * g;
    const double scale = task.removeMotion && groupMasses[g] > 0 ? 1 / groupMasses[g] : 0;
    corrections[1 + g] =
        vec4((float)(scale * momentum[0]), (float)(scale * momentum[1]), (float)(scale * momentum[2]), 0);
  }

  if (task.pushPiston && !stalled) {
    double velocity[6];
    copySix(state + kStateBox, box);
    copySix(state + kStateBoxVelocity, velocity);
    acceleratePiston(&settings.barostat, box, pressure, velocity);
    UNROLL for (int k = 0; k < 6; ++k) state[kStateBoxVelocity + k] = velocity[k];
    // With velocity Verlet, GROMACS reports the velocity after this push.
    const int reported = (*recordCount - 1) * settings.recordLength + kRecordBoxVelocity;
    for (int k = 0; k < 6 && task.record && task.fullStep; ++k) records[reported + k] = velocity[k];
  }
  steer(&settings, baths, state, bathFactors, boxFriction);
}

/// Per scalar sum: clears those that come from the velocities, so that they can be summed again.
ITEM_KERNEL(forgetMotion, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  if (item < kSumKinetic || (item >= kSumListed && item < kSumGroups) || item >= kSumGroupPairs) return;
  for (int stripe = 0; stripe < kSumStripes; ++stripe) sums[stripedIndex(stripe, kSumStripes, item, kSumCapacity)] = 0;
}

STRUCT(FrozenAtom) { int atom, axes; };

/// Per frozen atom: takes back what the last scaling of the box did to it along its frozen axes.
ITEM_KERNEL(holdFrozenAtoms, GLOBAL const double* RESTRICT state, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const FrozenAtom* RESTRICT atoms, GLOBAL const int* RESTRICT slotOf,
            GLOBAL int4* RESTRICT positions) {
  BEGIN_ITEM;
  float m[6];
  UNROLL for (int k = 0; k < 6; ++k) {
    m[k] = (float)((state[kStateEarlierBox + k] - state[kStateBox + k]) / (1 << kFractionBits));
  }
  const Triangle back = {m[kXx], m[kYx], m[kYy], m[kZx], m[kZy], m[kZz]};
  const int slot = slotOf[atoms[item].atom];
  const int4 x = positions[slot];
  positions[slot] = displaced(x, withoutFrozen(lengthOf(x.x, x.y, x.z, back), ~atoms[item].axes), cell->toFraction);
}

/// Per slot: keeps the atom in place when c loses `zy` times b and `zx` times a, and then b loses `yx` times a.
ITEM_KERNEL(changeLattice, int zy, int zx, int yx, GLOBAL int4* RESTRICT positions) {
  BEGIN_ITEM;
  const int4 p = positions[item];
  const uint y = (uint)p.y + (uint)zy * (uint)p.z;
  positions[item] = ints4((int)((uint)p.x + (uint)zx * (uint)p.z + (uint)yx * y), (int)y, p.z, p.w);
}

END_KERNELS
