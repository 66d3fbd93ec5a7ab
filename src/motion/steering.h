// What the coupling leaves in device memory for the next update.
#pragma once

#include "physics/cell.h"

BEGIN_KERNELS

/// For one temperature group. On a step with a thermostat or box friction B (a Triangle), a velocity v becomes
/// velocity * v + kick * (dt f / m - B v). A Langevin impulse then makes it damping * v + noise * N(0, 1) / sqrt(m).
WIDE_STRUCT(BathFactors) { float velocity, kick, damping, noise; };

END_KERNELS
