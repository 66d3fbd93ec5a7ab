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

STRUCT(Exclusion) { int atom, partner; };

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

enum { kSearchers = 16 };

/// kSearchers for each group, which take turns at its columns; the candidates' order is left to chance, and nothing
/// depends on it. Of two groups, the one behind takes the pair, comparing in whole columns along y, then along x, then
/// by z. Integers make that exactly antisymmetric, and every group gets about half of its neighbours.
ITEM_KERNEL(findCandidates, Grid grid, ListShape shape, GLOBAL const Cell* RESTRICT cell,
            GLOBAL const int4* RESTRICT origins, GLOBAL const int* RESTRICT groupColumns,
            GLOBAL const int* RESTRICT columnStarts, GLOBAL const Bounds* RESTRICT groupBounds,
            GLOBAL Candidate* RESTRICT candidates, GLOBAL int* RESTRICT candidateCounts, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const int owner = item / kSearchers;
  if (origins[owner].w == 0) return;
  const float unit = (float)(1 << kFractionBits), radius = shape.outerRadius;
  const float3 a = transform(vec3(unit, 0, 0), cell->toLength), b = transform(vec3(0, unit, 0), cell->toLength);
  const float3 c = transform(vec3(0, 0, unit), cell->toLength);
  const float perX = (float)grid.columnsX / a.x, perY = (float)grid.columnsY / b.y;
  const int ownX = groupColumns[owner] % grid.columnsX, ownY = groupColumns[owner] / grid.columnsX;
  const float3 low = xyz(groupBounds[owner].low), high = xyz(groupBounds[owner].high);

  int turn = item % kSearchers;
  for (int sz = floorInt((low.z - radius) / c.z); sz <= floorInt((high.z + radius) / c.z); ++sz) {
    const int levelY = ownY - sz * roundToInt(c.y * perY);
    const int lastY = floorInt((high.y + radius - (float)sz * c.y) * perY);
    for (int y = max(levelY, floorInt((low.y - radius - (float)sz * c.y) * perY)); y <= lastY; ++y) {
      const int sy = floorDivide(y, grid.columnsY);
      const float3 rowShift = scaleAdd((float)sy, b, (float)sz * c);
      const int levelX = ownX - sy * roundToInt(b.x * perX) - sz * roundToInt(c.x * perX);
      const int firstX = floorInt((low.x - radius - rowShift.x) * perX);
      const int lastX = floorInt((high.x + radius - rowShift.x) * perX);
      const int startX = y == levelY ? max(firstX, levelX) : firstX, mine = turn;
      turn = (turn - max(lastX + 1 - startX, 0)) & (kSearchers - 1);
      for (int x = startX + mine; x <= lastX; x += kSearchers) {
        const int sx = floorDivide(x, grid.columnsX);
        const float3 shift = scaleAdd((float)sx, a, rowShift);
        const int column = (y - sy * grid.columnsY) * grid.columnsX + x - sx * grid.columnsX;
        const bool level = y == levelY && x == levelX;
        if (level && sz < 0) continue;
        const int end = columnStarts[column + 1];
        int other =
            level && sz == 0 ? owner + 1 : firstAbove(groupBounds, columnStarts[column], end, low.z - radius - shift.z);
        for (; other < end && groupBounds[other].low.z + shift.z < high.z + radius; ++other) {
          const Bounds bounds = groupBounds[other];
          if (gapSquared(low, high, xyz(bounds.low) + shift, xyz(bounds.high) + shift) >= radius * radius) continue;
          const Candidate found = {shift.x, shift.y, shift.z, shiftBits(sx, sy, sz) | (uint)other * kGroupSize};
          const int k = atomicAddInt(candidateCounts + owner, 1);
          if (k < shape.candidates) {
            candidates[owner * shape.candidates + k] = found;
          } else {
            atomicMaxInt(status + kNeededCandidates, k + 1);
          }
        }
      }
    }
  }
}

ITEM_KERNEL(clearCounts, GLOBAL int* RESTRICT counts) {
  BEGIN_ITEM;
  counts[item] = 0;
}

