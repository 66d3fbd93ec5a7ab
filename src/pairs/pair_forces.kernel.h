// The pair forces. A work-group copies one tile's stage into local memory, and each of its sub-groups takes rows: the
// cluster's 8 atoms stay in registers while every lane brings one neighbour. Forces gather as integers in local memory
// and go to global memory once. See pairs/list_layout.h for the lists.
//
// Device constants: the fields of PairFlavour in capitals, MEASURE for energies and the virial, WIDE for 64-bit sums.
#pragma once

#include "pairs/list_layout.h"
#include "physics/pair_model.h"

BEGIN_KERNELS

STRUCT(PairTask) {
  ListShape shape;
  ForceLayout forceLayout;
  int typeCount;
  int prune;    ///< Rebuild the rows first.
  int measure;  ///< Sum energies and the virial.
};

#if DEVICE_CODE

typedef float Real;
DEVICE Real broadcast(float x) { return x; }
#include "physics/pair_formulas.h"

#if WIDE
typedef int64 Sum;
DEVICE void addLocal(LOCAL Sum* to, float units) { localAddLong(to, roundToLong(units)); }
#else
typedef int Sum;
DEVICE void addLocal(LOCAL Sum* to, float units) { localAddInt(to, roundToInt(units)); }
#endif

STRUCT(Stage) {
  LOCAL float4* atoms;  ///< Position from the group's origin, and charge.
  LOCAL Sum* forces;    ///< Three for each atom.
  LOCAL uchar* exclusions;
  LOCAL ushort* types;
  Tile tile;
};

/// One lane's share of a row.
STRUCT(Cluster) {
  int index;
  float4 atoms[kClusterSize];  ///< The charge is multiplied by FORCE_UNITS, as the Lennard-Jones table is.
  float forceX[kClusterSize], forceY[kClusterSize], forceZ[kClusterSize];
  float coulomb, lennardJones;
};

DEVICE uint exclusionsOf(const Stage* stage, int cluster, int j) {
  return j < stage->tile.specialEnd ? stage->exclusions[j * kGroupClusters + cluster] : 0;
}

/// Appends j to the row in the lanes that keep it, and returns their votes.
DEVICE uint append(SubGroup subGroup, int lane, bool keep, int j, GLOBAL ushort* entries, int capacity, int* count) {
  const uint votes = vote(subGroup, keep);
  const int at = *count + voteCount(votes & ((1U << lane) - 1));
  if (keep && at < capacity) entries[at] = (ushort)j;
  *count += voteCount(votes);
  return votes;
}

/// `ownEnd` is the number of the group's own atoms that this tile pairs up.
DEVICE Row pruneRow(SubGroup subGroup, int lane, const Stage* stage, ListShape shape, int cluster, int ownEnd,
                    GLOBAL ushort* entries, GLOBAL int* status) {
  // |xi - xj|^2 = |xi|^2 - 2 xi.xj + |xj|^2 takes three operations a pair.
  float4 own[kClusterSize];
  Row row = {0, 0, 0, 0};
  UNROLL for (int i = 0; i < kClusterSize; ++i) {
    const float3 position = xyz(stage->atoms[cluster * kClusterSize + i]);
    own[i] = withW(-2.0F * position, inner(position, position));
    row.lennardJonesAtoms += stage->types[cluster * kClusterSize + i] != 0;
  }
  for (int j = lane; j - lane < stage->tile.specialEnd; j += kLanes) {
    const bool listed = j >= kGroupSize || (j >= cluster * kClusterSize && j < ownEnd);
    append(subGroup, lane, listed && exclusionsOf(stage, cluster, j) != 0, j, entries, shape.row, &row.count);
  }
  row.maskedEnd = row.count;
  for (int j = lane; j - lane < stage->tile.count; j += kLanes) {
    const float3 position = xyz(stage->atoms[j]);
    float nearest = 1e30F;
    UNROLL for (int i = 0; i < kClusterSize; ++i) {
      nearest = lesser(
          nearest, mulAdd(own[i].x, position.x, mulAdd(own[i].y, position.y, mulAdd(own[i].z, position.z, own[i].w))));
    }
    bool keep = nearest + inner(position, position) < shape.innerRadius * shape.innerRadius;
    if (j - lane < stage->tile.specialEnd) {
      keep = keep && (j >= kGroupSize || (j >= cluster * kClusterSize && j < ownEnd)) &&
             exclusionsOf(stage, cluster, j) == 0;
    }
    const int before = row.count;
    const uint votes = append(subGroup, lane, keep, j, entries, shape.row, &row.count);
    const int lennardJonesLanes = stage->tile.lennardJonesEnd - (j - lane);
    if (lennardJonesLanes > 0) {
      row.lennardJonesEnd = before + voteCount(votes << (kLanes - min(lennardJonesLanes, (int)kLanes)));
    }
  }
  // The force loop reads one batch ahead.
  const int padded = (row.count + kLanes - 1) & -kLanes;
  if (lane == 0 && padded + kLanes > shape.row) atomicMaxInt(status + kNeededRow, padded + kLanes);
  if (padded + kLanes > shape.row) row.maskedEnd = row.lennardJonesEnd = row.count = 0;
  if (row.count > 0 && row.count + lane < padded) entries[row.count + lane] = (ushort)(stage->tile.count + lane);
  return row;
}

