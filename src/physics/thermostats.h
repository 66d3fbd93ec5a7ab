// Thermostats, for one temperature group. Energies are kinetic, in kJ/mol.
#pragma once

#include "physics/random.h"

BEGIN_KERNELS

enum { kNoThermostat, kBerendsenThermostat, kRescalingThermostat, kNoseHooverThermostat, kChainThermostat };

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

/// A Nose-Hoover chain (Martyna, Klein and Tuckerman 1992) is an array with these two numbers for each link.
enum { kLinkFriction, kLinkIntegral, kLinkLength };

/// Advances the friction of one link. It is driven by the kinetic energy of the link before it, or of the atoms, and
/// damped by the link after it. Every link has a mass of kT / frequency^2 for each degree of freedom that it acts on.
DEVICE void pushLink(GLOBAL double* chain, int links, int link, double degreesOfFreedom, double frequency, double heat,
                     double time) {
  GLOBAL double* friction = chain + link * kLinkLength + kLinkFriction;
  const double before = link == 0 ? 0 : friction[-kLinkLength], square = frequency * frequency;
  const double drive = link == 0 ? square * (heat - 1) : (link == 1 ? degreesOfFreedom : 1) * before * before - square;
  const double kept = link + 1 < links ? exp(-friction[kLinkLength] * time / 2) : 1;
  *friction = (*friction * kept + drive * time) * kept;
}

/// Advances a chain by half the coupling period, and returns the factor on the velocities. The symmetric splitting is
/// repeated with Yoshida's three weights, which makes it of fourth order.
DEVICE double chainFactor(Bath bath, double period, double temperature, double energy, int links,
                          GLOBAL double* chain) {
  const int rounds = 3;
  const double outerWeight = 1.3512071919596578, frequency = 2 * BRISK_PI * bath.rate / period;
  const double heat = energy / thermalEnergy(bath, temperature);
  double factor = 1;
  for (int stage = 0; stage < 3 * rounds; ++stage) {
    const double time = (stage % 3 == 1 ? 1 - 2 * outerWeight : outerWeight) * period / (2 * rounds);
    for (int link = links - 1; link >= 0; --link) {
      pushLink(chain, links, link, bath.degreesOfFreedom, frequency, heat * factor * factor, time / 2);
    }
    factor *= exp(-time * chain[kLinkFriction]);
    for (int link = 0; link < links; ++link) {
      chain[link * kLinkLength + kLinkIntegral] += time * chain[link * kLinkLength + kLinkFriction];
      pushLink(chain, links, link, bath.degreesOfFreedom, frequency, heat * factor * factor, time / 2);
    }
  }
  return factor;
}

END_KERNELS
