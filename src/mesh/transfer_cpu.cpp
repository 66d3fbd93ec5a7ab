// The host forms of mesh/transfer.kernel.h.
#include "mesh/transfer.kernel.h"

namespace brisk::kernels {
namespace {

struct Stencil {
  Stencil(const MeshShape& mesh, int4 position) {
    const int sizes[3] = {mesh.x, mesh.y, mesh.z}, coordinates[3] = {position.x, position.y, position.z};
    for (int d = 0; d < 3; ++d) {
      float offset = 0;
      const int first = meshPoint(coordinates[d], sizes[d], &offset);
      splineWeights(mesh.order, offset, weights[d], slopes[d]);
      for (int k = 0; k < mesh.order; ++k) index[d][k] = wrapIndex(first + k, sizes[d]);
    }
  }
  float weights[3][kMostOrder]{}, slopes[3][kMostOrder]{};
  int index[3][kMostOrder]{};
};

}  // namespace

void spreadCharges(int group, TransferTask task, const int4* positions, int* charges) {
  const MeshShape& mesh = task.mesh;
  for (int slot = group * task.slotsPerGroup; slot < (group + 1) * task.slotsPerGroup; ++slot) {
    const float charge = bitsFloat(positions[slot].w) * mesh.chargeUnits;
    if (charge == 0) continue;
    const Stencil s(mesh, positions[slot]);
    for (int x = 0; x < mesh.order; ++x) {
      for (int y = 0; y < mesh.order; ++y) {
        for (int z = 0; z < mesh.order; ++z) {
          atomicAddInt(charges + (s.index[0][x] * mesh.y + s.index[1][y]) * mesh.z + s.index[2][z],
                       roundToInt(charge * s.weights[0][x] * s.weights[1][y] * s.weights[2][z]));
        }
      }
    }
  }
}

void gatherForces(int group, TransferTask task, const Cell* cell, const int4* positions, const float* potential,
                  int* forces, int* status) {
  const MeshShape& mesh = task.mesh;
  for (int slot = group * task.slotsPerGroup; slot < (group + 1) * task.slotsPerGroup; ++slot) {
    const float charge = bitsFloat(positions[slot].w);
    if (charge == 0) continue;
    const Stencil s(mesh, positions[slot]);
    float3 gradient{};
    for (int x = 0; x < mesh.order; ++x) {
      for (int y = 0; y < mesh.order; ++y) {
        float sum = 0, slope = 0;
        for (int z = 0; z < mesh.order; ++z) {
          const float value = potential[(s.index[0][x] * mesh.y + s.index[1][y]) * mesh.z + s.index[2][z]];
          sum += value * s.weights[2][z];
          slope += value * s.slopes[2][z];
        }
        gradient = gradient + vec3(s.slopes[0][x] * s.weights[1][y] * sum, s.weights[0][x] * s.slopes[1][y] * sum,
                                   s.weights[0][x] * s.weights[1][y] * slope);
      }
    }
    addForce(forces, task.forceLayout, slot, meshForce(mesh, cell->toFraction, charge, gradient), status);
  }
}

}  // namespace brisk::kernels
