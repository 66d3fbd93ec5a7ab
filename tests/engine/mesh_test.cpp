// Particle-mesh Ewald against the direct Ewald sum.

#include "engine/fixture.hpp"
#include "mesh/mesh_forces.hpp"

namespace brisk::test {
namespace {

using reference::Result;
using Size = std::array<int, 3>;

/// Each limit below is the discretisation error of its mesh, at under twice what a correct engine shows. The backends
/// must also agree with each other to rounding, which is far tighter on a coarse mesh.
class Mesh : public BackendTest {
 protected:
  static void expectMatches(const System& system, const MeshPlan& plan, const Result& expected,
                            const Deviation& limit) {
    SCOPED_TRACE(plan.describe());
    const Result found = meshAlone(device(), system, plan);
    EXPECT_TRUE(within(deviation(found, expected), limit));
    if (GetParam() == "cpu") return;
    const Result onCpu = meshAlone(*openDevice({.backend = "cpu"}), system, plan);
    EXPECT_TRUE(within(deviation(found, onCpu), {.force = 1e-5, .worstForce = 5e-5, .energy = 1e-5, .virial = 1e-5}));
  }

  static MeshPlan erfcPlan(const System& system, Size size, int order) {
    MeshPlan plan = givenMeshPlan(system.parameters);
    plan.grid = {size, order};
    return plan;
  }

