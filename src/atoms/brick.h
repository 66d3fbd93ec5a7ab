// Where an atom is in the brick of atoms/layout.h. That follows from its position and the box alone, so all ranks
// agree.
#pragma once

#include "atoms/layout.h"

BEGIN_KERNELS

STRUCT(InBrick) {
  int4 position;
  float3 place;  ///< In nm.
};

DEVICE InBrick intoBrick(int4 position, Triangle m) {
  const float unit = (float)(1 << kFractionBits);
  const int x = position.x & kFractionMask, y = position.y & kFractionMask, z = position.z & kFractionMask;
  float3 r = lengthOf(x, y, z, m);
  const float turnsY = floor(r.y / (unit * m.yy));
  r = scaleAdd(-turnsY * unit, vec3(m.yx, m.yy, 0), r);
  const float turnsX = floor(r.x / (unit * m.xx));
  r.x -= turnsX * unit * m.xx;
  const InBrick moved = {ints4(wrappingDifference(x, (int)((uint)(int)turnsX << kFractionBits)),
                               wrappingDifference(y, (int)((uint)(int)turnsY << kFractionBits)), z, position.w),
                         r};
  return moved;
}

/// `toLength` is the diagonal element of that matrix for the axis.
DEVICE int cellIndex(float coordinate, float toLength, int cells) {
  return clampInt((int)(coordinate / ((float)(1 << kFractionBits) * toLength) * (float)cells), 0, cells - 1);
}

DEVICE int columnOf(Grid grid, float3 place, Triangle m) {
  return cellIndex(place.y, m.yy, grid.columnsY) * grid.columnsX + cellIndex(place.x, m.xx, grid.columnsX);
}

END_KERNELS
