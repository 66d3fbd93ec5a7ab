// The rarer bonded terms, virtual sites, restraints, applied forces and energy groups. Each test states the energy by
// itself, and takes forces and the virial from its derivatives.

#include "engine/fixture.hpp"
#include "reference/molecules.hpp"

namespace brisk::test {
namespace {

using reference::Configuration;
using reference::cross;
using reference::dot;
using reference::kDegree;
using reference::Lattice;
using reference::norm;
using reference::unit;
using Positions = std::vector<Vector>;

class Terms : public BackendTest {};
ON_EVERY_BACKEND(Terms);

/// Compares forces and the energy, and returns the expected virial, which holds if the energy follows the box.
Matrix expectGradient(const reference::Result& found, const Positions& x,
                      const std::function<double(const Positions&)>& energy) {
  constexpr double kStep = 1e-6;
  reference::Result expected(x.size());
  for (int i = 0; i < std::ssize(x); ++i) {
    Vector force{};
    for (int d = 0; d < 3; ++d) {
      Positions ahead = x, behind = x;
      ahead[i][d] += kStep;
      behind[i][d] -= kStep;
      force[d] = (energy(behind) - energy(ahead)) / (2 * kStep);
    }
    expected.addForce(i, x[i], force);
  }
  EXPECT_LT(deviation(found, expected).worstForce, kRounding.worstForce);
  EXPECT_NEAR(found.energy.total(), energy(x), 1e-5 * std::abs(energy(x)));
  return expected.virial;
}

void expectVirial(const Matrix& found, const Matrix& expected) {
  for (int d = 0; d < 3; ++d) EXPECT_LT(norm(found[d] - expected[d]), 1e-4 * norm(expected[d]) + 1e-3);
}

TEST_P(Terms, EveryFormulaMatchesTheReference) {
  const std::vector<std::pair<Term, TermParameters::Values>> terms{{Term::kGromosBond, {0.02, 3e4}},
                                                                   {Term::kMorseBond, {0.14, 30, 20}},
                                                                   {Term::kCubicBond, {0.12, 300, -2}},
                                                                   {Term::kFeneBond, {0.9, 200}},
                                                                   {Term::kRestraintBond, {0.13, 0.16, 0.22, 900}},
                                                                   {Term::kGromosAngle, {-0.4, 30}},
                                                                   {Term::kRestrictedAngle, {100, 2}},
                                                                   {Term::kLinearAngle, {300, 0.3}},
                                                                   {Term::kBondBondCross, {0.1, 0.2, 500}},
                                                                   {Term::kBondAngleCross, {0.1, 0.2, 0.3, 500}},
                                                                   {Term::kUreyBradley, {105, 20, 0.2, 400}},
                                                                   {Term::kQuarticAngle, {100, 1, 2, 3, -2, 1}},
                                                                   {Term::kRestrictedDihedral, {70, 1e-3}},
                                                                   {Term::kBendingTorsion, {2, 1, -2, 3, 1, -1}},
                                                                   {Term::kAngleRestraint, {40, 5, 2}},
                                                                   {Term::kAngleRestraintZ, {70, 5, 3}},
                                                                   {Term::kDihedralRestraint, {60, 30, 4}}};
  System system = bareChain();
  for (const auto& [term, values] : terms) {
    for (const int first : {0, 2, 5, 9}) {
      std::vector<int> atoms{first, first + 1, first + 4, first + 3};
      atoms.resize(info(term).atomCount);
      addInteraction(system, term, atoms, values);
    }
  }
  EXPECT_TRUE(within(deviation(evaluate(system), reference::listed(system)), kRounding));
}

// A bicubic map of a smooth function with cells of 3 degrees is good to 1e-7, and its slope to 1e-5.
TEST_P(Terms, CorrectionMapFollowsItsFunction) {
  const auto map = [](double phi, double psi) { return 5 * std::cos(phi + 1) * std::sin(psi - 2) + std::sin(phi); };
  System system = bareChain();
  CmapGrid& grid = system.topology.cmapGrids.emplace_back(CmapGrid{.size = 120});
  for (int k = 0; k < grid.size * grid.size; ++k) {
    const int row = k / grid.size, column = k % grid.size;
    const double phi = (3 * row - 180) * kDegree, psi = (3 * column - 180) * kDegree;
    grid.points.push_back({map(phi, psi), kDegree * (std::cos(phi) - 5 * std::sin(phi + 1) * std::sin(psi - 2)),
                           kDegree * 5 * std::cos(phi + 1) * std::cos(psi - 2),
                           kDegree * kDegree * -5 * std::sin(phi + 1) * std::cos(psi - 2)});
  }
  for (int a = 0; a < 12; ++a) addInteraction(system, Term::kCmap, {a, a + 1, a + 2, a + 3, a + 4}, {0});
  const reference::Result found = evaluate(system);
  expectVirial(found.virial, expectGradient(found, Configuration(system).positions, [&](const Positions& x) {
                 const auto phi = [&](int a) { return reference::dihedral(x[a], x[a + 1], x[a + 2], x[a + 3]); };
                 double energy = 0;
                 for (int a = 0; a < 12; ++a) energy += map(phi(a), phi(a + 1));
                 return energy;
               }));
}

// Atoms 5 to 15 become sites, the last on two others. A spring ties each to atom 4.
TEST_P(Terms, EveryKindOfSitePassesItsForceOn) {
  System system = bareChain();
  addSite(system, Term::kVirtualSite1, {5, 0}, {});
  addSite(system, Term::kVirtualSite2, {6, 0, 1}, {0.3});
  addSite(system, Term::kVirtualSite2Distance, {7, 1, 2}, {0.2});
  addSite(system, Term::kVirtualSite3, {8, 0, 1, 2}, {0.2, -0.3});
  addSite(system, Term::kVirtualSite3Distance, {9, 0, 1, 2}, {0.4, -0.1});
  addSite(system, Term::kVirtualSite3Angle, {10, 0, 1, 2}, {-0.05, 0.08});
  addSite(system, Term::kVirtualSite3OutOfPlane, {11, 0, 1, 2}, {0.3, 0.2, 4});
  addSite(system, Term::kVirtualSite4Distance, {12, 0, 1, 2, 3}, {0.3, 0.2, 0.1});
  addSite(system, Term::kVirtualSite4Normal, {13, 0, 1, 2, 3}, {0.9, 1.2, 0.1});
  for (int k = 0; k < 4; ++k) addSite(system, Term::kVirtualSiteWeightedMean, {14, k}, {4, 0.1 * (k + 1)});
  addSite(system, Term::kVirtualSite2Distance, {15, 10, 13}, {0.15});
  for (int site = 5; site < 16; ++site) addInteraction(system, Term::kBond, {site, 4}, {0.01, 1000});
  const auto withSites = [](Positions x) {
    const Vector a = x[1] - x[0], b = x[2] - x[0], c = x[3] - x[0];
    x[5] = x[0];
    x[6] = x[0] + 0.3 * a;
    x[7] = x[1] + 0.2 * unit(b - a);
    x[8] = x[0] + 0.2 * a - 0.3 * b;
    x[9] = x[0] - 0.1 * unit(0.6 * a + 0.4 * b);
    x[10] = x[0] - 0.05 * unit(a) + 0.08 * unit(cross(cross(a, b), a));
    x[11] = x[0] + 0.3 * a + 0.2 * b + 4 * cross(a, b);
    x[12] = x[0] + 0.1 * unit(0.5 * a + 0.3 * b + 0.2 * c);
    x[13] = x[0] + 0.1 * unit(cross(0.9 * b - a, 1.2 * c - a));
    x[14] = 0.1 * x[0] + 0.2 * x[1] + 0.3 * x[2] + 0.4 * x[3];
    x[15] = x[10] + 0.15 * unit(x[13] - x[10]);
    return x;
  };
  const reference::Result found = evaluate(system);
  expectVirial(found.virial, expectGradient(found, Configuration(system).positions, [&](const Positions& atoms) {
                 const Positions x = withSites(atoms);
                 double energy = 0;
                 for (int site = 5; site < 16; ++site) energy += 500 * std::pow(norm(x[site] - x[4]) - 0.01, 2);
                 return energy;
               }));
}

// The references are up to 3 nm away in a skewed box, where the nearest image takes a search.
TEST_P(Terms, PositionRestraintsUseTheNearestImage) {
  System system = bareChain();
  reference::Random random(3);
  std::vector<AtomVector>& references = system.topology.blocks[0].restraintPositions;
  for (int i = 0; i < 16; ++i) {
    references.push_back(reference::toFloat(1.5 * random.gaussian()));
    addInteraction(system, Term::kPositionRestraint, {i}, {10, 20, 30});
    addInteraction(system, Term::kFlatBottomedRestraint, {i}, {1.0 + i % 8, i < 8 ? 0.5 : -1.5, 40});
  }
  const Lattice lattice(system.state.box);
  expectGradient(evaluate(system), Configuration(system).positions, [&](const Positions& positions) {
    double energy = 0;
    for (int i = 0; i < 16; ++i) {
      const auto [x, y, z] = lattice.nearestImage(positions[i] - reference::toDouble(references[i]));
      const double r = std::array{std::hypot(x, y, z), std::hypot(x, y), std::abs(x),      std::abs(y),
                                  std::abs(z),         std::hypot(y, z), std::hypot(x, z), std::hypot(x, y)}
                           .at(i % 8);
      energy += 5 * x * x + 10 * y * y + 15 * z * z + 20 * std::pow(std::max(i < 8 ? r - 0.5 : 1.5 - r, 0.0), 2);
    }
    return energy;
  });
}

// One restraint is too short, one within its bounds, one too long and one far too long.
TEST_P(Terms, DistanceRestraintsActOnTheSumOverTheirPairs) {
  System system = bareChain();
  system.parameters.distanceRestraints = {.mode = DistanceRestraintMode::kSimple, .forceConstant = 1000};
  const std::array<Vector, 4> bounds{{{2, 3, 4}, {0, 3, 4}, {0, 0.05, 3}, {0, 0.02, 0.04}}};
  for (int label = 0; label < 4; ++label) {
    const auto [low, high, linear] = bounds.at(label);
    for (int k = 0; k <= label; ++k) {
      addInteraction(system, Term::kDistanceRestraint, {label, 10 + k}, {1.0 * label, 1, low, high, linear, 0.5});
    }
  }
  const reference::Result found = evaluate(system);
  expectVirial(found.virial, expectGradient(found, Configuration(system).positions, [&](const Positions& x) {
                 double energy = 0;
                 for (int label = 0; label < 4; ++label) {
                   double sum = 0;
                   for (int k = 0; k <= label; ++k) sum += std::pow(norm(x[label] - x[10 + k]), -6);
                   const auto [low, high, linear] = bounds.at(label);
                   const double r = std::pow(sum, -1.0 / 6);
                   energy += r > linear ? 250 * (linear - high) * (2 * r - linear - high)
                                        : 250 * std::pow(r - std::clamp(r, low, high), 2);
                 }
                 return energy;
               }));
}

// In a rhombic dodecahedron of 4 nm, the two atoms are 1.8 nm apart, which is over half its height.
TEST_P(Terms, LongBondsUseTheNearestImage) {
  System system = bareChain();
  system.state.box = {{{4, 0, 0}, {0, 4, 0}, {2, 2, std::sqrt(8.0)}}};
  system.state.positions[15] = reference::toFloat(reference::toDouble(system.state.positions[0]) + Vector{0, 0, 1.8});
  addInteraction(system, Term::kHarmonicPotential, {0, 15}, {1.7, 1000});
  addInteraction(system, Term::kRestraintBond, {0, 15}, {0, 1.6, 3, 1000});
  expectGradient(evaluate(system), Configuration(system).positions, [](const Positions& x) {
    return 500 * (std::pow(norm(x[15] - x[0]) - 1.7, 2) + std::pow(norm(x[15] - x[0]) - 1.6, 2));
  });
}

TEST_P(Terms, PullingActsOnCentresOfMass) {
  System system = bareChain();
  Pulling& pulling = system.parameters.pulling;
  pulling.groups.emplace_back();
  for (int g = 0; g < 4; ++g) pulling.groups.push_back({{4 * g, 4 * g + 1, 4 * g + 2, 4 * g + 3}, {}, 4 * g});
  const auto add = [&](PullPotential potential, PullGeometry geometry, std::vector<int> groups, double reference) {
    pulling.coordinates.push_back(
        {potential, geometry, std::move(groups), {true, true, true}, {}, {0, 0.6, 0.8}, reference, 0, 100});
  };
  add(PullPotential::kFlatBottom, PullGeometry::kDistance, {1, 4}, 0.05);
  add(PullPotential::kFlatBottomHigh, PullGeometry::kDistance, {1, 3}, 0.05);
  add(PullPotential::kConstantForce, PullGeometry::kDirection, {2, 3}, 0);
  add(PullPotential::kUmbrella, PullGeometry::kAngle, {1, 2, 3, 4}, 50);
  add(PullPotential::kUmbrella, PullGeometry::kAngleAxis, {2, 4}, 20);
  add(PullPotential::kUmbrella, PullGeometry::kDihedral, {1, 2, 2, 3, 3, 4}, 170);
  expectGradient(evaluate(system), Configuration(system).positions, [&](const Positions& x) {
    std::array<Vector, 5> c{};
    std::array<double, 5> masses{};
    system.topology.forEachAtom([&](int i, const Atom& atom) {
      masses.at(1 + i / 4) += atom.mass;
      c.at(1 + i / 4) = c.at(1 + i / 4) + atom.mass / masses.at(1 + i / 4) * (x[i] - c.at(1 + i / 4));
    });
    const Vector axis{0, 0.6, 0.8};
    return 100 * dot(axis, c[3] - c[2]) + 50 * std::pow(norm(c[4] - c[1]) - 0.05, 2) +
           50 * std::pow(reference::angle(c[2] - c[1], {}, c[4] - c[3]) - 50 * kDegree, 2) +
           50 * std::pow(reference::angle(c[4] - c[2], {}, axis) - 20 * kDegree, 2) +
           50 * std::pow(std::remainder(reference::dihedral(c[1], c[2], c[3], c[4]) - 170 * kDegree, 360 * kDegree), 2);
  });
}

// With the correction, a charged slab has the same forces however much vacuum is above it. An applied field adds q E.
TEST_P(Terms, PullingInACylinderWeighsAtomsByTheirDistanceFromTheAxis) {
  System system = bareChain();
  Pulling& pulling = system.parameters.pulling;
  pulling.groups = {{}, {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, {}, 7}, {{14, 15}, {}, 14}};
  const Vector axis{0, 0.6, 0.8};
  pulling.coordinates = {
      {PullPotential::kUmbrella, PullGeometry::kCylinder, {1, 2}, {true, true, true}, {}, axis, 0.3, 0, 500}};
  pulling.cylinderRadius = 0.45;
  int inside = 0;
  expectGradient(evaluate(system), Configuration(system).positions, [&](const Positions& x) {
    const auto mass = [&](int i) { return system.topology.atom(i).mass; };
    const Vector centre = x[14] + mass(15) / (mass(14) + mass(15)) * (x[15] - x[14]);
    double weights = 0, heights = 0;
    inside = 0;
    for (int i = 0; i < 14; ++i) {
      const double s = norm(cross(axis, centre - x[i])) / pulling.cylinderRadius;
      if (s >= 1) continue;
      const double weight = mass(i) * (1 - 2 * s * s + std::pow(s, 4));
      weights += weight;
      heights += weight * dot(axis, centre - x[i]);
      ++inside;
    }
    return 250 * std::pow(heights / weights - 0.3, 2);
  });
  EXPECT_GT(inside, 2);
  EXPECT_LT(inside, 14);
  pulling.cylinderRadius = 1e-3;
  EXPECT_TRUE(
      contains(errorOf([&] { static_cast<void>(evaluate(system)); }), "cylinder of pull coordinate 1 has no atom"));
}

TEST_P(Terms, SlabDoesNotFeelItsImages) {
  System system = reference::randomSystem(
      {.waters = 0, .ionPairs = 8, .netCharge = 2, .chains = 0, .boxLength = 2, .triclinic = false});
  system.parameters.electrostatics.slabCorrection = true;
  const auto withHeight = [&](int factor, double field) {
    System taller = system;
    taller.state.box[2][2] *= factor;
    taller.parameters.mesh.size[2] *= factor;
    taller.parameters.electricField[1].amplitude = field;
    return evaluate(taller);
  };
  const reference::Result low = withHeight(4, 0), high = withHeight(6, 2);
  system.topology.forEachAtom([&](int i, const Atom& atom) {
    EXPECT_LT(norm(high.forces[i] - low.forces[i] - Vector{0, 2 * 96.48533 * atom.charge, 0}), 0.05);
  });
  EXPECT_NEAR(high.energy.total(), low.energy.total(), 0.05);
}

// The correction is 2 pi M^2 / ((2 surface + inside) V), with M the dipole of whole molecules.
TEST_P(Terms, SurfaceDielectricOpposesTheDipole) {
  System system = reference::randomSystem({.waters = 0, .ionPairs = 0, .chains = 6, .constrainHydrogens = false});
  Vector dipole{};
  system.topology.forEachAtom(
      [&](int i, const Atom& atom) { dipole = dipole + atom.charge * reference::toDouble(system.state.positions[i]); });
  const reference::Result without = evaluate(system);
  system.parameters.electrostatics.surfaceDielectric = 1.5;
  const reference::Result with = evaluate(system);
  const double scale = 2 * std::numbers::pi * reference::kCoulombConstant / (4 * volume(system.state.box));
  EXPECT_NEAR(with.energy.total() - without.energy.total(), scale * dot(dipole, dipole), 1e-4);
  system.topology.forEachAtom([&](int i, const Atom& atom) {
    EXPECT_LT(norm(with.forces[i] - without.forces[i] + 2 * scale * atom.charge * dipole), 5e-4);
  });
}

/// The energies among those atoms whose place in their molecule, modulo 3, is `a` or `b`.
PotentialEnergy energiesAmong(System system, int a, int b) {
  const auto counts = [&](int atom) { return atom % 3 == a || atom % 3 == b; };
  for (MoleculeType& type : system.topology.moleculeTypes) {
    for (int i = 0; i < type.atomCount(); ++i) {
      if (!counts(i)) type.atoms[i] = {.type = reference::kWaterHydrogen};
    }
    for (const Term term : {Term::kPair, Term::kChargedPair}) {
      const InteractionList all = std::exchange(type.interactions[term], {});
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (!std::ranges::all_of(all.atomsOf(i), counts)) continue;
        type.interactions[term].parameters.push_back(all.parameters[i]);
        std::ranges::copy(all.atomsOf(i), std::back_inserter(type.interactions[term].atoms));
      }
    }
  }
  return (reference::lennardJones(system) + reference::ewaldShortRange(system) + reference::listed(system)).energy;
}

TEST_P(Terms, EnergyGroupsSplitThePairSumsOfTheInputsOwnMesh) {
  System system = reference::randomSystem({.waters = 60, .scattered = true});
  AtomGroups& groups = system.topology.groups[GroupKind::kEnergy];
  groups.names = {"A", "B", "C"};
  for (int i = 0; i < system.topology.atomCount; ++i) groups.indices.push_back(system.topology.locate(i).atom % 3);
  system.parameters.constraints.continuation = true;
  const std::vector<GroupPairEnergy> found = run(system, {.tuneMesh = true}).energies.at(0).groupPairs;
  ASSERT_EQ(found.size(), 6);
  for (int b = 0, index = 0; b < 3; ++b) {
    for (int a = 0; a <= b; ++a, ++index) {
      const std::array parts{energiesAmong(system, a, b), energiesAmong(system, a, a), energiesAmong(system, b, b)};
      const auto expectShare = [&](double share, auto term) {
        // Self energies of up to 1e4 kJ/mol are rounded by 1e-7, and the polynomial is good to 1e-6.
        EXPECT_NEAR(share, term(parts[0]) - (a == b ? 0 : term(parts[1]) + term(parts[2])), 0.02) << a << b;
      };
      expectShare(found[index].coulomb, std::mem_fn(&PotentialEnergy::coulomb));
      expectShare(found[index].lennardJones, std::mem_fn(&PotentialEnergy::lennardJones));
      expectShare(found[index].pairCoulomb, std::mem_fn(&PotentialEnergy::pairCoulomb));
      expectShare(found[index].pairLennardJones, [](const PotentialEnergy& e) { return e.listed[Term::kPair]; });
    }
  }
}

}  // namespace
}  // namespace brisk::test