/// One neighbour against the cluster, whose first `lennardJonesAtoms` may have Lennard-Jones parameters. A neighbour
/// in the cluster itself meets each partner twice, so it takes no force and half of the energy; its meeting with
/// itself gives the self energy.
DEVICE void interact(const PairModel* model, const Stage* stage, GLOBAL const float2* RESTRICT table, int typeCount,
                     Cluster* cluster, int j, const int lennardJonesAtoms, const bool masked) {
  const PairFlavour flavour = {DEGREE, CENTRED, FORCE_VANISHES, MESH, LENNARD_JONES, TWIN_RANGE};
  const float4 other = stage->atoms[j];
  const uint exclusions = masked ? exclusionsOf(stage, cluster->index, j) : 0;
  const uint tableRow = lennardJonesAtoms > 0 ? (uint)stage->types[j] * (uint)typeCount : 0;
  float3 force = vec3(0, 0, 0);
  float coulomb = 0, lennardJones = 0;
  UNROLL for (int i = 0; i < kClusterSize; ++i) {
    const float3 d = xyz(cluster->atoms[i]) - xyz(other);
    // The tiny term keeps 1/r finite for atoms that coincide but do not interact.
    const float distance2 = mulAdd(d.x, d.x, mulAdd(d.y, d.y, mulAdd(d.z, d.z, 1e-12F)));
    const bool inside = distance2 < model->cutoffSquared, excluded = exclusions >> i & 1;
    // Where the force is 0 at the cut-off, clamping the distance is cheaper than testing it.
    const bool clamped = flavour.forceVanishes && !masked && i >= lennardJonesAtoms;
    const float r2 = clamped ? lesser(distance2, model->cutoffSquared) : distance2;
    const float plainInverse = inverseRoot(r2), inverse = excluded ? 0 : plainInverse;
    const float charges = cluster->atoms[i].w * other.w;
    float scalar = charges * coulombForce(model, flavour, r2, inverse);
    if (i < lennardJonesAtoms) {
      const float2 c = table[tableRow + stage->types[cluster->index * kClusterSize + i]];
      const bool reaches = flavour.twinRange ? r2 < model->lennardJonesCutoffSquared : inside;
      const float both = addLennardJonesForce(model, flavour, c.x, c.y, r2, inverse, scalar);
      scalar = flavour.twinRange && !reaches ? scalar : both;
      if (MEASURE)
        lennardJones += reaches && !excluded ? lennardJonesPotential(model, flavour, c.x, c.y, r2, inverse) : 0;
    }
    const float beyond = flavour.mesh && excluded ? -charges * plainInverse : 0;
    if (!clamped) scalar = inside ? scalar : masked ? beyond * plainInverse * plainInverse : 0;
    if (MEASURE) {
      const float direct = excluded ? 0 : inverse - model->coulombShift;
      coulomb += inside ? charges * (direct + smoothCoulombPotential(model, flavour, r2)) : beyond;
    }
    cluster->forceX[i] = mulAdd(scalar, d.x, cluster->forceX[i]);
    cluster->forceY[i] = mulAdd(scalar, d.y, cluster->forceY[i]);
    cluster->forceZ[i] = mulAdd(scalar, d.z, cluster->forceZ[i]);
    force = scaleAdd(-scalar, d, force);
  }
  const bool own = masked && j / kClusterSize == cluster->index;
  if (!own) {
    addLocal(stage->forces + 3 * j, force.x);
    addLocal(stage->forces + 3 * j + 1, force.y);
    addLocal(stage->forces + 3 * j + 2, force.z);
  }
  if (MEASURE) {
    cluster->coulomb += own ? 0.5F * coulomb : coulomb;
    cluster->lennardJones += own ? 0.5F * lennardJones : lennardJones;
  }
}

