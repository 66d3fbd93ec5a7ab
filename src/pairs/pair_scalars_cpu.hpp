// The pass of pairs/pair_forces_cpu.cpp that finds each pair's force over r, and its energy.
// This is read once for each instruction set; see device/cpu/simd.hpp.
#if defined(BRISK_PAIR_SCALARS_CPU_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_PAIR_SCALARS_CPU_HPP
#undef BRISK_PAIR_SCALARS_CPU_HPP
#else
#define BRISK_PAIR_SCALARS_CPU_HPP
#endif

#include "pairs/rows_cpu.hpp"
#include "physics/pair_model.h"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

template <int N>
struct PairFormulas {
  using Real = Pack<N>;
  DEVICE static Real broadcast(float x) { return Real::of(splat(x)); }
#include "physics/pair_formulas.h"
};

template <class Record>
DEVICE Record* atOffset(Record* records, uint bytes) {
  using Byte = std::conditional_t<std::is_const_v<Record>, const char, char>;
  return reinterpret_cast<Record*>(reinterpret_cast<Byte*>(records) + bytes);
}

/// One vector of neighbours.
struct Batch {
  Records others;  ///< Position from the group's origin, and charge.
  Floats scalars[kClusterSize];
  Floats forces[3];
  uint offsets[kWidth];  ///< Of the slots, in bytes, in an array of records.
};

/// As many batches as stay in the first-level cache between the passes.
inline constexpr int kStretch = 256 / kWidth;

/// The work on one row. Forces and energies are in FORCE_UNITS.
struct Cluster {
  Batch batches[kStretch];
  Records atoms[kClusterSize];  ///< The same in all lanes. The charge carries the units, as the table does.
  Floats forces[kClusterSize][3];
  Floats coulomb, lennardJones;
  /// For each two of the cluster's atoms, their entries of the Lennard-Jones table by the neighbour's type, and then
  /// those of the mesh's table.
  float4* parameters[kClusterSize];
  int commonType, lennardJonesAtoms;
};

/// A batch belongs to the section of its first entry, whose code also serves those after it.
enum class Section : std::uint8_t { kMasked, kMixed, kCommon, kCoulomb };

/// The part of a row that the cluster's batches hold.
struct Stretch {
  const uint* masks;
  const ushort* types;  ///< By slot.
  int lennardJonesEntries;
  int ends[4];  ///< Of the sections, in batches.
};

/// A flavour that is known at compile time: an uncentred polynomial whose force vanishes at the cut-off.
struct Variant {
  int degree, lennardJones;
  bool charged = true;  ///< Whether the cluster may have a charge.

  [[nodiscard]] constexpr PairFlavour applied(PairFlavour flavour) const {
    if (degree >= 0) flavour = {degree, 0, 1, flavour.mesh, lennardJones, flavour.twinRange, 0};
    return flavour;
  }
  [[nodiscard]] bool fits(const PairFlavour& f) const {
    return f.degree == degree && f.lennardJones == lennardJones && f.forceVanishes != 0 && f.centred == 0 &&
           f.dispersionMesh == 0;
  }
};
inline constexpr Variant kAnyFlavour{-1, 0};
/// Most clusters of a coarse-grained system have no charge. With shifted Lennard-Jones they need no square root.
inline constexpr Variant kUncharged{0, kShiftedLennardJones, false};

