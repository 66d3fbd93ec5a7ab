// The block form of updateUnits, in motion/update.kernel.h, for the steps without virial, noise or frozen atoms.
#include "motion/update.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "motion/update_cpu.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/block.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {
namespace {

struct SystemBlock {
  DEVICE ConstraintSystem operator[](int n) const {
    return {{bonds[0][n], bonds[1][n], bonds[2][n]},
            {current[0][n], current[1][n], current[2][n]},
            {squaredLengths.x[n], squaredLengths.y[n], squaredLengths.z[n]},
            {coupling[0][n], coupling[1][n], coupling[2][n]}};
  }

  Float3Block bonds[3], current[3], squaredLengths, coupling[3];
};

class UnitBlock {
 public:
  DEVICE UnitBlock(const UpdateJob& job, const Cell& cell, const Unit* units, const float2* siteWeights)
      : job_(job), cell_(cell), units_(units), siteWeights_(siteWeights) {}

  HWY_NOINLINE void load() {
    members_.load([&](int n) HWY_ATTR { return &units_[n].members; });
    const int* const members[4] = {members_.x, members_.y, members_.z, members_.w};
    const ForceLayout layout{job_.task.forceLayout.stride, 0};
    for (int k = 1; k < 4; ++k) {
      int absent = -1;
      for (int n = 0; n < kBlockItems; ++n) absent &= members[k][n];
      if (absent >= 0) size_ = k + 1;
    }
    for (int n = 0; size_ > 1 && n < kBlockItems; ++n) {
      const float* const lengths = units_[n].squaredLengths;
      system_.squaredLengths.set(n, vec3(lengths[0], lengths[1], lengths[2]));
      triangles_[n] = units_[n].triangle;
    }
    for (int k = 0; k < size_; ++k) {
      int* const slots = slots_[k];
      for (int n = 0; n < kBlockItems; ++n) slots[n] = members[k][n] < 0 ? members_.x[n] : members[k][n];
      x_[k].load([&](int n) HWY_ATTR { return job_.positions + slots[n]; });
      v_[k].load([&](int n) HWY_ATTR { return job_.velocities + slots[n]; });
      for (int n = 0; n < kBlockItems; ++n) f_[k].set(n, readForce(job_.forces, layout, slots[n]));
    }
    int largest = 0;
    for (const Float3Block& f : std::span(f_, size_)) {
      for (int n = 0; n < kBlockItems; ++n) largest = max(largest, floatBits(largestMagnitude(f[n])));
    }
    checkForceUnits(FORCE_UNITS * bitsFloat(largest), job_.status);
    for (int n = 0; has(&job_, kCarriedSites) && n < kBlockItems; ++n) {
      if (!carries(n)) continue;
      float3 f[4] = {f_[0][n], f_[1][n], f_[2][n], f_[3][n]};
      passOnSiteForce(siteWeights_[units_[n].siteWeights], f);
      UNROLL for (int k = 0; k < 3; ++k) f_[k].set(n, f[k]);
    }
  }

  /// Returns whether all units are sound.
  HWY_NOINLINE bool advance() {
    const UpdateJob plain = plainJob();
    const UpdateJob job = job_;
    const bool plainKick = !job.task.thermostat && !job.task.boxFriction;
    for (int k = 0; k < size_; ++k) {
      for (int n = 0; plainKick && n < kBlockItems; ++n) v_[k].set(n, kicked(&plain, 0, v_[k][n], f_[k][n]));
      for (int n = 0; !plainKick && n < kBlockItems; ++n) v_[k].set(n, kicked(&job, slots_[k][n], v_[k][n], f_[k][n]));
    }
    if (size_ == 1) f_[0] = {};
    int trouble = size_ > 1 && !constrain();
    const Triangle toFraction = cell_.toFraction;
    for (int k = 0; k < size_; ++k) {
      Float3Block steps;
      for (int n = 0; n < kBlockItems; ++n) {
        const float3 shift = f_[k][n], move = scaleAdd(plain.task.drift, xyz(v_[k][n]), shift);
        v_[k].set(n, corrected(&plain, v_[k][n], shift));
        steps.set(n, transform(move, toFraction));
        trouble |= !isPlausible(move);
      }
      addRounded(steps.x, x_[k].x);
      addRounded(steps.y, x_[k].y);
      addRounded(steps.z, x_[k].z);
    }
    return trouble == 0;
  }

  HWY_NOINLINE void store() {
    // Where a member is absent, the first one's slot is written to, and then again with the right values.
    const ForceLayout layout{job_.task.forceLayout.stride, 0};
    for (int n = 0; has(&job_, kCarriedSites) && n < kBlockItems; ++n) {
      if (!carries(n)) continue;
      const int4 x[4] = {x_[0][n], x_[1][n], x_[2][n], job_.positions[members_.w[n]]};
      x_[3].set(n, carriedSite(siteWeights_[units_[n].siteWeights], x, &cell_));
      v_[3].set(n, job_.velocities[members_.w[n]]);
    }
    for (int k = size_ - 1; k >= 0; --k) {
      const int* const slots = slots_[k];
      x_[k].store([&](int n) HWY_ATTR { return job_.positions + slots[n]; });
      v_[k].store([&](int n) HWY_ATTR { return job_.velocities + slots[n]; });
      for (int n = 0; n < kBlockItems; ++n) clearForce(job_.forces, layout, slots[n]);
    }
  }

