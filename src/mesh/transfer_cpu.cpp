// The host forms of mesh/transfer.kernel.h, for one group of slots at a time. A thread works on its own copies of the
// strips that it touches: a strip is some rows of a plane of constant y. A copy of a plane has rows past the end of x,
// and holds each row as overlapping runs along z, one of which has all of an atom's points in whole, aligned vectors.
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "device/cpu/private_lines.hpp"
#include "mesh/transfer.kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mesh/transfer_cpu.cpp"
#include <hwy/foreach_target.h>

#include "device/cpu/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {
namespace {

/// In place of an order that is a compile-time constant.
constexpr int kAnyOrder = 0;

constexpr int runLength(int order) { return order == kAnyOrder || order > 6 || order < 4 ? 16 : 8; }
/// From the start of one run to that of the next.
constexpr int runStep(int order) { return order == 6 ? 2 : 4; }
static_assert(kMostOrder + runStep(kMostOrder) - 1 <= runLength(kMostOrder));

struct PlaneShape {
  explicit PlaneShape(const MeshShape& mesh)
      : length(runLength(mesh.order)),
        step(runStep(mesh.order)),
        runs((mesh.z + step - 1) / step),
        rows(mesh.x + mesh.order - 1),
        stripBits(max(4, static_cast<int>(std::bit_width(static_cast<uint>(rows) / 32)))),
        strips(((rows - 1) >> stripBits) + 1),
        stride(runs * length),
        points((strips << stripBits) * stride) {}
  [[nodiscard]] std::size_t stripBytes() const { return sizeof(float) * stride << stripBits; }
  /// Strips count on from plane to plane.
  [[nodiscard]] int firstRow(int strip) const { return strip % strips << stripBits; }
  [[nodiscard]] int endRow(int strip) const { return min(firstRow(strip) + (1 << stripBits), rows); }
  /// The points that a row's runs cover.
  [[nodiscard]] int depth() const { return (runs - 1) * step + length; }

  int length, step, runs, rows;
  int stripBits, strips;  ///< A plane has at most 32, and an atom touches at most two.
  std::ptrdiff_t stride, points;
};

DEVICE std::ptrdiff_t meshRow(const MeshShape& mesh, int x, int y) {
  return (std::ptrdiff_t{wrapIndex(x, mesh.x)} * mesh.y + y) * mesh.z;
}

void mergeCharges(const MeshShape mesh, int strip, uint* plane, uint* charges) {
  const PlaneShape shape(mesh);
  std::vector<uint> sums(shape.depth());
  uint* RESTRICT const row = sums.data();
  for (int x = shape.firstRow(strip); x < shape.endRow(strip); ++x, plane += shape.stride) {
    uint any = 0;
    for (int k = 0; k < shape.stride; ++k) any |= plane[k];
    if (any == 0) continue;
    std::ranges::fill(sums, 0);
    for (int part = 0; part < shape.length; part += 4) {
      for (int run = 0; run < shape.runs; ++run) {
        for (int k = 0; k < 4; ++k) row[run * shape.step + part + k] += plane[run * shape.length + part + k];
      }
    }
    std::fill_n(plane, shape.stride, 0);
    uint* const to = charges + meshRow(mesh, x, strip / shape.strips);
    for (int first = 0; first < shape.depth(); first += mesh.z) {
      for (int z = 0; z < min(mesh.z, shape.depth() - first); ++z) to[z] += row[first + z];
    }
  }
}

HWY_NOINLINE void copyPotential(const MeshShape mesh, int strip, const float* potential, float* copy) {
  const PlaneShape shape(mesh);
  float* plane = copy + (strip * shape.stride << shape.stripBits);
  std::vector<float> row(shape.depth());
  for (int x = shape.firstRow(strip); x < shape.endRow(strip); ++x) {
    for (int first = 0; first < shape.depth(); first += mesh.z) {
      std::copy_n(potential + meshRow(mesh, x, strip / shape.strips), min(mesh.z, shape.depth() - first), &row[first]);
    }
    for (int run = 0; run < shape.runs; ++run) {
      for (int k = 0; k < shape.length; k += 8, plane += 8)
        std::memcpy(plane, &row[run * shape.step + k], 8 * sizeof(float));
    }
  }
}

/// The splines of a group's atoms.
template <int Order, bool Slopes>
struct Splines {
  static constexpr int kCapacity = Order == kAnyOrder ? kMostOrder : Order;
  using RunTag = hn::CappedTag<float, 8>;
  static constexpr int kRunLanes = hn::MaxLanes(RunTag());
  static constexpr int kRun = runLength(Order), kStep = runStep(Order);
  /// Each atom's values along z, padded with zeros, after a run of zeros.
  using Runs = float4[kGroupSize + 1][kRun / 4];

