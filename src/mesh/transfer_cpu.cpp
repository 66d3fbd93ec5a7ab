// The host forms of mesh/transfer.kernel.h, for one group of slots at a time. A thread works on its own copy of the
// parts of the mesh that it touches. The copy holds each row along z as overlapping runs, so that one run has all of an
// atom's points in whole, aligned vectors. It is ordered by x, run and y, and goes on past the end of y.
#include <algorithm>
#include <limits>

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

/// A strip is one run of this many rows. Strips are copied or merged whole.
constexpr int kStripRows = 8;

struct CopyShape {
  explicit CopyShape(const MeshShape& original)
      : mesh(original),
        length(runLength(mesh.order)),
        step(runStep(mesh.order)),
        runs((mesh.z + step - 1) / step),
        strips((mesh.y + mesh.order - 2) / kStripRows + 1),
        planeStrips(runs * strips | 1) {}

  void open(PrivateLines& copy, PrivateLines::Merge merge) const {
    copy.open(mesh.x * planeStrips, sizeof(float) * kStripRows * length, std::move(merge), planeStrips);
  }

  /// Calls visit(tag, place in the strip, place in the mesh) for all of a strip's points, as many at a time as the tag
  /// has.
  template <class Number, class Visit>
  DEVICE void forEachPoint(int x, int run, int strip, Visit visit) const {
    const int sizeZ = mesh.z, runPoints = length, rows = min(kStripRows, mesh.y + mesh.order - 1 - strip * kStripRows);
    const std::ptrdiff_t plane = std::ptrdiff_t{mesh.y} * sizeZ;
    const std::ptrdiff_t first = std::ptrdiff_t{wrapIndex(strip * kStripRows, mesh.y)} * sizeZ;
    for (int k = 0, z = run * step; k < runPoints;) {
      const auto take = [&](auto tag) HWY_ATTR {
        std::ptrdiff_t start = first;
        for (int row = 0; row < rows; ++row, start = start + sizeZ < plane ? start + sizeZ : 0) {
          visit(tag, row * runPoints + k, x * plane + start + z);
        }
        return static_cast<int>(hn::MaxLanes(tag));
      };
      const int room = min(runPoints - k, sizeZ - z);
      const int taken = room >= 8   ? take(hn::CappedTag<Number, 8>())
                        : room >= 4 ? take(hn::CappedTag<Number, 4>())
                                    : take(hn::CappedTag<Number, 1>());
      k += taken;
      z = z + taken < sizeZ ? z + taken : 0;
    }
  }

  MeshShape mesh;
  int length, step, runs;
  int strips;       ///< Of one run.
  int planeStrips;  ///< Odd, so that neighbouring planes fall into different sets of the cache.
};

void mergeStrip(const CopyShape& shape, int index, uint* values, uint* charges) {
  const int inPlane = index % shape.planeStrips;
  shape.forEachPoint<uint>(index / shape.planeStrips, inPlane / shape.strips, inPlane % shape.strips,
                           [=](auto tag, int own, std::ptrdiff_t point) HWY_ATTR {
                             hn::StoreU(hn::LoadU(tag, charges + point) + hn::LoadU(tag, values + own), tag,
                                        charges + point);
                             hn::StoreU(hn::Zero(tag), tag, values + own);
                           });
}

HWY_NOINLINE void fillStrip(const CopyShape& shape, int x, int run, int strip, const float* potential, float* values) {
  shape.forEachPoint<float>(x, run, strip, [=](auto tag, int own, std::ptrdiff_t point) HWY_ATTR {
    hn::StoreU(hn::LoadU(tag, potential + point), tag, values + own);
  });
}

