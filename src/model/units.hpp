#pragma once

#include "model/constants.h"

namespace brisk {

inline constexpr double kBoltzmann = BRISK_BOLTZMANN;               ///< kJ/mol/K
inline constexpr double kCoulombConstant = BRISK_COULOMB_CONSTANT;  ///< kJ nm/mol/e^2
inline constexpr double kBarPerEnergyDensity = BRISK_BAR;

}  // namespace brisk
