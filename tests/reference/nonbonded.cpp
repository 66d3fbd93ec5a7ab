#include <algorithm>
#include <complex>
#include <utility>

#include "reference/forces.hpp"
#include "reference/geometry.hpp"

namespace brisk::reference {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;

/// Both Ewald sums end where their Gaussian has fallen to exp(-5^2), which is 1e-11.
constexpr double kGaussianReach = 5;

using PairPotential = std::function<Radial(int i, int j, double r)>;

/// For each atom, the atoms with a higher index that it excludes.
std::vector<std::vector<int>> excludedPartners(const Topology& topology) {
  std::vector<std::vector<int>> partners(topology.atomCount);
  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    for (int i = 0; i < type.atomCount(); ++i) {
      for (const int j : type.exclusions.of(i)) {
        if (j > i) partners[firstAtom + i].push_back(firstAtom + j);
      }
    }
  });
  return partners;
}

/// Sums `interaction` over all pairs and images within the cut-off. The nearest image of an excluded pair gets
/// `exclusion` instead, at any distance. Returns the energy.
double sumPairs(const Configuration& configuration, double cutoff, const PairPotential& interaction,
                const PairPotential& exclusion, Result& result) {
  double energy = 0;
  const auto addPair = [&](int i, int j, const Vector& fromJ, const PairPotential& potential) {
    const double r = norm(fromJ);
    const double weight = i == j ? 0.5 : 1;  // An atom meets each of its own images from both sides.
    const Radial radial = potential(i, j, r);
    const Vector force = (-weight * radial.slope / r) * fromJ;
    energy += weight * radial.energy;
    result.addForce(i, fromJ, force);
    result.addForce(j, {}, -1 * force);
  };

  const Lattice lattice(configuration.box);
  const std::vector<std::vector<int>> excluded = excludedPartners(configuration.topology);
  for (int i = 0; i < configuration.topology.atomCount; ++i) {
    for (int j = i; j < configuration.topology.atomCount; ++j) {
      Vector fromJ = configuration.positions[i] - configuration.positions[j];
      const bool isExcluded = std::ranges::contains(excluded[i], j);
      if (isExcluded) {
        fromJ = lattice.nearestImage(fromJ);
        addPair(i, j, fromJ, exclusion);
      }
      const auto addImage = [&](const Vector& image) {
        if (image != fromJ || (i != j && !isExcluded)) addPair(i, j, image, interaction);
      };
      lattice.forEachImage(fromJ, cutoff, std::cref(addImage));
    }
  }
  return energy;
}

/// Scaled so that the product of two is their Coulomb energy at 1 nm.
std::vector<double> scaledCharges(const Configuration& configuration) {
  const double dielectric = configuration.parameters.electrostatics.dielectric;
  const double scale = dielectric == 0 ? 0 : std::sqrt(kCoulombConstant / dielectric);
  std::vector<double> charges;
  configuration.topology.forEachAtom([&](int, const Atom& atom) { charges.push_back(scale * atom.charge); });
  return charges;
}

/// Pairs within the cut-off get q q (1/r + correction(r) - shift). Excluded pairs within `exclusionCutoff` get
/// q q correction(r), and each atom gets half of that with itself.
Result correctedCoulomb(const Configuration& configuration, double cutoff, double exclusionCutoff, double shift,
                        const std::function<Radial(double r)>& correction) {
  const std::vector<double> q = scaledCharges(configuration);
  const auto interaction = [&](int i, int j, double r) -> Radial {
    const Radial added = correction(r);
    return {q[i] * q[j] * (1 / r + added.energy - shift), q[i] * q[j] * (-1 / (r * r) + added.slope)};
  };
  const auto exclusion = [&](int i, int j, double r) -> Radial {
    const Radial added = r < exclusionCutoff ? correction(r) : Radial{};
    return {q[i] * q[j] * added.energy, q[i] * q[j] * added.slope};
  };
  Result result(q.size());
  result.energy.coulomb = sumPairs(configuration, cutoff, interaction, exclusion, result);
  for (const double charge : q) result.energy.coulomb += charge * charge * correction(0).energy / 2;
  return result;
}

