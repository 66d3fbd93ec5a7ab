// The forces of one row on the CPU: each lane brings one neighbour, against all of the cluster's atoms.
// Registers cannot hold both the formulas and the sums, so a stretch of the row is taken in two passes: the first finds
// each pair's force over r, and the second adds up the force vectors.
// It is read once for each instruction set; see device/cpu/simd.hpp.
#if defined(BRISK_ROW_FORCES_CPU_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_ROW_FORCES_CPU_HPP
#undef BRISK_ROW_FORCES_CPU_HPP
#else
#define BRISK_ROW_FORCES_CPU_HPP
#endif

#include "device/cpu/simd.hpp"
#include "pairs/pair_forces.kernel.h"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

template <int N>
struct PairFormulas {
  using Real = Pack<N>;
  DEVICE static Real broadcast(float x) { return Real::of(splat(x)); }
#include "physics/pair_formulas.h"
};

/// Of Cluster::parameters.
inline constexpr int kTypeStride = kClusterSize / 2;

/// What all rows of a tile share.
struct Stage {
  float4* atoms;     ///< Position from the group's origin, and charge.
  float4* forces;    ///< In FORCE_UNITS.
  const int* types;  ///< Times kTypeStride.
  const uint64* exclusions;
  Tile tile;
};

/// The work on one row.
struct Cluster {
  /// As many batches, or vectors of neighbours, as stay in the first-level cache between the passes.
  static constexpr int kStretch = 128 / kWidth;
  struct Batch {
    Records others;
    Floats scalars[kClusterSize];
    Floats forces[3];
  };

  Batch batches[kStretch + 1];
  Floats forces[kClusterSize][3];
  Floats coulomb, lennardJones;
  float4 atoms[kClusterSize];  ///< The charge is multiplied by FORCE_UNITS, as the Lennard-Jones table is.
  /// For each type of neighbour, the table's entries for the cluster's atoms, two to a record.
  const float4* parameters;
  int index, lennardJonesAtoms;
};

/// Which pairs a batch may hold. Each section's code also serves those after it.
enum class Section : std::uint8_t { kMasked, kLennardJones, kCoulomb };

/// In place of the degree of an uncentred polynomial whose force vanishes at the cut-off.
inline constexpr int kAnyCoulomb = -1;