  DEVICE Splines(const MeshShape& mesh, const int4* RESTRICT positions)
      : order(Order == kAnyOrder ? mesh.order : Order) {
    HWY_ALIGN int coordinates[3][kGroupSize];
    for (int first = 0; first < kGroupSize; first += kWidth) {
      const Records r = loadRecords([&](int lane) HWY_ATTR { return positions + first + lane; });
      hn::Store(asInts(r.x), kInts, coordinates[0] + first);
      hn::Store(asInts(r.y), kInts, coordinates[1] + first);
      hn::Store(asInts(r.z), kInts, coordinates[2] + first);
      hn::Store(r.w, kFloats, charges + first);
    }
    const int sizes[3] = {mesh.x, mesh.y, mesh.z};
    for (int d = 0; d < 3; ++d) {
      // The compiler runs this loop across the lanes.
      for (int atom = 0; atom < kGroupSize; ++atom) {
        float offset = 0, w[kCapacity] = {}, s[kCapacity] = {};
        points[d][atom] = meshPoint(coordinates[d][atom], sizes[d], &offset);
        splineWeights(Order == kAnyOrder ? order : Order, offset, w, s);
        UNROLL for (int k = 0; k < kCapacity; ++k) {
          weights[d][k][atom] = w[k];
          if (Slopes) slopes[d][k][atom] = s[k];
        }
      }
    }
    makeRuns(weights[2], runWeights);
    if (Slopes) makeRuns(slopes[2], runSlopes);
  }

  /// Transposes, and pads with zeros.
  DEVICE static void makeRuns(const float (&byPoint)[kCapacity][kGroupSize], Runs& runs) {
    std::ranges::fill(runs[0], float4{});
    for (int first = 0; first < kGroupSize; first += kWidth) {
      const auto at = [&](int k) HWY_ATTR { return k < kCapacity ? hn::Load(kFloats, byPoint[k] + first) : splat(0); };
      UNROLL for (int k = 0; k < kRun; k += 4) {
        storeRecords({at(k), at(k + 1), at(k + 2), at(k + 3)},
                     [&](int lane) HWY_ATTR { return &runs[first + lane + 1][k / 4]; });
      }
    }
  }

  /// Marks the strips that the charges touch, and calls `make` for those that are new.
  template <class Make>
  DEVICE void markStrips(const MeshShape& mesh, PrivateLines& planes, Make make) const {
    // Counting from the far side of the mesh keeps the range short for a group that straddles its edge.
    const int base = points[1][0] - mesh.y / 2;
    const PlaneShape shape(mesh);
    int low = mesh.y, high = -1;
    uint touched = 0;
    for (int atom = 0; atom < kGroupSize; ++atom) {
      const int y = wrapIndex(points[1][atom] - base, mesh.y), charged = charges[atom] != 0 ? -1 : 0;
      low = min(low, y | (~charged & std::numeric_limits<int>::max()));
      high = max(high, y | ~charged);
      touched |= 1U << (points[0][atom] >> shape.stripBits) | 1U << ((points[0][atom] + order - 1) >> shape.stripBits);
    }
    for (int y = low; high >= 0 && y < min(high + order, low + mesh.y); ++y) {
      for (uint left = touched; left != 0; left &= left - 1) {
        const int strip = wrapIndex(base + y, mesh.y) * shape.strips + std::countr_zero(left);
        if (!planes.isMarked(strip)) make(strip);
        planes.mark(strip);
      }
    }
  }

  /// Vector n of an atom's values, moved to their place in the plane's run. The zeros before them fill the gap.
  [[nodiscard]] DEVICE auto part(const Runs& runs, int atom, int n) const {
    const int shift = points[2][atom] & (kStep - 1);
    return hn::LoadU(RunTag(), reinterpret_cast<const float*>(runs) + (atom + 1) * kRun + n * kRunLanes - shift);
  }
  /// Where that vector starts in a plane, for the atom's first x.
  [[nodiscard]] DEVICE std::ptrdiff_t corner(int atom, int n, std::ptrdiff_t stride) const {
    return points[0][atom] * stride + (points[2][atom] & -kStep) * (kRun / kStep) + n * kRunLanes;
  }
  [[nodiscard]] DEVICE int extent() const { return Order == kAnyOrder ? order : Order; }

