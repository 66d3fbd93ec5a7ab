#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/state.hpp"

namespace brisk {

/// What thermostat and barostat carry into a step, before either has acted for that step.
struct CouplingHistory {
  Matrix boxVelocity{};
  Matrix pressure{};                  ///< That which will push a piston, if the step before was one to do so.
  std::vector<double> bathFrictions;  ///< For each temperature group, one for each link of its chain, or one.
  std::vector<double> bathIntegrals;
  double exchangedEnergy = 0;  ///< What rescaling has taken so far, Nose-Hoover baths left out.
  /// Whether the frictions hold the earlier half of a centred push, where the run makes those. GROMACS makes none.
  bool isCentred = false;
};

/// Fractions of the box vectors, as integers.
using FixedPosition = std::array<std::int32_t, 3>;

/// What lets the engine that wrote it go on to the same bits. Plans follow from the moment at which they were made, and
/// lists from the last snapshot, so it holds those two moments, and the steps since the snapshot are done again.
struct ExactState {
  /// The start of a step, in the engine's own numbers.
  struct Moment {
    std::int64_t step = 0;
    std::vector<FixedPosition> positions;
    std::vector<double> coupling;
  };

  std::string engine;              ///< Names all that the bits depend on, besides the input.
  std::int64_t originStep = 0;     ///< Where the atoms last came from a file's rounded numbers,
  bool originConstrained = false;  ///< and whether they were taken as they were.
  Moment plan;
  double planTemperature = 0;
  std::vector<std::int32_t> listRoom;  ///< What the lists have grown to.
  Moment snapshot;
  std::vector<AtomVector> snapshotVelocities;
};

/// All that dynamics goes on from at the start of a step.
struct RunState {
  State atoms;
  bool fullStepVelocities = false;  ///< Velocity Verlet has already given them this step's first half kick.
  CouplingHistory coupling;
  std::vector<Vector> pullCentres;  ///< Of each pull group at the step before. Only GROMACS reads them.
  std::optional<ExactState> exact;
};

}  // namespace brisk
