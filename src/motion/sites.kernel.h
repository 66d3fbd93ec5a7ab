// Virtual sites of any kind, one to a thread. A launch takes sites that do not depend on each other.
#pragma once

#include "atoms/sums.h"
#include "physics/site_formulas.h"

BEGIN_KERNELS

STRUCT(Parent) {
  int atom;
  float weight;  ///< For the kinds that have weights. Those of a linear site sum to 1.
};

STRUCT(Site) {
  SiteShape shape;
  int atom;
  int firstParent, parents;
};

/// Counts the vector from the first parent to parent k towards the arms.
DEVICE void addArm(Arms* arms, int kind, int k, float weight, float3 r) {
  if (kind <= kDistanceSite) {
    arms->r0 = scaleAdd(weight, r, arms->r0);
  } else if (k == 1) {
    arms->r0 = r;
  } else if (k == 2) {
    arms->r1 = r;
  } else {
    arms->r2 = r;
  }
}

DEVICE Arms armsOfSite(Site site, GLOBAL const Parent* parents, GLOBAL const int* slotOf, GLOBAL const int4* positions,
                       Triangle toLength) {
  const int4 origin = positions[slotOf[parents[0].atom]];
  Arms arms = {vec3(0, 0, 0), vec3(0, 0, 0), vec3(0, 0, 0)};
  for (int k = 1; k < site.parents; ++k) {
    addArm(&arms, site.shape.kind, k, parents[k].weight,
           separation(positions[slotOf[parents[k].atom]], origin, toLength));
  }
  return arms;
}

/// Per site. Velocities serve the output alone.
ITEM_KERNEL(buildSites, int setPositions, int setVelocities, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const Site* RESTRICT sites, GLOBAL const Parent* RESTRICT allParents,
            GLOBAL const int* RESTRICT slotOf, GLOBAL int4* RESTRICT positions, GLOBAL float4* RESTRICT velocities) {
  BEGIN_ITEM;
  const Site site = sites[item];
  GLOBAL const Parent* parents = allParents + site.firstParent;
  const Cell box = *cell;
  const int slot = slotOf[site.atom], origin = slotOf[parents[0].atom];
  const Arms arms = armsOfSite(site, parents, slotOf, positions, box.toLength);
  if (setPositions) {
    positions[slot] = placedSite(positions[slot], positions[origin], siteOffset(site.shape, arms), box.toFraction);
  }
  if (!setVelocities) return;

  // The velocity along an axis is the power of a unit force along it.
  const float3 v = xyz(velocities[origin]);
  Arms rates = {vec3(0, 0, 0), vec3(0, 0, 0), vec3(0, 0, 0)};
  for (int k = 1; k < site.parents; ++k) {
    addArm(&rates, site.shape.kind, k, parents[k].weight, xyz(velocities[slotOf[parents[k].atom]]) - v);
  }
  float power[3];
  UNROLL for (int d = 0; d < 3; ++d) {
    const Arms f = forcesOnArms(site.shape, arms, vec3(d == 0 ? 1 : 0, d == 1 ? 1 : 0, d == 2 ? 1 : 0));
    power[d] = inner(f.r0, rates.r0) + inner(f.r1, rates.r1) + inner(f.r2, rates.r2);
  }
  velocities[slot] = withW(v + vec3(power[0], power[1], power[2]), 0);
}

/// Per site: hands its force to its parents.
ITEM_KERNEL(spreadSites, ForceLayout layout, int measure, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const Site* RESTRICT sites, GLOBAL const Parent* RESTRICT allParents,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions, GLOBAL int* RESTRICT forces,
            GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const Site site = sites[item];
  GLOBAL const Parent* parents = allParents + site.firstParent;
  const int slot = slotOf[site.atom];
  const float3 force = readForce(forces, layout, slot);
  checkForceUnits(FORCE_UNITS * largestMagnitude(force), status);
  clearForce(forces, layout, slot);
  const Arms r = armsOfSite(site, parents, slotOf, positions, cell->toLength), f = forcesOnArms(site.shape, r, force);
  float3 rest = force;
  for (int k = 1; k < site.parents; ++k) {
    const float3 share = site.shape.kind <= kDistanceSite ? parents[k].weight * f.r0
                         : k == 1                         ? f.r0
                         : k == 2                         ? f.r1
                                                          : f.r2;
    addForce(forces, layout, slotOf[parents[k].atom], share, status);
    rest = rest - share;
  }
  addForce(forces, layout, slotOf[parents[0].atom], rest, status);
  if (!measure || site.shape.kind == kLinearSite) return;

  // The force terms took the virial with the force at the site.
  Triangle virial = {0, 0, 0, 0, 0, 0};
  virial = addProduct(addProduct(virial, 0.5F, siteOffset(site.shape, r), force), -0.5F, r.r0, f.r0);
  addTensorSum(sums, item, kSumVirial, addProduct(addProduct(virial, -0.5F, r.r1, f.r1), -0.5F, r.r2, f.r2));
}

END_KERNELS
