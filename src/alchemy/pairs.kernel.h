// All non-bonded pairs that have a perturbed atom. Each such atom has a row of partners, which a search takes from the
// outer list. Near partners fill a row from its start and far ones from its end, so that neighbouring lanes mostly
// agree on whether their pairs are in range. The order is otherwise left to chance, so every pair is rounded to
// integers by itself.
//
// Device constants: DEGREE, of the Coulomb polynomial, and FORCES_ALONE for steps that sum nothing else.
#pragma once

#include "alchemy/pair_sums.h"
#include "pairs/list_layout.h"
#include "physics/nearest_image.h"

BEGIN_KERNELS

#ifdef DEGREE
#define PERTURBED_DEGREE DEGREE
#else
#define PERTURBED_DEGREE model.flavour.degree
#endif

/// The atoms that one perturbed atom excludes, itself among them, are these of an array. They ascend.
STRUCT(PerturbedAtom) { int atom, firstExcluded, excludedEnd; };

STRUCT(RowLengths) { int near, far; };

/// Per cluster: puts the atoms' states in their slots, marks the perturbed ones, and empties their rows.
ITEM_KERNEL(placeStates, GLOBAL const int* RESTRICT atomOf, GLOBAL const AtomStates* RESTRICT byAtom,
            GLOBAL AtomStates* RESTRICT states, GLOBAL uchar* RESTRICT perturbedBits,
            GLOBAL RowLengths* RESTRICT rowLengths) {
  BEGIN_ITEM;
  int bits = 0;
  UNROLL for (int k = 0; k < kClusterSize; ++k) {
    const int slot = item * kClusterSize + k, atom = atomOf[slot];
    AtomStates own = {0, 0, 0, 0, -1};
    if (atom >= 0) own = byAtom[atom];
    states[slot] = own;
    if (own.perturbed < 0) continue;
    bits |= 1 << k;
    rowLengths[own.perturbed].near = rowLengths[own.perturbed].far = 0;
  }
  perturbedBits[item] = (uchar)bits;
}

