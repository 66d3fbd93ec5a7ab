#pragma once

#include <array>
#include <optional>

#include "model/system.hpp"
#include "physics/pair_model.h"
#include "physics/split.hpp"

namespace brisk {

/// Without a split, the electrostatics are a reaction field.
[[nodiscard]] kernels::PairModel makePairModel(const RunParameters& parameters, const std::optional<Split>& split);

/// The pair part of a split without Lennard-Jones, in one flavour for all splits.
[[nodiscard]] kernels::PairModel makeCoulombModel(const Split& split, Modifier modifier);

/// The value and the first three derivatives of the Coulomb pair potential of unit charges at the cut-off.
[[nodiscard]] std::array<double, 4> coulombAtCutoff(const kernels::PairModel& model);

/// The Lennard-Jones interaction that the cut-off and the modifier leave out, for a homogeneous system.
/// The energy is energyVolume / V + selfEnergy, and each diagonal element of the virial is virialVolume / V.
struct DispersionTail {
  double energyVolume = 0;
  double selfEnergy = 0;
  double virialVolume = 0;
};
[[nodiscard]] DispersionTail dispersionTail(const System& system);

}  // namespace brisk
