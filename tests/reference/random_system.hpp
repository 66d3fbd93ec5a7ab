#pragma once

#include <cstdint>

#include "model/system.hpp"

namespace brisk::reference {

/// How the Lennard-Jones parameters of unlike atoms follow from those of like atoms.
enum class PairRule { kGeometric, kLorentzBerthelot, kArbitrary };

struct SystemRecipe {
  std::uint64_t seed = 1;
  int waters = 120;                ///< TIP3P with SETTLE. Its hydrogens have no Lennard-Jones.
  int ionPairs = 3;                ///< Each a cation and an anion.
  int netCharge = 0;               ///< Made of further ions.
  int chains = 3;                  ///< Neutral molecules of 16 atoms with every term that `listed` knows.
  bool constrainHydrogens = true;  ///< Gives the chains groups of one, two and three constraints in place of bonds.
  double boxLength = 2.4;          ///< Each diagonal element of the box is 1 to 1.25 times this.
  bool triclinic = true;           ///< Skewed by up to half a box length.
  bool scattered = false;          ///< Each atom is in a random one of 27 images. Otherwise molecules are whole.
  double cutoff = 0.9;
  CoulombMethod electrostatics = CoulombMethod::kPme;
  PairRule pairRule = PairRule::kLorentzBerthelot;
  double temperature = 300;
};

/// Chains, waters, cations and anions, in that order, at random places without overlaps; up to about 15 waters fit in a
/// cubic nanometre. The run parameters are those of 2 fs leap-frog steps without coupling or trajectories.
/// Positions satisfy the constraints. Velocities are drawn atom by atom and do not, so the run is no continuation.
[[nodiscard]] System randomSystem(const SystemRecipe& recipe);

}  // namespace brisk::reference
