#pragma once

#include <cstdint>
#include <string_view>

#include "model/run_parameters.hpp"

// What the writer and the reader of checkpoints share. A file is, in XDR:
//
//   header         sizes, the step, and for each section a bit for every entry that it has
//   state          most entries are lists: a count, a type, the values
//   kinetic        energies that follow from the velocities; Brisk neither writes nor needs them
//   energy history
//   output files
//   two trees      of named values: GROMACS's modules, and the state again if its modular simulator runs the input
//   a closing number
//
// Brisk then adds: kBlockName, the block's version, the ExactState, and the digest of all bytes before that digest.
// The name, the version and the digest keep their places in every version, so any release can open any checkpoint.

namespace brisk::cpt {

inline constexpr std::int32_t kOpening = 171817, kClosing = 171819;
inline constexpr std::string_view kBlockName = "Brisk exact state";
/// Version 1 has the same layout, but its Nose-Hoover frictions are GROMACS's: see CouplingHistory::isCentred.
inline constexpr std::int32_t kBlockVersion = 2;

/// The versions of GROMACS's layout.
enum Version {
  kOldest = 20,  // GROMACS 2019
  kModuleTree = 21,
  kSimulatorTree = 22,
  kNewest = 23,  // GROMACS 2024 to 2026
};

enum ValueType { kInt, kFloat, kDouble };

enum StateEntry {
  kLambdas = 0,
  kBox = 1,
  kRelativeBox = 2,
  kBoxVelocity = 3,
  kPreviousPressure = 4,
  kBathIntegrals = 5,
  kThermostatWork = 6,
  kPositions = 7,
  kVelocities = 8,
  kBathFrictions = 18,
  kLambdaState = 24,
  kBarostatWork = 27,
  kPullCentres = 28,
};

enum EnergyEntry {
  kTermCount,
  kSquaredDeviations,
  kSumsSinceFrame,
  kSamplesSinceFrame,
  kSums,
  kSamples,
  kStepsSinceFrame,
  kSteps,
  kLambdaColumnCount,
  kLambdaColumns,
  kLambdaStartTime,
  kLambdaStart,
  kEnergyEntryCount
};

[[nodiscard]] constexpr std::uint32_t bit(int entry, bool present = true) { return present ? 1U << entry : 0; }

/// The entries that follow from the kinds of thermostat and barostat.
[[nodiscard]] inline std::uint32_t couplingEntries(Thermostat thermostat, Barostat barostat) {
  const bool chain = thermostat == Thermostat::kNoseHoover;
  return bit(kBathIntegrals, chain) | bit(kBathFrictions, chain) |
         bit(kThermostatWork, thermostat == Thermostat::kVelocityRescale || thermostat == Thermostat::kBerendsen) |
         bit(kBoxVelocity, barostat == Barostat::kParrinelloRahman) |
         bit(kBarostatWork, barostat == Barostat::kBerendsen || barostat == Barostat::kCellRescale);
}

/// -1 for one that has no checkpoints.
[[nodiscard]] inline std::int32_t numberOf(Integrator integrator) {
  return integrator == Integrator::kLeapFrog         ? 0
         : integrator == Integrator::kStochastic     ? 9
         : integrator == Integrator::kVelocityVerlet ? 10
                                                     : -1;
}

}  // namespace brisk::cpt
