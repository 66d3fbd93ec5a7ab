// The block form of bonded/bonded.kernel.h, for blocks of one common formula on steps without energies.
#include "bonded/bonded_forces.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bonded/bonded_cpu.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/block.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {
namespace {

struct TripleBlock {
  DEVICE Triple operator[](int n) const { return {first[n], third[n], fourth[n]}; }
  DEVICE void set(int n, Triple t) {
    first.set(n, t.first);
    third.set(n, t.third);
    fourth.set(n, t.fourth);
  }

  Float3Block first, third, fourth;
};

using Formula = float(float4, Triple, Triple*);

DEVICE float listedPairForce(float4 p, Triple r, Triple* f) {
  float coulomb = 0;
  return listedPair(p, r, f, &coulomb);
}

/// Interactions of `Atoms` atoms each.
template <int Atoms>
class BondedBlock {
 public:
  DEVICE BondedBlock(const int4* slots, const int4* positions, Triangle toLength) : slots_(slots) {
    RecordBlock<int4> x[Atoms];
    UNROLL for (int k = 0; k < Atoms; ++k) x[k].load([&](int n) HWY_ATTR { return positions + slot(n, k); });
    for (int n = 0; n < kBlockItems; ++n) {
      Triple r{separation(x[0][n], x[1][n], toLength), {}, {}};
      if constexpr (Atoms > 2) r.third = separation(x[2][n], x[1][n], toLength);
      if constexpr (Atoms > 3) r.fourth = r.third + separation(x[3][n], x[2][n], toLength);
      arms_.set(n, r);
    }
  }

  template <Formula Apply>
  DEVICE void apply(const Interaction* interactions, const float4* parameters) {
    RecordBlock<float4> p;
    p.load([&](int n) HWY_ATTR { return parameters + interactions[n].parameters; });
    for (int n = 0; n < kBlockItems; ++n) {
      Triple f{};
      Apply(p[n], arms_[n], &f);
      forces_.set(n, f);
    }
  }

  /// The series differ in length, so only the geometry runs across the lanes.
  DEVICE void applyFourier(const Interaction* interactions, const float4* parameters) {
    HWY_ALIGN float cosines[kBlockItems], sines[kBlockItems], slopes[kBlockItems];
    for (int n = 0; n < kBlockItems; ++n) {
      const Torsion t = torsionOf(arms_[n]);
      cosines[n] = t.cosine;
      sines[n] = t.sine;
      forces_.set(n, t.gradient);
    }
    for (int n = 0; n < kBlockItems; ++n) {
      fourierSeries(reinterpret_cast<const float2*>(parameters + interactions[n].parameters), cosines[n], sines[n],
                    slopes + n);
    }
    for (int n = 0; n < kBlockItems; ++n) {
      Triple f;
      applyTorque({cosines[n], sines[n], forces_[n]}, slopes[n], &f);
      forces_.set(n, f);
    }
  }

  DEVICE void addForces(const PrivateForces& own, int* status) const {
    for (int n = 0; n < kBlockItems; ++n) {
      UNROLL for (int k = 0; k < Atoms; ++k) own.mark(static_cast<uint>(slot(n, k)) / kGroupSize);
    }
    Float3Block second;
    for (int n = 0; n < kBlockItems; ++n) second.set(n, -(forces_.first[n] + forces_.third[n] + forces_.fourth[n]));
    const Float3Block* const byAtom[4] = {&forces_.first, &second, &forces_.third, &forces_.fourth};
    int4* const sums = own.sums();
    Ints largest = splatInt(0);
    for (int k = 0; k < Atoms; ++k) {
      for (int first = 0; first < kBlockItems; first += kWidth) {
        const auto units = [&](const float* from)
                               HWY_ATTR { return splat(FORCE_UNITS) * hn::Load(kFloats, from + first); };
        const Floats x = units(byAtom[k]->x), y = units(byAtom[k]->y), z = units(byAtom[k]->z);
        largest = hn::Max(largest, asInts(hn::Abs(hn::Abs(x) + hn::Abs(y) + hn::Abs(z))));
        addToRecords(nearestInts(x), nearestInts(y), nearestInts(z),
                     [&](int lane) HWY_ATTR { return sums + slot(first + lane, k); });
      }
    }
    checkForceUnits(bitsFloat(hn::GetLane(hn::MaxOfLanes(kInts, largest))), status);
  }

 private:
  [[nodiscard]] DEVICE int slot(int n, int k) const { return reinterpret_cast<const int*>(slots_)[4 * n + k]; }

  const int4* slots_;
  TripleBlock arms_, forces_;
};

/// A block's arrays, before its formula is known.
struct BondedBlocks {
  template <int Atoms, Formula Apply>
  [[nodiscard]] HWY_NOINLINE bool run() const {
    BondedBlock<Atoms> block(slots, positions, toLength);
    block.template apply<Apply>(interactions, parameters);
    block.addForces(own, status);
    return true;
  }

  [[nodiscard]] HWY_NOINLINE bool runFourier() const {
    BondedBlock<4> block(slots, positions, toLength);
    block.applyFourier(interactions, parameters);
    block.addForces(own, status);
    return true;
  }

  const int4 *slots, *positions;
  Triangle toLength;
  const Interaction* interactions;
  const float4* parameters;
  PrivateForces own;
  int* status;
};

}  // namespace

bool bondedForcesBlock(int first, ForceLayout layout, int measure, const Cell* cell, const int4* slots,
                       const Interaction* interactions, const float4* parameters, const int4* positions, int* forces,
                       int64* /*sums*/, int* status) {
  slots += first;
  interactions += first;
  const int formula = interactions->formula;
  const auto differs = [&](const Interaction& other) { return other.formula != formula; };
  if (measure || layout.wide || std::any_of(interactions, interactions + kBlockItems, differs)) return false;
  const BondedBlocks blocks{slots, positions, cell->toLength, interactions, parameters, {forces, layout.stride},
                            status};
  switch (formula) {
    case kHarmonicBond:
      return blocks.run<2, harmonicBond>();
    case kGromosBond:
      return blocks.run<2, gromosBond>();
    case kListedPair:
      return blocks.run<2, listedPairForce>();
    case kHarmonicAngle:
      return blocks.run<3, harmonicAngle>();
    case kCosineAngle:
      return blocks.run<3, cosineAngle>();
    case kHarmonicDihedral:
      return blocks.run<4, harmonicDihedral>();
    case kFourierDihedral:
      return blocks.runFourier();
    default:
      return false;
  }
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(bondedForcesBlock);
BlockForm<decltype(bondedForces)> bondedForcesBlockForm() { return &HWY_DYNAMIC_DISPATCH(bondedForcesBlock); }

}  // namespace brisk::kernels
#endif