  HWY_NOINLINE void sumKinetic(int firstItem) const {
    const UpdateJob job = job_;
    const int* const members[4] = {members_.x, members_.y, members_.z, members_.w};
    for (int n = 0; n < kBlockItems; ++n) {
      Triangle kinetic{};
      for (int k = 0; k < (triangles_[n] != 0 ? 3 : size_); ++k) {
        if (members[k][n] >= 0) sumMotion(&job, firstItem + n, members[k][n], v_[k][n], &kinetic);
      }
      addTensorSum(job.sums, firstItem + n, kSumKinetic, kinetic);
    }
  }

 private:
  /// A job that the compiler knows to have no features.
  [[nodiscard]] DEVICE UpdateJob plainJob() const {
    UpdateJob plain{};
    plain.task.kick = job_.task.kick;
    plain.task.drift = job_.task.drift;
    return plain;
  }

  /// Finds the shifts, and returns whether all units have converged.
  HWY_NOINLINE bool constrain() {
    const UpdateJob plain = plainJob();
    const Cell cell = cell_;
    for (int k = size_; k < 4; ++k) {
      x_[k] = x_[0];
      v_[k] = v_[0];
    }
    for (int n = 0; n < kBlockItems; ++n) {
      const Unit unit{members_[n], {}, triangles_[n] != 0, 0, 0};
      const int4 x[4] = {x_[0][n], x_[1][n], x_[2][n], x_[3][n]};
      const float4 v[4] = {v_[0][n], v_[1][n], v_[2][n], v_[3][n]};
      ConstraintSystem s;
      describeUnit(&plain, &unit, cell.toLength, x, v, &s);
      UNROLL for (int k = 0; k < 3; ++k) {
        system_.bonds[k].set(n, s.bonds[k]);
        system_.current[k].set(n, s.current[k]);
        system_.coupling[k].set(n, s.coupling[k]);
      }
      multipliers_.set(n, {});
      unsettled_[n] = members_.y[n] >= 0;
    }
    int trouble = 1;
    for (int iteration = 0; trouble != 0 && iteration < kMostNewtonSteps; ++iteration) trouble = improve();

    for (int n = 0; n < kBlockItems; ++n) {
      const float4 v[4] = {v_[0][n], v_[1][n], v_[2][n], v_[3][n]};
      float3 pulls[3], shifts[4];
      UNROLL for (int k = 0; k < 3; ++k) pulls[k] = system_.bonds[k][n];
      shiftsOf(triangles_[n] != 0, v, multipliers_[n], pulls, shifts);
      UNROLL for (int k = 0; k < 4; ++k) f_[k].set(n, members_.y[n] >= 0 ? shifts[k] : vec3(0, 0, 0));
    }
    return trouble == 0;
  }

  [[nodiscard]] DEVICE bool carries(int n) const { return triangles_[n] != 0 && members_.w[n] >= 0; }

  DEVICE static void addRounded(const float* steps, int* to) {
    for (int first = 0; first < kBlockItems; first += kWidth) {
      hn::Store(hn::Load(kInts, to + first) + nearestInts(hn::Load(kFloats, steps + first)), kInts, to + first);
    }
  }

  /// One of Newton's steps. A unit that has settled keeps its multipliers. Returns whether any has not.
  DEVICE int improve() {
    int any = 0;
    for (int n = 0; n < kBlockItems; ++n) {
      ConstraintSystem s = system_[n];
      const float3 before = multipliers_[n];
      float3 after = before;
      const int near = improveConstraints(&s, false, &after), active = unsettled_[n];
      UNROLL for (int k = 0; k < 3; ++k) system_.current[k].set(n, s.current[k]);
      const auto choose = [&](float a, float b)
                              HWY_ATTR { return bitsFloat((floatBits(a) & -active) | (floatBits(b) & ~-active)); };
      multipliers_.set(n, vec3(choose(after.x, before.x), choose(after.y, before.y), choose(after.z, before.z)));
      any |= unsettled_[n] = active & ~near;
    }
    return any;
  }

  RecordBlock<int4> members_, x_[4];
  RecordBlock<float4> v_[4];
  Float3Block f_[4];  // Forces, and later shifts.
  SystemBlock system_;
  Float3Block multipliers_;
  int slots_[4][kBlockItems], triangles_[kBlockItems] = {}, unsettled_[kBlockItems];
  int size_ = 1;  // Of the largest unit.
  const UpdateJob job_;
  const Cell cell_;
  const Unit* units_;
  const float2* siteWeights_;
};

}  // namespace

bool updateUnitsBlock(int first, UPDATE_PARAMETERS, const Unit* units, const float2* siteWeights) {
  const UpdateJob job = UPDATE_ARGUMENTS;
  const bool extras = task.project || task.keepForces || task.virialScale != 0 || task.forceLayout.wide ||
                      addsNoise(&job) || has(&job, kFrozenAtoms);
  if (extras || !task.constrain || !task.move) return false;
  UnitBlock block(job, *cell, units + first, siteWeights);
  block.load();
  if (!block.advance()) return false;
  block.store();
  if (task.sumKinetic) block.sumKinetic(first);
  return true;
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(updateUnitsBlock);
BlockForm<decltype(updateUnits)> updateUnitsBlockForm() { return &HWY_DYNAMIC_DISPATCH(updateUnitsBlock); }

}  // namespace brisk::kernels
#endif
