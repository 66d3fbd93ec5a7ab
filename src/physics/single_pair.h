// The formulas of physics/pair_formulas.h for one pair at a time, in single precision.
#pragma once

#include "physics/pair_model.h"

BEGIN_KERNELS

typedef float Real;
DEVICE Real broadcast(float x) { return x; }
#include "physics/pair_formulas.h"

END_KERNELS
