#include "pairs/buffer.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "model/units.hpp"

namespace brisk {
namespace {

using Motion = BufferModel::Motion;

constexpr double kDefaultPressureTolerance = 0.5;

/// Displacements are followed out to this many standard deviations, beyond which lies a fraction of 1e-9.
constexpr double kSigmas = 6;
/// Bins on each side of zero for one atom's displacement. Binning widens it by under 0.1% for the fastest atoms.
constexpr int kBins = 48;

/// The probabilities of displacements along one direction, in equal bins with zero in the middle one.
using Distribution = std::vector<double>;

/// The distribution of a sum, added to `sum`.
void addConvolution(const Distribution& first, const Distribution& second, Distribution& sum) {
  sum.resize(first.size() + second.size() - 1);
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i] == 0) continue;
    for (std::size_t j = 0; j < second.size(); ++j) sum[i + j] += first[i] * second[j];
  }
}

/// Adds `weight` times a symmetric distribution, given the probability that it exceeds a positive number of bins.
template <class Tail>
void addSymmetric(Distribution& bins, double weight, Tail tail) {
  double inner = tail(0.5);
  bins[kBins] += weight * (1 - 2 * inner);
  for (int k = 1; k <= kBins && inner > 0; ++k) {
    const double outer = k < kBins ? tail(k + 0.5) : 0;
    bins[kBins + k] += weight * (inner - outer);
    bins[kBins - k] += weight * (inner - outer);
    inner = outer;
  }
}

/// The distance between the ends of an arc. Past half a turn it stays at its maximum, as the atom has been there.
double chord(double arc, double arm) {
  return arm > 0 ? 2 * arm * std::sin(std::min(arc / arm, std::numbers::pi) / 2) : 0;
}

/// `flight` is t sqrt(kT), so that a free atom's displacement has the standard deviation flight / sqrt(m).
double reach(const Motion& motion, double flight) {
  return kSigmas * flight * std::sqrt(motion.inverseMass) +
         chord(kSigmas * flight * std::sqrt(motion.inverseRotatingMass), motion.arm);
}

Distribution displacement(const Motion& motion, double flight, double binWidth) {
  Distribution translation(2 * kBins + 1);
  const double sigma = flight * std::sqrt(motion.inverseMass) / binWidth;
  addSymmetric(translation, 1,
               [&](double x) { return sigma > 0 ? std::erfc(x / sigma / std::numbers::sqrt2) / 2 : 0; });
  if (motion.arm == 0) return translation;

  // The speed along the sphere has Rayleigh's distribution. A chord in a random direction projects uniformly.
  constexpr int kSpeeds = 48;
  const auto faster = [](int k) { return k < kSpeeds ? std::exp(-std::pow(kSigmas * k / kSpeeds, 2) / 2) : 0; };
  Distribution rotation(2 * kBins + 1);
  for (int k = 0; k < kSpeeds; ++k) {
    const double arc = kSigmas * (k + 0.5) / kSpeeds * flight * std::sqrt(motion.inverseRotatingMass);
    const double length = chord(arc, motion.arm) / binWidth;
    addSymmetric(rotation, faster(k) - faster(k + 1), [&](double x) { return x < length ? (1 - x / length) / 2 : 0; });
  }
  Distribution both;
  addConvolution(translation, rotation, both);
  return {both.begin() + kBins, both.end() - kBins};  // The bins cover the reach of the two together.
}

/// A site that is a weighted mean has the variance sum(w^2 / m). Any other is given the variance of the plain sum.
void addVirtualSites(const Topology& topology, const MoleculeType& type, std::vector<Motion>& motions) {
  for (const Term term : allOf<Term>()) {
    if (!isVirtualSite(term)) continue;
    const InteractionList& sites = type.interactions[term];
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const TermParameters::Values& p = topology.termParameters[sites.parameters[i]].a;
      std::array<double, kMostAtomsInTerm - 1> weights{1, 1, 1, 1};
      if (term == Term::kVirtualSite2 || term == Term::kVirtualSite3) weights = {1 - p[0] - p[1], p[0], p[1]};
      if (term == Term::kVirtualSiteWeightedMean) weights = {p[1]};
      const std::span<const int> atoms = sites.atomsOf(i);
      for (std::size_t k = 1; k < atoms.size(); ++k) {
        motions[atoms[0]].inverseMass += weights[k - 1] * weights[k - 1] * motions[atoms[k]].inverseMass;
      }
    }
  }
}

