// The host form of pairs/pair_forces.kernel.h. Each lane brings one neighbour, against all of a cluster's atoms.
// Registers cannot hold both the formulas and the sums, so a stretch of a row is taken in passes: load the neighbours,
// find each pair's force over r, and add up the force vectors. Sums within a row are floats in a fixed order.
#include <algorithm>
#include <utility>
#include <vector>

#include "pairs/pair_forces.kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pairs/pair_forces_cpu.cpp"
#include <hwy/foreach_target.h>

#include "pairs/pair_scalars_cpu.hpp"
#include "pairs/prune_cpu.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {
namespace {

HWY_NOINLINE void loadNeighbours(const Frame frame, const uint* entries, int count, Cluster& cluster) {
  Batch* batch = cluster.batches;
  for (int first = 0; first < count; first += kWidth, ++batch) {
    const Ints slots = hn::And(hn::LoadU(kInts, reinterpret_cast<const int*>(entries + first)), splatInt(kSlotMask));
    hn::Store(hn::ShiftLeft<std::countr_zero(sizeof(int4))>(slots), kInts, reinterpret_cast<int*>(batch->offsets));
  }
  batch = cluster.batches;
  for (int first = 0; first < count; first += kWidth, ++batch) {
    // The list streams from memory in bursts, which the processor does not foresee.
    __builtin_prefetch(entries + first + 2 * kStretch * kWidth);
    batch->others = frame.atoms(entries + first,
                                [&](int lane) HWY_ATTR { return atOffset(frame.positions, batch->offsets[lane]); });
  }
  Records& last = batch[-1].others;
  const Mask real = firstLanes((count - 1) % kWidth + 1);
  last.x = hn::IfThenElse(real, last.x, splat(-kFar));
  last.w = hn::IfThenElseZero(real, last.w);
}

/// Adds the forces of as many of the cluster's atoms as have their places and sums in registers, then of the rest.
template <int First>
HWY_NOINLINE void sumForces(int batches, Cluster& cluster) {
  constexpr int kAtOnce = kWidth == 16 ? 4 : 2;
  Floats places[kAtOnce][3], sums[kAtOnce][3];
  UNROLL for (int n = 0; n < kAtOnce; ++n) {
    const Records& atom = cluster.atoms[First + n];
    places[n][0] = atom.x;
    places[n][1] = atom.y;
    places[n][2] = atom.z;
    UNROLL for (int c = 0; c < 3; ++c) sums[n][c] = cluster.forces[First + n][c];
  }
  for (Batch& batch : std::span(cluster.batches, batches)) {
    const Floats others[3] = {batch.others.x, batch.others.y, batch.others.z};
    Floats forces[3];
    UNROLL for (int c = 0; c < 3; ++c) {
      forces[c] = First == 0 ? splat(0) : batch.forces[c];
      UNROLL for (int n = 0; n < kAtOnce; ++n) {
        const Floats d = places[n][c] - others[c];
        sums[n][c] = hn::MulAdd(batch.scalars[First + n], d, sums[n][c]);
        forces[c] = hn::NegMulAdd(batch.scalars[First + n], d, forces[c]);
      }
    }
    UNROLL for (int c = 0; c < 3; ++c) batch.forces[c] = forces[c];
  }
  UNROLL for (int n = 0; n < kAtOnce; ++n) {
    UNROLL for (int c = 0; c < 3; ++c) cluster.forces[First + n][c] = sums[n][c];
  }
  if constexpr (First + kAtOnce < kClusterSize) sumForces<First + kAtOnce>(batches, cluster);
}

HWY_NOINLINE void storeNeighbours(int batches, const Cluster& cluster, int4* sums) {
  for (const Batch& batch : std::span(cluster.batches, batches)) {
    addToRecords(nearestInts(batch.forces[0]), nearestInts(batch.forces[1]), nearestInts(batch.forces[2]),
                 [&](int lane) HWY_ATTR { return atOffset(sums, batch.offsets[lane]); });
  }
}

DEVICE void interleave(const float2* RESTRICT a, const float2* RESTRICT b, std::ptrdiff_t count, float2* RESTRICT to) {
  for (std::ptrdiff_t n = 0; n < count; ++n) {
    std::memcpy(to + 2 * n, a + n, sizeof(float2));
    std::memcpy(to + 2 * n + 1, b + n, sizeof(float2));
  }
}

/// The forces of one tile.
class TileForces {
 public:
  TileForces(const PairModel& model, const PairTask& task, const Frame& frame, const ushort* types, const float2* table,
             int* forces, int* status)
      : model_(model),
        task_(task),
        frame_(frame),
        types_(types),
        table_(table),
        forces_(forces),
        status_(status),
        own_(forces, task.forceLayout.stride) {
    thread_local std::vector<float4> parameters;
    parameters.resize(task.typeCount * kClusterSize);
    for (int n = 0; n < kClusterSize; ++n) cluster_.parameters[n] = parameters.data() + n * task.typeCount;
    cluster_.coulomb = cluster_.lennardJones = splat(0);
    for (Floats& sum : virial_) sum = splat(0);
  }

