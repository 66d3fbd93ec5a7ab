// The host form of pairs/pair_forces.kernel.h. One thread takes a whole tile, so the stage's forces are float sums in
// a fixed order. They become integers once, on their way to the slots.
#include <cstring>
#include <utility>
#include <vector>

#include "pairs/pair_forces.kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pairs/pair_forces_cpu.cpp"
#include <hwy/foreach_target.h>

#include "pairs/row_forces_cpu.hpp"
#include "pairs/stage_cpu.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {
namespace {

/// A thread's memory for one tile at a time.
struct Scratch {
  void fit(const PairTask& task) {
    const std::size_t size = task.shape.stage + kLanes;
    if (atoms.size() < size) {
      atoms.resize(size);
      forces.resize(size);
      for (auto* array : {&x, &y, &z, &limits}) array->resize(size);
      types.resize(size);
      kept.resize(size);
    }
    parameters.resize(task.typeCount * kTypeStride);
  }

  std::vector<float4> atoms, forces;
  std::vector<int> types;
  std::vector<float4> parameters;
  // For pruning.
  std::vector<float> x, y, z, limits;
  std::vector<ushort> kept;
};

HWY_NOINLINE void loadStage(const Stage stage, const uint* entries, const int4* positions, int4 origin,
                            Triangle toLength) {
  const int count = stage.tile.count;
  for (int first = 0; first < count; first += kWidth) {
    storeRecords(stagedAtoms(entries + first, positions, origin, toLength),
                 [&](int lane) HWY_ATTR { return stage.atoms + first + lane; });
  }
  std::fill(stage.atoms + origin.w, stage.atoms + kGroupSize, float4{kFar, 0, 0, 0});
  std::fill_n(stage.atoms + count, kWidth, float4{-kFar, 0, 0, 0});
  std::memset(stage.forces, 0, (count + kWidth) * sizeof(float4));
}

/// |xi - xj|^2 < r^2 is tested as |xi|^2 - 2 xi.xj < r^2 - |xj|^2, which takes three operations a pair.
void preparePruning(const Stage& stage, float radius, Scratch& scratch) {
  for (int first = 0; first < stage.tile.count; first += kWidth) {
    const Records r = loadRecords([&](int lane) HWY_ATTR { return stage.atoms + first + lane; });
    const Floats limit = splat(radius * radius) - hn::MulAdd(r.x, r.x, hn::MulAdd(r.y, r.y, r.z * r.z));
    hn::StoreU(r.x, kFloats, &scratch.x[first]);
    hn::StoreU(r.y, kFloats, &scratch.y[first]);
    hn::StoreU(r.z, kFloats, &scratch.z[first]);
    hn::StoreU(limit, kFloats, &scratch.limits[first]);
  }
}

/// `ownEnd` is the number of the group's own atoms that this tile pairs up.
HWY_NOINLINE Row pruneRow(const Stage& stage, ListShape shape, int cluster, int ownEnd, Scratch& scratch,
                          ushort* entries, int* status) {
  const Tile tile = stage.tile;
  const int firstOwn = cluster * kClusterSize;
  ushort* const kept = scratch.kept.data();
  float4 own[kClusterSize];
  Row row{};
  for (int i = 0; i < kClusterSize; ++i) {
    const float3 position = xyz(stage.atoms[firstOwn + i]);
    own[i] = withW(-2.0F * position, inner(position, position));
    row.lennardJonesAtoms += stage.types[firstOwn + i] != 0;
  }
  int count = 0;
  const auto isExcluded = [&](int j) { return (stage.exclusions[j] >> firstOwn & 0xFF) != 0; };
  for (int j = firstOwn; j < tile.specialEnd; ++j) {
    kept[count] = static_cast<ushort>(j);
    count += isExcluded(j) && (j < ownEnd || j >= kGroupSize);
  }
  row.maskedEnd = count;

  const float *x = scratch.x.data(), *y = scratch.y.data(), *z = scratch.z.data(), *limits = scratch.limits.data();
  const auto keepNear = [&](int begin, int end) HWY_ATTR {
    for (int j = begin; j < end; j += kWidth) {
      const Floats xj = hn::LoadU(kFloats, x + j), yj = hn::LoadU(kFloats, y + j), zj = hn::LoadU(kFloats, z + j);
      Floats nearest = splat(1e30F);
      UNROLL for (const float4& o : own) {
        const Floats partial = hn::MulAdd(splat(o.y), yj, hn::MulAdd(splat(o.z), zj, splat(o.w)));
        nearest = hn::Min(nearest, hn::MulAdd(splat(o.x), xj, partial));
      }
      const Mask near = hn::And(nearest < hn::LoadU(kFloats, limits + j), hn::FirstN(kFloats, min(end - j, kWidth)));
      count = static_cast<int>(appendLanes(near, j, kept + count) - kept);
    }
  };
  keepNear(firstOwn, ownEnd);
  keepNear(kGroupSize, tile.specialEnd);
  const int withExcluded = std::exchange(count, row.maskedEnd);
  for (int k = row.maskedEnd; k < withExcluded; ++k) {
    kept[count] = kept[k];
    count += !isExcluded(kept[k]);
  }
  keepNear(tile.specialEnd, tile.lennardJonesEnd);
  row.lennardJonesEnd = count;
  keepNear(tile.lennardJonesEnd, tile.count);
  row.count = count;

  // The force loop reads one batch ahead.
  constexpr int kPadding = 2 * kWidth;
  if (count + kPadding > shape.row) {
    atomicMaxInt(status + kNeededRow, count + kPadding);
    return {};
  }
  std::copy_n(kept, count, entries);
  for (int lane = 0; lane < kPadding; ++lane) entries[count + lane] = static_cast<ushort>(tile.count + lane % kWidth);
  return row;
}

void startCluster(const Stage& stage, const float2* table, int typeCount, float4* parameters, Cluster& cluster) {
  const int first = cluster.index * kClusterSize;
  for (int i = 0; i < kClusterSize; ++i) {
    cluster.atoms[i] = stage.atoms[first + i];
    cluster.atoms[i].w *= FORCE_UNITS;
    for (Floats& sum : cluster.forces[i]) sum = splat(0);
  }
  for (int i = 0; i < cluster.lennardJonesAtoms; i += 2) {
    const float2 *a = table + stage.types[first + i] / kTypeStride * typeCount,
                 *b = table + stage.types[first + i + 1] / kTypeStride * typeCount;
    for (int type = 0; type < typeCount; ++type) {
      parameters[type * kTypeStride + i / 2] = {a[type].x, a[type].y, b[type].x, b[type].y};
    }
  }
  cluster.parameters = parameters;
}

void finishCluster(const Stage& stage, const Cluster& cluster) {
  for (int i = 0; i < kClusterSize; ++i) {
    float4& force = stage.forces[cluster.index * kClusterSize + i];
    const Floats* sums = cluster.forces[i];
    force = withW(xyz(force) + laneSums(kFloats, sums[0], sums[1], sums[2]), 0);
  }
}

/// Every image has its own place in the stage, so the virial is a single sum.
void measureTile(const Stage& stage, const Cluster& cluster, int64* sums) {
  Floats values[8] = {splat(0), splat(0), splat(0),        splat(0),
                      splat(0), splat(0), cluster.coulomb, cluster.lennardJones};
  for (int first = 0; first < stage.tile.count; first += kWidth) {
    const Records r = loadRecords([&](int lane) HWY_ATTR { return stage.atoms + first + lane; });
    const Records f = loadRecords([&](int lane) HWY_ATTR { return stage.forces + first + lane; });
    const Floats products[6] = {r.x * f.x, r.y * f.x, r.y * f.y, r.z * f.x, r.z * f.y, r.z * f.z};
    UNROLL for (int k = 0; k < 6; ++k) values[k] = hn::MulAdd(splat(-0.5F), products[k], values[k]);
  }
  for (int k = 0; k < 8; ++k) addSum(sums, 0, kSumVirial + k, laneSum(values[k]) / FORCE_UNITS);
}

HWY_NOINLINE void storeStage(const Stage& stage, const uint* entries, ForceLayout layout, int* forces, int* status) {
  const int count = stage.tile.count;
  if (layout.wide || kWidth < 4) {
    for (int j = 0; j < count; ++j) {
      addForce(forces, layout, entries[j] & kSlotMask, (1 / FORCE_UNITS) * xyz(stage.forces[j]), status);
    }
    return;
  }
  Ints largest = splatInt(0);
  auto* const numbers = reinterpret_cast<float*>(stage.forces);
  for (int k = 0; k < 4 * count; k += kWidth) {
    const Floats units = hn::LoadU(kFloats, numbers + k);
    largest = hn::Max(largest, asInts(hn::Abs(units)));
    hn::StoreU(asFloats(nearestInts(units)), kFloats, numbers + k);
  }
  checkForceUnits(bitsFloat(hn::GetLane(hn::MaxOfLanes(kInts, largest))), status);
  const PrivateForces sums(forces, layout.stride);
  const hn::CappedTag<int, 4> ints;
  for (int j = 0; j < count; ++j) {
    int* const sum = reinterpret_cast<int*>(sums.of(entries[j] & kSlotMask));
    hn::Store(hn::Load(ints, sum) + hn::Load(ints, reinterpret_cast<const int*>(numbers) + 4 * j), ints, sum);
  }
}

}  // namespace

