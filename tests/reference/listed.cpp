#include "model/error.hpp"
#include "reference/forces.hpp"
#include "reference/geometry.hpp"

namespace brisk::reference {
namespace {

using Positions = std::vector<Vector>;

double harmonic(double deviation, double forceConstant) { return forceConstant * deviation * deviation / 2; }

double restricted(double angle, const TermParameters::Values& p) {
  return harmonic(std::cos(angle) - std::cos(p[0] * kDegree), p[1]) / std::pow(std::sin(angle), 2);
}

double powerSeries(std::span<const double> coefficients, double x) {
  double sum = 0;
  for (std::size_t n = 0; n < coefficients.size(); ++n) sum += coefficients[n] * std::pow(x, n);
  return sum;
}

double rarerEnergy(Term term, const TermParameters::Values& p, const Positions& x) {
  const auto r = [&](int a, int b) { return norm(x.at(a) - x.at(b)); };
  const auto theta = [&](int b) { return angle(x.at(b - 1), x.at(b), x.at(b + 1)); };
  const auto phi = [&] { return dihedral(x.at(0), x.at(1), x.at(2), x.at(3)); };
  const auto alignment = [&](const Vector& axis) {
    return p[1] * (1 - std::cos(p[2] * (angle(x[1] - x[0], {}, axis) - p[0] * kDegree)));
  };
  switch (term) {
    case Term::kGromosBond:
      return harmonic(r(0, 1) * r(0, 1) - p[0], p[1]) / 2;
    case Term::kMorseBond:
      return p[1] * std::pow(1 - std::exp(-p[2] * (r(0, 1) - p[0])), 2);
    case Term::kCubicBond:
      return p[1] * (std::pow(r(0, 1) - p[0], 2) + p[2] * std::pow(r(0, 1) - p[0], 3));
    case Term::kFeneBond:
      return -harmonic(p[0], p[1]) * std::log(1 - std::pow(r(0, 1) / p[0], 2));
    case Term::kRestraintBond:
      return harmonic(std::min(r(0, 1) - p[0], 0.0), p[3]) + harmonic(std::max(r(0, 1) - p[1], 0.0), p[3]) -
             harmonic(std::max(r(0, 1) - p[2], 0.0), p[3]);
    case Term::kGromosAngle:
      return harmonic(std::cos(theta(1)) - p[0], p[1]);
    case Term::kRestrictedAngle:
      return restricted(theta(1), p);
    case Term::kLinearAngle:
      return harmonic(norm(x[1] - p[1] * x[0] - (1 - p[1]) * x[2]), p[0]);
    case Term::kBondBondCross:
      return p[2] * (r(0, 1) - p[0]) * (r(2, 1) - p[1]);
    case Term::kBondAngleCross:
      return p[3] * (r(0, 2) - p[2]) * (r(0, 1) - p[0] + r(2, 1) - p[1]);
    case Term::kUreyBradley:
      return harmonic(theta(1) - p[0] * kDegree, p[1]) + harmonic(r(0, 2) - p[2], p[3]);
    case Term::kQuarticAngle:
      return powerSeries(std::span(p).subspan(1), theta(1) - p[0] * kDegree);
    case Term::kRestrictedDihedral:
      return restricted(phi(), p);
    case Term::kBendingTorsion:
      return p[0] * std::pow(std::sin(theta(1)) * std::sin(theta(2)), 3) *
             powerSeries(std::span(p).subspan(1), std::cos(phi()));
    case Term::kAngleRestraint:
      return alignment(x[3] - x[2]);
    case Term::kAngleRestraintZ:
      return alignment({0, 0, 1});
    case Term::kDihedralRestraint:
      return harmonic(std::max(std::abs(std::remainder(phi() - p[0] * kDegree, 360 * kDegree)) - p[1] * kDegree, 0.0),
                      p[2]);
    default:
      throw Error("The reference has no {}", info(term).name);
  }
}

double termEnergy(Term term, const TermParameters::Values& p, const Positions& x) {
  const auto phi = [&] { return dihedral(x[0], x[1], x[2], x[3]); };
  switch (term) {
    case Term::kBond:
      return harmonic(norm(x[1] - x[0]) - p[0], p[1]);
    case Term::kAngle:
      return harmonic(angle(x[0], x[1], x[2]) - p[0] * kDegree, p[1]);
    case Term::kProperDihedral:
    case Term::kPeriodicImproper:
      return p[1] * (1 + std::cos(p[2] * phi() - p[0] * kDegree));
    case Term::kImproperDihedral:
      return harmonic(std::remainder(phi() - p[0] * kDegree, 360 * kDegree), p[1]);
    case Term::kRyckaertBellemans:
    case Term::kFourierDihedral: {
      double energy = 0;
      for (int n = 0; n < 6; ++n) energy += p[n] * std::pow(std::cos(phi() - 180 * kDegree), n);
      return energy;
    }
    case Term::kPair:
      return p[1] / std::pow(norm(x[1] - x[0]), 12) - p[0] / std::pow(norm(x[1] - x[0]), 6);
    default:
      return rarerEnergy(term, p, x);
  }
}

/// The first atom is at the origin, and each other is in the image nearest to the one before.
Positions gather(const Configuration& configuration, std::span<const int> atoms) {
  const Lattice lattice(configuration.box);
  Positions x(1);
  for (std::size_t k = 1; k < atoms.size(); ++k) {
    const Vector step = configuration.positions[atoms[k]] - configuration.positions[atoms[k - 1]];
    x.push_back(x.back() + lattice.nearestImage(step));
  }
  return x;
}

/// Adds the forces of one interaction by central differences, which are good to about 1e-9, and returns its energy.
double addInteraction(std::span<const int> atoms, const Positions& x,
                      const std::function<double(const Positions&)>& energy, Result& result) {
  constexpr double kStep = 1e-6;
  for (std::size_t k = 0; k < atoms.size(); ++k) {
    Vector force{};
    for (int d = 0; d < 3; ++d) {
      Positions ahead = x;
      Positions behind = x;
      ahead[k][d] += kStep;
      behind[k][d] -= kStep;
      force[d] = (energy(behind) - energy(ahead)) / (2 * kStep);
    }
    result.addForce(atoms[k], x[k], force);
  }
  return energy(x);
}

}  // namespace

Result listed(const Configuration& configuration) {
  const Topology& topology = configuration.topology;
  const double dielectric = configuration.parameters.electrostatics.dielectric;
  const double pairScale = dielectric == 0 ? 0 : topology.pairChargeScale * kCoulombConstant / dielectric;
  Result result(topology.atomCount);
  for (const Term term : allOf<Term>()) {
    if (info(term).energyName.empty()) continue;
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      const Positions x = gather(configuration, atoms);
      const auto energy = [&](const Positions& at) {
        return termEnergy(term, topology.termParameters[parameters].a, at);
      };
      result.energy.listed[term] += addInteraction(atoms, x, energy, result);
      if (term != Term::kPair) return;
      const double strength = pairScale * topology.atom(atoms[0]).charge * topology.atom(atoms[1]).charge;
      const auto coulombEnergy = [&](const Positions& at) { return strength / norm(at[1] - at[0]); };
      result.energy.pairCoulomb += addInteraction(atoms, x, coulombEnergy, result);
    });
  }
  return result;
}

}  // namespace brisk::reference
