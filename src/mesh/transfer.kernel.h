// Spreads charges onto the mesh and gathers forces from it. A work-group takes a group of atoms at a time, and works on
// the window of the mesh that they touch in local memory. If that window is too large, it works on the mesh itself.
//
// Device constant: ORDER.
#pragma once

#include "mesh/mesh_layout.h"
#include "physics/spline.h"

BEGIN_KERNELS

STRUCT(TransferTask) {
  MeshShape mesh;
  ForceLayout forceLayout;
  int groupsPerLayer;
  int firstStrength;  ///< Where those of the first layer start, or -1 if the sources are the slots' own charges.
  /// The window's point (x, y, z) is at x * planeStride + y * rowStride + z in local memory.
  int rowStride, planeStride, planes;
};

/// The force on a charge, from the gradient of the potential by mesh index.
DEVICE float3 meshForce(MeshShape mesh, Triangle toFraction, float charge, float3 gradient) {
  const float scale = -charge / (float)(1 << kFractionBits);
  return scale * transformBack(toFraction, vec3(gradient.x * (float)mesh.x, gradient.y * (float)mesh.y,
                                                gradient.z * (float)mesh.z));
}

#if DEVICE_CODE

/// A slot's position, with the strength of its source in w. Other ranks' groups have none; no load waits to learn that.
DEVICE int4 sourceAt(const TransferTask* task, int layer, int slot, GLOBAL const int4* origins,
                     GLOBAL const int4* positions, GLOBAL const float* strengths) {
  int4 source = positions[slot];
  if (task->firstStrength >= 0)
    source.w = floatBits(strengths[task->firstStrength + layer * task->forceLayout.stride + slot]);
  source.w = origins[slot / kGroupSize].w != 0 ? source.w : 0;
  return source;
}

STRUCT(Window) {
  int first[3];  ///< Its corner on the mesh.
  int size[3];
  int offset[3];  ///< Of that corner, in the coordinates that locate() returns.
  bool fits;
};

DEVICE int meshSize(MeshShape mesh, int axis) { return axis == 0 ? mesh.x : axis == 1 ? mesh.y : mesh.z; }

/// An atom's first mesh point, counted from half a box before its group's first atom, and its offset from that point.
/// If it has a charge, it widens `extremes`: minus the lowest and the highest point, for each axis.
DEVICE void locate(MeshShape mesh, int4 position, int4 anchor, LOCAL int* extremes, int* point, float* offset) {
  const int coordinates[3] = {position.x, position.y, position.z}, anchors[3] = {anchor.x, anchor.y, anchor.z};
  const bool charged = bitsFloat(position.w) != 0;
  UNROLL for (int axis = 0; axis < 3; ++axis) {
    const int size = meshSize(mesh, axis);
    float unused;
    const int first = meshPoint(coordinates[axis], size, offset + axis);
    point[axis] = wrapIndex(first - meshPoint(anchors[axis], size, &unused) + size / 2, size);
    raiseLocal(extremes + 2 * axis, charged ? -point[axis] : -(1 << 20));
    raiseLocal(extremes + 2 * axis + 1, charged ? point[axis] : -(1 << 20));
  }
}

/// A window without charges has no points.
DEVICE Window windowOf(const TransferTask* task, int4 anchor, LOCAL const int* extremes) {
  const int anchors[3] = {anchor.x, anchor.y, anchor.z};
  Window window;
  UNROLL for (int axis = 0; axis < 3; ++axis) {
    const int size = meshSize(task->mesh, axis);
    float unused;
    window.offset[axis] = -extremes[2 * axis];
    window.size[axis] = max(extremes[2 * axis + 1] - window.offset[axis] + ORDER, 0);
    window.first[axis] = wrapIndex(meshPoint(anchors[axis], size, &unused) - size / 2 + window.offset[axis], size);
  }
  window.fits = window.size[0] <= task->planes && window.size[1] * task->rowStride <= task->planeStride &&
                window.size[2] <= task->rowStride;
  return window;
}

DEVICE int meshIndex(MeshShape mesh, const Window* window, int x, int y, int z) {
  return (wrapIndex(window->first[0] + x, mesh.x) * mesh.y + wrapIndex(window->first[1] + y, mesh.y)) * mesh.z +
         wrapIndex(window->first[2] + z, mesh.z);
}

/// One of the window's lines along x: where it starts in local memory and on the mesh.
STRUCT(Line) { int inWindow, onMesh; };

DEVICE Line lineOf(const TransferTask* task, const Window* window, int index) {
  // The division is exact in floating point for any window that fits.
  const int y = (int)(((float)index + 0.5F) * reciprocal((float)window->size[2])), z = index - y * window->size[2];
  const Line line = {y * task->rowStride + z, meshIndex(task->mesh, window, 0, y, z)};
  return line;
}