DEVICE int tileOf(ListShape shape, int owner, uint entry) {
  return owner * shape.tilesPerGroup + (int)((entry / kGroupSize) % (uint)shape.tilesPerGroup);
}

/// The squared outer radius for an atom with only a charge.
DEVICE float chargeLimitOf(ListShape shape) {
  return (shape.outerRadius - shape.chargeShortfall) * (shape.outerRadius - shape.chargeShortfall);
}

/// Per cluster of each candidate: a bit for each atom that is near one of the group's clusters.
ITEM_KERNEL(testCandidates, ListShape shape, GLOBAL const Candidate* RESTRICT candidates,
            GLOBAL const int* RESTRICT candidateCounts, GLOBAL const float4* RESTRICT places,
            GLOBAL const Bounds* RESTRICT clusterBounds, GLOBAL const uchar* RESTRICT lennardJonesBits,
            GLOBAL uchar* RESTRICT nearBits, GLOBAL uchar* RESTRICT specialBits) {
  BEGIN_ITEM;
  const int index = item / kGroupClusters, owner = index / shape.candidates;
  if (index - owner * shape.candidates >= candidateCounts[owner]) return;
  const Candidate candidate = candidates[index];
  const float3 shift = vec3(candidate.shiftX, candidate.shiftY, candidate.shiftZ);
  const int first = (int)(candidate.entry & kSlotMask) + item % kGroupClusters * kClusterSize;
  const Bounds bounds = clusterBounds[first / kClusterSize];
  const float limit = shape.outerRadius * shape.outerRadius, chargeLimit = chargeLimitOf(shape);
  const uint lennardJones = lennardJonesBits[first / kClusterSize];

  uint bits = 0;
  for (int c = owner * kGroupClusters; c < (owner + 1) * kGroupClusters && bits != 0xFF; ++c) {
    const float3 low = xyz(clusterBounds[c].low) - shift, high = xyz(clusterBounds[c].high) - shift;
    if (gapSquared(low, high, xyz(bounds.low), xyz(bounds.high)) >= limit) continue;
    UNROLL for (int k = 0; k < kClusterSize; ++k) {
      const float3 place = xyz(places[first + k]);
      bits |= (uint)(gapSquared(low, high, place, place) < (lennardJones >> k & 1 ? limit : chargeLimit)) << k;
    }
  }
  nearBits[item] = (uchar)bits;
  specialBits[item] = 0;
}

/// The lattice shift that brings the coordinate q nearest to p.
DEVICE int shiftTowards(int p, int q) {
  return wrappingDifference(wrappingAdd(p, nearestDifference(q, p)), q) >> kFractionBits;
}

/// Per exclusion, which is listed from both sides: marks the second atom as a special of the first one's group.
/// Notes which of its candidates holds the nearest image: shape.candidates for the group itself, or -1 for none.
ITEM_KERNEL(markSpecials, ListShape shape, GLOBAL const Exclusion* RESTRICT exclusions,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions,
            GLOBAL const Candidate* RESTRICT candidates, GLOBAL const int* RESTRICT candidateCounts,
            GLOBAL int* RESTRICT excludedCandidates, GLOBAL uchar* RESTRICT specialBits) {
  BEGIN_ITEM;
  const int slot = slotOf[exclusions[item].atom], partner = slotOf[exclusions[item].partner], owner = slot / kGroupSize;
  if (partner < 0) {  // No rank that searches the first atom lacks one within its reach.
    excludedCandidates[item] = -1;
    return;
  }
  const int4 p = positions[slot], q = positions[partner];
  const uint entry =
      shiftBits(shiftTowards(p.x, q.x), shiftTowards(p.y, q.y), shiftTowards(p.z, q.z)) | (uint)(partner & -kGroupSize);
  if (entry == (uint)(slot & -kGroupSize)) {
    excludedCandidates[item] = shape.candidates;
    return;
  }
  const int first = owner * shape.candidates, count = min(candidateCounts[owner], shape.candidates);
  int found = -1;
  UNROLL_BY_8 for (int k = 0; k < count; ++k) found = candidates[first + k].entry == entry ? k : found;
  excludedCandidates[item] = found;
  if (found >= 0)
    atomicOrBits((GLOBAL uint*)specialBits + 2 * (first + found) + (partner >> 5 & 1), 1U << (partner & 31));
}

