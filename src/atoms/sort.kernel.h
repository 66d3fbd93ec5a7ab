// Sorts atoms into slots: by column, by z within a column, then by halving each group three times.
// Atomic counters decide only scratch positions; the final order follows from coordinates and atom numbers.
// A "place" is a position in the brick, in nm, with the atom's number as the bits of w.
#pragma once

#include "atoms/brick.h"
#include "atoms/sums.h"

BEGIN_KERNELS

/// 1 or 0, without a branch, since no processor could predict it.
DEVICE int precedes(float keyA, float4 a, float keyB, float4 b) {
  return (int)(keyA < keyB) | ((int)(keyA == keyB) & (int)(floatBits(a.w) < floatBits(b.w)));
}

/// Per atom of an AtomState: moves it into the brick, and takes a ticket in its bin.
ITEM_KERNEL(binAtoms, Grid grid, int named, GLOBAL const Cell* RESTRICT cell, GLOBAL const int* RESTRICT atoms,
            GLOBAL int4* RESTRICT positions, GLOBAL float4* RESTRICT places, GLOBAL int* RESTRICT binOf,
            GLOBAL int* RESTRICT tickets, GLOBAL int* RESTRICT binCounts) {
  BEGIN_ITEM;
  const Triangle m = cell->toLength;
  const InBrick moved = intoBrick(positions[item], m);
  positions[item] = moved.position;
  places[item] = withW(moved.place, bitsFloat(named ? atoms[item] : item));
  const int bin = columnOf(grid, moved.place, m) * grid.bins + cellIndex(moved.place.z, m.zz, grid.bins);
  binOf[item] = bin;
  tickets[item] = atomicAddInt(binCounts + bin, 1);
}

/// Per column.
ITEM_KERNEL(sumBins, Grid grid, GLOBAL const int* RESTRICT binCounts, GLOBAL int* RESTRICT binStarts,
            GLOBAL int* RESTRICT columnAtoms) {
  BEGIN_ITEM;
  int atoms = 0;
  for (int bin = item * grid.bins; bin < (item + 1) * grid.bins; ++bin) {
    binStarts[bin] = atoms;
    atoms += binCounts[bin];
  }
  columnAtoms[item] = atoms;
}

/// Per column, and once more for the unused groups.
ITEM_KERNEL(placeColumns, Grid grid, GLOBAL const int* RESTRICT columnAtoms, GLOBAL int* RESTRICT columnStarts,
            GLOBAL int* RESTRICT groupAtoms, GLOBAL int* RESTRICT groupColumns) {
  BEGIN_ITEM;
  int first = 0;
  for (int column = 0; column < item; ++column) first += (columnAtoms[column] + kGroupSize - 1) / kGroupSize;
  columnStarts[item] = first;
  if (item == grid.columnsX * grid.columnsY) {
    for (int g = first; g < grid.groups; ++g) groupAtoms[g] = 0;
    return;
  }
  for (int g = first, left = columnAtoms[item]; left > 0; ++g, left -= kGroupSize) {
    groupAtoms[g] = min(left, (int)kGroupSize);
    groupColumns[g] = item;
  }
}

/// Per atom.
ITEM_KERNEL(scatterToBins, Grid grid, GLOBAL const float4* RESTRICT places, GLOBAL const int* RESTRICT binOf,
            GLOBAL const int* RESTRICT tickets, GLOBAL const int* RESTRICT binStarts,
            GLOBAL const int* RESTRICT columnStarts, GLOBAL float4* RESTRICT binned) {
  BEGIN_ITEM;
  const int bin = binOf[item];
  binned[columnStarts[bin / grid.bins] * kGroupSize + binStarts[bin] + tickets[item]] = places[item];
}

/// Per atom.
ITEM_KERNEL(sortBins, Grid grid, GLOBAL const float4* RESTRICT places, GLOBAL const int* RESTRICT binOf,
            GLOBAL const int* RESTRICT binCounts, GLOBAL const int* RESTRICT binStarts,
            GLOBAL const int* RESTRICT columnStarts, GLOBAL const float4* RESTRICT binned,
            GLOBAL float4* RESTRICT sorted) {
  BEGIN_ITEM;
  const int bin = binOf[item], first = columnStarts[bin / grid.bins] * kGroupSize + binStarts[bin];
  const int end = first + binCounts[bin];
  const float4 place = places[item];
  int slot = first;
  for (int k = first; k < end; ++k) slot += precedes(binned[k].z, binned[k], place.z, place);
  sorted[slot] = place;
}

/// The unit vector along the longest side of the box around some places.
DEVICE float3 longestAxis(GLOBAL const float4* RESTRICT places, int first, int end) {
  float3 low = xyz(places[first]), high = low;
  for (int k = first; k < end; ++k) {
    low = lowest(low, xyz(places[k]));
    high = highest(high, xyz(places[k]));
  }
  const float3 side = high - low;
  return side.x >= greater(side.y, side.z) ? vec3(1, 0, 0) : side.y >= side.z ? vec3(0, 1, 0) : vec3(0, 0, 1);
}

