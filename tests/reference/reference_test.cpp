// The reference judges the engine, so it is itself checked against known values and against its own derivatives.

#include <gtest/gtest.h>

#include "reference/forces.hpp"
#include "reference/geometry.hpp"
#include "reference/random_system.hpp"

namespace brisk::reference {
namespace {

SystemRecipe ionsOnly(int pairs, int netCharge) {
  return {.waters = 0, .ionPairs = pairs, .netCharge = netCharge, .chains = 0};
}

TEST(ReferenceEwald, GivesTheMadelungConstantOfRockSalt) {
  const System system = randomSystem(ionsOnly(1, 0));
  Configuration crystal(system);
  // The primitive cell of a face-centred cubic lattice, in which unlike neighbours are 1 nm apart.
  const double edge = std::numbers::sqrt2;
  crystal.box = {{{edge, 0, 0}, {edge / 2, std::sqrt(1.5), 0}, {edge / 2, std::sqrt(1.0 / 6), std::sqrt(4.0 / 3)}}};
  crystal.positions = {{0, 0, 0}, combine(crystal.box, {0.5, 0.5, 0.5})};
  const Result result = coulomb(crystal);
  EXPECT_NEAR(result.energy.total() / kCoulombConstant, -1.747564594633, 1e-9);
  EXPECT_LT(norm(result.forces[0]), 1e-8);
}

TEST(ReferenceEwald, GivesTheEnergyOfACubicLatticeInABackground) {
  const System system = randomSystem(ionsOnly(0, 1));
  Configuration crystal(system);
  crystal.box = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  EXPECT_NEAR(coulomb(crystal).energy.total() / kCoulombConstant, -2.837297479481 / 2, 1e-9);
}

TEST(ReferenceEwald, DoesNotDependOnTheSplit) {
  System system = randomSystem({.waters = 20, .netCharge = -2, .boxLength = 1.9});
  system.parameters.electrostatics.ewaldTolerance = 1e-11;
  const Result split = ewaldShortRange(system) + ewaldReciprocal(system);
  const Result converged = coulomb(system);
  EXPECT_NEAR(split.energy.total(), converged.energy.total(), 1e-6);
  for (int d = 0; d < 3; ++d) EXPECT_LT(norm(split.virial[d] - converged.virial[d]), 1e-5);
}

TEST(ReferencePairs, ReactionFieldOfTwoIonsHasItsTextbookValue) {
  System system = randomSystem(ionsOnly(1, 0));
  system.parameters.electrostatics.method = CoulombMethod::kReactionField;
  system.parameters.electrostatics.cutoff = 1;
  Configuration pair(system);
  pair.positions = {{0, 0, 0}, Vector{0.5, 0, 0} + pair.box[2]};
  // With k = 1/2 and c = 3/2: -(1/r + k r^2 - c) for the pair, and -c/2 for each ion.
  EXPECT_NEAR(coulomb(pair).energy.coulomb / kCoulombConstant, -0.625 - 1.5, 1e-12);
}

TEST(ReferenceGeometry, DihedralIsPositiveClockwise) {
  EXPECT_NEAR(dihedral({1, 0, 0}, {0, 0, 0}, {0, 0, 1}, {0, 1, 1}), 90 * kDegree, 1e-12);
}

class ReferenceDerivatives : public testing::TestWithParam<CoulombMethod> {
 protected:
  static constexpr double kStep = 1e-6;

  /// The derivative of the energy by the size of a change.
  [[nodiscard]] double slope(const std::function<void(Configuration&, double)>& change) const {
    Configuration ahead(system_);
    Configuration behind(system_);
    change(ahead, kStep);
    change(behind, -kStep);
    return (evaluate(ahead).energy.total() - evaluate(behind).energy.total()) / (2 * kStep);
  }

  System system_ = randomSystem(
      {.waters = 10, .netCharge = 1, .chains = 2, .boxLength = 1.9, .scattered = true, .electrostatics = GetParam()});
  Result result_ = evaluate(system_);
};

TEST_P(ReferenceDerivatives, ForcesAreTheGradientOfTheEnergy) {
  // The velocities serve as a random direction that moves every atom.
  const std::vector<AtomVector>& direction = system_.state.velocities;
  double power = 0;
  for (std::size_t i = 0; i < direction.size(); ++i) power += dot(result_.forces[i], toDouble(direction[i]));
  const double expected = -slope([&](Configuration& moved, double size) {
    for (std::size_t i = 0; i < direction.size(); ++i) {
      moved.positions[i] = moved.positions[i] + size * toDouble(direction[i]);
    }
  });
  EXPECT_NEAR(power, expected, 1e-3);
}

TEST_P(ReferenceDerivatives, VirialIsHalfTheDerivativeByTheStrain) {
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column <= row; ++column) {
      const double expected = slope([&](Configuration& strained, double size) {
        for (Vector& vector : strained.box) vector[column] += size * vector[row];
        for (Vector& vector : strained.positions) vector[column] += size * vector[row];
      });
      EXPECT_NEAR(result_.virial[row][column], expected / 2, 1e-3);
      EXPECT_NEAR(result_.virial[column][row], expected / 2, 1e-3);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Electrostatics, ReferenceDerivatives,
                         testing::Values(CoulombMethod::kCutoff, CoulombMethod::kReactionField, CoulombMethod::kPme));

TEST(RandomSystem, FollowsItsSeed) {
  EXPECT_EQ(randomSystem({.seed = 5}).state.positions, randomSystem({.seed = 5}).state.positions);
  EXPECT_NE(randomSystem({.seed = 5}).state.positions, randomSystem({.seed = 6}).state.positions);
}

TEST(RandomSystem, ScatteringChangesNoEnergy) {
  const auto energy = [](bool scattered) {
    return evaluate(randomSystem({.scattered = scattered, .electrostatics = CoulombMethod::kReactionField})).energy;
  };
  EXPECT_NEAR(energy(true).total(), energy(false).total(), 0.05);
}

TEST(RandomSystem, HasEveryTermTheRightChargeAndNoClash) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const System system = randomSystem({.seed = seed, .waters = 200, .netCharge = -3});
    const Result result = lennardJones(system) + listed(system);
    for (const Term term : {Term::kBond, Term::kAngle, Term::kProperDihedral, Term::kRyckaertBellemans,
                            Term::kImproperDihedral, Term::kPeriodicImproper, Term::kPair}) {
      EXPECT_NE(result.energy.listed[term], 0) << info(term).name;
    }
    for (const Vector& force : result.forces) EXPECT_LT(norm(force), 5000);
    double charge = 0;
    system.topology.forEachAtom([&](int, const Atom& atom) { charge += atom.charge; });
    EXPECT_NEAR(charge, -3, 1e-9);
  }
}

TEST(RandomSystem, SatisfiesItsConstraints) {
  const System system = randomSystem({});
  const Configuration x(system);
  int count = 0;
  for (const Term term : {Term::kConstraint, Term::kSettle}) {
    system.topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      for (std::size_t k = 1; k < atoms.size(); ++k, ++count) {
        const double length = system.topology.termParameters[parameters].a[k - 1];
        EXPECT_NEAR(norm(x.positions[atoms[k]] - x.positions[atoms[k - 1]]), length, 1e-6);
      }
    });
  }
  EXPECT_EQ(count, 3 * 10 + 120 * 2);
}

}  // namespace
}  // namespace brisk::reference