/// The 64 bits of a candidate or of a group, from their eight bytes.
DEVICE uint64 bitsOf(GLOBAL const uchar* bytes, int index) { return ((GLOBAL const uint64*)bytes)[index]; }

/// Per candidate: its atoms in each section, with its entry in w.
ITEM_KERNEL(countCandidates, ListShape shape, GLOBAL const Candidate* RESTRICT candidates,
            GLOBAL const int* RESTRICT candidateCounts, GLOBAL const uchar* RESTRICT nearBits,
            GLOBAL const uchar* RESTRICT specialBits, GLOBAL const uchar* RESTRICT lennardJonesBits,
            GLOBAL int4* RESTRICT sizes) {
  BEGIN_ITEM;
  if (item % shape.candidates >= candidateCounts[item / shape.candidates]) return;
  const uint entry = candidates[item].entry;
  const uint64 special = bitsOf(specialBits, item), others = bitsOf(nearBits, item) & ~special;
  const uint64 lennardJones = bitsOf(lennardJonesBits, (int)(entry & kSlotMask) / kGroupSize);
  sizes[item] = ints4(bitCount(special), bitCount(others & lennardJones), bitCount(others & ~lennardJones), (int)entry);
}

/// For each group, one item for each candidate and then one for each tile. A stage is in the order of the entries.
ITEM_KERNEL(measureStages, ListShape shape, GLOBAL const int4* RESTRICT origins,
            GLOBAL const int* RESTRICT candidateCounts, GLOBAL const int4* RESTRICT sizes,
            GLOBAL Offsets* RESTRICT offsets, GLOBAL Tile* RESTRICT tiles, GLOBAL int* RESTRICT status) {
  BEGIN_ITEM;
  const int owner = item / (shape.candidates + shape.tilesPerGroup),
            k = item % (shape.candidates + shape.tilesPerGroup);
  const int first = owner * shape.candidates, count = min(candidateCounts[owner], shape.candidates);
  const bool whole = k >= shape.candidates;
  if (k >= count && !whole) return;
  const uint limit = whole ? ~0U : (uint)sizes[first + k].w;
  const int index = whole ? owner * shape.tilesPerGroup + k - shape.candidates : tileOf(shape, owner, limit);
  Offsets sum = {kGroupSize, 0, 0};
  UNROLL_BY_8 for (int other = 0; other < count; ++other) {
    const int4 size = sizes[first + other];
    if ((uint)size.w < limit && (shape.tilesPerGroup == 1 || tileOf(shape, owner, (uint)size.w) == index)) {
      sum.special += size.x;
      sum.lennardJones += size.y;
      sum.plain += size.z;
    }
  }
  if (!whole) {
    offsets[first + k] = sum;
    return;
  }
  Tile tile = {sum.special, sum.special + sum.lennardJones, sum.special + sum.lennardJones + sum.plain, 0};
  const bool fits = tile.specialEnd <= shape.specials && tile.count + kLanes <= shape.stage;
  if (!fits) {
    atomicMaxInt(status + kNeededSpecials, tile.specialEnd);
    atomicMaxInt(status + kNeededStage, tile.count + kLanes);
  }
  if (origins[owner].w == 0 || !fits) tile.count = 0;
  tiles[index] = tile;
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
  const uint entry = candidates[index].entry;
  const int tileIndex = tileOf(shape, owner, entry);
  const Tile tile = tiles[tileIndex];
  if (tile.count == 0) return;
  const uint64 special = bitsOf(specialBits, index), others = bitsOf(nearBits, index) & ~special;
  const uint64 lennardJones = bitsOf(lennardJonesBits, (int)(entry & kSlotMask) / kGroupSize);
  const int first = item % kGroupClusters * kClusterSize;
  const uint64 before = ((uint64)1 << first) - 1;

  int nextSpecial = offsets[index].special + bitCount(special & before);
  int nextLennardJones = tile.specialEnd + offsets[index].lennardJones + bitCount(others & lennardJones & before);
  int nextPlain = tile.lennardJonesEnd + offsets[index].plain + bitCount(others & ~lennardJones & before);
  GLOBAL uint* stage = stages + (int64)tileIndex * shape.stage;
  const uint ownSpecial = (uint)(special >> first), ownOthers = (uint)(others >> first);
  const uint ownLennardJones = (uint)(lennardJones >> first);
  UNROLL for (int atom = 0; atom < kClusterSize; ++atom) {
    const int isSpecial = ownSpecial >> atom & 1, isLennardJones = (ownOthers & ownLennardJones) >> atom & 1;
    const int isPlain = (ownOthers & ~ownLennardJones) >> atom & 1;
    if (isSpecial | isLennardJones | isPlain) {
      stage[isSpecial ? nextSpecial : isLennardJones ? nextLennardJones : nextPlain] = entry + first + atom;
    }
    nextSpecial += isSpecial;
    nextLennardJones += isLennardJones;
    nextPlain += isPlain;
  }
}