/// Per slot: sorts each run of `size` slots along its longest side.
ITEM_KERNEL(sortRuns, int size, GLOBAL const int* RESTRICT groupAtoms, GLOBAL const float4* RESTRICT from,
            GLOBAL float4* RESTRICT to) {
  BEGIN_ITEM;
  const int first = item & -size;
  const int end = min(first + size, (item & -kGroupSize) + groupAtoms[item / kGroupSize]);
  if (item >= end) return;
  const float4 place = from[item];
  const float3 axis = longestAxis(from, first, end);
  const float key = inner(axis, xyz(place));
  int slot = first;
  for (int k = first; k < end; ++k) slot += precedes(inner(axis, xyz(from[k])), from[k], key, place);
  to[slot] = place;
}

/// Per cluster: puts the atoms with Lennard-Jones parameters first, and marks them in the cluster's byte.
ITEM_KERNEL(orderClusters, GLOBAL const int* RESTRICT groupAtoms, GLOBAL const ushort* RESTRICT atomTypes,
            GLOBAL const float4* RESTRICT from, GLOBAL float4* RESTRICT to, GLOBAL uchar* RESTRICT lennardJonesBits,
            GLOBAL Bounds* RESTRICT clusterBounds) {
  BEGIN_ITEM;
  const int first = item * kClusterSize;
  const int atoms = clampInt(groupAtoms[item / kGroupClusters] - first % kGroupSize, 0, kClusterSize);
  float3 low = vec3(1e9F, 1e9F, 1e9F), high = -low;
  int front = 0, back = atoms;
  for (int k = 0; k < atoms; ++k) {
    const float4 place = from[first + k];
    to[first + (atomTypes[floatBits(place.w)] != 0 ? front++ : --back)] = place;
    low = lowest(low, xyz(place));
    high = highest(high, xyz(place));
  }
  for (int k = atoms; k < kClusterSize; ++k) to[first + k] = vec4(-1e9F, -1e9F, -1e9F, bitsFloat(-1));
  lennardJonesBits[item] = (uchar)((1 << front) - 1);
  clusterBounds[item].low = withW(low, 0);
  clusterBounds[item].high = withW(high, 0);
}

/// Per group. The origin is the position of the group's centre, with its number of atoms in w.
ITEM_KERNEL(boundGroups, GLOBAL const Cell* RESTRICT cell, GLOBAL const int* RESTRICT groupAtoms,
            GLOBAL const Bounds* RESTRICT clusterBounds, GLOBAL Bounds* RESTRICT groupBounds,
            GLOBAL int4* RESTRICT origins) {
  BEGIN_ITEM;
  float3 low = vec3(1e9F, 1e9F, 1e9F), high = -low;
  for (int c = item * kGroupClusters; c < (item + 1) * kGroupClusters; ++c) {
    low = lowest(low, xyz(clusterBounds[c].low));
    high = highest(high, xyz(clusterBounds[c].high));
  }
  groupBounds[item].low = withW(low, 0);
  groupBounds[item].high = withW(high, 0);
  const float3 centre = transform(0.5F * (low + high), cell->toFraction);
  origins[item] =
      ints4((int)roundToLong(centre.x), (int)roundToLong(centre.y), (int)roundToLong(centre.z), groupAtoms[item]);
}

/// Per bin.
ITEM_KERNEL(clearBins, GLOBAL int* RESTRICT binCounts) {
  BEGIN_ITEM;
  binCounts[item] = 0;
}

/// Per slot. An empty slot has atom -1, no charge and no type. If the AtomState names its atoms, `slotOf` must at first
/// give their indices in it.
ITEM_KERNEL(fillSlots, int named, GLOBAL const float4* RESTRICT places, GLOBAL const int4* RESTRICT atomPositions,
            GLOBAL const float4* RESTRICT atomVelocities, GLOBAL const ushort* RESTRICT atomTypes,
            GLOBAL int4* RESTRICT positions, GLOBAL float4* RESTRICT velocities, GLOBAL ushort* RESTRICT types,
            GLOBAL int* RESTRICT atomOf, GLOBAL int* RESTRICT slotOf) {
  BEGIN_ITEM;
  const int atom = floatBits(places[item].w), from = named && atom >= 0 ? slotOf[atom] : atom;
  atomOf[item] = atom;
  positions[item] = atom < 0 ? ints4(0, 0, 0, 0) : atomPositions[from];
  velocities[item] = atom < 0 ? vec4(0, 0, 0, 0) : atomVelocities[from];
  types[item] = atom < 0 ? 0 : atomTypes[atom];
  if (atom >= 0) slotOf[atom] = item;
}

END_KERNELS