DEVICE Line nextPoint(const TransferTask* task, Line line) {
  const int plane = task->mesh.y * task->mesh.z;
  const Line next = {line.inWindow + task->planeStride,
                     (int)min((uint)(line.onMesh + plane), (uint)(line.onMesh + plane - plane * task->mesh.x))};
  return next;
}

/// a b to the nearest integer, if below 2^22: adding 1.5 * 2^23 leaves it in the low bits.
DEVICE int roundedProduct(float a, float b) { return floatBits(mulAdd(a, b, 12582912.0F)) - 0x4B400000; }

/// An atom's weights along x and the window index of its first point, then its weights along y, and along z times its
/// charge. The length is 4 modulo 8, so that neighbouring threads store to different banks.
enum { kAlongY = (ORDER + 4) / 4 * 4, kAlongZ = kAlongY + ORDER, kAtomLength = (kAlongZ + ORDER + 3) / 8 * 8 + 4 };

#endif

/// First a thread for each atom finds the weights. Then a sub-group takes one atom at a time, with a lane for each
/// (y, z), which the strides keep in different banks.
GROUP_KERNEL(spreadCharges, const TransferTask task, GLOBAL const int4* RESTRICT origins,
             GLOBAL const int4* RESTRICT positions, GLOBAL const float* RESTRICT strengths,
             GLOBAL int* RESTRICT charges)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  LOCAL int* extremes = (LOCAL int*)localMemory;
  LOCAL float* splines = (LOCAL float*)(localMemory + 2);
  LOCAL int* values = (LOCAL int*)(splines + kGroupSize * kAtomLength);
  const MeshShape mesh = task.mesh;
  const int layer = group >= task.groupsPerLayer, owner = group - layer * task.groupsPerLayer;
  const int4 position = sourceAt(&task, layer, owner * kGroupSize + thread % kGroupSize, origins, positions, strengths);
  const int4 anchor = positions[owner * kGroupSize];
  charges += layer * mesh.x * mesh.y * mesh.z;
  const float charge = bitsFloat(position.w) * mesh.chargeUnits;
  if (thread < 6) extremes[thread] = -(1 << 20);
  NO_UNROLL for (int n = thread; 4 * n < task.planes * task.planeStride; n += GROUP_SIZE)((LOCAL int4*)values)[n] =
      ints4(0, 0, 0, 0);
  groupBarrier();
  int point[3];
  float weights[kAtomLength] = {0};
  if (thread < kGroupSize) {
    float offset[3], unused[ORDER];
    locate(mesh, position, anchor, extremes, point, offset);
    splineWeights(ORDER, offset[0], weights, unused);
    splineWeights(ORDER, offset[1], weights + kAlongY, unused);
    splineWeights(ORDER, offset[2], weights + kAlongZ, unused);
    UNROLL for (int k = 0; k < ORDER; ++k) weights[kAlongZ + k] *= charge;
  }
  groupBarrier();
  const Window window = windowOf(&task, anchor, extremes);
  if (thread < kGroupSize) {
    UNROLL for (int axis = 0; axis < 3; ++axis) point[axis] = charge != 0 ? point[axis] - window.offset[axis] : 0;
    weights[ORDER] = bitsFloat(point[0] * task.planeStride + point[1] * task.rowStride + point[2]);
    LOCAL float* own = splines + thread * kAtomLength;
    UNROLL for (int k = 0; k < kAtomLength; k += 4) {
      *(LOCAL float4*)(own + k) = vec4(weights[k], weights[k + 1], weights[k + 2], weights[k + 3]);
    }
    NO_UNROLL for (int n = 0; !window.fits && charge != 0 && n < ORDER * ORDER * ORDER; ++n) {
      const int x = n / (ORDER * ORDER), y = n / ORDER % ORDER, z = n % ORDER;
      atomicAddInt(charges + meshIndex(mesh, &window, point[0] + x, point[1] + y, point[2] + z),
                   roundedProduct(own[kAlongY + y] * own[kAlongZ + z], own[x]));
    }
  }
  groupBarrier();
  // An empty window does not return early: PoCL 3 miscompiles a return between barriers.
  const int atoms = window.fits && window.size[0] > 0 ? kGroupSize : 0;
  for (int n = thread % kLanes; n < ORDER * ORDER; n += kLanes) {
    LOCAL int* line = values + n / ORDER * task.rowStride + n % ORDER;
    UNROLL_BY_4 for (int atom = thread / kLanes; atom < atoms; atom += GROUP_SIZE / kLanes) {
      LOCAL const float* own = splines + atom * kAtomLength;
      float alongX[kAlongY];
      UNROLL for (int k = 0; k < kAlongY; k += 4) {
        const float4 four = *(LOCAL const float4*)(own + k);
        alongX[k] = four.x;
        alongX[k + 1] = four.y;
        alongX[k + 2] = four.z;
        alongX[k + 3] = four.w;
      }
      const float share = own[kAlongY + n / ORDER] * own[kAlongZ + n % ORDER];
      LOCAL int* first = line + floatBits(alongX[ORDER]);
      UNROLL for (int x = 0; x < ORDER; ++x)
          localAddInt(first + x * task.planeStride, roundedProduct(share, alongX[x]));
    }
  }
  groupBarrier();
  NO_UNROLL for (int n = thread; window.fits && n < window.size[1] * window.size[2]; n += GROUP_SIZE) {
    Line line = lineOf(&task, &window, n);
    for (int x = 0; x < window.size[0]; ++x, line = nextPoint(&task, line)) {
      const int value = values[line.inWindow];
      if (value != 0) atomicAddInt(charges + line.onMesh, value);
    }
  }
}
#endif