void tileForces(int group, const PairModel& model, const PairTask& task, const Cell* cell, const int4* positions,
                const ushort* types, const float2* table, const int4* origins, const Tile* tiles, const uint* stages,
                const uint64* exclusionBits, Row* rows, ushort* rowEntries, int* forces, int64* sums, int* status) {
  const ListShape shape = task.shape;
  const Tile tile = tiles[group];
  if (tile.count == 0) return;
  thread_local Scratch threadScratch;
  Scratch& scratch = threadScratch;
  scratch.fit(task);
  const int4 origin = origins[group / shape.tilesPerGroup];
  const uint* const staged = stages + int64{group} * shape.stage;
  const Stage stage{scratch.atoms.data(), scratch.forces.data(), scratch.types.data(),
                    exclusionBits + int64{group} * shape.specials, tile};
  loadStage(stage, staged, positions, origin, cell->toLength);
  for (int j = 0; j < tile.lennardJonesEnd; ++j) scratch.types[j] = types[staged[j] & kSlotMask] * kTypeStride;
  std::fill(&scratch.types[tile.lennardJonesEnd], &scratch.types[tile.count + kWidth], 0);
  if (task.prune) preparePruning(stage, shape.innerRadius, scratch);

  const auto rowFunction = chooseRowFunction(model.flavour, task.measure != 0);
  Cluster cluster;
  cluster.coulomb = cluster.lennardJones = splat(0);
  for (int c = 0; c * kClusterSize < origin.w; ++c) {
    Row& row = rows[group * kGroupClusters + c];
    ushort* const entries = rowEntries + (int64{group} * kGroupClusters + c) * shape.row;
    if (task.prune) {
      row = pruneRow(stage, shape, c, group % shape.tilesPerGroup == 0 ? origin.w : 0, scratch, entries, status);
    }
    cluster.index = c;
    cluster.lennardJonesAtoms = row.lennardJonesAtoms;
    startCluster(stage, table, task.typeCount, scratch.parameters.data(), cluster);
    rowFunction(model, stage, row, entries, cluster);
    finishCluster(stage, cluster);
  }
  if (task.measure) measureTile(stage, cluster, sums);
  storeStage(stage, staged, task.forceLayout, forces, status);
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(tileForces);

void pairForces(int group, const PairModel model, const PairTask task, const Cell* cell, const int4* positions,
                const ushort* types, const float2* table, const int4* origins, const Tile* tiles, const uint* stages,
                const uint64* exclusionBits, Row* rows, ushort* rowEntries, int* forces, int64* sums, int* status) {
  HWY_DYNAMIC_DISPATCH(tileForces)
  (group, model, task, cell, positions, types, table, origins, tiles, stages, exclusionBits, rows, rowEntries, forces,
   sums, status);
}

}  // namespace brisk::kernels
#endif
