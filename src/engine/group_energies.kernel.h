// Short-range and 1-4 energies between energy groups. These kernels add no force, and run at energy steps only.
#pragma once

#include "pairs/list_layout.h"
#include "physics/bonded_formulas.h"
#include "physics/single_pair.h"

BEGIN_KERNELS

/// Per own slot of each tile of the outer list: its pairs with the stage. The table is CompactTypes's, with 6 c6 and
/// 12 c12.
ITEM_KERNEL(sumStagesByGroup, const PairModel model, const ListShape shape, int typeCount,
            GLOBAL const Cell* RESTRICT cell, GLOBAL const int4* RESTRICT positions,
            GLOBAL const ushort* RESTRICT types, GLOBAL const float2* RESTRICT table, GLOBAL const int* RESTRICT atomOf,
            GLOBAL const uchar* RESTRICT groupOf, GLOBAL const int4* RESTRICT origins,
            GLOBAL const Tile* RESTRICT tiles, GLOBAL const uint* RESTRICT stages,
            GLOBAL const uint64* RESTRICT exclusionBits, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  const int index = item / kGroupSize, own = item % kGroupSize;
  const Tile tile = tiles[index];
  const int4 origin = origins[index / shape.tilesPerGroup];
  if (tile.count == 0 || own >= origin.w) return;
  GLOBAL const uint* stage = stages + (int64)index * shape.stage;
  const Triangle toLength = cell->toLength;
  const int slot = (int)stage[own], group = groupOf[atomOf[slot]];
  const float3 place = stagedPosition(stage[own], positions[slot], origin, toLength);

  int otherGroup = group;
  float coulomb = 0, lennardJones = 0;
  for (int j = index % shape.tilesPerGroup == 0 ? own : kGroupSize; j < tile.count; ++j) {
    if (j >= origin.w && j < kGroupSize) continue;
    const int other = (int)(stage[j] & kSlotMask);
    const float3 d = place - stagedPosition(stage[j], positions[other], origin, toLength);
    const float r2 = inner(d, d) + 1e-12F;
    const bool excluded = j < tile.specialEnd && (exclusionBits[(int64)index * shape.specials + j] >> own & 1) != 0;
    const bool inside = r2 < model.cutoffSquared;
    if (!inside && !(excluded && model.flavour.mesh)) continue;
    if (groupOf[atomOf[other]] != otherGroup) {
      addGroupSums(sums, item, group, otherGroup, kGroupCoulomb, coulomb, lennardJones);
      otherGroup = groupOf[atomOf[other]];
      coulomb = lennardJones = 0;
    }

    // An atom's meeting with itself gives its self energy.
    const float share = j == own ? 0.5F : 1;
    const float charges = share * bitsFloat(positions[slot].w) * bitsFloat(positions[other].w);
    const float inverse = inverseRoot(r2), direct = excluded ? 0 : inverse - model.coulombShift;
    coulomb += charges * (inside ? direct + smoothCoulombPotential(&model, model.flavour, r2) : -inverse);
    if (r2 >= model.lennardJonesCutoffSquared) continue;
    GLOBAL const float2* c = table + types[slot] * typeCount + types[other];
    if (!excluded) lennardJones += lennardJonesPotential(&model, model.flavour, c->x, c->y, r2, inverse);
    if (!model.flavour.dispersionMesh) continue;
    const float onMesh = share * c[typeCount * typeCount].x;
    lennardJones += onMesh * (meshDispersionPotential(&model, r2) - (excluded ? 0 : model.meshShift));
  }
  addGroupSums(sums, item, group, otherGroup, kGroupCoulomb, coulomb, lennardJones);
}

WIDE_STRUCT(ListedPair) {
  float4 parameters;
  int first, second;
};

/// Per 1-4 pair.
ITEM_KERNEL(sumListedByGroup, GLOBAL const Cell* RESTRICT cell, GLOBAL const ListedPair* RESTRICT pairs,
            GLOBAL const int* RESTRICT slotOf, GLOBAL const int4* RESTRICT positions,
            GLOBAL const uchar* RESTRICT groupOf, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  const ListedPair pair = pairs[item];
  const float3 zero = vec3(0, 0, 0);
  const Triple r = {separation(positions[slotOf[pair.first]], positions[slotOf[pair.second]], cell->toLength), zero,
                    zero};
  Triple force = r;
  float coulomb = 0;
  const float lennardJones = listedPair(pair.parameters, r, &force, &coulomb);
  addGroupSums(sums, item, groupOf[pair.first], groupOf[pair.second], kGroupPairCoulomb, coulomb, lennardJones);
}

END_KERNELS
