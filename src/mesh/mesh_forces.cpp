#include "mesh/mesh_forces.hpp"

#include <cmath>
#include <complex>
#include <numbers>

namespace brisk {
namespace {

using Queue::kMesh;
using std::numbers::pi;

int divideUp(int a, int b) { return (a + b - 1) / b; }

/// How the kernels of a small mesh share out their work, so that each thread has about one sum in each phase.
struct SmallMeshShares {
  explicit SmallMeshShares(const kernels::MeshShape& mesh)
      : depth(mesh.z / 2 + 1),
        height(mesh.y / 2 + 1),
        frequencies(even(depth, threads / height)),
        lines(std::max(1, lineThreads / (mesh.x / 2 + 1))),
        rows(even(height, threads / depth)),
        planeBytes(16 * (height * depth + std::max(height * frequencies, rows * depth)) + 8 * (mesh.y + mesh.z)),
        lineBytes(2 * 16 * lineThreads + 8 * mesh.x) {}

  /// The chunk of at most `most` that divides `count` most evenly.
  static int even(int count, int most) { return divideUp(count, divideUp(count, std::max(most, 1))); }

  int threads = 256;
  int lineThreads = 128;
  int depth, height, frequencies, lines, rows;
  std::size_t planeBytes, lineBytes;
};

/// The factor of B along one axis, at each of its n frequencies.
std::vector<double> splineFactors(int n, int order, MeshGrid::Influence influence) {
  std::vector<double> factors(n);
  for (int k = 0; k < n; ++k) {
    // The spline's transform at alias m is U(x) (x / (x + m))^order, with a sign that the sampling removes.
    const double x = (2 * k <= n ? k : k - n) / static_cast<double>(n);
    const double transform = k == 0 ? 1 : std::pow(std::sin(pi * x) / (pi * x), order);
    const int power = influence == MeshGrid::Influence::kOptimal ? 2 * order : order;
    double aliases = 1;
    for (int m = 1; m <= (power < 8 ? 200 : 20); ++m) {
      aliases += std::pow(x / (x + m), power) + std::pow(x / (x - m), power);
    }
    factors[k] = 1 / std::pow(transform * aliases, 2);
  }
  // A spline of odd order cannot interpolate the shortest wave. Its neighbours stand in.
  if (influence == MeshGrid::Influence::kInterpolating && order % 2 == 1 && n % 2 == 0)
    factors[n / 2] = factors[n / 2 - 1];
  return factors;
}

/// A stride from `least` up at which `order` rows of `order` points fall into different banks of local memory, if any.
int strideApart(int least, int order) {
  for (int stride = least; stride < least + 8; ++stride) {
    bool apart = true;
    for (int row = 1; row < order; ++row)
      apart = apart && (row * stride + order - 1) % kernels::kLanes >= 2 * order - 1;
    if (apart) return stride;
  }
  return least | 1;
}

}  // namespace

MeshPotential potentialOf(const Split& split) {
  return {split.cutoff(), split.pairMoment(), [split](double s) { return split.spectrum(s); }};
}

MeshSources chargesOf(const System& system) {
  double largest = 0;
  for (const MoleculeType& type : system.topology.moleculeTypes) {
    for (const Atom& atom : type.atoms) {
      const double other = system.parameters.freeEnergy.enabled ? atom.chargeB : 0;
      largest = std::max({largest, std::abs(atom.charge), std::abs(other)});
    }
  }
  return {nullptr, largest * chargeScale(system.parameters.electrostatics)};
}

bool MeshForces::isSmall(const DeviceInfo& device, std::array<int, 3> size) {
  constexpr int kLongestDirectSum = 128;
  const SmallMeshShares shares({size[0], size[1], size[2], 0, 0, 0, 0});
  return device.groupThreads >= shares.threads && std::ranges::max(size) <= kLongestDirectSum &&
         shares.planeBytes <= device.localBytes;
}

MeshForces::MeshForces(Device& device, Atoms& atoms, const MeshGrid& grid, const MeshPotential& potential,
                       const Matrix& box, int layers)
    : device_(device),
      atoms_(atoms),
      layers_(isSmall(device.info(), grid.size) ? layers : 1),
      planes_{0, grid.size[0]},
      lines_{0, grid.size[1]},
      shape_{grid.size[0], grid.size[1], grid.size[2], grid.order, 0, 0, 0},
      cutoff_(static_cast<float>(potential.cutoff)),
      moment_(static_cast<float>(potential.moment)) {
  std::vector<kernels::float2> table, roots;
  for (int n = 0; n < kernels::kSpectrumPoints; ++n) {
    const auto [value, slope] = potential.spectrum(static_cast<double>(n) / kernels::kSpectrumDensity);
    table.push_back({static_cast<float>(value), static_cast<float>(slope)});
  }
  std::vector<float> factors;
  for (const int n : grid.size) {
    for (const double factor : splineFactors(n, grid.order, grid.influence))
      factors.push_back(static_cast<float>(factor));
    for (int m = 0; m < n; ++m) {
      roots.push_back({static_cast<float>(std::cos(2 * pi * m / n)), static_cast<float>(std::sin(2 * pi * m / n))});
    }
  }
  splitSpectrum_ = {device, table};
  factors_ = {device, factors};
  roots_ = {device, roots};
  const std::size_t columns = static_cast<std::size_t>(shape_.x) * shape_.y;
  charges_.resize(device, layers_ * columns * shape_.z);
  potential_.resize(device, charges_.size());
  influence_.resize(device, columns * (shape_.z / 2 + 1));
  influenceSlope_.resize(device, influence_.size());
  spectrum_.resize(device, layers_ * influence_.size());

  planTransfer(box);

  if (isSmall(device.info(), grid.size)) {
    const SmallMeshShares shares(shape_);
    transformPlanes_.configure({shares.threads, shares.planeBytes, 1280 / shares.threads});
    solveLines_.configure({shares.lineThreads, shares.lineBytes, 1280 / shares.lineThreads});
    restorePlanes_.configure({shares.threads, shares.planeBytes, 1280 / shares.threads});
  } else {
    transform_ = device.planTransform(grid.size, potential_.handle(), spectrum_.handle());
    if (auto* planewise = dynamic_cast<PlanewiseTransform*>(transform_.get());
        planewise != nullptr && atoms.sharing() != nullptr) {
      slabs_.emplace(atoms.sharing()->ranks(), shape_, *planewise, charges_, potential_, spectrum_);
      planes_ = slabs_->planes();
      lines_ = slabs_->lines();
    }
  }
}

void MeshForces::planTransfer(const Matrix& box) {
  // The window around a group that is half as long again as a cube, and has drifted apart, by the box's inverse.
  const double side = 1.35 * std::cbrt(kernels::kGroupSize / atoms_.density()) + 0.3;
  const kernels::Triangle m = kernels::cellOf(lowerHalf(box).data()).toFraction;
  const auto points = [&](int size, double perLength) {
    const double spanned = side * size * std::ldexp(perLength, -kernels::kFractionBits);
    return std::min(size, static_cast<int>(spanned) + 2) + shape_.order - 1;
  };
  window_.rowStride = strideApart(points(shape_.z, m.zz), shape_.order);
  window_.planeStride = (window_.rowStride * points(shape_.y, m.yy + std::abs(m.zy))) | 1;
  window_.planes = points(shape_.x, m.xx + std::abs(m.yx) + std::abs(m.zx));
  const std::size_t splineBytes = sizeof(float) * kernels::kGroupSize * (3 * shape_.order + 16), otherBytes = 48;
  const std::size_t planeBytes = sizeof(int) * window_.planeStride;
  if (device_.info().runsGroups) {
    window_.planes =
        std::min<std::size_t>(window_.planes, (device_.info().localBytes - splineBytes - otherBytes) / planeBytes);
  }
  const auto configure = [&](auto& kernel, int threads, int residentThreads, std::size_t bytes) {
    kernel.configure(
        {threads, bytes + otherBytes + window_.planes * planeBytes, shape_.order <= 6 ? residentThreads / threads : 1},
        {{"ORDER", shape_.order}});
  };
  configure(spreadCharges_, std::clamp(device_.info().groupThreads, 64, 128), 1280, splineBytes);
  configure(gatherForces_, 64, 1024, 0);
}

void MeshForces::enqueue(const MeshSources& sources, bool newBox, bool measure, StageTimers& timers) {
  // No product of three weights reaches a half.
  shape_.chargeUnits = std::ldexp(1.0F, 22 - std::ilogb(std::max(sources.largest, 1e-6)));
  shape_.sign = static_cast<float>(sources.sign);
  shape_.energySum = sources.energySum;
  if (newBox) {
    timers.time("Mesh influence", kMesh, [&] {
      computeInfluence_(kMesh, shape_.x * lines_.count * (shape_.z / 2 + 1), shape_, lines_, cutoff_, moment_,
                        atoms_.slots().cell, splitSpectrum_, factors_, influence_, influenceSlope_);
    });
  }
  measure = measure && (slabs_ || atoms_.leads());
  for (int first = 0; first < sources.layers; first += layers_)
    enqueueTurn(sources, first, std::min(layers_, sources.layers - first), measure, timers);
}

void MeshForces::enqueueTurn(const MeshSources& sources, int firstLayer, int layers, bool measure,
                             StageTimers& timers) {
  const Slots& s = atoms_.slots();
  const bool probes = sources.probeSums != nullptr, ownCharges = sources.strengths == nullptr;
  const Buffer<kernels::int64>& sums = probes ? *sources.probeSums : s.sums;
  const View<float> strengths = ownCharges ? View<float>() : sources.strengths->as<float>();
  const kernels::TransferTask task{shape_,
                                   s.forceLayout,
                                   s.grid.groups,
                                   ownCharges ? -1 : firstLayer * s.count,
                                   window_.rowStride,
                                   window_.planeStride,
                                   window_.planes};
  timers.time("Mesh spread", kMesh, [&] {
    spreadCharges_(kMesh, layers * s.grid.groups, task, s.groupOrigins, s.positions, strengths, charges_);
  });
  if (atoms_.sharing() != nullptr) {
    timers.time("Mesh sum over ranks", kMesh,
                [&] { slabs_ ? slabs_->collect(s) : atoms_.sumOverRanks(kMesh, charges_); });
  }
  if (transform_) {
    Transform& transform = slabs_ ? *slabs_ : *transform_;
    timers.time("Mesh FFT", kMesh, [&] {
      const int plane = shape_.y * shape_.z;
      takeCharges_(kMesh, planes_.count * plane, planes_.first * plane, charges_, potential_);
      transform.forward();
    });
    timers.time("Mesh solve", kMesh, [&] {
      solve_(kMesh, shape_.x * lines_.count * (shape_.z / 2 + 1), shape_, lines_, measure, s.cell, influence_,
             influenceSlope_, spectrum_, sums);
    });
    if (!probes) timers.time("Mesh inverse FFT", kMesh, [&] { transform.inverse(); });
  } else {
    timers.time("Mesh transforms, solve", kMesh, [&] { enqueueSmallSolve(layers, measure, !probes, sums); });
  }
  if (probes) return;
  timers.time("Mesh gather", kMesh, [&] {
    gatherForces_(kMesh, layers * s.grid.groups, task, s.cell, s.groupOrigins, s.positions, strengths, potential_,
                  s.forces, s.status);
  });
}

void MeshForces::enqueueSmallSolve(int layers, bool measure, bool restore, const Buffer<kernels::int64>& sums) {
  const Slots& s = atoms_.slots();
  const SmallMeshShares shares(shape_);
  const int planes = layers * shape_.x, lineGroups = divideUp(shape_.y * shares.depth, shares.lines);
  transformPlanes_(kMesh, planes * divideUp(shares.depth, shares.frequencies), shape_, planes, shares.frequencies,
                   roots_, charges_, spectrum_);
  solveLines_(kMesh, layers * lineGroups, shape_, lineGroups, shares.lines, measure, s.cell, roots_, influence_,
              influenceSlope_, spectrum_, charges_, sums);
  if (!restore) return;
  restorePlanes_(kMesh, planes * divideUp(shares.height, shares.rows), shape_, planes, shares.rows, roots_, spectrum_,
                 potential_);
}

}  // namespace brisk