/// The correction is k r^2 - c, where c makes the potential zero at the cut-off. A plain cut-off has k = 0.
Result reactionField(const Configuration& configuration) {
  const Electrostatics& settings = configuration.parameters.electrostatics;
  const double rc = settings.cutoff;
  const double inside = settings.dielectric;
  const double outside = settings.reactionFieldDielectric;
  const bool hasField = settings.method == CoulombMethod::kReactionField;
  const double response = outside == 0 ? 0.5 : (outside - inside) / (2 * outside + inside);
  const double k = hasField ? response / (rc * rc * rc) : 0;
  const double c = hasField || settings.modifier == Modifier::kPotentialShift ? 1 / rc + k * rc * rc : 0;
  return correctedCoulomb(configuration, rc, rc, 0, [=](double r) { return Radial{k * r * r - c, 2 * k * r}; });
}

/// The correction is -erf(beta r) / r.
Result realSpaceSum(const Configuration& configuration, double beta, double cutoff, double shift) {
  return correctedCoulomb(configuration, cutoff, HUGE_VAL, shift, [=](double r) {
    const double gaussian = 2 * inv_sqrtpi * beta * std::exp(-beta * beta * r * r);
    if (r == 0) return Radial{-gaussian, 0};
    const double smooth = std::erf(beta * r) / r;
    return Radial{-smooth, (smooth - gaussian) / r};
  });
}

/// E = (2 pi / V) sum over k of exp(-k^2 / 4 beta^2) |S(k)|^2 / k^2, with S(k) = sum of q exp(i k r).
Result reciprocalSum(const Configuration& configuration, double beta) {
  const std::vector<double> q = scaledCharges(configuration);
  const Matrix& box = configuration.box;
  const double cellVolume = dot(box[0], cross(box[1], box[2]));
  Matrix waves = Lattice(box).reciprocal();
  for (Vector& wave : waves) wave = 2 * pi * wave;

  Result result(q.size());
  std::vector<std::complex<double>> phases(q.size());
  Lattice(waves).forEachImage({}, 2 * beta * kGaussianReach, [&](const Vector& k) {
    if (k <= Vector{}) return;  // Each k stands for -k too.
    std::complex<double> structure = 0;
    for (std::size_t i = 0; i < q.size(); ++i) {
      phases[i] = q[i] * std::polar(1.0, dot(k, configuration.positions[i]));
      structure += phases[i];
    }
    const double k2 = dot(k, k);
    const double weight = 2 * (2 * pi / cellVolume) * std::exp(-k2 / (4 * beta * beta)) / k2;
    const double energy = weight * std::norm(structure);
    result.energy.coulombReciprocal += energy;
    for (std::size_t i = 0; i < q.size(); ++i) {
      result.forces[i] = result.forces[i] + 2 * weight * std::imag(phases[i] * std::conj(structure)) * k;
    }
    for (int d = 0; d < 3; ++d) {
      result.virial[d] = result.virial[d] + energy * (1 / k2 + 1 / (4 * beta * beta)) * k[d] * k;
    }
  });

  // A uniform background neutralises the system. Like every other term here, its energy has a factor of 1 / V.
  const double netCharge = std::accumulate(q.begin(), q.end(), 0.0);
  result.energy.coulombReciprocal -= pi * netCharge * netCharge / (2 * cellVolume * beta * beta);
  for (int d = 0; d < 3; ++d) result.virial[d][d] -= result.energy.coulombReciprocal / 2;
  return result;
}

/// Where a falling function reaches a value, by bisection.
double whereItReaches(const std::function<double(double)>& function, double value) {
  double low = 0;
  double high = 30;
  for (int i = 0; i < 60; ++i) {
    const double middle = (low + high) / 2;
    (function(middle) > value ? low : high) = middle;
  }
  return low;
}

double ewaldCoefficient(const Electrostatics& settings) {
  return whereItReaches([](double x) { return std::erfc(x); }, settings.ewaldTolerance) / settings.cutoff;
}

