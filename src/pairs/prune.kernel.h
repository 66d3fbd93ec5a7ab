// Builds the inner list from the outer one (see pairs/list_layout.h). The CPU backend prunes inside its pair kernel.
#pragma once

#include "pairs/list_layout.h"

BEGIN_KERNELS

#if DEVICE_CODE

#include "device/proximity.h"

/// Local memory. A mark has bit c set if the atom goes into the row of cluster c.
STRUCT(Sieve) {
  LOCAL float4* scratch;
  LOCAL int* lengths;     ///< Of the rows.
  LOCAL int* keptBefore;  ///< For each batch of the outer stage and after the last, the inner atoms before it.
  LOCAL uint* kept;       ///< For each batch, a bit for each atom that stays.
  LOCAL uchar* marks;     ///< By index in the outer stage,
  LOCAL uchar* innerMarks;
  LOCAL uchar* maskedMarks;  ///< and for own slots and specials, the rows in which they need a mask instead.
};

DEVICE uint lanesBelow(int count) { return count >= kLanes ? ~0U : count <= 0 ? 0 : (1U << count) - 1; }

/// Bit c tells whether byte c is other than 0.
DEVICE uint nonzeroBytes(uint64 bytes) {
  const uint64 low = 0x7F7F7F7F7F7F7F7FUL;
  return (uint)(((((bytes & low) + low) | bytes) & ~low) * 0x0002040810204081UL >> 56);
}

/// How many of the first `count` marks have a cluster's bit, among those in this lane's words.
DEVICE int countMarks(int lane, LOCAL const uchar* marks, int count, int cluster) {
  int sum = 0;
  for (int word = lane; 4 * word < count; word += kLanes) {
    sum += voteCount(((LOCAL const uint*)marks)[word] & 0x01010101U << cluster);
  }
  return sum;
}

/// Appends the atoms from `first` to `end` that have a cluster's bit to the entries before `at`, and returns their new
/// end. A lane with nothing to append writes to a spare entry, which is cheaper than a branch.
DEVICE int appendMarked(SubGroup subGroup, int lane, LOCAL const uchar* marks, int first, int end, int cluster,
                        LOCAL ushort* entries, int at, int spare, uint* lastVotes) {
  const uint below = (1U << lane) - 1, bit = 1U << cluster;
  UNROLL_BY_4 for (int batch = first; batch < end; batch += kLanes) {
    const int j = batch + lane;
    const bool marked = (marks[j] & bit) != 0;
    *lastVotes = vote(subGroup, marked);
    entries[marked ? at + voteCount(*lastVotes & below) : spare] = (ushort)j;
    at += voteCount(*lastVotes);
  }
  return at;
}

DEVICE int wholeBatches(int count) { return (count + kLanes - 1) & -kLanes; }

#endif

