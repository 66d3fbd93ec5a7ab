// Pair and bonded forces of one step, against the reference.

#include "engine/fixture.hpp"
#include "model/units.hpp"

namespace brisk::test {
namespace {

using reference::PairRule;
using reference::randomSystem;
using reference::Result;
using reference::toDouble;
using reference::toFloat;

class Forces : public BackendTest {
 protected:
  static testing::AssertionResult matchesReference(const System& system, const Deviation& limit = kRounding) {
    return within(deviation(evaluate(system), reference::evaluate(system)), limit);
  }
};
ON_EVERY_BACKEND(Forces);

void switchFrom(System& system, Modifier modifier, double radius, double cutoff) {
  system.parameters.lennardJones.modifier = modifier;
  system.parameters.lennardJones.switchRadius = radius;
  system.parameters.lennardJones.cutoff = cutoff;
}

TEST_P(Forces, CutoffWithEachPairRule) {
  std::uint64_t seed = 0;
  for (const PairRule rule : {PairRule::kGeometric, PairRule::kLorentzBerthelot, PairRule::kArbitrary}) {
    EXPECT_TRUE(matchesReference(nonbondedSystem(
        {.seed = ++seed, .scattered = true, .electrostatics = CoulombMethod::kCutoff, .pairRule = rule})));
  }
}

TEST_P(Forces, CutoffWithoutModifiers) {
  System system = nonbondedSystem({.electrostatics = CoulombMethod::kCutoff});
  system.parameters.electrostatics.modifier = system.parameters.lennardJones.modifier = Modifier::kNone;
  EXPECT_TRUE(matchesReference(system));
}

TEST_P(Forces, ClustersInWhichEveryAtomHasLennardJones) {
  EXPECT_TRUE(matchesReference(
      nonbondedSystem({.waters = 0, .ionPairs = 60, .chains = 6, .electrostatics = CoulombMethod::kCutoff})));
}

// As in a coarse-grained system, most clusters have no charge, though some of their neighbours have nothing else.
TEST_P(Forces, FewAtomsHaveCharges) {
  System system = nonbondedSystem({.waters = 4,
                                   .ionPairs = 60,
                                   .chains = 6,
                                   .electrostatics = CoulombMethod::kReactionField,
                                   .pairRule = PairRule::kArbitrary});
  for (MoleculeType& type : system.topology.moleculeTypes) {
    if (type.atoms.size() == 3) continue;
    for (auto& atom : type.atoms) atom.charge = atom.chargeB = 0;
  }
  // The forces are so small that their rounding to 2^-12 kJ/mol/nm shows.
  const Deviation limit{.force = 5e-5, .worstForce = 2e-4, .energy = 1e-6, .virial = 3e-5};
  EXPECT_TRUE(matchesReference(system, limit));
  system.parameters.lennardJones.cutoff = 0.7;
  EXPECT_TRUE(matchesReference(system, limit));
}

// This checks a system that fills a GPU at the price of a small one. Both meshes have their points in the same places.
TEST_P(Forces, CopiesOfABoxHaveTheForcesOfOne) {
  System small = randomSystem({.waters = 200, .netCharge = 1, .constrainHydrogens = false});
  for (AtomVector& position : small.state.positions) {
    for (float& x : position) x = std::round(x * 0x1p16F) * 0x1p-16F;  // So that its images are exact.
  }
  const std::array copies = compilesSlowly() ? std::array{3, 2, 1} : std::array{5, 4, 3};
  const Result one = evaluate(small);
  System large = small;
  large.topology.blocks.clear();
  large.topology.atomCount = 0;
  large.state = {};
  Result expected(0);  // A sum has as many forces as its first term.
  for (int n = 0; n < copies[0] * copies[1] * copies[2]; ++n) {
    const std::array cell{n % copies[0], n / copies[0] % copies[1], n / copies[0] / copies[1]};
    const Vector shift = reference::combine(small.state.box, {1.0 * cell[0], 1.0 * cell[1], 1.0 * cell[2]});
    for (const AtomVector& x : small.state.positions) large.state.positions.push_back(toFloat(toDouble(x) + shift));
    for (const MoleculeBlock& block : small.topology.blocks) {
      large.topology.blocks.emplace_back(block).firstAtom += large.topology.atomCount;
    }
    large.topology.atomCount += small.topology.atomCount;
    expected = expected + one;
  }
  for (int atom = 0; atom < large.topology.atomCount; ++atom) {
    expected.forces.push_back(one.forces[atom % small.topology.atomCount]);
  }
  for (int d = 0; d < 3; ++d) {
    large.state.box.at(d) = copies.at(d) * small.state.box.at(d);
    large.parameters.mesh.size.at(d) *= copies.at(d);
  }
  const Result found = evaluate(large);
  EXPECT_TRUE(within(deviation(found, expected), kRounding));
  EXPECT_TRUE(found.forces == evaluate(large).forces);
}

TEST_P(Forces, ReactionField) {
  System system = nonbondedSystem({.netCharge = 2, .electrostatics = CoulombMethod::kReactionField});
  EXPECT_TRUE(matchesReference(system));
  system.parameters.electrostatics.dielectric = 2;
  system.parameters.electrostatics.reactionFieldDielectric = 54;
  EXPECT_TRUE(matchesReference(system));
}

// Without charges, a fault in the weak outer part of Lennard-Jones cannot hide behind the Coulomb forces.
TEST_P(Forces, SwitchesAndTwinRange) {
  struct Case {
    Modifier modifier;
    double cutoff;
    bool rare;
  };
  for (const Case& c : {Case{Modifier::kForceSwitch, 0.7, false}, Case{Modifier::kPotentialSwitch, 0.9, false},
                        Case{Modifier::kForceSwitch, 0.9, true}, Case{Modifier::kPotentialSwitch, 0.7, true},
                        Case{Modifier::kPotentialShift, 0.7, true}, Case{Modifier::kNone, 0.7, true}}) {
    if (c.rare && compilesSlowly()) continue;
    SCOPED_TRACE(testing::Message() << name(c.modifier) << " to " << c.cutoff);
    System system = nonbondedSystem({.electrostatics = CoulombMethod::kReactionField});
    switchFrom(system, c.modifier, 0.5, c.cutoff);
    EXPECT_TRUE(matchesReference(system));
    // Forces of some 100 kJ/mol/nm show that each of an atom's 20 or so addends is rounded to 2^-12.
    system.parameters.electrostatics.dielectric = 0;
    EXPECT_TRUE(matchesReference(system, {.force = 5e-5, .worstForce = 2e-4, .energy = 1e-6, .virial = 3e-5}));
  }
}

TEST_P(Forces, EwaldPairsWithTheInputsOwnSplit) {
  struct Case {
    double tolerance;
    Modifier modifier;
    bool rare;
  };
  for (const Case& c : {Case{1e-5, Modifier::kPotentialShift, false}, Case{1e-5, Modifier::kNone, false},
                        Case{1e-3, Modifier::kPotentialShift, true}, Case{1e-8, Modifier::kPotentialShift, true}}) {
    if (c.rare && compilesSlowly()) continue;
    SCOPED_TRACE(testing::Message() << "ewald-rtol " << c.tolerance << ", " << name(c.modifier));
    System system = nonbondedSystem({.netCharge = -1, .scattered = true});
    system.parameters.electrostatics.ewaldTolerance = c.tolerance;
    system.parameters.electrostatics.modifier = c.modifier;
    // The backend's own mesh forces stand in for the reference's, so that the mesh's error does not count.
    const Result pairs = reference::lennardJones(system) + reference::ewaldShortRange(system);
    const Result found = evaluate(system);
    EXPECT_TRUE(
        within(deviation(found, pairs + meshAlone(device(), system, givenMeshPlan(system.parameters))), kRounding));
    EXPECT_NEAR(found.energy.coulomb, pairs.energy.coulomb, kRounding.energy * system.topology.atomCount);
  }
}

// The reference gives them -erf(beta r) / r, which at this distance is within 1e-5 of the engine's -1 / r.
TEST_P(Forces, ExcludedPairsBeyondTheCutoffCancelTheMesh) {
  const System system = nonbondedSystem({.waters = 0, .chains = 3, .boxLength = 1.4, .cutoff = 0.27});
  const Result pairs = reference::lennardJones(system) + reference::ewaldShortRange(system);
  const Result mesh = meshAlone(device(), system, givenMeshPlan(system.parameters));
  EXPECT_TRUE(within(deviation(evaluate(system), pairs + mesh), kRounding));
}

// A term by itself has forces so small that their rounding to 2^-12 kJ/mol/nm shows.
TEST_P(Forces, BondedTermsOneByOneAndTogether) {
  System whole = randomSystem({.waters = 0,
                               .ionPairs = 0,
                               .chains = 8,
                               .constrainHydrogens = false,
                               .scattered = true,
                               .electrostatics = CoulombMethod::kCutoff});
  whole.parameters.electrostatics.dielectric = 1.5;
  EXPECT_TRUE(matchesReference(whole));

  whole.parameters.electrostatics.dielectric = 0;
  std::ranges::fill(whole.topology.lennardJones, LennardJones{});
  for (const Term term : {Term::kBond, Term::kAngle, Term::kProperDihedral, Term::kRyckaertBellemans,
                          Term::kImproperDihedral, Term::kPeriodicImproper, Term::kPair}) {
    System system = whole;
    removeTerms(system, [&](Term other) { return other != term; });
    EXPECT_TRUE(matchesReference(system, {.force = 3e-5, .worstForce = 1e-4, .energy = 2e-6, .virial = 1e-4}))
        << info(term).name;
  }
}

TEST_P(Forces, AtomsInALineHaveFiniteForces) {
  System system = randomSystem({.waters = 0, .ionPairs = 0, .chains = 1, .electrostatics = CoulombMethod::kCutoff});
  for (int atom = 0; atom < system.topology.atomCount; ++atom) {
    system.state.positions[atom] = {0.125F * static_cast<float>(atom), 0, 0};
  }
  removeTerms(system, [](Term term) { return term == Term::kBond || term == Term::kPair; });
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  const Result found = evaluate(system);
  EXPECT_TRUE(std::isfinite(found.energy.total()));
  for (const Vector& force : found.forces) EXPECT_LT(reference::norm(force), 1e4);
}

// Simpson's rule over moves of about 0.002 nm is exact to far below the rounding of the energies. They change by over
// 100 kJ/mol.
TEST_P(Forces, AreTheDerivativeOfTheEnergy) {
  const System middle = randomSystem({.constrainHydrogens = false});
  const Result b = evaluate(middle);
  System before = middle, after = middle;
  for (int atom = 0; atom < middle.topology.atomCount; ++atom) {
    const Vector move = 5e-4 * (reference::unit(b.forces[atom]) + toDouble(middle.state.velocities[atom]));
    before.state.positions[atom] = toFloat(toDouble(middle.state.positions[atom]) - move);
    after.state.positions[atom] = toFloat(toDouble(middle.state.positions[atom]) + move);
  }
  const Result a = evaluate(before), c = evaluate(after);
  double work = 0;
  for (int atom = 0; atom < middle.topology.atomCount; ++atom) {
    work += reference::dot(a.forces[atom] + 4 * b.forces[atom] + c.forces[atom],
                           toDouble(after.state.positions[atom]) - toDouble(before.state.positions[atom])) /
            6;
  }
  EXPECT_NEAR(a.energy.total() - c.energy.total(), work, 0.01);
}

TEST_P(Forces, DispersionCorrectionReachesEnergyVirialAndPressure) {
  System system = nonbondedSystem({.electrostatics = CoulombMethod::kCutoff});
  const Observables without = run(system).energies.at(0);
  system.parameters.lennardJones.dispersionCorrection = DispersionCorrection::kEnergyAndPressure;
  const Observables with = run(system).energies.at(0);
  const reference::Tail tail = reference::dispersionTail(system);
  const double pressure = -2 * kBarPerEnergyDensity * tail.virial / volume(system.state.box);
  EXPECT_NEAR((with.potential.total() - without.potential.total()) / tail.energy, 1, 1e-5);
  EXPECT_NEAR(with.dispersionPressure / pressure, 1, 1e-5);
  for (int d = 0; d < 3; ++d) {
    EXPECT_NEAR((with.virial[d][d] - without.virial[d][d]) / tail.virial, 1, 1e-5);
    EXPECT_NEAR((with.pressure[d][d] - without.pressure[d][d]) / pressure, 1, 1e-5);
  }
}

TEST_P(Forces, ClashIsRedoneWithWideSums) {
  System system = nonbondedSystem({.waters = 60, .ionPairs = 1, .electrostatics = CoulombMethod::kCutoff});
  system.parameters.timeStep = 1e-4;
  const int last = system.topology.atomCount - 1;
  system.state.positions[last] = toFloat(toDouble(system.state.positions[last - 1]) + Vector{0.1, 0.08, 0.06});
  const Result found = evaluate(system), expected = reference::evaluate(system);
  ASSERT_GT(std::abs(expected.forces[last][0]), 0x1p19) << "32 bits would hold this force";
  // Each atom is held to its own force, or to the others' 300 kJ/mol/nm.
  for (int atom = 0; atom <= last; ++atom) {
    EXPECT_LT(reference::norm(found.forces[atom] - expected.forces[atom]),
              kRounding.worstForce * std::max(reference::norm(expected.forces[atom]), 300.0));
  }
  EXPECT_NEAR(found.energy.total() / expected.energy.total(), 1, kRounding.worstForce);
  EXPECT_NEAR(found.virial[0][0] / expected.virial[0][0], 1, kRounding.worstForce);
}

}  // namespace
}  // namespace brisk::test