  void run(const uint* stage, const uint* words) {
    TileHeader header;
    std::memcpy(&header, words, sizeof header);
    words += kHeaderWords;
    for (int n = 0; n < header.groups; ++n) own_.mark(*words++);
    float4 atoms[kGroupSize];
    frame_.ownAtoms(stage, atoms);
    for (int c = 0; c < kGroupClusters; ++c) {
      RowHeader row = header.rows[c];
      if (row.count == 0) continue;
      const int firstSlot = static_cast<int>(stage[c * kClusterSize]);
      const uint* const entries = words + wholeVectors(row.maskedEnd);
      const uint* const masks = std::exchange(words, entries + wholeVectors(row.count));
      const std::span own(atoms + c * kClusterSize, kClusterSize);
      const bool plain = uncharged_ != nullptr && std::ranges::all_of(own, [](float4 atom) { return atom.w == 0; });
      if (plain) row.count = row.commonEnd;
      startCluster(own.data(), types_ + firstSlot, header.commonType);
      for (int first = 0; first < row.count; first += kStretch * kWidth) {
        runStretch(plain ? uncharged_ : charged_, row, first, masks, entries + first);
      }
      finishCluster(firstSlot);
    }
  }

  void addMeasurements(int64* sums) const {
    for (int k = 0; k < 6; ++k) addSum(sums, 0, kSumVirial + k, -0.5F * laneSum(virial_[k]) / FORCE_UNITS);
    addSum(sums, 0, kSumCoulomb, laneSum(cluster_.coulomb) / FORCE_UNITS);
    addSum(sums, 0, kSumLennardJones, laneSum(cluster_.lennardJones) / FORCE_UNITS);
  }

 private:
  void startCluster(const float4* atoms, const ushort* types, int commonType) {
    const int typeCount = task_.typeCount;
    int count = 0;
    for (int i = 0; i < kClusterSize; ++i) {
      cluster_.atoms[i] = {splat(atoms[i].x), splat(atoms[i].y), splat(atoms[i].z), splat(atoms[i].w * FORCE_UNITS)};
      for (Floats& sum : cluster_.forces[i]) sum = splat(0);
      count += types[i] != 0;
    }
    for (int i = 0; i < count; i += 2) {
      const int both = types[i] * typeCount + types[i + 1];
      if (std::exchange(tabulated_[i / 2], both) == both) continue;
      for (int part = 0; part <= model_.flavour.dispersionMesh; ++part) {
        const auto row = [&](int atom) { return table_ + (part * typeCount + types[atom]) * typeCount; };
        interleave(row(i), row(i + 1), typeCount, reinterpret_cast<float2*>(cluster_.parameters[i + part]));
      }
    }
    cluster_.lennardJonesAtoms = count;
    cluster_.commonType = commonType;
  }

  void runStretch(FindScalars findScalars, RowHeader row, int first, const uint* masks, const uint* entries) {
    const auto batchesTo = [&](int end) { return clampInt((end - first + kWidth - 1) / kWidth, 0, kStretch); };
    const Stretch stretch{
        masks + min(first, row.maskedEnd),
        types_,
        row.commonEnd - first,
        {batchesTo(row.maskedEnd), batchesTo(row.mixedEnd), batchesTo(row.commonEnd), batchesTo(row.count)}};
    const int batches = stretch.ends[3];
    loadNeighbours(frame_, entries, min(row.count - first, kStretch * kWidth), cluster_);
    findScalars(model_, stretch, cluster_);
    sumForces<0>(batches, cluster_);
    if (task_.measure) {
      for (const Batch& batch : std::span(cluster_.batches, batches)) addVirial(batch.others, batch.forces);
    }
    if (!task_.forceLayout.wide) return storeNeighbours(batches, cluster_, own_.sums());
    for (const Batch& batch : std::span(cluster_.batches, batches)) {
      float4 units[kWidth];
      storeRecords({batch.forces[0], batch.forces[1], batch.forces[2], splat(0)},
                   [&](int lane) HWY_ATTR { return units + lane; });
      for (const float4& force : units) addWide(static_cast<int>(*entries++ & kSlotMask), force);
    }
  }

