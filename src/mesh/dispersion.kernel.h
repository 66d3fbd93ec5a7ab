#pragma once

#include "mesh/mesh_layout.h"

BEGIN_KERNELS

/// Per slot: its position, with its type's weight in place of the charge.
ITEM_KERNEL(weighAtoms, GLOBAL const int4* RESTRICT positions, GLOBAL const ushort* RESTRICT types,
            GLOBAL const float* RESTRICT weights, GLOBAL int4* RESTRICT sources) {
  BEGIN_ITEM;
  const int4 position = positions[item];
  sources[item] = ints4(position.x, position.y, position.z, floatBits(weights[types[item]]));
}

END_KERNELS
