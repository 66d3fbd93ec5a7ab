// The forces of one row on the CPU: each lane brings one neighbour, against all of the cluster's atoms in turn.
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

struct StagedAtom {
  float4 place;  ///< From the group's origin; w is the charge.
  float4 force;  ///< In FORCE_UNITS.
};

/// What all rows of a tile share.
struct Stage {
  StagedAtom* atoms;
  const ushort* types;
  const uint64* exclusions;
  Tile tile;
};

struct Cluster {
  Floats forceX[kClusterSize], forceY[kClusterSize], forceZ[kClusterSize];
  Floats coulomb, lennardJones;
  float4 atoms[kClusterSize];  ///< The charge is multiplied by FORCE_UNITS, as the Lennard-Jones table is.
  /// For each type of neighbour, the table's entries for the cluster's atoms, two to a record.
  const float4* parameters;
  int index, lennardJonesAtoms;
};

/// Which pairs a batch may hold. Each section's code also serves those after it.
enum class Section : std::uint8_t { kMasked, kLennardJones, kCoulomb };

/// In place of a degree that is a compile-time constant.
inline constexpr int kAnyDegree = -1;

/// One vector of neighbours.
template <Section Kind, int Degree, bool Measure>
class Batch {
 public:
  DEVICE Batch(const PairModel& model, const Stage& stage, const ushort* entries)
      : model_(model), stage_(stage), entries_(entries), flavour_(model.flavour) {
    if (Degree != kAnyDegree) flavour_.degree = Degree, flavour_.centred = 0;
  }