/// Of an atom's constraints only that to the heaviest partner counts, which overestimates its freedom.
std::vector<Motion> motionsOf(const Topology& topology, const MoleculeType& type) {
  const auto mass = [&](int atom) { return std::min(type.atoms[atom].mass, type.atoms[atom].massB); };
  std::vector<Motion> motions(type.atoms.size());
  for (int i = 0; i < type.atomCount(); ++i) motions[i].inverseMass = mass(i) > 0 ? 1 / mass(i) : 0;
  addVirtualSites(topology, type, motions);

  const auto constrain = [&](int atom, int partner, double length) {
    const double total = mass(atom) + mass(partner);
    if (length <= 0 || mass(atom) == 0 || 1 / total >= motions[atom].inverseMass) return;
    const double partnerShare = mass(partner) / total;
    motions[atom] = {1 / total, partnerShare / mass(atom), partnerShare * length};
  };
  for (const Term term : {Term::kConstraint, Term::kConstraintWithoutBond, Term::kSettle}) {
    const InteractionList& constraints = type.interactions[term];
    for (std::size_t i = 0; i < constraints.size(); ++i) {
      const TermParameters& parameters = topology.termParameters[constraints.parameters[i]];
      const double length = std::max(parameters.a[0], parameters.b[0]);
      const std::span<const int> atoms = constraints.atomsOf(i);
      for (const int other : atoms.subspan(1)) {
        constrain(atoms[0], other, length);
        constrain(other, atoms[0], length);
      }
    }
  }
  return motions;
}

/// Atoms that move alike, as fractions of all atoms.
struct AtomClass {
  Motion motion;
  double charge = 0;  ///< The sum of |q|.
  std::map<int, double> types;
};

/// Motions within a tenth of each other share a class, which moves as the fastest, so classes are few in any system.
/// A perturbed atom counts with its larger charge and with both its types.
std::vector<AtomClass> classify(const Topology& topology) {
  std::vector<double> abundances(topology.moleculeTypes.size());
  for (const MoleculeBlock& block : topology.blocks) {
    abundances[block.type] += static_cast<double>(block.moleculeCount) / topology.atomCount;
  }
  const auto rung = [](double value) { return std::floor(10 * std::log(value)); };
  std::map<Vector, AtomClass> byMotion;
  for (std::size_t t = 0; t < abundances.size(); ++t) {
    if (abundances[t] == 0) continue;
    const MoleculeType& type = topology.moleculeTypes[t];
    const std::vector<Motion> motions = motionsOf(topology, type);
    for (int i = 0; i < type.atomCount(); ++i) {
      const auto [inverseMass, inverseRotatingMass, arm] = motions[i];
      AtomClass& similar = byMotion[{rung(inverseMass), rung(inverseRotatingMass), rung(arm)}];
      similar.motion = {std::max(similar.motion.inverseMass, inverseMass),
                        std::max(similar.motion.inverseRotatingMass, inverseRotatingMass),
                        std::max(similar.motion.arm, arm)};
      const Atom& atom = type.atoms[i];
      similar.charge += abundances[t] * std::max(std::abs(atom.charge), std::abs(atom.chargeB));
      similar.types[atom.type] += abundances[t];
      if (atom.typeB != atom.type) similar.types[atom.typeB] += abundances[t];
    }
  }
  std::vector<AtomClass> classes;
  classes.reserve(byMotion.size());
  for (auto& [key, similar] : byMotion) classes.push_back(std::move(similar));
  return classes;
}

/// Of r^-n with its modifier. A constant does no work, so the value is zero with or without the shift. LJ-PME is
/// treated as a plain cut-off, which has the larger derivatives.
CutoffDerivatives powerDerivatives(int n, const LennardJonesSettings& settings) {
  const double rc = settings.cutoff;
  const double value = std::pow(rc, -n);
  const double first = -n * value / rc;
  const double second = -(n + 1) * first / rc;
  const double third = -(n + 2) * second / rc;
  const double d = rc - settings.switchRadius;
  // The switch 1 - 10 x^3 + 15 x^4 - 6 x^5 ends with a third derivative of -60.
  if (d > 0 && settings.modifier == Modifier::kPotentialSwitch) return {0, 0, 0, -60 * value / (d * d * d)};
  // V' gains A x^2 + B x^3, which cancels V' and V'' at x = d.
  if (d > 0 && settings.modifier == Modifier::kForceSwitch) {
    return {0, 0, 0, third + 6 * first / (d * d) - 4 * second / d};
  }
  return {0, first, second, third};
}

