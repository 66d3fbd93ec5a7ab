#include "physics/pair_potential.hpp"

#include <cmath>
#include <functional>
#include <numbers>

#include "model/error.hpp"
#include "physics/dispersion_split.hpp"

namespace brisk {
namespace kernels {
namespace {
using Real = double;
DEVICE Real broadcast(float x) { return x; }
DEVICE Real mulAdd(Real a, Real b, Real c) { return a * b + c; }
DEVICE Real greater(Real a, Real b) { return std::max(a, b); }
#include "physics/pair_formulas.h"
}  // namespace
}  // namespace kernels

namespace {

using kernels::PairModel;
using std::numbers::pi;

/// The polynomial in t - centre that meets f at the Chebyshev points of [0, end].
std::vector<double> interpolate(const std::function<double(double)>& f, int degree, double end, double centre) {
  std::vector<double> nodes, differences;
  for (int n = 0; n <= degree; ++n) {
    nodes.push_back(end / 2 * (1 - std::cos(pi * (n + 0.5) / (degree + 1))));
    differences.push_back(f(nodes.back()));
  }
  for (int level = 1; level <= degree; ++level) {
    for (int n = degree; n >= level; --n) {
      differences[n] = (differences[n] - differences[n - 1]) / (nodes[n] - nodes[n - level]);
    }
  }
  std::vector<double> coefficients(degree + 1);
  for (int n = degree; n >= 0; --n) {
    for (int k = degree; k > 0; --k) coefficients[k] = coefficients[k - 1] + (centre - nodes[n]) * coefficients[k];
    coefficients[0] = differences[n] + (centre - nodes[n]) * coefficients[0];
  }
  return coefficients;
}

/// Stores P, and Q from P = -2 dQ/dt and Q's value at r = 0.
void storePolynomials(const std::vector<double>& force, double qAtZero, double centre, float* p, float* q) {
  for (std::size_t n = 0; n < force.size(); ++n) {
    p[n] = static_cast<float>(force[n]);
    q[n + 1] = static_cast<float>(-force[n] / static_cast<double>(2 * n + 2));
    qAtZero -= q[n + 1] * std::pow(-centre, n + 1);
  }
  q[0] = static_cast<float>(qAtZero);
}

void setPolynomials(PairModel& model, const std::vector<double>& force, double qAtZero) {
  model.flavour.degree = static_cast<int>(force.size()) - 1;
  storePolynomials(force, qAtZero, model.centre, model.p, model.q);
}

/// Without `leanest`, every split gets the same flavour.
void setEwald(PairModel& model, const Split& split, Modifier modifier, bool leanest) {
  const double cutoff = split.cutoff(), end = cutoff * cutoff;
  const auto force = [&](double r2) { return 2 * split.meshPotential(r2, 1); };
  const auto fit = [&](int degree) {
    // Beyond this degree, powers of r^2 itself would cancel too many digits.
    constexpr int kMostUncentredDegree = 5;
    model.flavour.centred = degree > kMostUncentredDegree;
    model.centre = model.flavour.centred ? static_cast<float>(end / 2) : 0;
    setPolynomials(model, interpolate(force, degree, end, model.centre), -split.meshPotential(0));
  };
  model.flavour.mesh = 1;
  if (split.isPolynomial() && leanest) {
    model.flavour.forceVanishes = 1;
    return fit(split.degree());
  }
  if (modifier == Modifier::kPotentialShift) {
    model.coulombShift = static_cast<float>(1 / cutoff - split.meshPotential(end));
  }
  if (!leanest) return fit(kernels::kMostCoulombDegree);
  // The error is largest at the ends. This limit, relative to the bare force at the cut-off, is near float rounding.
  constexpr double kLimit = 4e-6;
  for (int degree = 6; degree <= kernels::kMostCoulombDegree; ++degree) {
    fit(degree);
    const double error = kernels::coulombForce(&model, model.flavour, end, 0) - force(end);
    if (std::abs(error) * end * cutoff < kLimit) return;
  }
}

void setReactionField(PairModel& model, const Electrostatics& settings) {
  const double inside = settings.dielectric, outside = settings.reactionFieldDielectric;
  const double contrast = settings.method == CoulombMethod::kCutoff ? 0
                          : outside == 0                            ? 0.5
                                                                    : (outside - inside) / (2 * outside + inside);
  const bool shifted = settings.method != CoulombMethod::kCutoff || settings.modifier == Modifier::kPotentialShift;
  model.flavour.forceVanishes = contrast == 0.5;
  setPolynomials(model, {-2 * contrast / std::pow(settings.cutoff, 3)},
                 shifted ? -(1 + contrast) / settings.cutoff : 0);
}

void setLennardJones(PairModel& model, const LennardJonesSettings& settings) {
  const double rc = settings.cutoff, r1 = settings.switchRadius, width = rc - r1;
  model.switchRadius = static_cast<float>(r1);
  const auto modify = [&](int n, float& a, float& b, float& shift) {
    if (settings.modifier == Modifier::kForceSwitch) {
      a = static_cast<float>(-((n + 4) * rc - (n + 1) * r1) / (std::pow(rc, n + 2) * width * width));
      b = static_cast<float>(((n + 3) * rc - (n + 1) * r1) / (std::pow(rc, n + 2) * std::pow(width, 3)));
    }
    if (settings.modifier == Modifier::kForceSwitch || settings.modifier == Modifier::kPotentialShift) {
      shift = static_cast<float>(std::pow(rc, -n) / n - a * std::pow(width, 3) / 3 - b * std::pow(width, 4) / 4);
    }
  };
  modify(6, model.a6, model.b6, model.shift6);
  modify(12, model.a12, model.b12, model.shift12);
  if (settings.modifier == Modifier::kForceSwitch) model.flavour.lennardJones = kernels::kForceSwitch;
  if (settings.modifier == Modifier::kPotentialSwitch) {
    model.flavour.lennardJones = kernels::kPotentialSwitch;
    model.c3 = static_cast<float>(-10 / std::pow(width, 3));
    model.c4 = static_cast<float>(15 / std::pow(width, 4));
    model.c5 = static_cast<float>(-6 / std::pow(width, 5));
  }
}

void setDispersionMesh(PairModel& model, const LennardJonesSettings& settings) {
  const DispersionSplit split(settings);
  const double end = model.lennardJonesCutoffSquared;
  const auto force = [&](double r2) { return -split.meshPotential(r2, 1) / 3; };
  model.flavour.dispersionMesh = 1;
  storePolynomials(interpolate(force, kernels::kDispersionDegree, end, end / 2), split.meshPotential(0) / 6, end / 2,
                   model.p6, model.q6);
  if (settings.modifier == Modifier::kPotentialShift)
    model.meshShift = static_cast<float>(split.meshPotential(end) / 6);
}

/// The mean over all pairs of atoms that are not excluded, less what a mesh carries.
LennardJones meanParameters(const Topology& topology, const LennardJonesSettings& settings) {
  std::vector<double> counts(topology.typeCount);
  LennardJones sum;
  double pairs = 0;
  const auto add = [&](int typeI, int typeJ, double count) {
    sum.c6 += count * topology.pair(typeI, typeJ).c6;
    if (settings.hasMesh()) {
      sum.c6 -= count * meshDispersion(settings.meshRule, topology.pair(typeI, typeI), topology.pair(typeJ, typeJ));
    }
    sum.c12 += count * topology.pair(typeI, typeJ).c12;
    pairs += count;
  };
  for (const MoleculeBlock& block : topology.blocks) {
    const MoleculeType& molecule = topology.typeOf(block);
    for (int i = 0; i < molecule.atomCount(); ++i) {
      counts[molecule.atoms[i].type] += block.moleculeCount;
      for (const int j : molecule.exclusions.of(i)) {
        if (j > i) add(molecule.atoms[i].type, molecule.atoms[j].type, -block.moleculeCount);
      }
    }
  }
  for (int i = 0; i < topology.typeCount; ++i) {
    for (int j = 0; j <= i; ++j) add(i, j, i == j ? counts[i] * (counts[i] - 1) / 2 : counts[i] * counts[j]);
  }
  return pairs > 0 ? LennardJones{sum.c6 / pairs, sum.c12 / pairs} : LennardJones{};
}

}  // namespace

PairModel makePairModel(const RunParameters& parameters, const std::optional<Split>& split) {
  const double coulomb = split ? split->cutoff() : parameters.electrostatics.cutoff;
  const double lennardJones = parameters.lennardJones.cutoff;
  PairModel model{};
  model.cutoffSquared = static_cast<float>(coulomb * coulomb);
  model.lennardJonesCutoffSquared = static_cast<float>(lennardJones * lennardJones);
  model.flavour.twinRange = lennardJones != coulomb;
  if (split) {
    setEwald(model, *split, parameters.electrostatics.modifier, true);
  } else {
    setReactionField(model, parameters.electrostatics);
  }
  setLennardJones(model, parameters.lennardJones);
  if (parameters.lennardJones.hasMesh()) setDispersionMesh(model, parameters.lennardJones);
  return model;
}

PairModel makeCoulombModel(const Split& split, Modifier modifier) {
  PairModel model{};
  model.cutoffSquared = static_cast<float>(split.cutoff() * split.cutoff());
  model.flavour.twinRange = 1;
  setEwald(model, split, modifier, false);
  return model;
}

std::array<double, 4> coulombAtCutoff(const PairModel& model) {
  const double rc = std::sqrt(model.cutoffSquared), h = 1e-3 * rc;
  const auto slope = [&](double r) { return -r * kernels::coulombForce(&model, model.flavour, r * r, 1 / r); };
  const double value = 1 / rc - model.coulombShift + kernels::smoothCoulombPotential(&model, model.flavour, rc * rc);
  // What is 0 by construction is not left to rounding.
  const bool smooth = model.flavour.forceVanishes != 0;
  return {smooth || model.coulombShift != 0 || std::abs(value * rc) < 1e-6 ? 0 : value, smooth ? 0 : slope(rc),
          (slope(rc + h) - slope(rc - h)) / (2 * h), (slope(rc + h) - 2 * slope(rc) + slope(rc - h)) / (h * h)};
}

// With D(r) the full potential less the computed one, the energy is N / 2 times (density times the integral of D, less
// D(0) for the atom itself), and the virial follows from r D'. D is constant up to the switch radius.
DispersionTail dispersionTail(const System& system) {
  using enum DispersionCorrection;
  const LennardJonesSettings& settings = system.parameters.lennardJones;
  const DispersionCorrection kind = settings.dispersionCorrection;
  if (kind == kNone) return {};
  LennardJones mean = meanParameters(system.topology, settings);
  if (kind != kAllEnergy && kind != kAllEnergyAndPressure) mean.c12 = 0;

  PairModel model{};
  setLennardJones(model, settings);
  const PairModel plain{};
  const double rc = settings.cutoff, c6 = 6 * mean.c6, c12 = 12 * mean.c12;
  const double start = model.flavour.lennardJones == kernels::kShiftedLennardJones ? rc : settings.switchRadius;
  if (start <= 0) throw Error("A dispersion correction needs an rvdw-switch above 0.");
  const auto potential = [&](const PairModel& m, double r) {
    return kernels::lennardJonesPotential(&m, m.flavour, c6, c12, r * r, 1 / r);
  };
  const auto force = [&](const PairModel& m, double r) {
    return kernels::addLennardJonesForce(&m, m.flavour, c6, c12, r * r, 1 / r, 0);
  };
  const double shift = potential(plain, start) - potential(model, start);
  double energy = shift * std::pow(start, 3) / 3 + mean.c12 / (9 * std::pow(rc, 9)) - mean.c6 / (3 * std::pow(rc, 3));
  double virial = c6 / (3 * std::pow(rc, 3)) - c12 / (9 * std::pow(rc, 9));
  constexpr int kSteps = 1000;
  const double step = (rc - start) / kSteps;
  for (int n = 0; n < kSteps; ++n) {
    const double r = start + (n + 0.5) * step;
    energy += step * r * r * (potential(plain, r) - potential(model, r));
    virial -= step * std::pow(r, 4) * (force(plain, r) - force(model, r));
  }
  const double atoms = system.topology.atomCount, pairs = 2 * pi * atoms * atoms;
  const bool pressure = kind == kEnergyAndPressure || kind == kAllEnergyAndPressure;
  return {pairs * energy, -atoms / 2 * shift, pressure ? pairs * virial / 6 : 0};
}

}  // namespace brisk
