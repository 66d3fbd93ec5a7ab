// What the coupling and the update share.
#pragma once

#include "physics/cell.h"

BEGIN_KERNELS

/// For one temperature group. On a step with a thermostat or box friction B (a Triangle), a velocity v becomes
/// velocity * v + kick * (dt f / m - B v). A Langevin impulse then makes it damping * v + noise * N(0, 1) / sqrt(m).
WIDE_STRUCT(BathFactors) { float velocity, kick, damping, noise; };

/// `frozen` has a bit for each axis.
DEVICE float3 withoutFrozen(float3 v, int frozen) {
  return vec3(frozen & 1 ? 0 : v.x, frozen & 2 ? 0 : v.y, frozen & 4 ? 0 : v.z);
}

END_KERNELS
