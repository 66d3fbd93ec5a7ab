#pragma once

#include "motion/coupling.hpp"
#include "motion/rotation.kernel.h"
#include "motion/update_plan.hpp"

namespace brisk {
namespace kernels {
BlockForm<decltype(updateUnits)> updateUnitsBlockForm();
}

/// Moves the atoms: forces, friction, constraints and virtual sites. Integrators and minimisers are made of its tasks.
class Update {
 public:
  Update(Device& device, Atoms& atoms, const Coupling& coupling, const System& system);

  /// To be queued after every sort.
  void followSort();
  /// Takes care of the task's fields that describe the system. Sites that are not carried are left alone.
  void enqueue(kernels::UpdateTask task);
  /// Lets the constant accelerations act for a time.
  void accelerate(float time);
  /// Applies the coupling's corrections for centre-of-mass motion and box scaling.
  void correctVelocities();
  /// Stops each centre-of-mass group from turning about its centre.
  void removeRotation();

  [[nodiscard]] VirtualSites& sites() { return sites_; }
  [[nodiscard]] const Buffer<kernels::Link>& links() const { return links_; }

 private:
  Update(Device& device, Atoms& atoms, const Coupling& coupling, const System& system, UpdatePlan plan);

  Device& device_;
  Atoms& atoms_;
  const Coupling& coupling_;
  int features_;
  VirtualSites sites_;
  Buffer<kernels::Membership> memberships_;

  Buffer<kernels::Unit> atomUnits_, units_;
  Buffer<int> unitLedBy_, unitCount_;
  int ownUnits_;
  Buffer<kernels::float2> siteWeights_;
  Share<kernels::AcceleratedAtom> accelerated_;
  static constexpr const char* kUnits = "motion/update.kernel.h";
  BRISK_KERNEL(kUnits, listUnits);
  BRISK_KERNEL(kUnits, resetCount);
  BRISK_BLOCK_KERNEL(kUnits, updateUnits);
  BRISK_KERNEL(kUnits, correctVelocities);
  BRISK_KERNEL(kUnits, accelerateAtoms);

  Share<kernels::Patch> patches_, wholeNetworks_;
  Buffer<kernels::float4> scratch_;
  Buffer<kernels::Member> atomMembers_, members_;
  Buffer<kernels::MemberState> staged_;
  Buffer<kernels::Link> links_;
  Buffer<int> colourEnds_;
  static constexpr const char* kNetworks = "motion/networks.kernel.h";
  BRISK_KERNEL(kNetworks, findMemberSlots);
  BRISK_KERNEL(kNetworks, stageMembers);
  BRISK_KERNEL(kNetworks, updateNetworks);
  decltype(updateNetworks_) updateWhole_ = updateNetworks_.twin();

  Buffer<kernels::int64> moments_;
  Buffer<kernels::Rotation> rotations_;
  static constexpr const char* kRotation = "motion/rotation.kernel.h";
  BRISK_KERNEL(kRotation, sumMoments);
  BRISK_KERNEL(kRotation, findRotations);
  BRISK_KERNEL(kRotation, stopRotations);
};

}  // namespace brisk
