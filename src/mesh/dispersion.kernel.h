#pragma once

#include "mesh/mesh_layout.h"

BEGIN_KERNELS

/// Per slot: its type's weight.
ITEM_KERNEL(weighAtoms, GLOBAL const ushort* RESTRICT types, GLOBAL const float* RESTRICT weights,
            GLOBAL float* RESTRICT strengths) {
  BEGIN_ITEM;
  strengths[item] = weights[types[item]];
}

END_KERNELS