  System charged_ = nonbondedSystem({.seed = 2, .waters = 80, .netCharge = 3, .boxLength = 2, .scattered = true});
};
ON_EVERY_BACKEND(Mesh);

/// What is left is the rounding of the charge mesh to integers. At order 8 it drops 3e-6 of each charge in the far
/// corners of its spline, and so twice that of an energy and a virial of up to 15 kJ/mol per atom.
constexpr Deviation kConverged{.force = 2e-5, .worstForce = 1e-4, .energy = 1e-4, .virial = 1e-4};

TEST_P(Mesh, ErfcSplitAtEachOrder) {
  struct Case {
    int order;
    Size size;
    Deviation limit;
    bool rare;
  };
  const Result expected = reference::ewaldReciprocal(charged_);
  for (const Case& c :
       {Case{3, {24, 24, 24}, {2e-2, 8e-2, 3e-2, 3e-2}, true}, Case{4, {12, 11, 12}, {6e-2, 0.3, 0.3, 0.3}, false},
        Case{4, {21, 20, 25}, {6e-3, 4e-2, 2e-2, 3e-2}, false}, Case{5, {20, 23, 22}, {1.5e-3, 5e-3, 4e-3, 8e-3}, true},
        Case{6, {25, 21, 24}, {4e-4, 2e-3, 1e-3, 2.5e-3}, true}, Case{8, {35, 32, 33}, kConverged, false},
        Case{12, {28, 27, 30}, kConverged, true}}) {
    if (c.rare && compilesSlowly()) continue;
    EXPECT_EQ(MeshForces::isSmall(device().info(), c.size), device().info().runsGroups);
    expectMatches(charged_, erfcPlan(charged_, c.size, c.order), expected, c.limit);
  }
}

// Whatever goes wrong at the mesh's edges, or at those of its pieces, then happens to other atoms.
TEST_P(Mesh, MovingAllAtomsByWholeCellsChangesNothing) {
  reference::Random random(1);
  for (int trial = 0; trial < (device().info().runsGroups ? 1 : 30); ++trial) {
    const int order = 3 + (trial + 1) % 10;
    Size size{};
    Vector shift{};
    for (int d = 0; d < 3; ++d) {
      size.at(d) = order + random.integer(0, trial % 3 == 1 ? 3 : 40);
      shift.at(d) = 1.0 * random.integer(1, size.at(d) - 1) / size.at(d);
    }
    System moved = charged_;
    for (AtomVector& x : moved.state.positions) {
      x = reference::toFloat(reference::toDouble(x) + reference::combine(moved.state.box, shift));
    }
    const MeshPlan plan = erfcPlan(charged_, size, order);
    EXPECT_TRUE(within(deviation(meshAlone(device(), moved, plan), meshAlone(device(), charged_, plan)), kConverged))
        << plan.describe();
  }
}

TEST_P(Mesh, LargeMeshesGoThroughTheFftLibrary) {
  const Result expected = reference::ewaldReciprocal(charged_);
  for (const Size& size : {Size{140, 35, 32}, Size{33, 36, 135}}) {
    EXPECT_FALSE(MeshForces::isSmall(device().info(), size));
    expectMatches(charged_, erfcPlan(charged_, size, 8), expected, kConverged);
  }
}

// Windows are sized for the clump of water, and the groups with the ions around it span most of the box.
TEST_P(Mesh, WindowTooLargeForLocalMemory) {
  System system = nonbondedSystem({.waters = 100, .ionPairs = 15, .chains = 0, .boxLength = 2, .cutoff = 1.8});
  for (Vector& vector : system.state.box) vector = 2 * vector;
  for (AtomVector& ion : std::span(system.state.positions).last(30))
    ion = reference::toFloat(2 * reference::toDouble(ion));
  expectMatches(system, erfcPlan(system, {36, 35, 34}, 8), reference::ewaldReciprocal(system), kConverged);
}

TEST_P(Mesh, PolynomialSplit) {
  struct Case {
    int degree, order;
    Size size;
    Deviation limit;
    bool rare;
  };
  // Errors in the energy and the virial scatter around 0. Per atom and in kJ/mol, they are about the force's relative
  // one.
  const auto coarse = [](double force) { return Deviation{force, 5 * force, force, 2 * force}; };
  for (const Case& c : {Case{4, 5, {11, 10, 12}, coarse(3e-3), false}, Case{6, 5, {17, 16, 15}, coarse(7e-4), false},
                        Case{5, 6, {12, 13, 12}, coarse(9e-4), true}, Case{8, 8, {25, 24, 27}, kConverged, false}}) {
    if (c.rare && compilesSlowly()) continue;
    const double spacing = std::cbrt(volume(charged_.state.box) / (c.size[0] * c.size[1] * c.size[2]));
    const Split split = Split::polynomial(charged_.parameters.electrostatics.cutoff, c.degree, c.order, spacing);
    const Result expected = reference::meshShare(charged_, [&](double r) {
      return reference::Radial{split.meshPotential(r * r), 2 * r * split.meshPotential(r * r, 1)};
    });
    expectMatches(charged_, {split, {c.size, c.order, MeshGrid::Influence::kOptimal}}, expected, c.limit);
  }
}

TEST_P(Mesh, SplitEndsBeforeLennardJones) {
  const MeshPlan plan{Split::polynomial(0.7, 8, 8, 0.055), {{36, 35, 36}, 8, MeshGrid::Influence::kOptimal}};
  const Result found = evaluate(charged_, {.split = KeptSplit{plan, charged_.state.box}});
  EXPECT_TRUE(within(deviation(found, reference::evaluate(charged_)), kConverged));
}

// Without charges, the weak forces from beyond the cut-off stand out.
TEST_P(Mesh, DispersionWithEachRule) {
  for (const CombinationRule rule : {CombinationRule::kGeometric, CombinationRule::kLorentzBerthelot}) {
    System system = nonbondedSystem({.waters = 30,
                                     .ionPairs = 10,
                                     .chains = 3,
                                     .boxLength = 2,
                                     .electrostatics = CoulombMethod::kReactionField,
                                     .pairRule = reference::PairRule::kArbitrary});
    RunParameters& parameters = system.parameters;
    parameters.electrostatics.dielectric = 0;
    parameters.lennardJones.method = LennardJonesMethod::kPme;
    parameters.lennardJones.meshRule = rule;
    parameters.mesh = {.size = {35, 32, 33}, .order = 8};
    if (rule == CombinationRule::kLorentzBerthelot) {
      parameters.lennardJones.cutoff = 0.8;
      parameters.lennardJones.modifier = Modifier::kNone;
    }
    EXPECT_TRUE(within(deviation(evaluate(system), reference::evaluate(system)), kRounding));
    if (compilesSlowly()) break;
  }
}

TEST_P(Mesh, DefaultPlanIsNoLessAccurateThanTheInputs) {
  System finer = nonbondedSystem({.seed = 3});
  finer.parameters.mesh.order = 6;
  const std::array systems{nonbondedSystem({.waters = 200, .netCharge = -2}),
                           nonbondedSystem({.waters = 0, .ionPairs = 100, .chains = 0}), finer};
  for (std::size_t n = 0; n < (compilesSlowly() ? 1 : systems.size()); ++n) {
    const System& system = systems.at(n);
    const Result exact = reference::evaluate(system);
    const Deviation given = deviation(evaluate(system), exact);
    const Deviation chosen = deviation(evaluate(system, {.tuneMesh = true}), exact);
    const std::string notes = run(system, {.tuneMesh = true}).notes;
    // The worst atom, the energy and the virial are single draws from the errors' distributions.
    EXPECT_TRUE(within(chosen, {given.force, 2 * given.worstForce, 2 * given.energy, 2 * given.virial})) << notes;
    EXPECT_TRUE(contains(notes, "polynomial"));
    // Only in water do enough atoms lack Lennard-Jones parameters to make a shorter split worthwhile.
    if (n < 2) {
      EXPECT_EQ(notes.contains("to 0.900 nm, mesh"), n == 1 || GetParam() != "cpu") << notes;
    }
  }
}

}  // namespace
}  // namespace brisk::test
