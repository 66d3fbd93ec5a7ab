// Virtual sites. A site lies at an offset from its first parent, and r are the arms from there to the other parents.
#pragma once

#include "physics/cell.h"

BEGIN_KERNELS

/// u(r) is r over its length. For the first two kinds, r0 is the weighted sum of any number of arms.
enum {
  kLinearSite,      ///< r0
  kDistanceSite,    ///< a u(r0)
  kAngleSite,       ///< a u(r0) + b u(the part of r1 normal to r0)
  kOutOfPlaneSite,  ///< a r0 + b r1 + c r0 x r1
  kNormalSite       ///< c u((a r1 - r0) x (b r2 - r0))
};

STRUCT(SiteShape) {
  int kind;
  float a, b, c;
};

STRUCT(Arms) { float3 r0, r1, r2; };

DEVICE float3 withLength(float size, float3 r) { return size * inverseRoot(inner(r, r)) * r; }
DEVICE float3 normalPart(float3 v, float3 axis) { return scaleAdd(-inner(v, axis) / inner(axis, axis), axis, v); }
/// The force on r that a force on withLength(size, r) amounts to.
DEVICE float3 forceBeforeScaling(float size, float3 r, float3 force) {
  return size * inverseRoot(inner(r, r)) * normalPart(force, r);
}

DEVICE float3 siteOffset(SiteShape s, Arms r) {
  switch (s.kind) {
    case kLinearSite:
      return r.r0;
    case kDistanceSite:
      return withLength(s.a, r.r0);
    case kAngleSite:
      return withLength(s.a, r.r0) + withLength(s.b, normalPart(r.r1, r.r0));
    case kOutOfPlaneSite:
      return scaleAdd(s.a, r.r0, scaleAdd(s.b, r.r1, s.c * outer(r.r0, r.r1)));
    default:
      return withLength(s.c, outer(s.a * r.r1 - r.r0, s.b * r.r2 - r.r0));
  }
}

/// A site at `offset` from `origin`, in the periodic image nearest to where it was, as the pair lists expect.
DEVICE int4 placedSite(int4 site, int4 origin, float3 offset, Triangle toFraction) {
  const int4 target = displaced(origin, offset, toFraction);
  return ints4(wrappingAdd(site.x, nearestDifference(target.x, site.x)),
               wrappingAdd(site.y, nearestDifference(target.y, site.y)),
               wrappingAdd(site.z, nearestDifference(target.z, site.z)), site.w);
}

/// The forces on the arms that do the same work as a force on the offset.
DEVICE Arms forcesOnArms(SiteShape s, Arms r, float3 force) {
  const float3 zero = vec3(0, 0, 0);
  Arms f = {force, zero, zero};
  if (s.kind == kDistanceSite || s.kind == kAngleSite) f.r0 = forceBeforeScaling(s.a, r.r0, force);
  if (s.kind == kAngleSite) {
    const float perSquare = 1 / inner(r.r0, r.r0), along = inner(r.r1, r.r0) * perSquare;
    const float3 normal = normalPart(r.r1, r.r0), onNormal = forceBeforeScaling(s.b, normal, force);
    f.r1 = normalPart(onNormal, r.r0);
    f.r0 = f.r0 - along * f.r1 - inner(onNormal, r.r0) * perSquare * normal;
  } else if (s.kind == kOutOfPlaneSite) {
    f.r0 = scaleAdd(s.a, force, s.c * outer(r.r1, force));
    f.r1 = scaleAdd(s.b, force, s.c * outer(force, r.r0));
  } else if (s.kind == kNormalSite) {
    const float3 p = s.a * r.r1 - r.r0, q = s.b * r.r2 - r.r0, onNormal = forceBeforeScaling(s.c, outer(p, q), force);
    const float3 onP = outer(q, onNormal), onQ = outer(onNormal, p);
    f.r0 = -(onP + onQ);
    f.r1 = s.a * onP;
    f.r2 = s.b * onQ;
  }
  return f;
}

END_KERNELS