/// What LJ-PME adds to the pairs: -C (1 - g(beta r)) / r^6 beyond the cut-off and, with a shift, its value at the
/// cut-off within it. The lattice is summed directly, and is a uniform medium beyond 6 nm.
Result meshDispersion(const Configuration& configuration, const std::vector<int>& types) {
  constexpr double kReach = 6;
  const LennardJonesSettings& settings = configuration.parameters.lennardJones;
  const auto g = [](double x) { return std::exp(-x * x) * (1 + x * x + std::pow(x, 4) / 2); };
  const double beta = whereItReaches(g, settings.ewaldTolerance) / settings.cutoff;
  const auto strength = [&](int i, int j) {
    const LennardJones a = configuration.topology.pair(types[i], types[i]),
                       b = configuration.topology.pair(types[j], types[j]);
    if (settings.meshRule == CombinationRule::kGeometric || a.c6 * b.c6 == 0) return std::sqrt(a.c6 * b.c6);
    const double sigma = (std::pow(a.c12 / a.c6, 1.0 / 6) + std::pow(b.c12 / b.c6, 1.0 / 6)) / 2;
    return a.c6 * b.c6 / std::sqrt(a.c12 * b.c12) * std::pow(sigma, 6);
  };
  const auto outside = [&](int i, int j, double r) -> Radial {
    if (r < settings.cutoff) return {};
    const double plain = -strength(i, j) / std::pow(r, 6), x = beta * r;
    return {plain * (1 - g(x)), plain * (std::pow(x, 6) * std::exp(-x * x) - 6 * (1 - g(x))) / r};
  };
  const auto interaction = [&](int i, int j, double r) {
    const bool shifted = r < settings.cutoff && settings.modifier == Modifier::kPotentialShift;
    return shifted ? Radial{outside(i, j, settings.cutoff).energy, 0} : outside(i, j, r);
  };
  Result result(types.size());
  result.energy.lennardJones = sumPairs(configuration, kReach, interaction, outside, result);
  for (int i = 0; i < std::ssize(types); ++i) {
    for (int j = 0; j < std::ssize(types); ++j) {
      const double tail = -2 * pi * strength(i, j) / (3 * std::pow(kReach, 3) * volume(configuration.box));
      result.energy.lennardJones += tail;
      for (int d = 0; d < 3; ++d) result.virial[d][d] -= tail;
    }
  }
  return result;
}

}  // namespace

Radial lennardJonesPair(const LennardJonesSettings& settings, const LennardJones& pair, double r) {
  const auto plain = [&](double at) -> Radial {
    const double dispersion = pair.c6 / std::pow(at, 6), repulsion = pair.c12 / std::pow(at, 12);
    return {repulsion - dispersion, (6 * dispersion - 12 * repulsion) / at};
  };
  const double rc = settings.cutoff, width = rc - settings.switchRadius;
  const Radial here = plain(r), end = plain(rc);
  if (settings.modifier == Modifier::kNone) return here;
  if (settings.modifier == Modifier::kPotentialShift) return {here.energy - end.energy, here.slope};

  const double t = std::max(r - settings.switchRadius, 0.0) / width;
  if (settings.modifier == Modifier::kPotentialSwitch) {
    const double factor = 1 - t * t * t * (10 - 15 * t + 6 * t * t);
    return {here.energy * factor, here.slope * factor - here.energy * 30 * std::pow(t * (1 - t), 2) / width};
  }
  // The slope gains a t^2 + b t^3, such that it and its own derivative end at 0.
  const double curvature = 156 * pair.c12 / std::pow(rc, 14) - 42 * pair.c6 / std::pow(rc, 8);
  const double a = curvature * width - 3 * end.slope, b = 2 * end.slope - curvature * width;
  const auto gain = [&](double at) { return width * at * at * at * (a / 3 + b * at / 4); };
  return {here.energy + gain(t) - end.energy - gain(1), here.slope + t * t * (a + b * t)};
}

Result lennardJones(const Configuration& configuration) {
  const LennardJonesSettings& settings = configuration.parameters.lennardJones;
  std::vector<int> types;
  configuration.topology.forEachAtom([&](int, const Atom& atom) { types.push_back(atom.type); });
  const auto interaction = [&](int i, int j, double r) {
    return lennardJonesPair(settings, configuration.topology.pair(types[i], types[j]), r);
  };
  const auto nothing = [](int, int, double) { return Radial{}; };
  Result result(types.size());
  result.energy.lennardJones = sumPairs(configuration, settings.cutoff, interaction, nothing, result);
  return settings.hasMesh() ? result + meshDispersion(configuration, types) : result;
}