#if DEVICE_CODE
DEVICE float3 gradientAt(const TransferTask* task, const Window* window, const int* point, const float* offset,
                         LOCAL const float* values, GLOBAL const float* potential, const bool inWindow) {
  float weights[3][ORDER], slopes[3][ORDER];
  UNROLL for (int axis = 0; axis < 3; ++axis) splineWeights(ORDER, offset[axis], weights[axis], slopes[axis]);
  LOCAL const float* corner = values + point[0] * task->planeStride + point[1] * task->rowStride + point[2];
  float3 gradient = vec3(0, 0, 0);
  // A loop over planes is short code, which compiles and loads fast. Their weights move down a place each time.
  NO_UNROLL for (int x = 0; x < ORDER; ++x) {
    float3 plane = vec3(0, 0, 0);
    UNROLL for (int y = 0; y < ORDER; ++y) {
      LOCAL const float* row = corner + (x * task->planeStride + y * task->rowStride);
      float sum = 0, slope = 0;
      UNROLL for (int z = 0; z < ORDER; ++z) {
        const float value =
            inWindow ? row[z] : potential[meshIndex(task->mesh, window, point[0] + x, point[1] + y, point[2] + z)];
        sum = mulAdd(value, weights[2][z], sum);
        slope = mulAdd(value, slopes[2][z], slope);
      }
      plane = vec3(mulAdd(sum, weights[1][y], plane.x), mulAdd(sum, slopes[1][y], plane.y),
                   mulAdd(slope, weights[1][y], plane.z));
    }
    gradient = vec3(mulAdd(plane.x, slopes[0][0], gradient.x), mulAdd(plane.y, weights[0][0], gradient.y),
                    mulAdd(plane.z, weights[0][0], gradient.z));
    UNROLL for (int k = 1; k < ORDER; ++k) {
      weights[0][k - 1] = weights[0][k];
      slopes[0][k - 1] = slopes[0][k];
    }
  }
  return gradient;
}
#endif

/// All threads load the window, and the first 64 take an atom each.
GROUP_KERNEL(gatherForces, const TransferTask task, GLOBAL const Cell* RESTRICT cell,
             GLOBAL const int4* RESTRICT origins, GLOBAL const int4* RESTRICT positions,
             GLOBAL const float* RESTRICT strengths, GLOBAL const float* RESTRICT potential,
             GLOBAL int* RESTRICT forces, GLOBAL int* RESTRICT status)
#if !DEVICE_CODE
    ;
#else
{
  BEGIN_GROUP;
  LOCAL int* extremes = (LOCAL int*)localMemory;
  LOCAL float* values = (LOCAL float*)(localMemory + 2);
  const int layer = group >= task.groupsPerLayer, owner = group - layer * task.groupsPerLayer;
  const int slot = owner * kGroupSize + thread % kGroupSize;
  const int4 position = sourceAt(&task, layer, slot, origins, positions, strengths),
             anchor = positions[owner * kGroupSize];
  const Triangle toFraction = cell->toFraction;
  potential += layer * task.mesh.x * task.mesh.y * task.mesh.z;
  const float charge = bitsFloat(position.w);
  if (thread < 6) extremes[thread] = -(1 << 20);
  groupBarrier();
  int point[3];
  float offset[3];
  if (thread < kGroupSize) locate(task.mesh, position, anchor, extremes, point, offset);
  groupBarrier();
  const Window window = windowOf(&task, anchor, extremes);
  NO_UNROLL for (int n = thread; window.fits && n < window.size[1] * window.size[2]; n += GROUP_SIZE) {
    Line line = lineOf(&task, &window, n);
    for (int x = 0; x < window.size[0]; ++x, line = nextPoint(&task, line)) {
      startCopy(values + line.inWindow, potential + line.onMesh);
    }
  }
  finishCopies();
  groupBarrier();
  if (thread < kGroupSize && charge != 0) {
    UNROLL for (int axis = 0; axis < 3; ++axis) point[axis] -= window.offset[axis];
    const float3 gradient = window.fits ? gradientAt(&task, &window, point, offset, values, potential, true)
                                        : gradientAt(&task, &window, point, offset, values, potential, false);
    addForce(forces, task.forceLayout, slot, meshForce(task.mesh, toFraction, charge, gradient), status);
  }
}
#endif

END_KERNELS