/// One group for each tile.
GROUP_KERNEL(pruneLists, const ListShape shape, GLOBAL const Cell* RESTRICT cell, GLOBAL const int4* RESTRICT positions,
             GLOBAL const uchar* RESTRICT lennardJonesBits, GLOBAL const int4* RESTRICT origins,
             GLOBAL const Tile* RESTRICT tiles, GLOBAL const uint* RESTRICT stages,
             GLOBAL const uint64* RESTRICT exclusionBits, GLOBAL Tile* RESTRICT innerTiles,
             GLOBAL uint* RESTRICT innerStages, GLOBAL Row* RESTRICT rows, GLOBAL ushort* RESTRICT rowEntries,
             GLOBAL int* RESTRICT status)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  enum { kShares = GROUP_SIZE / kLanes };
  const Tile tile = tiles[group];
  const int owner = group / shape.tilesPerGroup, lane = thread % kLanes, share = kShares == 1 ? 0 : thread / kLanes;
  const int4 origin = origins[owner];
  const int batches = (tile.count + kLanes - 1) / kLanes, ownEnd = group % shape.tilesPerGroup == 0 ? origin.w : 0;
  GLOBAL const uint* staged = stages + (int64)group * shape.stage;
  LOCAL float4* own = localMemory;
  Sieve sieve;
  sieve.scratch = own + kGroupSize + share * kProximityScratch;
  sieve.marks = (LOCAL uchar*)(own + kGroupSize + kShares * kProximityScratch);
  sieve.innerMarks = sieve.marks + shape.stage;
  sieve.maskedMarks = sieve.innerMarks + shape.stage;
  sieve.lengths = (LOCAL int*)(sieve.maskedMarks + shape.stage);
  sieve.keptBefore = sieve.lengths + kGroupClusters;
  sieve.kept = (LOCAL uint*)(sieve.keptBefore + shape.stage / kLanes + 1);
  LOCAL uint* entryOf = (LOCAL uint*)(sieve.maskedMarks + 2 * shape.stage);  // Later, the rows' entries.
  if (thread == 0) innerTiles[group].count = 0;
  if (tile.count == 0) return;

  const Triangle toLength = cell->toLength;
  UNROLL_BY_8 for (int j = thread; j < batches * kLanes; j += GROUP_SIZE) entryOf[j] = staged[min(j, tile.count - 1)];
  NO_UNROLL for (int j = thread; j < kGroupSize; j += GROUP_SIZE) {
    const uint slot = (uint)(owner * kGroupSize + j);
    own[j] = withW(stagedPosition(slot, positions[slot], origin, toLength), j < origin.w ? shape.innerRadius : -1);
  }
  NO_UNROLL for (int n = thread; 4 * n < shape.stage; n += GROUP_SIZE)((LOCAL uint*)sieve.innerMarks)[n] = 0;
  if (thread < kGroupClusters) sieve.lengths[thread] = 0;
  groupBarrier();

  // Own slots and specials always stay, so that their exclusion bits serve both lists.
  const Targets targets = makeTargets(own, lane);
  int4 next = positions[entryOf[min(share, batches - 1) * kLanes + lane] & kSlotMask];
  NO_UNROLL for (int batch = share; batch < batches; batch += kShares) {
    const int j = batch * kLanes + lane;
    const float3 position = stagedPosition(entryOf[j], next, origin, toLength);
    next = positions[entryOf[min(batch + kShares, batches - 1) * kLanes + lane] & kSlotMask];
    uint mark = nearSets(&targets, lane, position, sieve.scratch);
    if (j >= tile.count) mark = 0;
    if (batch * kLanes < tile.specialEnd) {
      const uint listed = j >= kGroupSize ? 0xFF : j < ownEnd ? (2U << j / kClusterSize) - 1 : 0;
      const uint masked = j < tile.specialEnd ? nonzeroBytes(exclusionBits[(int64)group * shape.specials + j]) : 0;
      sieve.maskedMarks[j] = (uchar)(listed & masked);
      mark &= listed & ~masked;
    }
    sieve.marks[j] = (uchar)mark;
    const uint kept = vote(subGroup, mark != 0 || j < tile.specialEnd);
    if (lane == 0) sieve.kept[batch] = kept;
    reconverge(subGroup);
  }
  groupBarrier();

  for (int n = thread; n <= batches; n += GROUP_SIZE) {
    int sum = 0;
    UNROLL_BY_4 for (int batch = 0; batch < n; ++batch) sum += voteCount(sieve.kept[batch]);
    sieve.keptBefore[n] = sum;
  }
  for (int c = share; c < kGroupClusters; c += kShares) {
    localAddInt(sieve.lengths + c,
                countMarks(lane, sieve.marks, tile.count, c) + countMarks(lane, sieve.maskedMarks, tile.specialEnd, c));
  }
  groupBarrier();

  const int last = (tile.lennardJonesEnd - 1) / kLanes;
  Tile pruned = {
      tile.specialEnd,
      sieve.keptBefore[last] + voteCount(sieve.kept[last] & lanesBelow(tile.lennardJonesEnd - last * kLanes)),
      sieve.keptBefore[batches], 0};
  UNROLL for (int c = 0; c < kGroupClusters; ++c) pruned.entries += wholeBatches(sieve.lengths[c]);
  // The force loop reads one batch ahead.
  const int neededRow = (pruned.entries + kLanes) / kGroupClusters;
  if (pruned.count + kLanes > shape.innerStage || neededRow > shape.row) {
    atomicMaxInt(status + kNeededInnerStage, pruned.count + kLanes);
    atomicMaxInt(status + kNeededRow, neededRow);
    return;
  }
  if (thread == 0) innerTiles[group] = pruned;
  GLOBAL uint* innerStage = innerStages + (int64)group * shape.innerStage;
  for (int batch = share; batch < batches; batch += kShares) {
    const uint kept = sieve.kept[batch], index = sieve.keptBefore[batch] + voteCount(kept & ((1U << lane) - 1));
    if (kept >> lane & 1) {
      innerStage[index] = entryOf[batch * kLanes + lane];
      sieve.innerMarks[index] = sieve.marks[batch * kLanes + lane];
    }
    reconverge(subGroup);
  }
  groupBarrier();

  // Rows are listed longest first, so that the pair kernel can share them out evenly.
  LOCAL ushort* entries = (LOCAL ushort*)entryOf;
  NO_UNROLL for (int c = share; c < kGroupClusters; c += kShares) {
    int rank = 0, start = 0;
    UNROLL for (int other = 0; other < kGroupClusters; ++other) {
      rank += sieve.lengths[other] + (other < c) > sieve.lengths[c];
      start += other < c ? wholeBatches(sieve.lengths[other]) : 0;
    }
    const int turn = wholeBatches(pruned.lennardJonesEnd), spare = pruned.entries + thread;
    uint votes = 0;
    Row row;
    int at = appendMarked(subGroup, lane, sieve.maskedMarks, 0, tile.specialEnd, c, entries, start, spare, &votes);
    row.maskedEnd = at - start;
    at = appendMarked(subGroup, lane, sieve.innerMarks, 0, turn, c, entries, at, spare, &votes);
    row.lennardJonesEnd = at - start - voteCount(votes & ~lanesBelow(pruned.lennardJonesEnd + kLanes - turn));
    at = appendMarked(subGroup, lane, sieve.innerMarks, turn, pruned.count, c, entries, at, spare, &votes);
    row.count = at - start;
    row.lennardJonesAtoms = (uchar)voteCount(lennardJonesBits[owner * kGroupClusters + c]);
    row.cluster = (uchar)c;
    row.firstBatch = (ushort)(start / kLanes);
    if (at + lane < wholeBatches(at)) entries[at + lane] = (ushort)(pruned.count + lane);
    if (lane == 0) rows[group * kGroupClusters + rank] = row;
    reconverge(subGroup);
  }
  groupBarrier();
  GLOBAL int4* stored = (GLOBAL int4*)(rowEntries + (int64)group * kGroupClusters * shape.row);
  NO_UNROLL for (int n = thread; 8 * n < pruned.entries; n += GROUP_SIZE) stored[n] = ((LOCAL const int4*)entries)[n];
}
#endif

END_KERNELS
