// The pair forces. A work-group copies one tile's stage into local memory, and each of its sub-groups takes rows: the
// cluster's 8 atoms stay in registers while every lane brings one neighbour. Forces gather as integers in local memory
// and go to global memory once. See pairs/list_layout.h for the lists.
//
// Device constants: the fields of PairFlavour in capitals, ENERGIES, WIDE for 64-bit sums,
// LOCAL_TABLE if the Lennard-Jones table is small enough to copy.
#pragma once

#include "pairs/list_layout.h"
#include "physics/pair_model.h"

BEGIN_KERNELS

STRUCT(PairTask) {
  ListShape shape;
  ForceLayout forceLayout;
  int typeCount;
  int tileCount, residentGroups;  ///< In all, and on the device at one time.
  int prune;                      ///< For the host form: rebuild the rows first.
  int measure;                    ///< Sum the virial,
  int energies;                   ///< and the energies too.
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

#if LOCAL_TABLE
#define TABLE_SPACE LOCAL
#else
#define TABLE_SPACE GLOBAL
#endif

STRUCT(Stage) {
  LOCAL float4* atoms;  ///< Position from the group's origin, and charge.
  LOCAL Sum* forces;    ///< Three for each atom.
  LOCAL uchar* exclusions;
  LOCAL ushort* types;
  LOCAL Row* rows;
  LOCAL ushort* entries;
  TABLE_SPACE const float2* table;
  int typeCount;
  Tile tile;
};

/// One lane's share of a row.
STRUCT(Cluster) {
  int index;
  float4 atoms[kClusterSize];  ///< The charge is multiplied by FORCE_UNITS, as the Lennard-Jones table is.
  float forceX[kClusterSize], forceY[kClusterSize], forceZ[kClusterSize];
  uint types[kClusterSize];
  float coulomb, lennardJones;
};

DEVICE uint exclusionsOf(const Stage* stage, int cluster, int j) {
  return j < stage->tile.specialEnd ? stage->exclusions[j * kGroupClusters + cluster] : 0;
}

/// One neighbour against the cluster, whose first `lennardJonesAtoms` may have Lennard-Jones parameters. A neighbour
/// in the cluster itself meets each partner twice, so it takes no force and half of the energy; its meeting with
/// itself gives the self energy.
DEVICE void interact(const PairModel* model, const Stage* stage, Cluster* cluster, int j, const int lennardJonesAtoms,
                     const bool masked) {
  const PairFlavour flavour = {DEGREE, CENTRED, FORCE_VANISHES, MESH, LENNARD_JONES, TWIN_RANGE, DISPERSION_MESH};
  const float4 other = stage->atoms[j];
  const uint exclusions = masked ? exclusionsOf(stage, cluster->index, j) : 0;
  const uint tableRow = lennardJonesAtoms > 0 ? (uint)stage->types[j] * (uint)stage->typeCount : 0;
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
    const float beyond = flavour.mesh && excluded ? -charges * plainInverse : 0;
    const float outside = masked ? beyond * plainInverse * plainInverse : 0;
    float scalar = charges * coulombForce(model, flavour, r2, inverse);
    if (!clamped && flavour.twinRange) scalar = inside ? scalar : outside;
    if (i < lennardJonesAtoms) {
      const float2 c = stage->table[tableRow + cluster->types[i]];
      const bool reaches = flavour.twinRange ? r2 < model->lennardJonesCutoffSquared : inside;
      float both = addLennardJonesForce(model, flavour, c.x, c.y, r2, inverse, scalar);
      if (flavour.dispersionMesh) {
        const float onMesh = stage->table[stage->typeCount * stage->typeCount + tableRow + cluster->types[i]].x;
        both = mulAdd(onMesh, meshDispersionForce(model, r2), both);
        if (ENERGIES && reaches)
          lennardJones += onMesh * (meshDispersionPotential(model, r2) - (excluded ? 0 : model->meshShift));
      }
      scalar = flavour.twinRange && !reaches ? scalar : both;
      if (ENERGIES)
        lennardJones += reaches && !excluded ? lennardJonesPotential(model, flavour, c.x, c.y, r2, inverse) : 0;
    }
    if (!clamped && !flavour.twinRange) scalar = inside ? scalar : outside;
    if (ENERGIES) {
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
  if (ENERGIES) {
    cluster->coulomb += own ? 0.5F * coulomb : coulomb;
    cluster->lennardJones += own ? 0.5F * lennardJones : lennardJones;
  }
}

/// Sums each of 8 values over the lanes, in 7 exchanges. Lanes 4 i to 4 i + 3 return the four parts of sum i.
DEVICE float sumEach(SubGroup subGroup, int lane, float* values) {
  UNROLL for (int count = 4; count >= 1; count /= 2) {
    const bool upper = lane & 4 * count;
    UNROLL for (int i = 0; i < count; ++i) {
      values[i] = CHOOSE(upper, values[i + count], values[i]) +
                  exchange(subGroup, CHOOSE(upper, values[i], values[i + count]), 4 * count);
    }
  }
  return values[0];
}

DEVICE void computeRow(SubGroup subGroup, int lane, const PairModel* model, const Stage* stage, Row row,
                       Cluster* cluster, GLOBAL int* status) {
  LOCAL const ushort* entries = stage->entries + row.firstBatch * kLanes + lane;
  int at = 0, next = entries[0];
  cluster->index = row.cluster;
  UNROLL for (int i = 0; i < kClusterSize; ++i) {
    cluster->atoms[i] = stage->atoms[cluster->index * kClusterSize + i];
    cluster->atoms[i].w *= FORCE_UNITS;
    cluster->types[i] = stage->types[cluster->index * kClusterSize + i];
    cluster->forceX[i] = cluster->forceY[i] = cluster->forceZ[i] = 0;
  }
#define BATCHES(end, lennardJonesAtoms, masked)                    \
  NO_UNROLL for (; at < (end); at += kLanes) {                     \
    const int j = next;                                            \
    next = entries[at + kLanes];                                   \
    interact(model, stage, cluster, j, lennardJonesAtoms, masked); \
  }
  const bool many = row.lennardJonesAtoms > kClusterSize / 2;
  BATCHES(many ? row.maskedEnd : 0, kClusterSize, true)
  BATCHES(many ? row.lennardJonesEnd : 0, kClusterSize, false)
  BATCHES(row.maskedEnd, kClusterSize / 2, true)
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

/// A thread takes the stage's entries in rounds, whose loads are in flight together.
enum { kRound = GROUP_SIZE > 128 ? 4 : 8 };

DEVICE void loadRound(GLOBAL const uint* staged, int first, int end, uint* entries) {
  UNROLL for (int n = 0; n < kRound; ++n) entries[n] = staged[(uint)min(first + n * GROUP_SIZE, end - 1)];
}

/// Starts copying whole multiples of 16 bytes, and returns the end of `capacity` bytes from `to`.
DEVICE LOCAL uchar* copyIn(int thread, LOCAL uchar* to, GLOBAL const void* from, int bytes, int capacity) {
  NO_UNROLL for (int n = thread; 16 * n < bytes; n += GROUP_SIZE)
      startCopy((LOCAL int4*)to + n, (GLOBAL const int4*)from + n);
  return to + capacity;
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
  GLOBAL const uint* staged = stages + (int64)group * shape.innerStage;
  uint entry[kRound];
  loadRound(staged, thread, shape.innerStage, entry);
  Stage stage;
  stage.tile = tiles[group];
  stage.typeCount = task.typeCount;
  const int4 origin = origins[group / shape.tilesPerGroup];
  const Triangle toLength = cell->toLength;
  const int lane = thread % kLanes, count = stage.tile.count;
  if (count == 0) return;

  stage.atoms = localMemory;
  stage.forces = (LOCAL Sum*)(stage.atoms + shape.innerStage);
  stage.types = (LOCAL ushort*)(stage.forces + 3 * shape.innerStage);
  stage.exclusions = (LOCAL uchar*)(stage.types + shape.innerStage);
  stage.rows = (LOCAL Row*)copyIn(thread, stage.exclusions, exclusionBits + (int64)group * shape.specials,
                                  8 * stage.tile.specialEnd, 8 * shape.specials);
  stage.entries = (LOCAL ushort*)copyIn(thread, (LOCAL uchar*)stage.rows, rows + group * kGroupClusters,
                                        kGroupClusters * sizeof(Row), kGroupClusters * sizeof(Row));
  LOCAL uchar* rest =
      copyIn(thread, (LOCAL uchar*)stage.entries, rowEntries + (int64)group * kGroupClusters * shape.row,
             2 * stage.tile.entries, 2 * kGroupClusters * shape.row);
#if LOCAL_TABLE
  copyIn(thread, rest, table, 8 * (1 + DISPERSION_MESH) * task.typeCount * task.typeCount, 0);
  stage.table = (LOCAL const float2*)rest;
#else
  stage.table = table;
#endif
  // The group that will follow this one on the compute unit finds its first loads in the cache.
  const int later = group + task.residentGroups;
  if (later < task.tileCount && thread * kLanes < shape.innerStage) {
    fetchEarly(stages + (int64)later * shape.innerStage + thread * kLanes);
    if (thread == 0) fetchEarly(tiles + later);
  }

  for (int first = thread; first < count;) {
    int4 position[kRound];
    ushort type[kRound];
    UNROLL for (int n = 0; n < kRound; ++n) {
      position[n] = positions[first + n * GROUP_SIZE < count ? entry[n] & kSlotMask : 0];
      type[n] = first + n * GROUP_SIZE < stage.tile.lennardJonesEnd ? types[entry[n] & kSlotMask] : 0;
    }
    UNROLL for (int n = 0; n < kRound; ++n) {
      const int j = first + n * GROUP_SIZE;
      if (j >= count) break;
      stage.atoms[j] = withW(stagedPosition(entry[n], position[n], origin, toLength), bitsFloat(position[n].w));
      stage.types[j] = type[n];
    }
    first += kRound * GROUP_SIZE;
    if (first >= count) break;
    loadRound(staged, first, count, entry);
  }
  NO_UNROLL for (int j = thread; j < kGroupSize; j += GROUP_SIZE) {
    if (j >= origin.w) stage.atoms[j] = vec4(FAR_AWAY, 0, 0, 0);
  }
  if (thread < kLanes) {
    stage.atoms[count + thread] = vec4(-FAR_AWAY, 0, 0, 0);
    stage.types[count + thread] = 0;
  }
  NO_UNROLL for (int n = thread; n * (int)sizeof(int4) < 3 * count * (int)sizeof(Sum); n += GROUP_SIZE) {
    ((LOCAL int4*)stage.forces)[n] = ints4(0, 0, 0, 0);
  }
  finishCopies();
  groupBarrier();

  Cluster cluster;
  cluster.coulomb = cluster.lennardJones = 0;
  // Rows come longest first, and go to the sub-groups forwards, then backwards.
  enum { kShares = GROUP_SIZE / kLanes };
  const int share = kShares == 1 ? 0 : thread / kLanes;
  NO_UNROLL for (int turn = 0; turn < kGroupClusters / kShares; ++turn) {
    const Row row = stage.rows[turn * kShares + (turn % 2 == 0 ? share : kShares - 1 - share)];
    computeRow(subGroup, lane, &model, &stage, row, &cluster, status);
  }
  loadRound(staged, thread, count, entry);
  groupBarrier();

  // Every image has its own place in the stage, so the virial is a single sum.
  Triangle virial = {0, 0, 0, 0, 0, 0};
  for (int first = thread; first < count;) {
    UNROLL for (int n = 0; n < kRound; ++n) {
      const int j = first + n * GROUP_SIZE;
      if (j >= count) break;
      const Sum x = stage.forces[3 * j], y = stage.forces[3 * j + 1], z = stage.forces[3 * j + 2];
      const ForceLayout layout = {task.forceLayout.stride, WIDE};
      const int slot = (int)(entry[n] & kSlotMask);
      addForceUnits(forces, layout, slot, x);
      addForceUnits(forces, layout, slot + layout.stride, y);
      addForceUnits(forces, layout, slot + 2 * layout.stride, z);
      if (task.measure) virial = addProduct(virial, -0.5F, xyz(stage.atoms[j]), vec3((float)x, (float)y, (float)z));
    }
    first += kRound * GROUP_SIZE;
    if (first >= count) break;
    loadRound(staged, first, count, entry);
  }
  if (task.measure) {
    float values[8] = {virial.xx, virial.yx, virial.yy,       virial.zx,
                       virial.zy, virial.zz, cluster.coulomb, cluster.lennardJones};
    addSum(sums, 4 * group + lane % 4, kSumVirial + lane / 4, sumEach(subGroup, lane, values) / FORCE_UNITS);
  }
}
#endif

END_KERNELS
