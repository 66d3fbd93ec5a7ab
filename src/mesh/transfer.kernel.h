// Spreads charges onto the mesh and gathers forces from it. A work-group takes ATOMS consecutive slots, which are near
// each other, and works on the window of the mesh that they touch in local memory. If that window is too large, it
// works on the mesh itself.
//
// Device constants: ORDER, ATOMS, and WINDOW, the capacity of local memory in mesh points.
#pragma once

#include "mesh/mesh_layout.h"
#include "physics/spline.h"

BEGIN_KERNELS

STRUCT(TransferTask) {
  MeshShape mesh;
  ForceLayout forceLayout;
  int slotsPerGroup;
};

/// The force on a charge, from the gradient of the potential by mesh index.
DEVICE float3 meshForce(MeshShape mesh, Triangle toFraction, float charge, float3 gradient) {
  const float scale = -charge / (float)(1 << kFractionBits);
  return scale * transformBack(toFraction, vec3(gradient.x * (float)mesh.x, gradient.y * (float)mesh.y,
                                                gradient.z * (float)mesh.z));
}

#if DEVICE_CODE

// High orders would take long to compile.
#if ORDER <= 6
#define UNROLL_IF_LOW_ORDER UNROLL
#else
#define UNROLL_IF_LOW_ORDER NO_UNROLL
#endif

STRUCT(Window) {
  int first[3];  ///< Its corner on the mesh.
  int size[3];
  int points;  ///< 0 if no atom has a charge.
};

/// An atom's place on the mesh and in the window.
STRUCT(Footprint) {
  int point[3];
  float offset[3];
  int corner;
  float charge;
};

/// Called by the whole work-group; each atom `counts` in one thread. `extremes` is scratch for six numbers.
DEVICE Window findWindow(MeshShape mesh, GLOBAL const int4* positions, int firstSlot, int slot, int thread, bool counts,
                         LOCAL int* extremes, Footprint* atom) {
  const int4 position = positions[slot], anchor = positions[firstSlot];
  const int sizes[3] = {mesh.x, mesh.y, mesh.z};
  const int coordinates[3] = {position.x, position.y, position.z}, anchors[3] = {anchor.x, anchor.y, anchor.z};
  atom->charge = bitsFloat(position.w);
  if (thread < 6) extremes[thread] = -(1 << 20);
  groupBarrier();
  Window window;
  int relative[3];
  UNROLL for (int d = 0; d < 3; ++d) {
    float unused;
    window.first[d] = meshPoint(anchors[d], sizes[d], &unused) - sizes[d] / 2;
    atom->point[d] = meshPoint(coordinates[d], sizes[d], &atom->offset[d]);
    relative[d] = wrapIndex(atom->point[d] - window.first[d], sizes[d]);
    if (counts && atom->charge != 0) {
      localMaxInt(extremes + d, -relative[d]);
      localMaxInt(extremes + 3 + d, relative[d]);
    }
  }
  groupBarrier();
  atom->corner = 0;
  window.points = extremes[3] < 0 ? 0 : 1;
  UNROLL for (int d = 0; d < 3; ++d) {
    window.first[d] = wrapIndex(window.first[d] - extremes[d], sizes[d]);
    window.size[d] = extremes[3 + d] + extremes[d] + ORDER;
    window.points *= window.size[d];
    atom->corner = atom->corner * window.size[d] + relative[d] + extremes[d];
  }
  return window;
}

DEVICE int meshIndex(MeshShape mesh, const int* first, int x, int y, int z) {
  return (wrapIndex(first[0] + x, mesh.x) * mesh.y + wrapIndex(first[1] + y, mesh.y)) * mesh.z +
         wrapIndex(first[2] + z, mesh.z);
}

/// The mesh index of a window's point. The divisions are exact in floating point for any window that fits.
DEVICE int meshIndexOf(MeshShape mesh, const Window* window, int point) {
  const int row = (int)(((float)point + 0.5F) * reciprocal((float)window->size[2]));
  const int x = (int)(((float)row + 0.5F) * reciprocal((float)window->size[1]));
  return meshIndex(mesh, window->first, x, row - x * window->size[1], point - row * window->size[2]);
}

/// a b to the nearest integer, if below 2^22: adding 1.5 * 2^23 leaves it in the low bits.
DEVICE int roundedProduct(float a, float b) { return floatBits(mulAdd(a, b, 12582912.0F)) - 0x4B400000; }