  void finishCluster(int firstSlot) {
    // A force that is too large for a neighbour's sum is also in its lane of these.
    Floats magnitude = splat(0);
    float4 totals[kClusterSize];
    for (int i = 0; i < kClusterSize; ++i) {
      const Floats* const sums = cluster_.forces[i];
      magnitude += hn::Abs(sums[0]) + hn::Abs(sums[1]) + hn::Abs(sums[2]);
      totals[i] = withW(laneSums(kFloats, sums[0], sums[1], sums[2]), 0);
      if (task_.measure) addVirial(cluster_.atoms[i], sums);
    }
    checkForceUnits(bitsFloat(hn::GetLane(hn::MaxOfLanes(kInts, asInts(hn::Abs(magnitude))))), status_);
    if (task_.forceLayout.wide) {
      for (int i = 0; i < kClusterSize; ++i) addWide(firstSlot + i, totals[i]);
      return;
    }
    int* const sums = reinterpret_cast<int*>(own_.sums() + firstSlot);
    UNROLL for (int n = 0; n < 4 * kClusterSize; n += kWidth) {
      const Ints units = nearestInts(hn::LoadU(kFloats, reinterpret_cast<const float*>(totals) + n));
      hn::Store(hn::Load(kInts, sums + n) + units, kInts, sums + n);
    }
  }

  DEVICE void addWide(int slot, float4 units) {
    addForce(forces_, task_.forceLayout, slot, (1 / FORCE_UNITS) * xyz(units), status_);
  }

  /// Every image has its own place, so the virial is a single sum.
  DEVICE void addVirial(const Records& r, const Floats* f) {
    const Floats place[3] = {r.x, r.y, r.z};
    UNROLL for (int a = 0, k = 0; a < 3; ++a) {
      UNROLL for (int b = 0; b <= a; ++b, ++k) virial_[k] = hn::MulAdd(place[a], f[b], virial_[k]);
    }
  }

  const PairModel& model_;
  const PairTask& task_;
  const Frame& frame_;
  const ushort* types_;
  const float2* table_;
  int *forces_, *status_;
  FindScalars charged_ = chooseVariant(model_.flavour, task_.energies != 0);
  FindScalars uncharged_ = chooseUncharged(model_.flavour, task_.energies != 0);
  PrivateForces own_;
  Cluster cluster_;
  Floats virial_[6];
  int tabulated_[kClusterSize / 2] = {};  // The pair of types that each of the cluster's parameter arrays is for.
};

}  // namespace

void tileForces(int group, const PairModel& model, const PairTask& task, const Cell* cell, const int4* positions,
                const ushort* types, const float2* table, const int4* origins, const Tile* tiles, const uint* stages,
                const uint64* exclusionBits, ushort* rowEntries, int* forces, int64* sums, int* status) {
  const ListShape shape = task.shape;
  if (tiles[group].count == 0) return;
  const Frame frame{positions, origins[group / shape.tilesPerGroup], cell->toLength};
  const uint* const stage = stages + int64{group} * shape.stage;
  // The rows' capacity counts in 16 bits.
  constexpr std::size_t kWordsPerEntry = kGroupClusters / 2;
  const std::span room(reinterpret_cast<uint*>(rowEntries) + kWordsPerEntry * shape.row * group,
                       kWordsPerEntry * shape.row);
  if (task.prune) {
    thread_local Pruner pruner;
    pruner.load(frame, tiles[group], stage, exclusionBits + int64{group} * shape.specials, types, shape);
    const int atoms = frame.origin.w, ownEnd = group % shape.tilesPerGroup == 0 ? atoms : 0;
    const std::size_t words = pruner.write(atoms, ownEnd, room);
    if (words > room.size()) atomicMaxInt(status + kNeededRow, static_cast<int>(words / kWordsPerEntry + 1));
  }
  TileForces tile(model, task, frame, types, table, forces, status);
  tile.run(stage, room.data());
  if (task.measure) tile.addMeasurements(sums);
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(tileForces);

void pairForces(int group, const PairModel model, const PairTask task, const Cell* cell, const int4* positions,
                const ushort* types, const float2* table, const int4* origins, const Tile* tiles, const uint* stages,
                const uint64* exclusionBits, Row* /*rows*/, ushort* rowEntries, int* forces, int64* sums, int* status) {
  HWY_DYNAMIC_DISPATCH(tileForces)
  (group, model, task, cell, positions, types, table, origins, tiles, stages, exclusionBits, rowEntries, forces, sums,
   status);
}

}  // namespace brisk::kernels
#endif