// Integrates what the mean pair's potential lacks over a uniform medium. The atom itself is not part of that medium.
Tail dispersionTail(const System& system) {
  using enum DispersionCorrection;
  const Topology& topology = system.topology;
  const LennardJonesSettings& settings = system.parameters.lennardJones;
  const DispersionCorrection kind = settings.dispersionCorrection;
  if (kind == kNone) return {};
  const std::vector<std::vector<int>> excluded = excludedPartners(topology);
  LennardJones sum;
  double pairs = 0;
  topology.forEachAtom([&](int i, const Atom& first) {
    topology.forEachAtom([&](int j, const Atom& second) {
      if (j <= i || std::ranges::contains(excluded[i], j)) return;
      sum.c6 += topology.pair(first.type, second.type).c6;
      if (kind == kAllEnergy || kind == kAllEnergyAndPressure) sum.c12 += topology.pair(first.type, second.type).c12;
      ++pairs;
    });
  });
  const LennardJones mean{sum.c6 / pairs, sum.c12 / pairs};
  const auto lacking = [&](double r) -> Radial {
    // Nearer than this, the difference is constant and would be lost to rounding.
    r = std::max(r, 0.2);
    const Radial full = lennardJonesPair({.modifier = Modifier::kNone}, mean, r);
    const Radial computed = r < settings.cutoff ? lennardJonesPair(settings, mean, r) : Radial{};
    return {full.energy - computed.energy, full.slope - computed.slope};
  };

  // The midpoint rule, in r within the cut-off and in 1/r beyond it.
  constexpr int kPoints = 20000;
  const double half = topology.atomCount / 2.0, density = topology.atomCount / volume(system.state.box);
  Tail tail{-half * lacking(0).energy, 0};
  for (int n = 0; n < kPoints; ++n) {
    const double u = (n + 0.5) / kPoints;
    for (const double r : {settings.cutoff * u, settings.cutoff / u}) {
      const double weight = half * density * 4 * pi * r * r * r / (u * kPoints);
      tail.energy += weight * lacking(r).energy;
      if (kind == kEnergyAndPressure || kind == kAllEnergyAndPressure) tail.virial += weight * r * lacking(r).slope / 6;
    }
  }
  return tail;
}

Result coulomb(const Configuration& configuration) {
  const CoulombMethod method = configuration.parameters.electrostatics.method;
  if (method == CoulombMethod::kCutoff || method == CoulombMethod::kReactionField) return reactionField(configuration);
  const double cutoff = 0.7 * std::cbrt(volume(configuration.box));  // Any value gives the same sum.
  const double beta = kGaussianReach / cutoff;
  return realSpaceSum(configuration, beta, cutoff, 0) + reciprocalSum(configuration, beta);
}

Result ewaldShortRange(const Configuration& configuration) {
  const Electrostatics& settings = configuration.parameters.electrostatics;
  const double shift = settings.modifier == Modifier::kPotentialShift ? settings.ewaldTolerance / settings.cutoff : 0;
  return realSpaceSum(configuration, ewaldCoefficient(settings), settings.cutoff, shift);
}

Result ewaldReciprocal(const Configuration& configuration) {
  return reciprocalSum(configuration, ewaldCoefficient(configuration.parameters.electrostatics));
}

Result meshShare(const Configuration& configuration, const std::function<Radial(double r)>& meshPotential) {
  const double cutoff = configuration.parameters.electrostatics.cutoff;
  const Result pairs = correctedCoulomb(configuration, cutoff, HUGE_VAL, 0, [&](double r) {
    const Radial mesh = r < cutoff ? meshPotential(r) : Radial{1 / r, -1 / (r * r)};
    return Radial{-mesh.energy, -mesh.slope};
  });
  Result rest = coulomb(configuration);
  rest.energy.coulombReciprocal += std::exchange(rest.energy.coulomb, 0) - pairs.energy.coulomb;
  for (std::size_t i = 0; i < rest.forces.size(); ++i) rest.forces[i] = rest.forces[i] - pairs.forces[i];
  for (int d = 0; d < 3; ++d) rest.virial[d] = rest.virial[d] - pairs.virial[d];
  return rest;
}

}  // namespace brisk::reference