/// A bound on the potential (order 0) or force (order 1) at a depth inside the cut-off, from its Taylor series.
double magnitude(const CutoffDerivatives& derivatives, int order, double depth) {
  if (depth <= 0) return 0;
  double sum = 0;
  for (int k = 3; k >= order; --k) sum = std::abs(derivatives[k]) + sum * depth / (k + 1 - order);
  return sum;
}

/// The chance that an atom j, `excess` beyond the radius from an atom i, is also beyond it from the rest of i's
/// cluster. That needs i to be within `excess` of the cluster's front as seen from j: for n atoms spread evenly over
/// the cluster's width w, the chance is at most 1 / n + excess / w. The factor is the area of a sphere around the whole
/// cluster over that around one atom.
double unlistedFraction(double excess, double radius, double density, double clusterSize) {
  const double width = std::cbrt(clusterSize / density);
  const double widening = 1 + width / (2 * radius);
  return std::min(1.0, widening * widening * (1 / clusterSize + excess / width));
}

}  // namespace

BufferModel::BufferModel(const System& system, const State& state, const CutoffDerivatives& coulomb,
                         std::optional<double> splitCutoff)
    : settings_(system.parameters.pairList),
      timeStep_(system.parameters.timeStep),
      coulombCutoff_(splitCutoff.value_or(system.parameters.electrostatics.cutoff)),
      cutoff_(std::max(coulombCutoff_, system.parameters.lennardJones.cutoff)),
      density_(localDensity(state)) {
  const Electrostatics& electrostatics = system.parameters.electrostatics;
  const LennardJonesSettings& lennardJones = system.parameters.lennardJones;
  const double coulombFactor = electrostatics.dielectric > 0 ? kCoulombConstant / electrostatics.dielectric : 0;
  // Charges have the same buffer at a shorter cut-off, where they have fewer partners than are counted.
  Potential charges{cutoff_, coulomb, false, {}};
  Potential dispersion{lennardJones.cutoff, powerDerivatives(6, lennardJones), true, {}};
  Potential repulsion{lennardJones.cutoff, powerDerivatives(12, lennardJones), true, {}};

  const std::vector<AtomClass> classes = classify(system.topology);
  for (const AtomClass& first : classes) {
    motions_.push_back(first.motion);
    for (const AtomClass& second : classes) {
      LennardJones sum;
      for (const auto& [typeI, fractionI] : first.types) {
        for (const auto& [typeJ, fractionJ] : second.types) {
          sum.c6 += fractionI * fractionJ * std::abs(system.topology.pair(typeI, typeJ).c6);
          sum.c12 += fractionI * fractionJ * std::abs(system.topology.pair(typeI, typeJ).c12);
        }
      }
      charges.strengths.push_back(coulombFactor * first.charge * second.charge);
      dispersion.strengths.push_back(sum.c6);
      repulsion.strengths.push_back(sum.c12);
    }
  }
  potentials_ = {charges, dispersion, repulsion};
}

BufferModel::Shells BufferModel::shellsAtAge(double age, double temperature) const {
  const double flight = age * std::sqrt(kBoltzmann * temperature);
  Shells shells;
  for (const Motion& motion : motions_) shells.width = std::max(shells.width, reach(motion, flight) / kBins);
  if (shells.width == 0) return shells;
  std::vector<Distribution> displacements;
  displacements.reserve(motions_.size());
  for (const Motion& motion : motions_) displacements.push_back(displacement(motion, flight, shells.width));

  constexpr int kShells = 2 * kBins;
  shells.coulomb.resize(kShells);
  shells.lennardJones.resize(kShells);
  for (const Potential& potential : potentials_) {
    std::vector<MissedPairs>& errors = potential.isLennardJones ? shells.lennardJones : shells.coulomb;
    // How far two atoms approach each other, weighted by how strongly they interact.
    Distribution approach;
    auto strength = potential.strengths.begin();
    for (const Distribution& first : displacements) {
      Distribution partners(first.size());
      for (const Distribution& second : displacements) {
        const double weight = *strength++;
        for (std::size_t k = 0; k < partners.size(); ++k) partners[k] += weight * second[k];
      }
      addConvolution(first, partners, approach);
    }
    // A pair from the middle of a shell that comes closer by shell + 1 + inside bins ends inside + 1/2 bins deep.
    for (int inside = 0; inside < kShells; ++inside) {
      const double depth = (inside + 0.5) * shells.width - (cutoff_ - potential.cutoff);
      const double energy = magnitude(potential.derivatives, 0, depth);
      const double virial =
          potential.isLennardJones ? potential.cutoff * magnitude(potential.derivatives, 1, depth) : 0;
      for (int shell = 0; shell + inside < kShells; ++shell) {
        const double weight = approach[kShells + shell + 1 + inside];
        errors[shell].drift += weight * energy;
        errors[shell].pressure += weight * virial;
      }
    }
  }
  for (int shell = 0; shell < kShells; ++shell) {
    const double r = cutoff_ + (shell + 0.5) * shells.width;
    const double pairsPerAtom = 2 * std::numbers::pi * r * r * shells.width * density_;
    shells.coulomb[shell].drift *= pairsPerAtom / age;
    shells.lennardJones[shell].drift *= pairsPerAtom / age;
    shells.lennardJones[shell].pressure *= pairsPerAtom * density_ / 3 * kBarPerEnergyDensity;  // P = sum(r F) / 3 V
  }
  return shells;
}