  HWY_ALIGN float weights[3][kCapacity][kGroupSize];
  HWY_ALIGN float slopes[3][kCapacity][kGroupSize];
  HWY_ALIGN Runs runWeights;
  HWY_ALIGN Runs runSlopes;
  HWY_ALIGN float charges[kGroupSize];
  HWY_ALIGN int points[3][kGroupSize];
  int order;
};

template <int Order>
void spreadGroup(const MeshShape mesh, const int4* positions, PrivateLines& planes) {
  using GroupSplines = Splines<Order, false>;
  const GroupSplines s(mesh, positions);
  int* const values = planes.data<int>();
  const std::ptrdiff_t planeStride = PlaneShape(mesh).points;
  s.markStrips(mesh, planes, [](int /*strip*/) {});
  const typename GroupSplines::RunTag tag;
  const hn::RebindToSigned<decltype(tag)> ints;
  const std::ptrdiff_t stride = PlaneShape(mesh).stride;
  const int order = s.extent();
  for (int atom = 0; atom < kGroupSize; ++atom) {
    if (s.charges[atom] == 0) continue;
    for (int n = 0; n < s.kRun / s.kRunLanes; ++n) {
      const auto run = s.part(s.runWeights, atom, n) * hn::Set(tag, s.charges[atom] * mesh.chargeUnits);
      hn::Vec<decltype(tag)> shares[s.kCapacity];
      for (int x = 0; x < order; ++x) shares[x] = run * hn::Set(tag, s.weights[0][x][atom]);
      const std::ptrdiff_t corner = s.corner(atom, n, stride);
      for (int y = 0, plane = s.points[1][atom]; y < order; ++y, plane = plane + 1 < mesh.y ? plane + 1 : 0) {
        int* to = values + plane * planeStride + corner;
        const auto weight = hn::Set(tag, s.weights[1][y][atom]);
        for (int x = 0; x < order; ++x, to += stride) {
          hn::Store(hn::Load(ints, to) + nearestInts(shares[x] * weight), ints, to);
        }
      }
    }
  }
}

/// Fills in each atom's gradient by mesh index.
template <int Order>
void gatherGroup(const MeshShape mesh, const int4* positions, const float* potential, PrivateLines& planes,
                 float3* gradients) {
  using GroupSplines = Splines<Order, true>;
  const GroupSplines s(mesh, positions);
  float* const copy = planes.data<float>();
  const std::ptrdiff_t planeStride = PlaneShape(mesh).points;
  s.markStrips(mesh, planes, [&](int strip) HWY_ATTR { copyPotential(mesh, strip, potential, copy); });
  const typename GroupSplines::RunTag tag;
  using Run = hn::Vec<decltype(tag)>;
  const std::ptrdiff_t stride = PlaneShape(mesh).stride;
  const int order = s.extent();
  for (int atom = 0; atom < kGroupSize; ++atom) {
    gradients[atom] = {};
    if (s.charges[atom] == 0) continue;
    Run alongX = hn::Zero(tag), alongY = alongX, alongZ = alongX;
    for (int n = 0; n < s.kRun / s.kRunLanes; ++n) {
      // Summed over y, with its weights and with its slopes.
      Run values[s.kCapacity], slopes[s.kCapacity];
      for (int x = 0; x < order; ++x) values[x] = slopes[x] = hn::Zero(tag);
      const std::ptrdiff_t corner = s.corner(atom, n, stride);
      for (int y = 0, plane = s.points[1][atom]; y < order; ++y, plane = plane + 1 < mesh.y ? plane + 1 : 0) {
        const float* from = copy + plane * planeStride + corner;
        const Run weight = hn::Set(tag, s.weights[1][y][atom]), slope = hn::Set(tag, s.slopes[1][y][atom]);
        for (int x = 0; x < order; ++x, from += stride) {
          const Run run = hn::Load(tag, from);
          values[x] = hn::MulAdd(run, weight, values[x]);
          slopes[x] = hn::MulAdd(run, slope, slopes[x]);
        }
      }
      Run byX = hn::Zero(tag), byY = byX, plain = byX;
      for (int x = 0; x < order; ++x) {
        const Run weight = hn::Set(tag, s.weights[0][x][atom]);
        byX = hn::MulAdd(values[x], hn::Set(tag, s.slopes[0][x][atom]), byX);
        byY = hn::MulAdd(slopes[x], weight, byY);
        plain = hn::MulAdd(values[x], weight, plain);
      }
      alongX = hn::MulAdd(byX, s.part(s.runWeights, atom, n), alongX);
      alongY = hn::MulAdd(byY, s.part(s.runWeights, atom, n), alongY);
      alongZ = hn::MulAdd(plain, s.part(s.runSlopes, atom, n), alongZ);
    }
    gradients[atom] = laneSums(tag, alongX, alongY, alongZ);
  }
}

}  // namespace