/// The work on one batch.
template <Section Kind, Variant Known, bool Energies>
class Scalars {
 public:
  DEVICE Scalars(const PairModel& model, const Stretch& stretch, int index, Cluster& cluster)
      : model_(model),
        cluster_(cluster),
        batch_(cluster.batches[index]),
        flavour_(Known.applied(model.flavour)),
        reach_(splat(model.lennardJonesCutoffSquared)) {
    const int first = index * kWidth;
    if (kMasked) {
      masks_ = hn::LoadU(kInts, reinterpret_cast<const int*>(stretch.masks + first));
      // A neighbour in the cluster itself meets each partner twice, and its meeting with itself gives the self energy.
      share_ = hn::IfThenElse(hasBit(kOwnBit), splat(0.5F), splat(1));
    }
    if (Kind == Section::kCommon) {
      reach_ = hn::IfThenElseZero(firstLanes(stretch.lennardJonesEntries - first), reach_);
    } else if (Kind != Section::kCoulomb) {
      UNROLL for (int lane = 0; lane < kWidth; ++lane) {
        types_[lane] = stretch.types[batch_.offsets[lane] / sizeof(int4)] * sizeof(float4);
      }
    }
  }

  DEVICE void fill() {
    UNROLL for (int first = 0; first < kClusterSize; first += kAtOnce) Known.charged ? meet(first)
                                                                                     : meetUncharged(first);
    if (Energies) {
      cluster_.coulomb = hn::MulAdd(share_, coulomb_, cluster_.coulomb);
      cluster_.lennardJones = hn::MulAdd(share_, lennardJones_, cluster_.lennardJones);
    }
  }

 private:
  static constexpr bool kMasked = Kind == Section::kMasked;
  static constexpr int kAtOnce = 4;
  using Real = Pack<kAtOnce>;

  [[nodiscard]] DEVICE Mask hasBit(int bit) const {
    return hn::RebindMask(kFloats, hn::TestBit(masks_, splatInt(bit)));
  }

  [[nodiscard]] DEVICE Floats squaredDistance(int atom) const {
    const Records &own = cluster_.atoms[atom], &others = batch_.others;
    const Floats x = others.x - own.x, y = others.y - own.y, z = others.z - own.z;
    // The tiny term keeps 1/r finite for atoms that coincide but do not interact.
    return hn::MulAdd(x, x, hn::MulAdd(y, y, hn::MulAdd(z, z, splat(1e-12F))));
  }

  DEVICE void storeScalars(int first, const Real& scalar) {
    UNROLL for (int n = 0; n < kAtOnce; ++n) batch_.scalars[first + n] = kMasked ? share_ * scalar.v[n] : scalar.v[n];
  }