/// Per exclusion.
ITEM_KERNEL(setExclusionBits, ListShape shape, GLOBAL const Exclusion* RESTRICT exclusions,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int* RESTRICT excludedCandidates,
            GLOBAL const Candidate* RESTRICT candidates, GLOBAL const uchar* RESTRICT specialBits,
            GLOBAL const Offsets* RESTRICT offsets, GLOBAL const Tile* RESTRICT tiles,
            GLOBAL uint64* RESTRICT exclusionBits) {
  BEGIN_ITEM;
  const int k = excludedCandidates[item];
  if (k < 0) return;
  const int slot = slotOf[exclusions[item].atom], owner = slot / kGroupSize;
  int tile = owner * shape.tilesPerGroup, staged = slotOf[exclusions[item].partner] % kGroupSize;
  if (k < shape.candidates) {
    const int index = owner * shape.candidates + k;
    tile = tileOf(shape, owner, candidates[index].entry);
    staged = offsets[index].special + bitCount(bitsOf(specialBits, index) & (((uint64)1 << staged) - 1));
  }
  if (tiles[tile].count == 0) return;
  atomicOrBits((GLOBAL uint*)(exclusionBits + (int64)tile * shape.specials + staged) + (slot >> 5 & 1),
               1U << (slot & 31));
}

enum { kStagePieces = 8 };

/// kStagePieces for each tile: marks the slots of the halo that its stage has, and whether there are any.
ITEM_KERNEL(markHalo, ListShape shape, GLOBAL const Tile* RESTRICT tiles, GLOBAL const uint* RESTRICT stages,
            GLOBAL uchar* RESTRICT halo, GLOBAL uchar* RESTRICT needsHalo) {
  BEGIN_ITEM;
  const int tile = item / kStagePieces, piece = item % kStagePieces, count = tiles[tile].count;
  GLOBAL const uint* stage = stages + (int64)tile * shape.stage;
  int found = kNoHalo;
  for (int k = count * piece / kStagePieces; k < count * (piece + 1) / kStagePieces; ++k) {
    const int slot = (int)(stage[k] & kSlotMask), kind = halo[slot];
    if (kind == kIdleHalo) halo[slot] = kNeededHalo;
    found |= kind;
  }
  needsHalo[item] = (uchar)found;
}

/// Per tile.
ITEM_KERNEL(splitTiles, GLOBAL const Tile* RESTRICT tiles, GLOBAL const uchar* RESTRICT needsHalo,
            GLOBAL Tile* RESTRICT localTiles, GLOBAL Tile* RESTRICT nonLocalTiles) {
  BEGIN_ITEM;
  const Tile none = {0, 0, 0, 0};
  const bool isLocal = bitsOf(needsHalo, item) == 0;
  localTiles[item] = isLocal ? tiles[item] : none;
  nonLocalTiles[item] = isLocal ? none : tiles[item];
}

END_KERNELS
