#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "model/enum_table.hpp"
#include "model/run_parameters.hpp"
#include "model/state.hpp"
#include "model/term.hpp"

namespace brisk {

/// The potential energy by term, in kJ/mol.
struct PotentialEnergy {
  EnumTable<Term, double> listed;  ///< Term::kPair holds the LJ part of all 1-4 pairs.
  double pairCoulomb = 0;          ///< The Coulomb part of the 1-4 pairs.
  double lennardJones = 0;         ///< Within the cut-off.
  double dispersionCorrection = 0;
  double coulomb = 0;            ///< Within the cut-off, with the exclusion and self terms.
  double coulombReciprocal = 0;  ///< The mesh, with the net-charge term and the dipole correction.
  double lennardJonesReciprocal = 0;
  double pull = 0;

  [[nodiscard]] double total() const {
    return std::accumulate(listed.values.begin(), listed.values.end(), 0.0) + pairCoulomb + lennardJones +
           dispersionCorrection + coulomb + coulombReciprocal + lennardJonesReciprocal + pull;
  }
};

/// The share of two energy groups in the terms that are sums over pairs.
struct GroupPairEnergy {
  double coulomb = 0;
  double lennardJones = 0;
  double pairCoulomb = 0;
  double pairLennardJones = 0;
};

/// The raw result of one energy step. Units are nm, ps, K, bar and kJ/mol.
struct Observables {
  std::int64_t step = 0;
  double time = 0;
  Matrix box{};          ///< The box in which the forces were computed, before this step's scaling.
  Matrix boxVelocity{};  ///< Only with a barostat that has inertia.
  PotentialEnergy potential;
  /// For energy groups a <= b, at b (b + 1) / 2 + a. Empty with only one group.
  std::vector<GroupPairEnergy> groupPairs;
  double restraintViolation = 0;     ///< The sum over the distance restraints.
  Matrix kinetic{};                  ///< Sum of m v v / 2, at the full step.
  std::vector<double> temperatures;  ///< One for each temperature group, coupled or not.
  std::vector<double>
      thermostatScaling;              ///< This step's factor on each group's velocities, with a rescaling thermostat.
  std::vector<double> bathFrictions;  ///< With Nose-Hoover, each group's friction coefficient in 1/ps,
  std::vector<double> bathIntegrals;  ///< and its integral over time. A chain has one of each for every link.
  Matrix virial{};                    ///< -(sum of r F) / 2, with constraints and the dispersion correction.
  Matrix pressure{};                  ///< 2 (kinetic - virial) / volume.
  Vector dipole{};                    ///< In e nm. Only with the slab or the surface correction.
  double dispersionPressure = 0;      ///< The dispersion correction's share of the scalar pressure.
  double couplingEnergy = 0;          ///< The conserved energy less the total: what the baths have taken so far.
  double constraintDeviation = 0;     ///< RMS relative error of the constraints, SETTLE left out.
  Lambdas derivatives;                ///< dH/dlambda, by each component alone.
  std::vector<double> energyDifferences;  ///< H in each of the foreign states less H, where the schedule has a row.
};

/// The pull coordinates at one step, in nm or degrees.
struct PullFrame {
  struct Coordinate {
    double value = 0;
    double reference = 0;
    double force = 0;             ///< Per nm or radian.
    std::vector<Vector> vectors;  ///< One for each two groups.
    std::vector<Vector> centres;  ///< One for each group.
  };
  std::int64_t step = 0;
  double time = 0;
  std::vector<Coordinate> coordinates;
};

/// How a minimisation ended.
struct MinimisationSummary {
  enum class End { kConverged, kOutOfSteps, kOutOfPrecision };
  End end = End::kConverged;
  std::int64_t steps = 0;  ///< The starting structure counts as one.
  double energy = 0;
  double largestForce = 0;
  int atom = 0;  ///< The one with that force.
  double rmsForce = 0;
};

}  // namespace brisk