/// Consecutive places on a circle.
struct Arc {
  int first, count;
};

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

  /// An arc with the cells of `Width` points along an axis in which the charges have their first `extent` points.
  template <int Width>
  [[nodiscard]] DEVICE Arc cellsAlong(int axis, int cells, int extent) const {
    // Counting from the far side of the mesh keeps the arc short for a group that straddles its edge.
    const int base = points[axis][0] / Width - cells / 2;
    int low = cells, high = -1;
    for (int atom = 0; atom < kGroupSize; ++atom) {
      const int cell = points[axis][atom] / Width, charged = charges[atom] != 0 ? -1 : 0;
      const int first = wrapIndex(cell - base, cells), last = first + (points[axis][atom] + extent - 1) / Width - cell;
      low = min(low, first | (~charged & std::numeric_limits<int>::max()));
      high = max(high, last | ~charged);
    }
    return {wrapIndex(base + low, cells), min(high + 1 - low, cells)};
  }

  /// Calls visit(index, x, run, strip) for each strip that the charges may touch.
  template <class Visit>
  DEVICE void forEachStrip(const CopyShape& shape, Visit visit) const {
    const int sizeX = shape.mesh.x, planeStrips = shape.planeStrips;
    const Arc planes = cellsAlong<1>(0, sizeX, extent()), strips = cellsAlong<kStripRows>(1, shape.strips, extent());
    const Arc runs = cellsAlong<kStep>(2, shape.runs, 1);
    for (int r = 0; r < runs.count; ++r) {
      for (int s = 0; s < strips.count; ++s) {
        const int run = wrapIndex(runs.first + r, shape.runs), strip = wrapIndex(strips.first + s, shape.strips);
        const int inPlane = run * shape.strips + strip;
        for (int n = 0, x = planes.first; n < planes.count; ++n, x = x + 1 < sizeX ? x + 1 : 0) {
          visit(x * planeStrips + inPlane, x, run, strip);
        }
      }
    }
  }

  /// Vector n of an atom's values, moved to their place in its run. The zeros before them fill the gap.
  [[nodiscard]] DEVICE auto part(const Runs& runs, int atom, int n) const {
    const int shift = points[2][atom] & (kStep - 1);
    return hn::LoadU(RunTag(), reinterpret_cast<const float*>(runs) + (atom + 1) * kRun + n * kRunLanes - shift);
  }
  /// Where that vector starts in a plane, for the atom's first y.
  [[nodiscard]] DEVICE int corner(int atom, int n, int strips) const {
    return ((points[2][atom] & -kStep) * (kStripRows / kStep) * strips + points[1][atom]) * kRun + n * kRunLanes;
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
void spreadGroup(const CopyShape shape, const int4* positions, PrivateLines& copy) {
  using GroupSplines = Splines<Order, false>;
  const GroupSplines s(shape.mesh, positions);
  s.forEachStrip(shape, [&](int index, int /*x*/, int /*run*/, int /*strip*/) { copy.mark(index); });
  int* const values = copy.data<int>();
  const std::ptrdiff_t planeStride = std::ptrdiff_t{shape.planeStrips} * kStripRows * s.kRun;
  const typename GroupSplines::RunTag tag;
  const hn::RebindToSigned<decltype(tag)> ints;
  const int order = s.extent(), sizeX = shape.mesh.x, strips = shape.strips;
  for (int atom = 0; atom < kGroupSize; ++atom) {
    if (s.charges[atom] == 0) continue;
    for (int n = 0; n < s.kRun / s.kRunLanes; ++n) {
      const auto run = s.part(s.runWeights, atom, n) * hn::Set(tag, s.charges[atom] * shape.mesh.chargeUnits);
      hn::Vec<decltype(tag)> shares[s.kCapacity];
      for (int y = 0; y < order; ++y) shares[y] = run * hn::Set(tag, s.weights[1][y][atom]);
      int* const corner = values + s.corner(atom, n, strips);
      for (int x = 0, plane = s.points[0][atom]; x < order; ++x, plane = plane + 1 < sizeX ? plane + 1 : 0) {
        int* to = corner + plane * planeStride;
        const auto weight = hn::Set(tag, s.weights[0][x][atom]);
        for (int y = 0; y < order; ++y, to += s.kRun) {
          hn::Store(hn::Load(ints, to) + nearestInts(shares[y] * weight), ints, to);
        }
      }
    }
  }
}

/// Fills in each atom's gradient by mesh index.
template <int Order>
void gatherGroup(const CopyShape shape, const int4* positions, const float* potential, PrivateLines& copy,
                 float3* gradients) {
  using GroupSplines = Splines<Order, true>;
  const GroupSplines s(shape.mesh, positions);
  float* const copied = copy.data<float>();
  s.forEachStrip(shape, [&](int index, int x, int run, int strip) HWY_ATTR {
    if (!copy.isMarked(index))
      fillStrip(shape, x, run, strip, potential, copied + std::ptrdiff_t{index} * kStripRows * GroupSplines::kRun);
    copy.mark(index);
  });
  const std::ptrdiff_t planeStride = std::ptrdiff_t{shape.planeStrips} * kStripRows * s.kRun;
  const typename GroupSplines::RunTag tag;
  using Run = hn::Vec<decltype(tag)>;
  const int order = s.extent(), sizeX = shape.mesh.x;
  for (int atom = 0; atom < kGroupSize; ++atom) {
    gradients[atom] = {};
    if (s.charges[atom] == 0) continue;
    Run alongX = hn::Zero(tag), alongY = alongX, alongZ = alongX;
    for (int n = 0; n < s.kRun / s.kRunLanes; ++n) {
      // Summed over x, with its weights and with its slopes.
      Run values[s.kCapacity], slopes[s.kCapacity];
      for (int y = 0; y < order; ++y) values[y] = slopes[y] = hn::Zero(tag);
      const float* const corner = copied + s.corner(atom, n, shape.strips);
      for (int x = 0, plane = s.points[0][atom]; x < order; ++x, plane = plane + 1 < sizeX ? plane + 1 : 0) {
        const float* from = corner + plane * planeStride;
        const Run weight = hn::Set(tag, s.weights[0][x][atom]), slope = hn::Set(tag, s.slopes[0][x][atom]);
        for (int y = 0; y < order; ++y, from += s.kRun) {
          const Run run = hn::Load(tag, from);
          values[y] = hn::MulAdd(run, weight, values[y]);
          slopes[y] = hn::MulAdd(run, slope, slopes[y]);
        }
      }
      Run byX = hn::Zero(tag), byY = byX, plain = byX;
      for (int y = 0; y < order; ++y) {
        const Run weight = hn::Set(tag, s.weights[1][y][atom]);
        byX = hn::MulAdd(slopes[y], weight, byX);
        byY = hn::MulAdd(values[y], hn::Set(tag, s.slopes[1][y][atom]), byY);
        plain = hn::MulAdd(values[y], weight, plain);
      }
      alongX = hn::MulAdd(byX, s.part(s.runWeights, atom, n), alongX);
      alongY = hn::MulAdd(byY, s.part(s.runWeights, atom, n), alongY);
      alongZ = hn::MulAdd(plain, s.part(s.runSlopes, atom, n), alongZ);
    }
    gradients[atom] = laneSums(tag, alongX, alongY, alongZ);
  }
}

}  // namespace

