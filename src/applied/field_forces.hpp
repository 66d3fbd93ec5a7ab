#pragma once

#include "applied/field.kernel.h"
#include "atoms/share.hpp"

namespace brisk {

/// Applied electric fields, and the slab or surface correction to the Ewald sum.
class FieldForces {
 public:
  [[nodiscard]] static bool areNeeded(const RunParameters& parameters);

  FieldForces(Device& device, Atoms& atoms, const System& system, const Buffer<kernels::int64>& clock);

  /// Uses the bonded queue. The offset counts from the clock.
  void enqueue(int stepOffset, bool measure);

 private:
  Device& device_;
  Atoms& atoms_;
  const Buffer<kernels::int64>& clock_;
  kernels::FieldSettings settings_{};
  Share<kernels::FieldAtom> arms_;
  Buffer<kernels::int64> moments_;
  Buffer<kernels::float4> field_;

  static constexpr const char* kFile = "applied/field.kernel.h";
  BRISK_KERNEL(kFile, sumDipole);
  BRISK_KERNEL(kFile, findField);
  BRISK_KERNEL(kFile, applyField);
};

}  // namespace brisk