/// The first pass over one batch.
template <Section Kind, int Degree, bool Measure>
class Scalars {
 public:
  DEVICE Scalars(const PairModel& model, const Stage& stage, const ushort* entries, Cluster& cluster)
      : model_(model), stage_(stage), entries_(entries), cluster_(cluster), flavour_(model.flavour) {
    if (Degree != kAnyCoulomb) {
      flavour_.degree = Degree;
      flavour_.centred = 0;
      flavour_.forceVanishes = 1;
    }
    if (kMasked) {
      HWY_ALIGN int bits[kWidth];
      for (int lane = 0; lane < kWidth; ++lane) {
        const int j = entries_[lane];
        bits[lane] = j < stage_.tile.specialEnd ? (stage_.exclusions[j] >> cluster.index * kClusterSize) & 0xFF : 0;
      }
      exclusions_ = hn::Load(kInts, bits);
      // A neighbour in the cluster itself meets each partner twice, and its meeting with itself gives the self energy.
      const Ints j = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<ushort, IntTag>(), entries_));
      const auto own = hn::And(j, splatInt(-kClusterSize)) == splatInt(cluster.index * kClusterSize);
      share_ = hn::IfThenElse(hn::RebindMask(kFloats, own), splat(0.5F), splat(1));
    }
  }

  DEVICE void fill(Cluster::Batch& batch) {
    UNROLL for (int first = 0; first < kClusterSize; first += kAtOnce) meet(batch, first);
    if (Measure) {
      cluster_.coulomb = hn::MulAdd(share_, coulomb_, cluster_.coulomb);
      cluster_.lennardJones = hn::MulAdd(share_, lennardJones_, cluster_.lennardJones);
    }
  }

 private:
  static constexpr bool kMasked = Kind == Section::kMasked;
  static constexpr int kAtOnce = 4;
  using Real = Pack<kAtOnce>;

  [[nodiscard]] DEVICE Mask excluded(int i) const {
    return hn::RebindMask(kFloats, hn::TestBit(exclusions_, splatInt(1 << i)));
  }

  DEVICE void meet(Cluster::Batch& batch, const int first) {
    PairFormulas<kAtOnce> formulas;
    const float4* const atoms = cluster_.atoms + first;
    const Floats cutoffSquared = splat(model_.cutoffSquared);
    // Where the force is 0 at the cut-off, clamping the distance is cheaper than testing it.
    const bool clamped = flavour_.forceVanishes && !kMasked;
    Real r2, charges;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      const Floats x = splat(atoms[n].x) - batch.others.x, y = splat(atoms[n].y) - batch.others.y;
      const Floats z = splat(atoms[n].z) - batch.others.z;
      // The tiny term keeps 1/r finite for atoms that coincide but do not interact.
      r2.v[n] = hn::MulAdd(x, x, hn::MulAdd(y, y, hn::MulAdd(z, z, splat(1e-12F))));
      if (clamped) r2.v[n] = hn::Min(r2.v[n], cutoffSquared);
    }
    const Real plainInverse = inverseRoot(r2);
    Real inverse = plainInverse;
    if (kMasked) {
      UNROLL for (int n = 0; n < kAtOnce; ++n) inverse.v[n] = hn::IfThenZeroElse(excluded(first + n), inverse.v[n]);
    }
    Real scalar = formulas.coulombForce(&model_, flavour_, r2, inverse);
    UNROLL for (int n = 0; n < kAtOnce; ++n) charges.v[n] = splat(atoms[n].w) * batch.others.w;
    const Real smooth = Measure ? formulas.smoothCoulombPotential(&model_, flavour_, r2) : r2;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      const Mask inside = isBelow(r2.v[n], cutoffSquared);
      Floats beyond = splat(0);
      if (kMasked && flavour_.mesh) {
        beyond = inverse.v[n] - plainInverse.v[n];
        scalar.v[n] = hn::IfThenElse(inside, scalar.v[n], beyond * beyond * beyond);
      } else if (!clamped) {
        scalar.v[n] = hn::IfThenElseZero(inside, scalar.v[n]);
      }
      scalar.v[n] *= charges.v[n];
      if (Measure) {
        Floats direct = inverse.v[n] - splat(model_.coulombShift);
        if (kMasked) direct = hn::IfThenZeroElse(excluded(first + n), direct);
        coulomb_ = hn::MulAdd(charges.v[n], hn::IfThenElse(inside, direct + smooth.v[n], beyond), coulomb_);
      }
    }
    if (Kind != Section::kCoulomb) {
      UNROLL for (int n = 0; n < kAtOnce; n += 2) {
        if (first + n < cluster_.lennardJonesAtoms) addLennardJones(first, n, r2, inverse, scalar);
      }
    }
    UNROLL for (int n = 0; n < kAtOnce; ++n) batch.scalars[first + n] = kMasked ? share_ * scalar.v[n] : scalar.v[n];
  }

  /// For atoms first + n and the next.
  DEVICE void addLennardJones(const int first, const int n, const Real& allR2, const Real& allInverses, Real& scalar) {
    PairFormulas<2> formulas;
    const float4* const parameters = cluster_.parameters + (first + n) / 2;
    const Records c = loadRecords([&](int lane) HWY_ATTR { return parameters + stage_.types[entries_[lane]]; });
    const Pack<2> c6{c.x, c.z}, c12{c.y, c.w}, r2{allR2.v[n], allR2.v[n + 1]}, others{scalar.v[n], scalar.v[n + 1]};
    const Floats reach = splat(flavour_.twinRange ? model_.lennardJonesCutoffSquared : model_.cutoffSquared);
    const Pack<2> inverse{hn::IfThenElseZero(isBelow(r2.v[0], reach), allInverses.v[n]),
                          hn::IfThenElseZero(isBelow(r2.v[1], reach), allInverses.v[n + 1])};
    const Pack<2> both = formulas.addLennardJonesForce(&model_, flavour_, c6, c12, r2, inverse, others);
    const Pack<2> energy = Measure ? formulas.lennardJonesPotential(&model_, flavour_, c6, c12, r2, inverse) : r2;
    UNROLL for (int k = 0; k < 2; ++k) {
      scalar.v[n + k] = both.v[k];
      if (Measure) lennardJones_ += hn::IfThenElseZero(isBelow(splat(0), inverse.v[k]), energy.v[k]);
    }
  }

  const PairModel& model_;
  const Stage& stage_;
  const ushort* entries_;
  Cluster& cluster_;
  PairFlavour flavour_;
  Ints exclusions_ = splatInt(0);
  Floats share_ = splat(1), coulomb_ = splat(0), lennardJones_ = splat(0);
};