/// Sums each of 8 values over the lanes, in 7 exchanges. Lanes 4 i to 4 i + 3 return the four parts of sum i.
DEVICE float sumEach(SubGroup subGroup, int lane, float* values) {
  UNROLL for (int count = 4; count >= 1; count /= 2) {
    const bool upper = lane & 4 * count;
    UNROLL for (int i = 0; i < count; ++i) {
      values[i] = (upper ? values[i + count] : values[i]) +
                  exchange(subGroup, upper ? values[i] : values[i + count], 4 * count);
    }
  }
  return values[0];
}

DEVICE void computeRow(SubGroup subGroup, int lane, const PairModel* model, const Stage* stage,
                       GLOBAL const float2* RESTRICT table, int typeCount, Row row, GLOBAL const ushort* entries,
                       Cluster* cluster, GLOBAL int* status) {
  int at = 0, next = entries[lane];
  UNROLL for (int i = 0; i < kClusterSize; ++i) {
    cluster->atoms[i] = stage->atoms[cluster->index * kClusterSize + i];
    cluster->atoms[i].w *= FORCE_UNITS;
    cluster->forceX[i] = cluster->forceY[i] = cluster->forceZ[i] = 0;
  }
#define BATCHES(end, lennardJonesAtoms, masked)                                      \
  NO_UNROLL for (; at < (end); at += kLanes) {                                       \
    const int j = next;                                                              \
    next = entries[at + kLanes + lane];                                              \
    interact(model, stage, table, typeCount, cluster, j, lennardJonesAtoms, masked); \
  }
  BATCHES(row.maskedEnd, kClusterSize, true)
  BATCHES(row.lennardJonesAtoms > kClusterSize / 2 ? row.lennardJonesEnd : 0, kClusterSize, false)
  BATCHES(row.lennardJonesEnd, kClusterSize / 2, false)
  BATCHES(row.count, 0, false)
#undef BATCHES

  // A force that is too large for a neighbour's sum is also in this lane's.
  float magnitude = 0;
  UNROLL for (int i = 0; i < kClusterSize; ++i) {
    magnitude += fabs(cluster->forceX[i]) + fabs(cluster->forceY[i]) + fabs(cluster->forceZ[i]);
  }
  checkForceUnits(magnitude, status);
  LOCAL Sum* own = stage->forces + 3 * (cluster->index * kClusterSize + lane / 4);
  addLocal(own, sumEach(subGroup, lane, cluster->forceX));
  addLocal(own + 1, sumEach(subGroup, lane, cluster->forceY));
  addLocal(own + 2, sumEach(subGroup, lane, cluster->forceZ));
}

#endif