  /// A neighbour in the cluster itself meets each partner twice, so it takes no force and half of the energy; its
  /// meeting with itself gives the self energy.
  DEVICE void interact(Cluster& cluster) {
    StagedAtom* const atoms = stage_.atoms;
    other_ = loadRecords([&](int lane) HWY_ATTR { return &atoms[entries_[lane]].place; });
    Mask own = hn::FirstN(kFloats, 0);
    if (kMasked) {
      HWY_ALIGN int bits[kWidth];
      for (int lane = 0; lane < kWidth; ++lane) {
        const int j = entries_[lane];
        bits[lane] = j < stage_.tile.specialEnd ? (stage_.exclusions[j] >> cluster.index * kClusterSize) & 0xFF : 0;
      }
      exclusions_ = hn::Load(kInts, bits);
      const Ints j = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<ushort, IntTag>(), entries_));
      own = hn::RebindMask(kFloats, hn::And(j, splatInt(-kClusterSize)) == splatInt(cluster.index * kClusterSize));
    }
    UNROLL for (int first = 0; first < kClusterSize; first += kAtOnce) meet(cluster, first);
    if (kMasked) {
      forceX_ = hn::IfThenZeroElse(own, forceX_);
      forceY_ = hn::IfThenZeroElse(own, forceY_);
      forceZ_ = hn::IfThenZeroElse(own, forceZ_);
    }
    addToRecords(forceX_, forceY_, forceZ_, [&](int lane) HWY_ATTR { return &atoms[entries_[lane]].force; });
    if (Measure) {
      const Floats share = hn::IfThenElse(own, splat(0.5F), splat(1));
      cluster.coulomb = hn::MulAdd(share, coulomb_, cluster.coulomb);
      cluster.lennardJones = hn::MulAdd(share, lennardJones_, cluster.lennardJones);
    }
  }

 private:
  static constexpr bool kMasked = Kind == Section::kMasked;
  static constexpr int kAtOnce = 4;
  using Real = Pack<kAtOnce>;

  [[nodiscard]] DEVICE Mask excluded(int i) const {
    return hn::RebindMask(kFloats, hn::TestBit(exclusions_, splatInt(1 << i)));
  }

  DEVICE void meet(Cluster& cluster, const int first) {
    PairFormulas<kAtOnce> formulas;
    Real dx, dy, dz, charges;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      const float4& atom = cluster.atoms[first + n];
      dx.v[n] = splat(atom.x) - other_.x;
      dy.v[n] = splat(atom.y) - other_.y;
      dz.v[n] = splat(atom.z) - other_.z;
    }
    // The tiny term keeps 1/r finite for atoms that coincide but do not interact.
    const Real r2 = mulAdd(dx, dx, mulAdd(dy, dy, mulAdd(dz, dz, Real::of(splat(1e-12F)))));
    const Real plainInverse = inverseRoot(r2);
    Real inverse = plainInverse;
    if (kMasked) {
      UNROLL for (int n = 0; n < kAtOnce; ++n) inverse.v[n] = hn::IfThenZeroElse(excluded(first + n), inverse.v[n]);
    }
    Real scalar = formulas.coulombForce(&model_, flavour_, r2, inverse);
    UNROLL for (int n = 0; n < kAtOnce; ++n) charges.v[n] = splat(cluster.atoms[first + n].w) * other_.w;
    scalar = charges * scalar;
    if (Kind != Section::kCoulomb) {
      UNROLL for (int n = 0; n < kAtOnce; n += 2) {
        if (first + n < cluster.lennardJonesAtoms) addLennardJones(cluster, first, n, r2, inverse, scalar);
      }
    }
    const Real smooth = Measure ? formulas.smoothCoulombPotential(&model_, flavour_, r2) : r2;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      const int i = first + n;
      const Mask inside = isBelow(r2.v[n], splat(model_.cutoffSquared));
      Floats s = hn::IfThenElseZero(inside, scalar.v[n]), beyond = splat(0);
      if (kMasked && flavour_.mesh) {
        beyond = hn::IfThenElseZero(excluded(i), hn::Neg(charges.v[n]) * plainInverse.v[n]);
        s = hn::IfThenElse(inside, s, beyond * plainInverse.v[n] * plainInverse.v[n]);
      }
      if (Measure) {
        Floats direct = inverse.v[n] - splat(model_.coulombShift);
        if (kMasked) direct = hn::IfThenZeroElse(excluded(i), direct);
        coulomb_ += hn::IfThenElse(inside, charges.v[n] * (direct + smooth.v[n]), beyond);
      }
      cluster.forceX[i] = hn::MulAdd(s, dx.v[n], cluster.forceX[i]);
      cluster.forceY[i] = hn::MulAdd(s, dy.v[n], cluster.forceY[i]);
      cluster.forceZ[i] = hn::MulAdd(s, dz.v[n], cluster.forceZ[i]);
      forceX_ = hn::NegMulAdd(s, dx.v[n], forceX_);
      forceY_ = hn::NegMulAdd(s, dy.v[n], forceY_);
      forceZ_ = hn::NegMulAdd(s, dz.v[n], forceZ_);
    }
  }

  /// For atoms first + n and the next.
  DEVICE void addLennardJones(const Cluster& cluster, const int first, const int n, const Real& allR2,
                              const Real& allInverses, Real& scalar) {
    PairFormulas<2> formulas;
    const float4* const parameters = cluster.parameters + (first + n) / 2;
    const Records c =
        loadRecords([&](int lane) HWY_ATTR { return parameters + stage_.types[entries_[lane]] * (kClusterSize / 2); });
    const Pack<2> c6{c.x, c.z}, c12{c.y, c.w}, r2{allR2.v[n], allR2.v[n + 1]};
    const Pack<2> inverse{allInverses.v[n], allInverses.v[n + 1]}, others{scalar.v[n], scalar.v[n + 1]};
    const Pack<2> both = formulas.addLennardJonesForce(&model_, flavour_, c6, c12, r2, inverse, others);
    const Pack<2> energy = Measure ? formulas.lennardJonesPotential(&model_, flavour_, c6, c12, r2, inverse) : r2;
    UNROLL for (int k = 0; k < 2; ++k) {
      Mask reaches =
          isBelow(r2.v[k], splat(flavour_.twinRange ? model_.lennardJonesCutoffSquared : model_.cutoffSquared));
      scalar.v[n + k] = flavour_.twinRange ? hn::IfThenElse(reaches, both.v[k], others.v[k]) : both.v[k];
      if (kMasked) reaches = hn::AndNot(excluded(first + n + k), reaches);
      if (Measure) lennardJones_ += hn::IfThenElseZero(reaches, energy.v[k]);
    }
  }

  const PairModel& model_;
  const Stage& stage_;
  const ushort* entries_;
  PairFlavour flavour_;
  Records other_{};
  Ints exclusions_ = splatInt(0);
  Floats forceX_ = splat(0), forceY_ = splat(0), forceZ_ = splat(0), coulomb_ = splat(0), lennardJones_ = splat(0);
};

/// Runs the batches that start in [at, end), and returns where the next one starts.
template <Section Kind, int Degree, bool Measure>
HWY_NOINLINE int runBatches(const PairModel& __restrict__ model, const Stage stage, const ushort* entries, int at,
                            int end, Cluster& __restrict__ cluster) {
  for (; at < end; at += kWidth) Batch<Kind, Degree, Measure>(model, stage, entries + at).interact(cluster);
  return at;
}

template <int Degree, bool Measure>
void runRow(const PairModel& model, const Stage& stage, Row row, const ushort* entries, Cluster& cluster) {
  int at = runBatches<Section::kMasked, Degree, Measure>(model, stage, entries, 0, row.maskedEnd, cluster);
  at = runBatches<Section::kLennardJones, Degree, Measure>(model, stage, entries, at, row.lennardJonesEnd, cluster);
  runBatches<Section::kCoulomb, Degree, Measure>(model, stage, entries, at, row.count, cluster);
}

/// All variants do the same arithmetic on the forces.
inline auto chooseRowFunction(const PairFlavour& flavour, bool measure) {
  if (measure) return runRow<kAnyDegree, true>;
  if (flavour.degree == 4 && flavour.centred == 0) return runRow<4, false>;
  return runRow<kAnyDegree, false>;
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