DEVICE Records loadOthers(const Stage& stage, const ushort* entries) {
  return loadRecords([&](int lane) HWY_ATTR { return stage.atoms + entries[lane]; });
}

/// The first pass over batches [begin, end) of a stretch. Neighbours are loaded one batch ahead.
template <Section Kind, int Degree, bool Measure>
HWY_NOINLINE void findScalars(const PairModel& model, const Stage stage, const ushort* entries, int begin, int end,
                              Cluster& cluster) {
  for (int b = begin; b < end; ++b) {
    cluster.batches[b + 1].others = loadOthers(stage, entries + (b + 1) * kWidth);
    Scalars<Kind, Degree, Measure>(model, stage, entries + b * kWidth, cluster).fill(cluster.batches[b]);
  }
}

/// The second pass, for as many of the cluster's atoms as have their places and sums in registers.
inline constexpr int kSummedAtOnce = kWidth == 16 ? 4 : 2;
template <int First>
HWY_NOINLINE void sumForces(float4* staged, const ushort* entries, int count, Cluster& cluster) {
  constexpr bool kLast = First + kSummedAtOnce == kClusterSize;
  Floats places[kSummedAtOnce][3], sums[kSummedAtOnce][3];
  UNROLL for (int n = 0; n < kSummedAtOnce; ++n) {
    const float4 atom = cluster.atoms[First + n];
    places[n][0] = splat(atom.x);
    places[n][1] = splat(atom.y);
    places[n][2] = splat(atom.z);
    UNROLL for (int c = 0; c < 3; ++c) sums[n][c] = cluster.forces[First + n][c];
  }
  for (int b = 0; b < count; ++b, entries += kWidth) {
    Cluster::Batch& batch = cluster.batches[b];
    const Floats others[3] = {batch.others.x, batch.others.y, batch.others.z};
    Floats forces[3];
    UNROLL for (int c = 0; c < 3; ++c) {
      forces[c] = First == 0 ? splat(0) : batch.forces[c];
      UNROLL for (int n = 0; n < kSummedAtOnce; ++n) {
        const Floats d = places[n][c] - others[c];
        sums[n][c] = hn::MulAdd(batch.scalars[First + n], d, sums[n][c]);
        forces[c] = hn::NegMulAdd(batch.scalars[First + n], d, forces[c]);
      }
    }
    if (kLast) {
      addToRecords(forces[0], forces[1], forces[2], [&](int lane) HWY_ATTR { return staged + entries[lane]; });
    } else {
      UNROLL for (int c = 0; c < 3; ++c) batch.forces[c] = forces[c];
    }
  }
  UNROLL for (int n = 0; n < kSummedAtOnce; ++n) {
    UNROLL for (int c = 0; c < 3; ++c) cluster.forces[First + n][c] = sums[n][c];
  }
  if constexpr (!kLast) sumForces<First + kSummedAtOnce>(staged, entries - count * kWidth, count, cluster);
}

template <int Degree, bool Measure>
void runRow(const PairModel& model, const Stage& stage, Row row, const ushort* entries, Cluster& cluster) {
  for (int first = 0; first < row.count; first += Cluster::kStretch * kWidth) {
    const auto batchesTo = [&](int end) { return clampInt((end - first + kWidth - 1) / kWidth, 0, Cluster::kStretch); };
    const int masked = batchesTo(row.maskedEnd), lennardJones = batchesTo(row.lennardJonesEnd);
    const int all = batchesTo(row.count);
    const ushort* const stretch = entries + first;
    cluster.batches[0].others = loadOthers(stage, stretch);
    findScalars<Section::kMasked, Degree, Measure>(model, stage, stretch, 0, masked, cluster);
    findScalars<Section::kLennardJones, Degree, Measure>(model, stage, stretch, masked, lennardJones, cluster);
    findScalars<Section::kCoulomb, Degree, Measure>(model, stage, stretch, lennardJones, all, cluster);
    sumForces<0>(stage.forces, stretch, all, cluster);
  }
}

/// All variants do the same arithmetic on the forces.
inline auto chooseRowFunction(const PairFlavour& flavour, bool measure) {
  if (measure) return runRow<kAnyCoulomb, true>;
  if (flavour.degree == 4 && flavour.centred == 0 && flavour.forceVanishes) return runRow<4, false>;
  return runRow<kAnyCoulomb, false>;
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
