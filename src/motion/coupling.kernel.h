// What follows from the sums of a step, in one thread and in double precision: temperatures, pressure, the
// thermostat, the barostat, centre-of-mass velocities, and the record for the energy file.
// Tensors and the box are six numbers, in the order of Triangle.
#pragma once

#include "atoms/sums.h"
#include "physics/random.h"

BEGIN_KERNELS

STRUCT(CouplingSettings) {
  int64 seed;
  double virialVolume;        ///< Of the dispersion correction.
  double compressibility[3];  ///< Times the coupling interval over the coupling time.
  double referencePressure[3];
  double barostatTemperature;
  int temperatureGroups, centreOfMassGroups;
  int semiIsotropic;
  int recordLength;
};

STRUCT(Bath) {
  double degreesOfFreedom;
  double targetEnergy;
  double retained;  ///< The share of the kinetic energy that one coupling keeps; 1 if the group is not coupled.
};

/// What is carried from step to step, besides the atoms: an array of doubles.
enum {
  kStateBox = 0,
  kStateEarlierBox = 6,  ///< Before the last scaling.
  kStateKinetic = 12,    ///< Of the last half step that was measured.
  kStateExchanged = 18,  ///< The energy that the baths have taken.
  kStateGroups           ///< For each temperature group, its last kinetic energy and its last scaling factor.
};

/// One step's results, an array of doubles: the sums up to kSumGroups, with the whole virial and the full step's
/// kinetic energy, and then these.
enum {
  kRecordBox = kSumGroups,
  kRecordPressure = kRecordBox + 6,
  kRecordExchanged = kRecordPressure + 6,
  kRecordGroups  ///< As kStateGroups, at the full step.
};

STRUCT(CouplingTask) {
  int stepOffset;
  int record, thermostat, barostat, removeMotion;
};

/// The kinetic energy after stochastic velocity rescaling (Bussi, Donadio and Parrinello 2007).
DEVICE double rescaledEnergy(Bath bath, double energy, uint64 random) {
  const double share = (1 - bath.retained) * bath.targetEnergy / bath.degreesOfFreedom;
  const double along = sqrt(bath.retained * energy) + sqrt(share) * drawNormal(&random);
  return along * along + share * drawChiSquared(&random, bath.degreesOfFreedom - 1);
}

/// The factors on x, y and z from stochastic cell rescaling (Bernetti and Bussi 2020). Axes that scale together share
/// their pressure and their noise.
DEVICE void cellScaling(const CouplingSettings* settings, const double* pressure, double volume, uint64 random,
                        double* factors) {
  const double diagonal[3] = {pressure[0], pressure[2], pressure[5]};
  for (int first = 0; first < 3;) {
    const int axes = !settings->semiIsotropic ? 3 : first == 0 ? 2 : 1;
    double excess = -settings->referencePressure[first];
    for (int d = first; d < first + axes; ++d) excess += diagonal[d] / axes;
    const double rate = settings->compressibility[first] / 3;
    const double variance = 2 * BRISK_BOLTZMANN * settings->barostatTemperature * BRISK_BAR * rate / (volume * axes);
    const double factor = exp(rate * excess + sqrt(variance) * drawNormal(&random));
    for (int d = first; d < first + axes; ++d) factors[d] = factor;
    first += axes;
  }
}

ITEM_KERNEL(setClock, int64 step, GLOBAL int64* RESTRICT clock) {
  BEGIN_ITEM;
  *clock = step;
}