void spreadOnCopy(const MeshShape& mesh, const int4* positions, int* charges) {
  const CopyShape shape(mesh);
  thread_local PrivateLines copy;
  if (!copy.isOpen()) {
    shape.open(copy, [=](int index, void* strip) {
      mergeStrip(shape, index, static_cast<uint*>(strip), reinterpret_cast<uint*>(charges));
    });
  }
  const auto spread = mesh.order == 4   ? spreadGroup<4>
                      : mesh.order == 5 ? spreadGroup<5>
                      : mesh.order == 6 ? spreadGroup<6>
                                        : spreadGroup<kAnyOrder>;
  spread(shape, positions, copy);
}

void gatherFromCopy(int firstSlot, const TransferTask& task, const Cell* cell, const int4* positions,
                    const float* potential, int* forces, int* status) {
  const MeshShape mesh = task.mesh;
  const CopyShape shape(mesh);
  thread_local PrivateLines copy;
  if (!copy.isOpen()) shape.open(copy, {});
  const auto gather = mesh.order == 4   ? gatherGroup<4>
                      : mesh.order == 5 ? gatherGroup<5>
                      : mesh.order == 6 ? gatherGroup<6>
                                        : gatherGroup<kAnyOrder>;
  float3 gradients[kGroupSize];
  gather(shape, positions, potential, copy, gradients);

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

HWY_EXPORT(spreadOnCopy);
HWY_EXPORT(gatherFromCopy);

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
              [&](const int4* sources) { HWY_DYNAMIC_DISPATCH(spreadOnCopy)(task.mesh, sources, charges); });
}

void gatherForces(int group, const TransferTask task, const Cell* cell, const int4* origins, const int4* positions,
                  const float* strengths, const float* potential, int* forces, int* status) {
  withSources(group, task, origins, positions, strengths, [&](const int4* sources) {
    HWY_DYNAMIC_DISPATCH(gatherFromCopy)(group * kGroupSize, task, cell, sources, potential, forces, status);
  });
}

}  // namespace brisk::kernels
#endif
