// Physical constants (CODATA 2018) in units of nm, ps, K, e, bar and kJ/mol.
#pragma once

#define BRISK_PI 3.14159265358979323846
#define BRISK_BOLTZMANN 0.00831446261815324
#define BRISK_COULOMB_CONSTANT 138.935457644382
/// One kJ/mol/nm^3 in bar.
#define BRISK_BAR 16.6053906717385