/// One group for each tile. The table holds 6 c6 and 12 c12, times FORCE_UNITS.
GROUP_KERNEL(pairForces, const PairModel model, const PairTask task, GLOBAL const Cell* RESTRICT cell,
             GLOBAL const int4* RESTRICT positions, GLOBAL const ushort* RESTRICT types,
             GLOBAL const float2* RESTRICT table, GLOBAL const int4* RESTRICT origins,
             GLOBAL const Tile* RESTRICT tiles, GLOBAL const uint* RESTRICT stages,
             GLOBAL const uint64* RESTRICT exclusionBits, GLOBAL Row* rows, GLOBAL ushort* rowEntries,
             GLOBAL int* RESTRICT forces, GLOBAL int64* RESTRICT sums, GLOBAL int* RESTRICT status)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  const ListShape shape = task.shape;
  Stage stage;
  stage.atoms = localMemory;
  stage.forces = (LOCAL Sum*)(stage.atoms + shape.stage);
  stage.exclusions = (LOCAL uchar*)(stage.forces + 3 * shape.stage);
  stage.types = (LOCAL ushort*)(stage.exclusions + kGroupClusters * shape.specials);
  stage.tile = tiles[group];
  const int4 origin = origins[group / shape.tilesPerGroup];
  const int lane = thread % kLanes, count = stage.tile.count;
  GLOBAL const uint* staged = stages + (int64)group * shape.stage;
  if (count == 0) return;

  // Empty own slots and the padding are far from all atoms and from each other. Loads are issued in rounds of several,
  // so that their latencies overlap.
  enum { kRound = 6 };
  const Triangle toLength = cell->toLength;
  for (int first = thread; first < count + kLanes; first += kRound * GROUP_SIZE) {
    uint entry[kRound];
    int4 position[kRound];
    ushort type[kRound];
    UNROLL for (int n = 0; n < kRound; ++n) entry[n] =
        first + n * GROUP_SIZE < count ? staged[first + n * GROUP_SIZE] : 0;
    UNROLL for (int n = 0; n < kRound; ++n) {
      position[n] = positions[entry[n] & kSlotMask];
      type[n] = first + n * GROUP_SIZE < stage.tile.lennardJonesEnd ? types[entry[n] & kSlotMask] : 0;
    }
    UNROLL for (int n = 0; n < kRound; ++n) {
      const int j = first + n * GROUP_SIZE;
      if (j >= count + kLanes) break;
      float4 atom = withW(stagedPosition(entry[n], position[n], origin, toLength), bitsFloat(position[n].w));
      if (j >= count) atom = vec4(-1e5F, 0, 0, 0);
      if (j >= origin.w && j < kGroupSize) atom = vec4(1e5F, 0, 0, 0);
      stage.atoms[j] = atom;
      stage.types[j] = type[n];
      stage.forces[3 * j] = stage.forces[3 * j + 1] = stage.forces[3 * j + 2] = 0;
    }
  }
  for (int j = thread; j < stage.tile.specialEnd; j += GROUP_SIZE) {
    ((LOCAL uint64*)stage.exclusions)[j] = exclusionBits[(int64)group * shape.specials + j];
  }
  groupBarrier();

  Cluster cluster;
  cluster.coulomb = cluster.lennardJones = 0;
  for (int c = GROUP_SIZE == kLanes ? 0 : thread / kLanes; c * kClusterSize < origin.w; c += GROUP_SIZE / kLanes) {
    const int rowIndex = group * kGroupClusters + c;
    GLOBAL ushort* entries = rowEntries + (int64)rowIndex * shape.row;
    Row row;
    if (task.prune) {
      row =
          pruneRow(subGroup, lane, &stage, shape, c, group % shape.tilesPerGroup == 0 ? origin.w : 0, entries, status);
      if (lane == 0) rows[rowIndex] = row;
    } else {
      row = rows[rowIndex];
    }
    subGroupBarrier(subGroup);
    cluster.index = c;
    computeRow(subGroup, lane, &model, &stage, table, task.typeCount, row, entries, &cluster, status);
  }
  groupBarrier();

  // Every image has its own place in the stage, so the virial is a single sum.
  Triangle virial = {0, 0, 0, 0, 0, 0};
  for (int first = thread; first < count; first += kRound * GROUP_SIZE) {
    uint entry[kRound];
    UNROLL for (int n = 0; n < kRound; ++n) entry[n] =
        first + n * GROUP_SIZE < count ? staged[first + n * GROUP_SIZE] : 0;
    UNROLL for (int n = 0; n < kRound; ++n) {
      const int j = first + n * GROUP_SIZE;
      if (j >= count) break;
      const Sum x = stage.forces[3 * j], y = stage.forces[3 * j + 1], z = stage.forces[3 * j + 2];
      if ((x | y | z) == 0) continue;
      const ForceLayout layout = {task.forceLayout.stride, WIDE};
      const int slot = (int)(entry[n] & kSlotMask);
      addForceUnits(forces, layout, slot, x);
      addForceUnits(forces, layout, slot + layout.stride, y);
      addForceUnits(forces, layout, slot + 2 * layout.stride, z);
      if (MEASURE) virial = addProduct(virial, -0.5F, xyz(stage.atoms[j]), vec3((float)x, (float)y, (float)z));
    }
  }
  if (MEASURE) {
    float values[8] = {virial.xx, virial.yx, virial.yy,       virial.zx,
                       virial.zy, virial.zz, cluster.coulomb, cluster.lennardJones};
    addSum(sums, 4 * group + lane % 4, kSumVirial + lane / 4, sumEach(subGroup, lane, values) / FORCE_UNITS);
  }
}
#endif

END_KERNELS
