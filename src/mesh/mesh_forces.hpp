#pragma once

#include "device/stage_timers.hpp"
#include "mesh/mesh_plan.hpp"
#include "mesh/small_mesh.kernel.h"
#include "mesh/transfer.kernel.h"

namespace brisk {

/// The long-range part of the Coulomb interaction, by particle-mesh Ewald.
class MeshForces {
 public:
  MeshForces(Device& device, Atoms& atoms, const System& system, const MeshPlan& plan, const Matrix& box);

  /// Whether a mesh is transformed by direct sums, at any size, rather than by the FFT library.
  [[nodiscard]] static bool isSmall(const DeviceInfo& device, std::array<int, 3> size);

  /// Queues everything on the mesh queue. `newBox` must be set the first time and whenever the box has changed.
  void enqueue(bool newBox, bool measure, StageTimers& timers);

 private:
  void planTransfer(const Matrix& box);
  void enqueueSmallSolve(bool measure);

  Device& device_;
  Atoms& atoms_;
  kernels::MeshShape shape_{};
  float cutoff_;
  float pairMoment_;
  struct {
    int rowStride, planeStride, planes;
  } window_{};
  Buffer<kernels::float2> splitSpectrum_, roots_, spectrum_;
  Buffer<float> factors_, influence_, influenceSlope_, potential_;
  Buffer<int> charges_;
  std::unique_ptr<Transform> transform_;  // None for a small mesh.

  BRISK_GROUP_KERNEL("mesh/transfer.kernel.h", spreadCharges);
  BRISK_GROUP_KERNEL("mesh/transfer.kernel.h", gatherForces);
  BRISK_KERNEL("mesh/solve.kernel.h", computeInfluence);
  BRISK_KERNEL("mesh/solve.kernel.h", takeCharges);
  BRISK_KERNEL("mesh/solve.kernel.h", solve);
  BRISK_DEVICE_KERNEL("mesh/small_mesh.kernel.h", transformPlanes);
  BRISK_DEVICE_KERNEL("mesh/small_mesh.kernel.h", solveLines);
  BRISK_DEVICE_KERNEL("mesh/small_mesh.kernel.h", restorePlanes);
};

}  // namespace brisk
