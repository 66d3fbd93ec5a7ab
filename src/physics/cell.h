// Positions are fixed-point fractions of the box vectors, 2^30 to a box. Their precision is the same everywhere,
// scaling the box scales them, and arithmetic modulo 2^32 tells four periodic images along each vector apart.
#pragma once

#include "device/dialect.h"

BEGIN_KERNELS

enum { kFractionBits = 30, kFractionMask = (1 << kFractionBits) - 1 };

/// A lower triangular matrix whose rows are vectors, or the lower half of a symmetric one.
STRUCT(Triangle) { float xx, yx, yy, zx, zy, zz; };

WIDE_STRUCT(Cell) {
  Triangle toLength;    ///< The box over 2^30.
  Triangle toFraction;  ///< Its inverse.
};

/// The row vector v times m.
DEVICE float3 transform(float3 v, Triangle m) {
  return vec3(mulAdd(v.x, m.xx, mulAdd(v.y, m.yx, v.z * m.zx)), mulAdd(v.y, m.yy, v.z * m.zy), v.z * m.zz);
}

/// m times the column vector v.
DEVICE float3 transformBack(Triangle m, float3 v) {
  return vec3(m.xx * v.x, mulAdd(m.yx, v.x, m.yy * v.y), mulAdd(m.zx, v.x, mulAdd(m.zy, v.y, m.zz * v.z)));
}

/// The periodic box, in nm, given as the six numbers of a Triangle.
DEVICE Cell cellOf(const double* box) {
  const double unit = 1 << kFractionBits;
  const double xx = box[0] / unit, yx = box[1] / unit, yy = box[2] / unit;
  const double zx = box[3] / unit, zy = box[4] / unit, zz = box[5] / unit;
  const Cell cell = {{(float)xx, (float)yx, (float)yy, (float)zx, (float)zy, (float)zz},
                     {(float)(1 / xx), (float)(-yx / (xx * yy)), (float)(1 / yy),
                      (float)((yx * zy - zx * yy) / (xx * yy * zz)), (float)(-zy / (yy * zz)), (float)(1 / zz)}};
  return cell;
}

DEVICE float3 lengthOf(int x, int y, int z, Triangle toLength) {
  return transform(vec3((float)x, (float)y, (float)z), toLength);
}

/// In nm, within the box that the box vectors span.
DEVICE float3 placeOf(int4 position, Triangle toLength) {
  return lengthOf(position.x & kFractionMask, position.y & kFractionMask, position.z & kFractionMask, toLength);
}

DEVICE int wrappingAdd(int a, int b) { return (int)((uint)a + (uint)b); }
DEVICE int wrappingDifference(int a, int b) { return (int)((uint)a - (uint)b); }
/// a - b, brought within half a box.
DEVICE int nearestDifference(int a, int b) { return (int)(((uint)a - (uint)b) << 2) >> 2; }

/// The vector from b to a in nm, for atoms nearer than half of each of the box's heights.
DEVICE float3 separation(int4 a, int4 b, Triangle toLength) {
  return lengthOf(nearestDifference(a.x, b.x), nearestDifference(a.y, b.y), nearestDifference(a.z, b.z), toLength);
}

/// A position moved by less than two boxes.
DEVICE int4 displaced(int4 position, float3 by, Triangle toFraction) {
  const float3 d = transform(by, toFraction);
  return ints4(wrappingAdd(position.x, roundToInt(d.x)), wrappingAdd(position.y, roundToInt(d.y)),
               wrappingAdd(position.z, roundToInt(d.z)), position.w);
}

END_KERNELS
