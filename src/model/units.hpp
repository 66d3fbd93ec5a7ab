#pragma once

namespace brisk {

inline constexpr double kBoltzmann = 0.00831446261815324;       ///< kJ/mol/K
inline constexpr double kCoulombConstant = 138.93545764438198;  ///< 1 / (4 pi epsilon0), in kJ/mol nm/e^2
inline constexpr double kBarPerEnergyDensity = 16.6053906717;   ///< 1 kJ/mol/nm^3, in bar

}  // namespace brisk