  DEVICE void meetUncharged(const int first) {
    PairFormulas<kAtOnce> formulas;
    Real c6, c12, inverse2;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      const Floats r2 = squaredDistance(first + n);
      inverse2.v[n] = hn::IfThenElseZero(isBelow(r2, reach_), splat(1) / r2);
      if (kMasked) inverse2.v[n] = hn::IfThenZeroElse(hasBit(1 << (first + n)), inverse2.v[n]);
    }
    UNROLL for (int n = 0; n < kAtOnce; n += 2) {
      const bool any = first + n < cluster_.lennardJonesAtoms;
      const Records c = any ? parametersOf(first + n) : Records{splat(0), splat(0), splat(0), splat(0)};
      c6.v[n] = c.x;
      c12.v[n] = c.y;
      c6.v[n + 1] = c.z;
      c12.v[n + 1] = c.w;
    }
    const Real inverse6 = inverse2 * inverse2 * inverse2;
    storeScalars(first, formulas.lennardJonesMoment(c6, c12, inverse6) * inverse2);
    if (!Energies) return;
    const Real energy = formulas.shiftedLennardJones(&model_, c6, c12, inverse6);
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      lennardJones_ += hn::IfThenElseZero(isBelow(splat(0), inverse2.v[n]), energy.v[n]);
    }
  }

  DEVICE void meet(const int first) {
    PairFormulas<kAtOnce> formulas;
    const Floats cutoffSquared = splat(model_.cutoffSquared);
    // Where the force is 0 at the cut-off, clamping the distance is cheaper than testing it.
    const bool clamped = flavour_.forceVanishes && Kind == Section::kCoulomb;
    Real r2;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      r2.v[n] = squaredDistance(first + n);
      if (clamped) r2.v[n] = hn::Min(r2.v[n], cutoffSquared);
    }
    const Real plainInverse = inverseRoot(r2);
    Real inverse = plainInverse;
    if (kMasked) {
      UNROLL for (int n = 0; n < kAtOnce; ++n) inverse.v[n] =
          hn::IfThenZeroElse(hasBit(1 << (first + n)), inverse.v[n]);
    }
    Real scalar = formulas.coulombForce(&model_, flavour_, r2, inverse);
    const Real smooth = Energies ? formulas.smoothCoulombPotential(&model_, flavour_, r2) : r2;
    UNROLL for (int n = 0; n < kAtOnce; ++n) {
      const Floats charges = batch_.others.w * cluster_.atoms[first + n].w;
      const Mask inside = isBelow(r2.v[n], cutoffSquared);
      Floats beyond = splat(0);
      if (kMasked && flavour_.mesh) {
        beyond = inverse.v[n] - plainInverse.v[n];
        scalar.v[n] = hn::IfThenElse(inside, scalar.v[n], beyond * beyond * beyond);
      } else if (!clamped) {
        scalar.v[n] = hn::IfThenElseZero(inside, scalar.v[n]);
      }
      scalar.v[n] *= charges;
      if (Energies) {
        Floats direct = inverse.v[n] - splat(model_.coulombShift);
        if (kMasked) direct = hn::IfThenZeroElse(hasBit(1 << (first + n)), direct);
        coulomb_ = hn::MulAdd(charges, hn::IfThenElse(inside, direct + smooth.v[n], beyond), coulomb_);
      }
    }
    if (Kind != Section::kCoulomb) {
      UNROLL for (int n = 0; n < kAtOnce; n += 2) {
        if (first + n < cluster_.lennardJonesAtoms) addLennardJones(first, n, r2, inverse, scalar);
      }
    }
    storeScalars(first, scalar);
  }

  [[nodiscard]] DEVICE Records parametersOf(int record) const {
    const float4* const byType = cluster_.parameters[record];
    if (Kind != Section::kCommon) return loadRecords([&](int lane) HWY_ATTR { return atOffset(byType, types_[lane]); });
    const float4& common = byType[cluster_.commonType];
    return {splat(common.x), splat(common.y), splat(common.z), splat(common.w)};
  }

  /// For atoms first + n and the next.
  DEVICE void addLennardJones(const int first, const int n, const Real& allR2, const Real& allInverses, Real& scalar) {
    PairFormulas<2> formulas;
    const Records c = parametersOf(first + n);
    const Pack<2> c6{c.x, c.z}, c12{c.y, c.w}, r2{allR2.v[n], allR2.v[n + 1]}, others{scalar.v[n], scalar.v[n + 1]};
    const Pack<2> inverse{hn::IfThenElseZero(isBelow(r2.v[0], reach_), allInverses.v[n]),
                          hn::IfThenElseZero(isBelow(r2.v[1], reach_), allInverses.v[n + 1])};
    const Pack<2> both = formulas.addLennardJonesForce(&model_, flavour_, c6, c12, r2, inverse, others);
    const Pack<2> energy = Energies ? formulas.lennardJonesPotential(&model_, flavour_, c6, c12, r2, inverse) : r2;
    UNROLL for (int k = 0; k < 2; ++k) {
      scalar.v[n + k] = both.v[k];
      if (Energies) lennardJones_ += hn::IfThenElseZero(isBelow(splat(0), inverse.v[k]), energy.v[k]);
    }
    if (flavour_.dispersionMesh) takeBackMesh(first, n, r2, inverse, scalar);
  }

  DEVICE void takeBackMesh(const int first, const int n, const Pack<2>& r2, const Pack<2>& inverse, Real& scalar) {
    PairFormulas<2> formulas;
    const Records c = parametersOf(first + n + 1);
    const Pack<2> onMesh{c.x, c.z}, force = onMesh * formulas.meshDispersionForce(&model_, r2);
    const Pack<2> potential = Energies ? formulas.meshDispersionPotential(&model_, r2) : r2;
    UNROLL for (int k = 0; k < 2; ++k) {
      const Mask reaches = isBelow(r2.v[k], reach_);
      scalar.v[n + k] += hn::IfThenElseZero(reaches, force.v[k]);
      const Floats shift = hn::IfThenElseZero(isBelow(splat(0), inverse.v[k]), splat(model_.meshShift));
      if (Energies) lennardJones_ += hn::IfThenElseZero(reaches, onMesh.v[k] * (potential.v[k] - shift));
    }
  }

  const PairModel& model_;
  Cluster& cluster_;
  Batch& batch_;
  PairFlavour flavour_;
  Floats reach_;             // The square of the Lennard-Jones cut-off.
  uint types_[kWidth] = {};  // As offsets into the parameters.
  Ints masks_ = splatInt(0);
  Floats share_ = splat(1), coulomb_ = splat(0), lennardJones_ = splat(0);
};

