// Builds the outer list (see pairs/list_layout.h) from the places of the last sort.
// A list that outgrows its capacity is cut short and reported in the status; the host then redoes the steps.
#pragma once

#include "pairs/list_layout.h"

BEGIN_KERNELS

/// An image of a group that is near the searching one.
WIDE_STRUCT(Candidate) {
  float shiftX, shiftY, shiftZ;
  uint entry;  ///< The stage entry of its first slot.
};

/// Where a candidate's atoms start in the three sections of the stage.
STRUCT(Offsets) { int special, lennardJones, plain; };

DEVICE float gapSquared(float3 lowA, float3 highA, float3 lowB, float3 highB) {
  const float3 gap = highest(highest(lowA - highB, lowB - highA), vec3(0, 0, 0));
  return inner(gap, gap);
}

DEVICE int floorInt(float x) { return (int)floor(x); }
DEVICE int floorDivide(int a, int b) { return (a < 0 ? a - b + 1 : a) / b; }

/// The first group of [first, end) that reaches above z.
DEVICE int firstAbove(GLOBAL const Bounds* groupBounds, int first, int end, float z) {
  while (first < end) {
    const int middle = (first + end) / 2;
    if (groupBounds[middle].high.z < z) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

/// Per group. Of two groups, the one behind takes the pair, comparing in whole columns along y, then along x, then by
/// z. Integers make that exactly antisymmetric, and every group gets about half of its neighbours.
ITEM_KERNEL(findCandidates, Grid grid, ListShape shape, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const int4* RESTRICT origins, GLOBAL const int* RESTRICT groupColumns,
            GLOBAL const int* RESTRICT columnStarts, GLOBAL const Bounds* RESTRICT groupBounds,
            GLOBAL Candidate* RESTRICT candidates, GLOBAL int* RESTRICT candidateCounts, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  candidateCounts[item] = 0;
  if (origins[item].w == 0) return;
  const float unit = (float)(1 << kFractionBits), radius = shape.outerRadius;
  const float3 a = transform(vec3(unit, 0, 0), cell->toLength), b = transform(vec3(0, unit, 0), cell->toLength);
  const float3 c = transform(vec3(0, 0, unit), cell->toLength);
  const float perX = (float)grid.columnsX / a.x, perY = (float)grid.columnsY / b.y;
  const int ownX = groupColumns[item] % grid.columnsX, ownY = groupColumns[item] / grid.columnsX;
  const float3 low = xyz(groupBounds[item].low), high = xyz(groupBounds[item].high);

  int count = 0;
  for (int sz = floorInt((low.z - radius) / c.z); sz <= floorInt((high.z + radius) / c.z); ++sz) {
    const int levelY = ownY - sz * roundToInt(c.y * perY);
    const int lastY = floorInt((high.y + radius - (float)sz * c.y) * perY);
    for (int y = max(levelY, floorInt((low.y - radius - (float)sz * c.y) * perY)); y <= lastY; ++y) {
      const int sy = floorDivide(y, grid.columnsY);
      const float3 rowShift = scaleAdd((float)sy, b, (float)sz * c);
      const int levelX = ownX - sy * roundToInt(b.x * perX) - sz * roundToInt(c.x * perX);
      const int firstX = floorInt((low.x - radius - rowShift.x) * perX);
      const int lastX = floorInt((high.x + radius - rowShift.x) * perX);
      for (int x = y == levelY ? max(firstX, levelX) : firstX; x <= lastX; ++x) {
        const int sx = floorDivide(x, grid.columnsX);
        const float3 shift = scaleAdd((float)sx, a, rowShift);
        const int column = (y - sy * grid.columnsY) * grid.columnsX + x - sx * grid.columnsX;
        const bool level = y == levelY && x == levelX;
        if (level && sz < 0) continue;
        const int end = columnStarts[column + 1];
        int other =
            level && sz == 0 ? item + 1 : firstAbove(groupBounds, columnStarts[column], end, low.z - radius - shift.z);
        for (; other < end && groupBounds[other].low.z + shift.z < high.z + radius; ++other) {
          const Bounds bounds = groupBounds[other];
          if (gapSquared(low, high, xyz(bounds.low) + shift, xyz(bounds.high) + shift) >= radius * radius) continue;
          const Candidate found = {shift.x, shift.y, shift.z, shiftBits(sx, sy, sz) | (uint)other * kGroupSize};
          if (count < shape.candidates) candidates[item * shape.candidates + count] = found;
          ++count;
        }
      }
    }
  }
  candidateCounts[item] = min(count, shape.candidates);
  atomicMaxInt(status + kNeededCandidates, count);
}

/// Per cluster of each candidate: a bit for each atom that is near one of the group's clusters.
ITEM_KERNEL(testCandidates, ListShape shape, GLOBAL const Candidate* RESTRICT candidates,
            GLOBAL const int* RESTRICT candidateCounts, GLOBAL const float4* RESTRICT places,
            GLOBAL const Bounds* RESTRICT clusterBounds, GLOBAL uchar* RESTRICT nearBits,
            GLOBAL uchar* RESTRICT specialBits) {
  BEGIN_ITEM;
  const int index = item / kGroupClusters, owner = index / shape.candidates;
  if (index - owner * shape.candidates >= candidateCounts[owner]) return;
  const Candidate candidate = candidates[index];
  const float3 shift = vec3(candidate.shiftX, candidate.shiftY, candidate.shiftZ);
  const int first = (int)(candidate.entry & kSlotMask) + item % kGroupClusters * kClusterSize;
  const Bounds bounds = clusterBounds[first / kClusterSize];
  const float limit = shape.outerRadius * shape.outerRadius;

  uint bits = 0;
  for (int c = owner * kGroupClusters; c < (owner + 1) * kGroupClusters && bits != 0xFF; ++c) {
    const float3 low = xyz(clusterBounds[c].low) - shift, high = xyz(clusterBounds[c].high) - shift;
    if (gapSquared(low, high, xyz(bounds.low), xyz(bounds.high)) >= limit) continue;
    UNROLL for (int k = 0; k < kClusterSize; ++k) {
      const float3 place = xyz(places[first + k]);
      bits |= (uint)(gapSquared(low, high, place, place) < limit) << k;
    }
  }
  nearBits[item] = (uchar)bits;
  specialBits[item] = 0;
}

/// The number, within its group, of the candidate that holds the image of `partner` nearest to `slot`, or -1.
DEVICE int candidateWith(ListShape shape, GLOBAL const Candidate* candidates, int count, GLOBAL const int4* positions,
                         int slot, int partner) {
  const int4 p = positions[slot], q = positions[partner];
  const uint entry =
      shiftBits(wrappingDifference(wrappingAdd(p.x, nearestDifference(q.x, p.x)), q.x) >> kFractionBits,
                wrappingDifference(wrappingAdd(p.y, nearestDifference(q.y, p.y)), q.y) >> kFractionBits,
                wrappingDifference(wrappingAdd(p.z, nearestDifference(q.z, p.z)), q.z) >> kFractionBits) |
      (uint)(partner & -kGroupSize);
  if (entry == (uint)(slot & -kGroupSize)) return shape.candidates;  // The group itself, unshifted.
  const int first = slot / kGroupSize * shape.candidates;
  for (int k = 0; k < count; ++k) {
    if (candidates[first + k].entry == entry) return k;
  }
  return -1;
}

/// Per slot: marks the atoms that it excludes as specials, and notes their candidates.
ITEM_KERNEL(markSpecials, ListShape shape, GLOBAL const int* RESTRICT atomOf, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int4* RESTRICT positions, GLOBAL const int* RESTRICT exclusionStarts,
            GLOBAL const int* RESTRICT excludedAtoms, GLOBAL const Candidate* RESTRICT candidates,
            GLOBAL const int* RESTRICT candidateCounts, GLOBAL int* RESTRICT excludedCandidates,
            GLOBAL uchar* RESTRICT specialBits) {
  BEGIN_ITEM;
  const int atom = atomOf[item], owner = item / kGroupSize;
  if (atom < 0) return;
  for (int e = exclusionStarts[atom]; e < exclusionStarts[atom + 1]; ++e) {
    const int partner = slotOf[excludedAtoms[e]];
    const int k = candidateWith(shape, candidates, candidateCounts[owner], positions, item, partner);
    excludedCandidates[e] = k;
    if (k < 0 || k == shape.candidates) continue;
    atomicOrBits((GLOBAL uint*)specialBits + 2 * (owner * shape.candidates + k) + (partner >> 5 & 1),
                 1U << (partner & 31));
  }
}

/// The 64 bits of a candidate or of a group, from their eight bytes.
DEVICE uint64 bitsOf(GLOBAL const uchar* bytes, int index) { return ((GLOBAL const uint64*)bytes)[index]; }

/// Per tile.
ITEM_KERNEL(measureStages, ListShape shape, GLOBAL const int4* RESTRICT origins,
            GLOBAL const Candidate* RESTRICT candidates, GLOBAL const int* RESTRICT candidateCounts,
            GLOBAL const uchar* RESTRICT nearBits, GLOBAL const uchar* RESTRICT specialBits,
            GLOBAL const uchar* RESTRICT lennardJonesBits, GLOBAL Offsets* RESTRICT offsets,
            GLOBAL Tile* RESTRICT tiles, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const int owner = item / shape.tilesPerGroup, first = owner * shape.candidates;
  const int end = first + candidateCounts[owner];
  Offsets sum = {kGroupSize, 0, 0};
  for (int k = first + item % shape.tilesPerGroup; k < end; k += shape.tilesPerGroup) {
    offsets[k] = sum;
    const uint64 special = bitsOf(specialBits, k), others = bitsOf(nearBits, k) & ~special;
    const uint64 lennardJones = bitsOf(lennardJonesBits, (int)(candidates[k].entry & kSlotMask) / kGroupSize);
    sum.special += bitCount(special);
    sum.lennardJones += bitCount(others & lennardJones);
    sum.plain += bitCount(others & ~lennardJones);
  }
  Tile tile = {sum.special, sum.special + sum.lennardJones, sum.special + sum.lennardJones + sum.plain, 0};
  atomicMaxInt(status + kNeededSpecials, tile.specialEnd);
  atomicMaxInt(status + kNeededStage, tile.count + kLanes);
  if (origins[owner].w == 0 || tile.specialEnd > shape.specials || tile.count + kLanes > shape.stage) tile.count = 0;
  tiles[item] = tile;
}

/// Per own slot of each tile: its stage entry, and a share of the tile's exclusion bits.
ITEM_KERNEL(startStages, ListShape shape, GLOBAL const Tile* RESTRICT tiles, GLOBAL uint* RESTRICT stages,
            GLOBAL uint64* RESTRICT exclusionBits) {
  BEGIN_ITEM;
  const int tile = item / kGroupSize, own = item % kGroupSize;
  if (tiles[tile].count == 0) return;
  stages[(int64)tile * shape.stage + own] = (uint)(tile / shape.tilesPerGroup * kGroupSize + own);
  for (int k = own; k < tiles[tile].specialEnd; k += kGroupSize) {
    exclusionBits[(int64)tile * shape.specials + k] = k == own ? (uint64)1 << own : 0;
  }
}

/// Per cluster of each candidate.
ITEM_KERNEL(fillStages, ListShape shape, GLOBAL const Candidate* RESTRICT candidates,
            GLOBAL const int* RESTRICT candidateCounts, GLOBAL const uchar* RESTRICT nearBits,
            GLOBAL const uchar* RESTRICT specialBits, GLOBAL const uchar* RESTRICT lennardJonesBits,
            GLOBAL const Offsets* RESTRICT offsets, GLOBAL const Tile* RESTRICT tiles, GLOBAL uint* RESTRICT stages) {
  BEGIN_ITEM;
  const int index = item / kGroupClusters, owner = index / shape.candidates, k = index - owner * shape.candidates;
  if (k >= candidateCounts[owner] || (nearBits[item] | specialBits[item]) == 0) return;
  const int tileIndex = owner * shape.tilesPerGroup + k % shape.tilesPerGroup;
  const Tile tile = tiles[tileIndex];
  if (tile.count == 0) return;
  const uint entry = candidates[index].entry;
  const uint64 special = bitsOf(specialBits, index), others = bitsOf(nearBits, index) & ~special;
  const uint64 lennardJones = bitsOf(lennardJonesBits, (int)(entry & kSlotMask) / kGroupSize);
  const int first = item % kGroupClusters * kClusterSize;
  const uint64 before = ((uint64)1 << first) - 1;

  int nextSpecial = offsets[index].special + bitCount(special & before);
  int nextLennardJones = tile.specialEnd + offsets[index].lennardJones + bitCount(others & lennardJones & before);
  int nextPlain = tile.lennardJonesEnd + offsets[index].plain + bitCount(others & ~lennardJones & before);
  GLOBAL uint* stage = stages + (int64)tileIndex * shape.stage;
  for (int atom = first; atom < first + kClusterSize; ++atom) {
    if (special >> atom & 1) {
      stage[nextSpecial++] = entry + atom;
    } else if (others >> atom & 1) {
      stage[lennardJones >> atom & 1 ? nextLennardJones++ : nextPlain++] = entry + atom;
    }
  }
}

/// Per slot: sets its bit with each atom that it excludes.
ITEM_KERNEL(setExclusionBits, ListShape shape, GLOBAL const int* RESTRICT atomOf, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const int* RESTRICT exclusionStarts, GLOBAL const int* RESTRICT excludedAtoms,
            GLOBAL const int* RESTRICT excludedCandidates, GLOBAL const uchar* RESTRICT specialBits,
            GLOBAL const Offsets* RESTRICT offsets, GLOBAL const Tile* RESTRICT tiles,
            GLOBAL uint64* RESTRICT exclusionBits) {
  BEGIN_ITEM;
  const int atom = atomOf[item], owner = item / kGroupSize;
  if (atom < 0) return;
  for (int e = exclusionStarts[atom]; e < exclusionStarts[atom + 1]; ++e) {
    const int k = excludedCandidates[e];
    if (k < 0) continue;
    int tile = owner * shape.tilesPerGroup, staged = slotOf[excludedAtoms[e]] % kGroupSize;
    if (k < shape.candidates) {
      const int index = owner * shape.candidates + k;
      tile += k % shape.tilesPerGroup;
      staged = offsets[index].special + bitCount(bitsOf(specialBits, index) & (((uint64)1 << staged) - 1));
    }
    if (tiles[tile].count == 0) continue;
    atomicOrBits((GLOBAL uint*)(exclusionBits + (int64)tile * shape.specials + staged) + (item >> 5 & 1),
                 1U << (item & 31));
  }
}

END_KERNELS
