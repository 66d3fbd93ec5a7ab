// Thermostats, for one temperature group. Energies are kinetic, in kJ/mol.
#pragma once

#include "physics/random.h"

BEGIN_KERNELS

enum { kNoThermostat, kBerendsenThermostat, kRescalingThermostat, kNoseHooverThermostat };

STRUCT(SchedulePoint) { double time, temperature; };

STRUCT(Bath) {
  double degreesOfFreedom;
  double rate;             ///< The coupling period over the coupling time; 0 if the group is not coupled.
  double retained;         ///< exp(-rate): the share of the energy that stochastic rescaling keeps.
  double inverseInertia;   ///< Of a Nose-Hoover bath: (2 pi / tau)^2 over the first reference temperature.
  double damping;          ///< Of Langevin dynamics: exp(-dt / tau).
  int firstPoint, points;  ///< The schedule of the reference temperature. One point makes it constant.
  int periodic;
};

DEVICE double referenceTemperature(Bath bath, GLOBAL const SchedulePoint* schedules, double time) {
  GLOBAL const SchedulePoint* point = schedules + bath.firstPoint;
  GLOBAL const SchedulePoint* last = point + bath.points - 1;
  if (bath.periodic && last->time > 0) time -= floor(time / last->time + 1e-7) * last->time;
  while (point != last && time > point[1].time) ++point;
  if (point == last) return point->temperature;
  const double span = point[1].time - point->time, share = span > 0 ? (time - point->time) / span : 1;
  const double temperature = point->temperature + share * (point[1].temperature - point->temperature);
  return temperature > 0 ? temperature : 0;
}

DEVICE double thermalEnergy(Bath bath, double temperature) {
  return BRISK_BOLTZMANN * temperature * bath.degreesOfFreedom / 2;
}

/// The factor on the velocities from stochastic rescaling (Bussi, Donadio and Parrinello 2007).
DEVICE double rescalingFactor(Bath bath, double temperature, double energy, uint64 random) {
  const double share = (1 - bath.retained) * BRISK_BOLTZMANN * temperature / 2;
  const double along = sqrt(bath.retained * energy) + sqrt(share) * drawNormal(&random);
  return sqrt((along * along + share * drawChiSquared(&random, bath.degreesOfFreedom - 1)) / energy);
}

/// The factor from weak coupling (Berendsen and others 1984), kept within 0.8 and 1.25.
DEVICE double weakCouplingFactor(Bath bath, double temperature, double energy) {
  const double square = 1 + bath.rate * (thermalEnergy(bath, temperature) / energy - 1);
  return square < 0.64 ? 0.8 : square > 1.5625 ? 1.25 : sqrt(square);
}

/// The rate of change of a Nose-Hoover bath's friction coefficient.
DEVICE double frictionRate(Bath bath, double temperature, double energy) {
  return bath.inverseInertia * (2 * energy / (BRISK_BOLTZMANN * bath.degreesOfFreedom) - temperature);
}

/// What a Nose-Hoover bath adds to the conserved energy. `integral` is that of its friction over time.
DEVICE double noseHooverEnergy(Bath bath, double temperature, double friction, double integral) {
  if (bath.inverseInertia == 0) return 0;
  return BRISK_BOLTZMANN * bath.degreesOfFreedom *
         (friction * friction / (2 * bath.inverseInertia) + integral * temperature);
}

END_KERNELS
