// The host form of pairs/pair_forces.kernel.h. One thread takes a whole tile, so the stage's forces are float sums in
// a fixed order. They become integers once, on their way to the slots.
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pairs/pair_forces_cpu.cpp"
#include <hwy/foreach_target.h>

#include "pairs/row_forces_cpu.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {
namespace {

/// Where empty slots and the padding are, in nm. No power of its inverse that a formula takes is subnormal.
constexpr float kFar = 1e3F;

/// A thread's memory for one tile at a time.
struct Scratch {
  void fit(const PairTask& task) {
    const std::size_t size = task.shape.stage + kLanes;
    if (atoms.size() < size) {
      atoms.resize(size);
      for (auto* array : {&x, &y, &z, &limits}) array->resize(size);
      types.resize(size);
      kept.resize(size);
    }
    parameters.resize(task.typeCount * kClusterSize / 2);
  }

  std::vector<StagedAtom> atoms;
  std::vector<ushort> types;
  std::vector<float4> parameters;
  // For pruning.
  std::vector<float> x, y, z, limits;
  std::vector<int> kept;
};

void loadStage(const Stage& stage, const uint* entries, const int4* positions, int4 origin, Triangle m) {
  const int count = stage.tile.count;
  const Ints top = splatInt(static_cast<int>(3U << kFractionBits));
  for (int first = 0; first < count; first += kWidth) {
    // Entries past the end are left over from earlier searches, and so are slots too.
    const Ints entry = hn::LoadU(kInts, reinterpret_cast<const int*>(entries + first));
    const Records p = loadRecords([&](int lane) HWY_ATTR { return positions + (entries[first + lane] & kSlotMask); });
    const Floats x = hn::ConvertTo(kFloats, asInts(p.x) - splatInt(origin.x) + hn::And(entry, top));
    const Floats y = hn::ConvertTo(kFloats, asInts(p.y) - splatInt(origin.y) + hn::And(hn::ShiftLeft<2>(entry), top));
    const Floats z = hn::ConvertTo(kFloats, asInts(p.z) - splatInt(origin.z) + hn::And(hn::ShiftLeft<4>(entry), top));
    storeRecords({hn::MulAdd(x, splat(m.xx), hn::MulAdd(y, splat(m.yx), z * splat(m.zx))),
                  hn::MulAdd(y, splat(m.yy), z * splat(m.zy)), z * splat(m.zz), p.w},
                 [&](int lane) HWY_ATTR { return &stage.atoms[first + lane].place; });
    UNROLL for (int lane = 0; lane < kWidth; ++lane) stage.atoms[first + lane].force = {};
  }
  for (int j = origin.w; j < kGroupSize; ++j) stage.atoms[j].place = {kFar, 0, 0, 0};
  for (int j = count; j < count + kWidth; ++j) stage.atoms[j] = {{-kFar, 0, 0, 0}, {}};
}

/// |xi - xj|^2 < r^2 is tested as |xi|^2 - 2 xi.xj < r^2 - |xj|^2, which takes three operations a pair.
void preparePruning(const Stage& stage, float radius, Scratch& scratch) {
  for (int first = 0; first < stage.tile.count; first += kWidth) {
    const Records r = loadRecords([&](int lane) HWY_ATTR { return &stage.atoms[first + lane].place; });
    const Floats limit = splat(radius * radius) - hn::MulAdd(r.x, r.x, hn::MulAdd(r.y, r.y, r.z * r.z));
    hn::StoreU(r.x, kFloats, &scratch.x[first]);
    hn::StoreU(r.y, kFloats, &scratch.y[first]);
    hn::StoreU(r.z, kFloats, &scratch.z[first]);
    hn::StoreU(limit, kFloats, &scratch.limits[first]);
  }
}

/// `ownEnd` is the number of the group's own atoms that this tile pairs up.
Row pruneRow(const Stage& stage, ListShape shape, int cluster, int ownEnd, Scratch& scratch, ushort* entries,
             int* status) {
  const Tile tile = stage.tile;
  const int firstOwn = cluster * kClusterSize;
  int* const kept = scratch.kept.data();
  float4 own[kClusterSize];
  Row row{};
  for (int i = 0; i < kClusterSize; ++i) {
    const float3 position = xyz(stage.atoms[firstOwn + i].place);
    own[i] = withW(-2.0F * position, inner(position, position));
    row.lennardJonesAtoms += stage.types[firstOwn + i] != 0;
  }
  int count = 0;
  const auto isExcluded = [&](int j) { return (stage.exclusions[j] >> firstOwn & 0xFF) != 0; };
  for (int j = firstOwn; j < tile.specialEnd; ++j) {
    kept[count] = j;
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
      count += hn::CompressStore(hn::Iota(kInts, 0) + splatInt(j), hn::RebindMask(kInts, near), kInts, kept + count);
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

  if (count + kWidth > shape.row) {
    atomicMaxInt(status + kNeededRow, count + kWidth);
    return {};
  }
  for (int k = 0; k < count; ++k) entries[k] = static_cast<ushort>(kept[k]);
  for (int lane = 0; lane < kWidth; ++lane) entries[count + lane] = static_cast<ushort>(tile.count + lane);
  return row;
}

void startCluster(const Stage& stage, const float2* table, int typeCount, float4* parameters, Cluster& cluster) {
  const int first = cluster.index * kClusterSize;
  for (int i = 0; i < kClusterSize; ++i) {
    cluster.atoms[i] = stage.atoms[first + i].place;
    cluster.atoms[i].w *= FORCE_UNITS;
    cluster.forceX[i] = cluster.forceY[i] = cluster.forceZ[i] = splat(0);
  }
  for (int i = 0; i < cluster.lennardJonesAtoms; i += 2) {
    const float2 *a = table + stage.types[first + i] * typeCount, *b = table + stage.types[first + i + 1] * typeCount;
    for (int type = 0; type < typeCount; ++type) {
      parameters[(type * kClusterSize + i) / 2] = {a[type].x, a[type].y, b[type].x, b[type].y};
    }
  }
  cluster.parameters = parameters;
}

void finishCluster(const Stage& stage, const Cluster& cluster) {
  for (int i = 0; i < kClusterSize; ++i) {
    float4& force = stage.atoms[cluster.index * kClusterSize + i].force;
    force =
        withW(xyz(force) + vec3(laneSum(cluster.forceX[i]), laneSum(cluster.forceY[i]), laneSum(cluster.forceZ[i])), 0);
  }
}

/// Every image has its own place in the stage, so the virial is a single sum.
void measureTile(const Stage& stage, const Cluster& cluster, int64* sums) {
  Floats values[8] = {splat(0), splat(0), splat(0),        splat(0),
                      splat(0), splat(0), cluster.coulomb, cluster.lennardJones};
  for (int first = 0; first < stage.tile.count; first += kWidth) {
    const Records r = loadRecords([&](int lane) HWY_ATTR { return &stage.atoms[first + lane].place; });
    const Records f = loadRecords([&](int lane) HWY_ATTR { return &stage.atoms[first + lane].force; });
    const Floats products[6] = {r.x * f.x, r.y * f.x, r.y * f.y, r.z * f.x, r.z * f.y, r.z * f.z};
    UNROLL for (int k = 0; k < 6; ++k) values[k] = hn::MulAdd(splat(-0.5F), products[k], values[k]);
  }
  for (int k = 0; k < 8; ++k) addSum(sums, 0, kSumVirial + k, laneSum(values[k]) / FORCE_UNITS);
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
  const Stage stage{scratch.atoms.data(), scratch.types.data(), exclusionBits + int64{group} * shape.specials, tile};
  loadStage(stage, staged, positions, origin, cell->toLength);
  for (int j = 0; j < tile.lennardJonesEnd; ++j) scratch.types[j] = types[staged[j] & kSlotMask];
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
  for (int j = 0; j < tile.count; ++j) {
    const float3 force = (1 / FORCE_UNITS) * xyz(stage.atoms[j].force);
    addForce(forces, task.forceLayout, static_cast<int>(staged[j] & kSlotMask), force, status);
  }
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