DEVICE bool excludes(PerturbedAtom own, GLOBAL const int* excluded, int atom) {
  int first = own.firstExcluded, last = own.excludedEnd - 1;
  if (atom < excluded[first] || atom > excluded[last]) return false;
  while (first < last) {
    const int middle = (first + last) / 2;
    if (excluded[middle] < atom) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return excluded[first] == atom;
}

/// Per place in each stage of the outer list: lists its pairs with the tile's own atoms, where one of the two is
/// perturbed. Rows hold stage entries, whose shifts count from the row's atom.
ITEM_KERNEL(findPartners, const ListShape shape, float nearRadius, float radius, int capacity,
            GLOBAL const Cell* RESTRICT cell, GLOBAL const int4* RESTRICT positions, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const int4* RESTRICT origins, GLOBAL const Tile* RESTRICT tiles, GLOBAL const uint* RESTRICT stages,
            GLOBAL const AtomStates* RESTRICT states, GLOBAL const uchar* RESTRICT perturbedBits,
            GLOBAL const PerturbedAtom* RESTRICT perturbed, GLOBAL const int* RESTRICT excluded,
            GLOBAL RowLengths* RESTRICT rowLengths, GLOBAL uint* RESTRICT rows) {
  BEGIN_ITEM;
  const int tile = item / shape.stage, place = item - tile * shape.stage;
  if (place >= tiles[tile].count) return;
  const uint entry = stages[item];
  const int group = tile / shape.tilesPerGroup, slot = (int)(entry & kSlotMask), atoms = origins[group].w;
  const bool isPerturbed = perturbedBits[slot / kClusterSize] >> slot % kClusterSize & 1, isOwn = place < kGroupSize;
  const uint64 ownPerturbed = ((GLOBAL const uint64*)perturbedBits)[group];
  if ((!isPerturbed && ownPerturbed == 0) || (isOwn && (place >= atoms || tile % shape.tilesPerGroup != 0))) return;

  const uint backwards = shiftBits(-(int)(entry >> 30), -(int)(entry >> 28), -(int)(entry >> 26));
  for (int k = 0; k < (isOwn ? place : atoms); ++k) {
    const bool ownHasRow = ownPerturbed >> k & 1;
    if (!ownHasRow && !isPerturbed) continue;
    const int own = group * kGroupSize + k;
    const float3 r = stagedPosition(entry, positions[slot], positions[own], cell->toLength);
    if (!(inner(r, r) < radius * radius)) continue;
    const int row = states[ownHasRow ? own : slot].perturbed;
    if (excludes(perturbed[row], excluded, atomOf[ownHasRow ? slot : own])) continue;
    const bool isNear = inner(r, r) < nearRadius * nearRadius;
    const int at = atomicAddInt(isNear ? &rowLengths[row].near : &rowLengths[row].far, 1);
    if (at < capacity)
      rows[(int64)row * capacity + (isNear ? at : capacity - 1 - at)] = ownHasRow ? entry : backwards | (uint)own;
  }
}

STRUCT(RowShape) {
  int capacity;
  int lanes;  ///< The items that share a row.
  int typeCount;
  int hasEnergyGroups;
};

/// `shape.lanes` items for each perturbed atom, which take turns at its exclusions and then its row. The table holds
/// 6 c6 and 12 c12.
ITEM_KERNEL(perturbedPairs, LAMBDA_PARAMETERS, const PairModel model, const Softening core, const RowShape shape,
            GLOBAL const AtomStates* RESTRICT states, GLOBAL const float2* RESTRICT table,
            GLOBAL const PerturbedAtom* RESTRICT perturbed, GLOBAL const int* RESTRICT excluded,
            GLOBAL const RowLengths* RESTRICT rowLengths, GLOBAL const uint* RESTRICT rows,
            GLOBAL const int* RESTRICT atomOf, GLOBAL const uchar* RESTRICT roles,
            GLOBAL const uchar* RESTRICT energyGroupOf) {
  BEGIN_ITEM;
  LambdaTask due = task;
#ifdef FORCES_ALONE
  due.measure = due.energies = 0;
#endif
  PairFlavour flavour = model.flavour;
  flavour.degree = PERTURBED_DEGREE;
  const int row = item / shape.lanes;
  const PerturbedAtom self = perturbed[row];
  const int slot = slotOf[self.atom];
  if (slot < 0) return;
  // Of several ranks, each has the partners from its own lists, and the atom's owner takes the exclusions.
  const int exclusions = (roles[self.atom] & kOwned) != 0 ? self.excludedEnd - self.firstExcluded : 0;
  const RowLengths lengths = rowLengths[row];
  const int partners = lengths.near + lengths.far, gap = shape.capacity - partners;
  if (gap < 0) {
    atomicMaxInt(status + kNeededPartners, partners);
    return;
  }
  const int4 position = positions[slot];
  const AtomStates own = states[slot];
  const Triangle toLength = cell->toLength;

  uint64 units[3] = {0, 0, 0};
  for (int k = item - row * shape.lanes; k < exclusions + partners; k += shape.lanes) {
    PerturbedPair pair;
    pair.excluded = k < exclusions;
    const int place = k - exclusions + (k - exclusions < lengths.near ? 0 : gap);
    const uint entry =
        pair.excluded ? (uint)slotOf[excluded[self.firstExcluded + k]] : rows[(int64)row * shape.capacity + place];
    const int partner = (int)(entry & kSlotMask);
    const AtomStates other = states[partner];
    pair.r = pair.excluded ? nearestImage(separation(positions[partner], position, toLength), toLength)
                           : stagedPosition(entry, positions[partner], position, toLength);
    // Of two perturbed atoms that exclude each other, the later one takes the pair. Each has half of that with itself.
    if (pair.excluded ? other.perturbed > row : !(inner(pair.r, pair.r) < model.cutoffSquared)) continue;
    const float share = partner == slot ? 0.5F : 1;
    const float2 inA = table[own.typeA * shape.typeCount + other.typeA];
    const float2 inB = table[own.typeB * shape.typeCount + other.typeB];
    const PairState a = {share * own.chargeA * other.chargeA, inA.x, inA.y};
    const PairState b = {share * own.chargeB * other.chargeB, inB.x, inB.y};
    pair.a = a;
    pair.b = b;
    pair.coulombSum = kSumCoulomb;
    pair.lennardJonesSum = kSumLennardJones;
    const bool byGroup = shape.hasEnergyGroups && due.energies;
    pair.firstGroup = byGroup ? energyGroupOf[self.atom] : -1;
    pair.secondGroup = byGroup ? energyGroupOf[atomOf[partner]] : -1;
    const float3 force = sumPair(&model, flavour, &core, &pair, &due, lambdas, item, sums, responses);
    if (largestMagnitude(force) == 0) continue;
    addForce(forces, task.forceLayout, partner, force, status);
    units[0] -= (uint64)roundToLong(FORCE_UNITS * force.x);
    units[1] -= (uint64)roundToLong(FORCE_UNITS * force.y);
    units[2] -= (uint64)roundToLong(FORCE_UNITS * force.z);
  }
  UNROLL for (int c = 0; c < 3; ++c) {
    if (units[c] != 0)
      addSharedForceUnits(forces, task.forceLayout, slot + c * task.forceLayout.stride, (int64)units[c]);
  }
}

END_KERNELS
