#pragma once

#include "applied/pull.kernel.h"
#include "atoms/atoms.hpp"
#include "model/observables.hpp"

namespace brisk {

[[nodiscard]] bool isSupported(PullGeometry geometry);
[[nodiscard]] bool isSupported(PullPotential potential);

/// Centre-of-mass pulling.
class PullForces {
 public:
  /// The system must outlive this.
  PullForces(Device& device, Atoms& atoms, const System& system, const Buffer<kernels::int64>& clock,
             int recordedSteps);

  /// Uses the bonded queue. The offset counts from the clock.
  void enqueue(int stepOffset, bool measure);
  /// Those of these steps that have output. Throws an Error if a coordinate was out of its range at any of them.
  [[nodiscard]] std::vector<PullFrame> fetch(std::int64_t first, std::int64_t last) const;
  /// Of each group, at the last step.
  [[nodiscard]] std::vector<Vector> centres() const;

 private:
  /// A term with that geometry, and its first group's place among the pulled atoms.
  struct Cylinder {
    int term, firstAtom, atoms;
  };

  Device& device_;
  Atoms& atoms_;
  const RunParameters& parameters_;
  const Buffer<kernels::int64>& clock_;
  kernels::PullSettings settings_;
  Buffer<kernels::PulledAtom> pulled_;
  Buffer<kernels::PulledGroup> groups_;
  Buffer<kernels::PullTerm> terms_;
  Buffer<kernels::int64> parts_;
  Buffer<kernels::float4> centres_, groupForces_;
  Buffer<kernels::PullRecord> records_;
  std::vector<Cylinder> cylinders_;
  Buffer<kernels::CylinderForce> cylinderForces_;

  static constexpr const char* kFile = "applied/pull.kernel.h";
  BRISK_KERNEL(kFile, sumPulled);
  BRISK_KERNEL(kFile, findCentres);
  BRISK_KERNEL(kFile, pullGroups);
  BRISK_KERNEL(kFile, pullAtoms);
  BRISK_KERNEL(kFile, sumCylinder);
  BRISK_KERNEL(kFile, pullCylinder);
};

}  // namespace brisk