std::vector<BufferModel::Shells> BufferModel::shellsOverLife(int steps, double temperature) const {
  if (steps <= 1 || temperature <= 0) return {};
  // The pressure error curves upwards with age, so straight lines between a few ages bound its mean from above.
  const int oldest = steps - 1;
  const int sampleCount = std::min(oldest, 4);
  const double spacing = static_cast<double>(oldest) / sampleCount;
  std::vector<Shells> life;
  for (int sample = 1; sample <= sampleCount; ++sample) {
    life.push_back(shellsAtAge(sample * spacing * timeStep_, temperature));
    for (int age = 1; age <= oldest; ++age) {
      life.back().weight += std::max(0.0, 1 - std::abs(age / spacing - sample)) / steps;
    }
  }
  return life;
}

MissedPairs BufferModel::beyond(double radius, const std::vector<Shells>& life, int clusterSize) const {
  // If only a cluster's atoms with Lennard-Jones parameters reach that far, one of them may be alone.
  const int lennardJonesAtoms = coulombCutoff_ < cutoff_ && clusterSize == kernels::kClusterSize ? 1 : clusterSize;
  MissedPairs total;
  for (const Shells& shells : life) {
    total.drift = 0;  // Only that of the oldest list counts.
    for (std::size_t shell = 0; shell < shells.coulomb.size(); ++shell) {
      const double outerExcess = cutoff_ + static_cast<double>(shell + 1) * shells.width - radius;
      const double thickness = std::min(outerExcess, shells.width);
      if (thickness <= 0) continue;
      const auto add = [&](const MissedPairs& error, int atoms) {
        const double fraction =
            thickness / shells.width * unlistedFraction(outerExcess - thickness / 2, radius, density_, atoms);
        total.drift += fraction * error.drift;
        total.pressure += fraction * shells.weight * error.pressure;
      };
      add(shells.coulomb[shell], clusterSize);
      add(shells.lennardJones[shell], lennardJonesAtoms);
    }
  }
  return total;
}

MissedPairs BufferModel::missed(double radius, int steps, double temperature) const {
  return beyond(radius, shellsOverLife(steps, temperature), kernels::kClusterSize);
}

double BufferModel::radius(int steps, double temperature, double share, int clusterSize) const {
  const std::vector<Shells> life = shellsOverLife(steps, temperature);
  if (life.empty()) return cutoff_;
  const double pressureTolerance =
      settings_.pressureTolerance > 0 ? settings_.pressureTolerance : kDefaultPressureTolerance;
  const MissedPairs budget = settings_.driftTolerance > 0
                                 ? MissedPairs{share * settings_.driftTolerance, pressureTolerance}
                                 : missed(settings_.radius, settings_.interval, temperature);
  const auto suffices = [&](double candidate) {
    const MissedPairs error = beyond(candidate, life, clusterSize);
    return error.drift <= budget.drift && error.pressure <= budget.pressure;
  };
  double low = cutoff_;
  if (suffices(low)) return low;
  double high = cutoff_ + life.back().width * static_cast<double>(life.back().coulomb.size());
  constexpr int kHalvings = 24;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + high) / 2;
    (suffices(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace brisk