template <Section Kind, Variant Known, bool Energies>
HWY_NOINLINE void runSection(const PairModel& model, const Stretch& stretch, Cluster& cluster) {
  constexpr int kIndex = static_cast<int>(Kind);
  const int begin = kIndex == 0 ? 0 : stretch.ends[max(kIndex - 1, 0)], end = stretch.ends[kIndex];
  for (int index = begin; index < end; ++index) {
    // Keeps the compiler from copying the cluster's atoms to the stack before the loop.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    Scalars<Kind, Known, Energies>(model, stretch, index, cluster).fill();
  }
}

template <Variant Known, bool Energies>
void runSections(const PairModel& model, const Stretch& stretch, Cluster& cluster) {
  runSection<Section::kMasked, Known, Energies>(model, stretch, cluster);
  runSection<Section::kMixed, Known, Energies>(model, stretch, cluster);
  runSection<Section::kCommon, Known, Energies>(model, stretch, cluster);
  if constexpr (Known.charged) runSection<Section::kCoulomb, Known, Energies>(model, stretch, cluster);
}

using FindScalars = void (*)(const PairModel&, const Stretch&, Cluster&);

// Variants touch the same memory as the general code, and would take minutes to compile under a sanitizer or with
// emulated vectors.
#if defined(__SANITIZE_ADDRESS__) || HWY_TARGET == HWY_EMU128
inline constexpr bool kHasVariants = false;
#else
inline constexpr bool kHasVariants = true;
#endif

template <Variant Known, Variant... Others>
FindScalars firstFitting(const PairFlavour& flavour, bool energies) {
  if constexpr (sizeof...(Others) == 0 || kHasVariants) {
    if (sizeof...(Others) == 0 || Known.fits(flavour))
      return energies ? runSections<Known, true> : runSections<Known, false>;
  }
  if constexpr (sizeof...(Others) > 0) return firstFitting<Others...>(flavour, energies);
}

/// All variants do the same arithmetic on the forces. Degree 0 is the reaction field, and 3 to 5 are the usual mesh
/// splits.
inline FindScalars chooseVariant(const PairFlavour& flavour, bool energies) {
  return firstFitting<Variant{4, kShiftedLennardJones}, Variant{5, kShiftedLennardJones}, Variant{4, kForceSwitch},
                      Variant{3, kForceSwitch}, Variant{3, kShiftedLennardJones}, Variant{0, kShiftedLennardJones},
                      kAnyFlavour>(flavour, energies);
}

/// For clusters without a charge, whose rows then end with the common section. Null if the flavour has no such form.
inline FindScalars chooseUncharged(const PairFlavour& flavour, bool energies) {
  if (flavour.lennardJones != kUncharged.lennardJones || flavour.dispersionMesh != 0) return nullptr;
  return firstFitting<kUncharged>(flavour, energies);
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