/// `totals` are this step's sums. `corrections` is for correctVelocities.
ITEM_KERNEL(couple, const CouplingSettings settings, const CouplingTask task, GLOBAL const int64* RESTRICT clock,
            GLOBAL const double* RESTRICT totals, GLOBAL const Bath* RESTRICT baths,
            GLOBAL const double* RESTRICT groupMasses, GLOBAL double* RESTRICT state, GLOBAL Cell* RESTRICT cell,
            GLOBAL float* RESTRICT thermostatFactors, GLOBAL float4* RESTRICT corrections,
            GLOBAL double* RESTRICT records, GLOBAL int* RESTRICT recordCount, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const int64 step = *clock + task.stepOffset;
  const int columnOf[6] = {0, 0, 1, 0, 1, 2}, diagonal[3] = {0, 2, 5};
  double box[6], kinetic[6], virial[6], pressure[6];
  UNROLL for (int k = 0; k < 6; ++k) {
    box[k] = state[kStateBox + k];
    kinetic[k] = (state[kStateKinetic + k] + totals[kSumKinetic + k]) / 2;
    virial[k] = totals[kSumVirial + k];
  }
  const double volume = box[0] * box[2] * box[5];
  UNROLL for (int d = 0; d < 3; ++d) virial[diagonal[d]] += settings.virialVolume / volume;
  UNROLL for (int k = 0; k < 6; ++k) pressure[k] = 2 * BRISK_BAR / volume * (kinetic[k] - virial[k]);

  if (task.record) {
    GLOBAL double* record = records + (*recordCount)++ * settings.recordLength;
    UNROLL for (int k = 0; k < kSumGroups; ++k) record[k] = totals[k];
    UNROLL for (int k = 0; k < 6; ++k) {
      record[kSumVirial + k] = virial[k];
      record[kSumKinetic + k] = kinetic[k];
      record[kRecordBox + k] = box[k];
      record[kRecordPressure + k] = pressure[k];
    }
    record[kRecordExchanged] = state[kStateExchanged];
    for (int g = 0; g < settings.temperatureGroups; ++g) {
      record[kRecordGroups + 2 * g] = (state[kStateGroups + 2 * g] + totals[kSumGroups + g]) / 2;
      record[kRecordGroups + 2 * g + 1] = state[kStateGroups + 2 * g + 1];
    }
  }

  UNROLL for (int k = 0; k < 6; ++k) state[kStateKinetic + k] = totals[kSumKinetic + k];
  for (int g = 0; g < settings.temperatureGroups; ++g) {
    const double energy = totals[kSumGroups + g];
    state[kStateGroups + 2 * g] = energy;
    if (!task.thermostat) continue;
    const bool coupled = baths[g].retained < 1 && energy > 0;
    const float factor =
        coupled ? (float)sqrt(rescaledEnergy(baths[g], energy, randomStream(settings.seed, step, g)) / energy) : 1;
    state[kStateGroups + 2 * g + 1] = thermostatFactors[g] = factor;
    state[kStateExchanged] += energy * (1 - (double)factor * factor);
  }

  for (int g = 0; g < settings.centreOfMassGroups; ++g) {
    GLOBAL const double* momentum = totals + kSumGroups + settings.temperatureGroups + 3 * g;
    const double scale = task.removeMotion && groupMasses[g] > 0 ? 1 / groupMasses[g] : 0;
    corrections[1 + g] =
        vec4((float)(scale * momentum[0]), (float)(scale * momentum[1]), (float)(scale * momentum[2]), 0);
  }

  double factors[3] = {1, 1, 1};
  if (task.barostat) {
    cellScaling(&settings, pressure, volume, randomStream(settings.seed, step, -1), factors);
    UNROLL for (int d = 0; d < 3; ++d) {
      if (!(factors[d] > 0.8 && factors[d] < 1.25)) {
        reportFailure(status, step, -1);
        factors[d] = 1;
      }
      state[kStateExchanged] += (factors[d] - 1) * pressure[diagonal[d]] * volume / BRISK_BAR;
    }
    UNROLL for (int k = 0; k < 6; ++k) {
      state[kStateEarlierBox + k] = box[k];
      state[kStateBox + k] = box[k] *= factors[columnOf[k]];
    }
    *cell = cellOf(box);
  }
  corrections[0] = vec4((float)(1 / factors[0]), (float)(1 / factors[1]), (float)(1 / factors[2]), 0);
}

END_KERNELS