DEVICE float3 gradientAt(MeshShape mesh, const Window* window, const Footprint* atom, LOCAL const float* values,
                         GLOBAL const float* potential, const bool inWindow) {
  float weights[3][ORDER], slopes[3][ORDER];
  UNROLL for (int d = 0; d < 3; ++d) splineWeights(ORDER, atom->offset[d], weights[d], slopes[d]);
  float3 gradient = vec3(0, 0, 0);
  UNROLL_IF_LOW_ORDER for (int x = 0; x < ORDER; ++x) {
    float3 plane = vec3(0, 0, 0);
    UNROLL_IF_LOW_ORDER for (int y = 0; y < ORDER; ++y) {
      LOCAL const float* row = values + atom->corner + (x * window->size[1] + y) * window->size[2];
      float sum = 0, slope = 0;
      UNROLL for (int z = 0; z < ORDER; ++z) {
        const float value = inWindow ? row[z] : potential[meshIndex(mesh, atom->point, x, y, z)];
        sum = mulAdd(value, weights[2][z], sum);
        slope = mulAdd(value, slopes[2][z], slope);
      }
      plane = vec3(mulAdd(sum, weights[1][y], plane.x), mulAdd(sum, slopes[1][y], plane.y),
                   mulAdd(slope, weights[1][y], plane.z));
    }
    gradient = vec3(mulAdd(plane.x, slopes[0][x], gradient.x), mulAdd(plane.y, weights[0][x], gradient.y),
                    mulAdd(plane.z, weights[0][x], gradient.z));
  }
  return gradient;
}

#endif

/// ORDER threads for each atom, one for each z: neighbouring threads then add to neighbouring points.
GROUP_KERNEL(spreadCharges, const TransferTask task, GLOBAL const int4* RESTRICT positions,
             GLOBAL int* RESTRICT charges)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  LOCAL int* values = (LOCAL int*)(localMemory + 2);
  const MeshShape mesh = task.mesh;
  const int z = thread % ORDER;
  Footprint atom;
  const Window window = findWindow(mesh, positions, group * ATOMS, group * ATOMS + thread / ORDER, thread, z == 0,
                                   (LOCAL int*)localMemory, &atom);
  const int points = window.points <= WINDOW ? window.points : 0;
  for (int point = thread; point < points; point += GROUP_SIZE) values[point] = 0;
  float weights[3][ORDER], unused[ORDER], share = 0;
  UNROLL for (int d = 0; d < 3; ++d) splineWeights(ORDER, atom.offset[d], weights[d], unused);
  UNROLL for (int k = 0; k < ORDER; ++k) share = k == z ? weights[2][k] : share;
  share *= atom.charge * mesh.chargeUnits;
  groupBarrier();
  if (atom.charge != 0 && points > 0) {
    UNROLL for (int x = 0; x < ORDER; ++x) {
      UNROLL for (int y = 0; y < ORDER; ++y) {
        localAddInt(values + atom.corner + z + (x * window.size[1] + y) * window.size[2],
                    roundedProduct(share * weights[0][x], weights[1][y]));
      }
    }
  } else if (atom.charge != 0) {
    UNROLL for (int x = 0; x < ORDER; ++x) {
      UNROLL for (int y = 0; y < ORDER; ++y) {
        atomicAddInt(charges + meshIndex(mesh, atom.point, x, y, z),
                     roundedProduct(share * weights[0][x], weights[1][y]));
      }
    }
  }
  groupBarrier();
  for (int point = thread; point < points; point += GROUP_SIZE) {
    if (values[point] != 0) atomicAddInt(charges + meshIndexOf(mesh, &window, point), values[point]);
  }
}
#endif

/// One thread for each atom.
GROUP_KERNEL(gatherForces, const TransferTask task, GLOBAL const Cell* RESTRICT cell,
             GLOBAL const int4* RESTRICT positions, GLOBAL const float* RESTRICT potential, GLOBAL int* RESTRICT forces,
             GLOBAL int* RESTRICT status)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  LOCAL float* values = (LOCAL float*)(localMemory + 2);
  const MeshShape mesh = task.mesh;
  const Triangle toFraction = cell->toFraction;
  const int slot = group * ATOMS + thread;
  Footprint atom;
  const Window window = findWindow(mesh, positions, group * ATOMS, slot, thread, true, (LOCAL int*)localMemory, &atom);
  const int points = window.points <= WINDOW ? window.points : 0;
  enum { kRound = 6 };  // Loads in flight.
  for (int first = thread; first < points; first += kRound * GROUP_SIZE) {
    float loaded[kRound];
    UNROLL for (int n = 0; n < kRound; ++n) {
      loaded[n] = potential[meshIndexOf(mesh, &window, min(first + n * GROUP_SIZE, points - 1))];
    }
    UNROLL for (int n = 0; n < kRound; ++n) {
      if (first + n * GROUP_SIZE < points) values[first + n * GROUP_SIZE] = loaded[n];
    }
  }
  groupBarrier();
  if (atom.charge != 0) {
    const float3 gradient = points > 0 ? gradientAt(mesh, &window, &atom, values, potential, true)
                                       : gradientAt(mesh, &window, &atom, values, potential, false);
    addForce(forces, task.forceLayout, slot, meshForce(mesh, toFraction, atom.charge, gradient), status);
  }
}
#endif

END_KERNELS
