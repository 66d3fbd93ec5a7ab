// The shortest periodic image of a vector of any length, in any box.
#pragma once

#include "physics/cell.h"

BEGIN_KERNELS

DEVICE float3 shortenedBy(float3 r, float3 edge, float turns) { return scaleAdd(-floor(turns + 0.5F), edge, r); }

DEVICE float3 nearestImage(float3 r, Triangle toLength) {
  const float unit = (float)(1 << kFractionBits);
  const float3 a = unit * vec3(toLength.xx, 0, 0), b = unit * vec3(toLength.yx, toLength.yy, 0);
  const float3 c = unit * vec3(toLength.zx, toLength.zy, toLength.zz);
  r = shortenedBy(r, c, r.z / c.z);
  r = shortenedBy(r, b, r.y / b.y);
  r = shortenedBy(r, a, r.x / a.x);
  // No lattice vector is shorter than the least diagonal element, so within half of that there is no nearer image.
  const float least = lesser(a.x, lesser(b.y, c.z));
  if (4 * inner(r, r) <= least * least) return r;
  float3 best = r;
  for (int layer = -1; layer <= 1; ++layer) {
    const float3 inLayer = scaleAdd((float)layer, c, r);
    for (int row = -1; row <= 1; ++row) {
      const float3 inRow = shortenedBy(inLayer, b, inLayer.y / b.y + (float)row);
      const float3 image = shortenedBy(inRow, a, inRow.x / a.x);
      if (inner(image, image) < inner(best, best)) best = image;
    }
  }
  return best;
}

END_KERNELS
