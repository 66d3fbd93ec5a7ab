#pragma once

#include "mesh/dispersion.kernel.h"
#include "mesh/mesh_forces.hpp"

namespace brisk {

/// The mesh part of LJ-PME, on the input's mesh. Each factor of the combination rule takes a turn on it.
class DispersionMesh {
 public:
  DispersionMesh(Device& device, Atoms& atoms, const RunParameters& parameters, const Matrix& box);

  /// As MeshForces::enqueue.
  void enqueue(bool newBox, bool measure, StageTimers& timers);

 private:
  struct Factor {
    Buffer<float> weights;  ///< By type.
    MeshSources sources;
  };

  Device& device_;
  Atoms& atoms_;
  MeshForces mesh_;
  Buffer<float> strengths_;
  std::vector<Factor> factors_;

  BRISK_KERNEL("mesh/dispersion.kernel.h", weighAtoms);
};

}  // namespace brisk