void spreadOnPlanes(const MeshShape& mesh, const int4* positions, int* charges) {
  thread_local PrivateLines planes;
  if (!planes.isOpen()) {
    const PlaneShape shape(mesh);
    const auto merge = [=](int strip, void* rows) {
      mergeCharges(mesh, strip, static_cast<uint*>(rows), reinterpret_cast<uint*>(charges));
    };
    // The rows past the end of x go to the same points as a plane's first.
    planes.open(mesh.y * shape.strips, shape.stripBytes(), merge, shape.strips);
  }
  const auto spread = mesh.order == 4   ? spreadGroup<4>
                      : mesh.order == 5 ? spreadGroup<5>
                      : mesh.order == 6 ? spreadGroup<6>
                                        : spreadGroup<kAnyOrder>;
  spread(mesh, positions, planes);
}

void gatherFromPlanes(int firstSlot, const TransferTask& task, const Cell* cell, const int4* positions,
                      const float* potential, int* forces, int* status) {
  const MeshShape mesh = task.mesh;
  thread_local PrivateLines planes;
  if (!planes.isOpen()) planes.open(mesh.y * PlaneShape(mesh).strips, PlaneShape(mesh).stripBytes(), {});
  const auto gather = mesh.order == 4   ? gatherGroup<4>
                      : mesh.order == 5 ? gatherGroup<5>
                      : mesh.order == 6 ? gatherGroup<6>
                                        : gatherGroup<kAnyOrder>;
  float3 gradients[kGroupSize];
  gather(mesh, positions, potential, planes, gradients);

  const Triangle toFraction = cell->toFraction;
  HWY_ALIGN float found[3][kGroupSize];
  for (int atom = 0; atom < kGroupSize; ++atom) {
    const float3 force = meshForce(mesh, toFraction, bitsFloat(positions[atom].w), gradients[atom]);
    found[0][atom] = force.x;
    found[1][atom] = force.y;
    found[2][atom] = force.z;
  }
  if (task.forceLayout.wide) {
    for (int atom = 0; atom < kGroupSize; ++atom) {
      addForce(forces, task.forceLayout, firstSlot + atom, vec3(found[0][atom], found[1][atom], found[2][atom]),
               status);
    }
    return;
  }
  // No other thread has these slots.
  Ints largest = splatInt(0);
  for (int c = 0; c < 3; ++c) {
    int* const sums = forces + c * task.forceLayout.stride + firstSlot;
    for (int first = 0; first < kGroupSize; first += kWidth) {
      const Floats units = splat(FORCE_UNITS) * hn::Load(kFloats, found[c] + first);
      largest = hn::Max(largest, asInts(hn::Abs(units)));
      hn::StoreU(hn::LoadU(kInts, sums + first) + nearestInts(units), kInts, sums + first);
    }
  }
  checkForceUnits(bitsFloat(hn::GetLane(hn::MaxOfLanes(kInts, largest))), status);
}

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace brisk::kernels {

HWY_EXPORT(spreadOnPlanes);
HWY_EXPORT(gatherFromPlanes);

namespace {

/// Calls `use` with the positions of a group that has atoms, and the strengths of its sources in their w.
template <class Use>
void withSources(int group, const TransferTask& task, const int4* origins, const int4* positions,
                 const float* strengths, Use use) {
  if (origins[group].w == 0) return;
  const std::ptrdiff_t first = std::ptrdiff_t{group} * kGroupSize;
  if (task.firstStrength < 0) return use(positions + first);
  int4 sources[kGroupSize];
  int any = 0;
  for (int n = 0; n < kGroupSize; ++n) {
    sources[n] = positions[first + n];
    any |= sources[n].w = floatBits(strengths[task.firstStrength + first + n]);
  }
  if (any != 0) use(sources);
}

}  // namespace

void spreadCharges(int group, const TransferTask task, const int4* origins, const int4* positions,
                   const float* strengths, int* charges) {
  withSources(group, task, origins, positions, strengths,
              [&](const int4* sources) { HWY_DYNAMIC_DISPATCH(spreadOnPlanes)(task.mesh, sources, charges); });
}

void gatherForces(int group, const TransferTask task, const Cell* cell, const int4* origins, const int4* positions,
                  const float* strengths, const float* potential, int* forces, int* status) {
  withSources(group, task, origins, positions, strengths, [&](const int4* sources) {
    HWY_DYNAMIC_DISPATCH(gatherFromPlanes)(group * kGroupSize, task, cell, sources, potential, forces, status);
  });
}

}  // namespace brisk::kernels
#endif
