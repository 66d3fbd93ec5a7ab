#pragma once

#include <optional>

#include "device/stage_timers.hpp"
#include "mesh/mesh_plan.hpp"
#include "mesh/mesh_slabs.hpp"
#include "mesh/small_mesh.kernel.h"
#include "mesh/transfer.kernel.h"

namespace brisk {

/// What a mesh carries between two unit sources. Its transform is 4 pi / k^2 times spectrum(k cutoff), which comes with
/// its derivative, and -4 pi moment at k = 0.
struct MeshPotential {
  double cutoff = 0;
  double moment = 0;
  std::function<std::array<double, 2>(double)> spectrum;
};
[[nodiscard]] MeshPotential potentialOf(const Split& split);

/// Charges, or whatever stands in for them.
struct MeshSources {
  const Buffer<float>* strengths = nullptr;  ///< By layer and slot. Null for the slots' own charges.
  double largest = 0;                        ///< Of the strengths' magnitudes.
  double sign = 1;                           ///< Of their potential.
  int energySum = kernels::kSumMesh;
  /// If set, they exert no force, and their energy goes to these sums in place of the step's.
  const Buffer<kernels::int64>* probeSums = nullptr;
  int layers = 1;  ///< Sources of different layers do not interact. There are at most two.
};
[[nodiscard]] MeshSources chargesOf(const System& system);

/// The long-range part of an interaction, by particle-mesh Ewald.
class MeshForces {
 public:
  /// A small mesh takes up to `layers` of sources in the same launches. Otherwise they take turns.
  MeshForces(Device& device, Atoms& atoms, const MeshGrid& grid, const MeshPotential& potential, const Matrix& box,
             int layers = 1);

  /// Whether a mesh is transformed by direct sums, at any size, rather than by the FFT library.
  [[nodiscard]] static bool isSmall(const DeviceInfo& device, std::array<int, 3> size);

  /// Queues everything on the mesh queue. `newBox` must be set the first time and whenever the box has changed.
  void enqueue(const MeshSources& sources, bool newBox, bool measure, StageTimers& timers);

 private:
  void planTransfer(const Matrix& box);
  void enqueueTurn(const MeshSources& sources, int firstLayer, int layers, bool measure, StageTimers& timers);
  void enqueueSmallSolve(int layers, bool measure, bool restore, const Buffer<kernels::int64>& sums);

  Device& device_;
  Atoms& atoms_;
  int layers_;
  kernels::Span planes_{}, lines_{};  // Those that this rank transforms.
  kernels::MeshShape shape_{};
  float cutoff_;
  float moment_;
  struct {
    int rowStride, planeStride, planes;
  } window_{};
  Buffer<kernels::float2> splitSpectrum_, roots_, spectrum_;
  Buffer<float> factors_, influence_, influenceSlope_, potential_;
  Buffer<int> charges_;
  std::unique_ptr<Transform> transform_;  // None for a small mesh.
  std::optional<MeshSlabs> slabs_;        // Without these, each of several ranks transforms the whole mesh.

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
