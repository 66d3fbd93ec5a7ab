// Systems far from a liquid in a roomy box. Each is run, and its last forces are compared with the reference's.

#include <filesystem>
#include <print>

#include "engine/fixture.hpp"
#include "engine/measures.hpp"
#include "engine/minimisation.hpp"
#include "formats/tpr.hpp"
#include "model/units.hpp"

namespace brisk::test {
namespace {

using reference::randomSystem;
using reference::toDouble;
using reference::toFloat;

class Awkward : public BackendTest {
 protected:
  /// The last forces may be off by what lists miss, and by the error of the input's own mesh. That is 2e-3 in these
  /// dilute systems, and differs by a few tenths between the step of a plan and the last one.
  static Trajectory runAndCheckForces(System system, int steps) {
    system.parameters.stepCount = system.parameters.output.forces = steps;
    system.parameters.output.energyCalculation = 10;
    Trajectory trajectory = run(system, {.tuneMesh = !compilesSlowly()});
    system.state = trajectory.last;
    const reference::Result exact = reference::evaluate(system);
    const bool mesh = system.parameters.electrostatics.method == CoulombMethod::kPme;
    const double meshError = mesh ? deviation(evaluate(system), exact).force : 0;
    EXPECT_LT(meshError, 3e-3);
    EXPECT_LT(reference::relativeForceError(trajectory.frames.back().forces, exact), 1e-4 + 1.3 * meshError);
    return trajectory;
  }

  /// The energy must also be conserved, to a hundredth of the kinetic energy.
  static void expectSoundRun(System system) {
    system.parameters.timeStep = 0.0005;
    const Trajectory trajectory = runAndCheckForces(system, compilesSlowly() ? 10 : 100);
    EXPECT_LT(conservationError(trajectory), 0.01 * trace(trajectory.energies.back().kinetic));
  }
};
ON_EVERY_BACKEND(Awkward);

TEST_P(Awkward, BoxBarelyTwiceTheCutoff) {
  System system = randomSystem({.waters = 60, .chains = 1, .boxLength = 1.8, .triclinic = false});
  const Matrix& box = system.state.box;
  system.parameters.electrostatics.cutoff = system.parameters.lennardJones.cutoff =
      0.4999 * std::min({box[0][0], box[1][1], box[2][2]});
  expectSoundRun(system);
}

// A list or a grid that followed the box would take terabytes. The droplet lies near the origin, where the
// output's positions have the digits that the reference needs.
TEST_P(Awkward, DropletInAHugeBox) {
  System system = randomSystem({.waters = 100, .boxLength = 2, .electrostatics = CoulombMethod::kReactionField});
  for (AtomVector& x : system.state.positions) x = toFloat(toDouble(x) + Vector{2, 2, 2});
  system.state.box = {{{100, 0, 0}, {0, 100, 0}, {0, 0, 100}}};
  expectSoundRun(system);
}

TEST_P(Awkward, SlabInVacuum) {
  System system = randomSystem({.waters = 80, .chains = 1, .boxLength = 2, .triclinic = false});
  system.state.box[2][2] *= 5;
  system.parameters.mesh.size[2] *= 5;
  expectSoundRun(system);
}

// Rock salt with small ions, at the 171 atoms per nm^3 of diamond. Whole planes of atoms have equal coordinates.
TEST_P(Awkward, DenseSolid) {
  constexpr int kSide = 10, kAtoms = kSide * kSide * kSide;
  constexpr double kSpacing = 0.18;
  System system = randomSystem({.waters = 0,
                                .ionPairs = kAtoms / 2,
                                .chains = 0,
                                .boxLength = 5,
                                .cutoff = 0.85,
                                .electrostatics = CoulombMethod::kReactionField});
  std::ranges::fill(system.topology.lennardJones, LennardJones{.c6 = 1e-4, .c12 = 3e-8});
  system.state.box = {{{kSide * kSpacing, 0, 0}, {0, kSide * kSpacing, 0}, {0, 0, kSide * kSpacing}}};
  std::array next{0, kAtoms / 2};
  for (int site = 0; site < kAtoms; ++site) {
    const int x = site % kSide, y = site / kSide % kSide, z = site / kSide / kSide;
    system.state.positions[next.at((x + y + z) % 2)++] = toFloat(kSpacing * Vector{1.0 * x, 1.0 * y, 1.0 * z});
  }
  expectSoundRun(system);
}

// The mesh, the columns and the lists are planned again at each snapshot.
TEST_P(Awkward, BoxThatShrinksByAThird) {
  System system = randomSystem({.waters = 60, .chains = 0, .boxLength = 3, .triclinic = false});
  if (compilesSlowly()) system.parameters.electrostatics.method = CoulombMethod::kReactionField;
  const int steps = device().info().isGpu ? 4750 : compilesSlowly() ? 230 : 950;
  addThermostat(system, 300, 0.02, 10);
  addBarostat(system, 1e5, 1e-5, 1.55e-3 * steps, 10);
  system.parameters.pressureCoupling.barostat = Barostat::kBerendsen;
  EXPECT_LT(runAndCheckForces(system, steps).last.box[0][0], system.state.box[0][0] * 2 / 3);
}

TEST_P(Awkward, HundredsOfAtomTypes) {
  constexpr int kTypes = 300;
  System system = randomSystem(
      {.waters = 0, .ionPairs = kTypes / 2, .chains = 0, .boxLength = 3.2, .electrostatics = CoulombMethod::kCutoff});
  const Topology two = system.topology;
  Topology& many = system.topology;
  many.typeCount = kTypes;
  many.lennardJones.clear();
  many.moleculeTypes.clear();
  many.blocks.clear();
  for (int i = 0; i < kTypes; ++i) {
    many.blocks.push_back({.type = i, .moleculeCount = 1, .firstAtom = i});
    many.moleculeTypes.emplace_back(two.typeOf(two.blocks[two.locate(i).block])).atoms[0].type = i;
    for (int j = 0; j < kTypes; ++j) {
      const LennardJones& pair = two.pair(two.atom(i).type, two.atom(j).type);
      many.lennardJones.push_back({pair.c6 * (1 + 0.001 * (i + j)), pair.c12 * (1 + 1e-5 * i * j)});
    }
  }
  EXPECT_TRUE(within(deviation(evaluate(system), reference::evaluate(system)), kRounding));
  system.parameters.electrostatics.dielectric = 0;
  expectSoundRun(system);
}

// The second half of the waters is pushed into the first, so that many pairs clash at once.
TEST_P(Awkward, MinimisingFromManyOverlaps) {
  System system =
      randomSystem({.waters = 40, .ionPairs = 0, .chains = 0, .electrostatics = CoulombMethod::kReactionField});
  std::vector<AtomVector>& x = system.state.positions;
  for (int oxygen = 60; oxygen < 120; oxygen += 3) {
    const Vector shift = toDouble(x[oxygen - 60]) - toDouble(x[oxygen]) + 5e-4 * (oxygen - 50) * Vector{1, 1, 1};
    for (int atom = oxygen; atom < oxygen + 3; ++atom) x[atom] = toFloat(toDouble(x[atom]) + shift);
  }
  ASSERT_GT(reference::evaluate(system).energy.total(), 1e18);
  system.parameters.integrator = Integrator::kSteepestDescent;
  system.parameters.stepCount = 1000;
  system.parameters.minimiser.forceTolerance = 1000;
  const MinimisationResult result = minimise(device(), system, {[](const Observables&) {}, [](const State&) {}, {}});
  EXPECT_EQ(result.summary.end, MinimisationSummary::End::kConverged);
  EXPECT_NEAR(result.summary.energy, reference::evaluate({system, result.state}).energy.total(), 0.02);
}

/// Leaves the Ewald sum as the only force, and the atoms where they are.
void keepCoulombAlone(System& system) {
  removeTerms(system, [](Term) { return true; });
  system.topology.intermolecular = {};
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  RunParameters& parameters = system.parameters;
  parameters.integrator = Integrator::kLeapFrog;
  parameters.lennardJones = {.cutoff = parameters.electrostatics.cutoff};
  parameters.electrostatics.slabCorrection = false;
  parameters.electricField = {};
  parameters.pulling = {};
}

// The margins on energy and pressure are those of the benchmarks: errors of one configuration pass through zero.
TEST_P(Awkward, DefaultMeshKeepsTheAccuracyRuleOnGivenInputs) {
  const char* folder = std::getenv("BRISK_TEST_INPUTS");
  if (folder == nullptr) GTEST_SKIP() << "BRISK_TEST_INPUTS may name a folder of tpr files.";
  int checked = 0;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    System system = readTpr(path);
    if (system.parameters.electrostatics.method != CoulombMethod::kPme || system.parameters.minimises()) continue;
    SCOPED_TRACE(path.filename());
    keepCoulombAlone(system);
    const reference::Result exact = reference::coulomb(system);
    const auto errorsOf = [&](bool tuneMesh) {
      const reference::Result found = evaluate(system, {.tuneMesh = tuneMesh});
      double virial = 0;
      for (int d = 0; d < 3; ++d) virial = std::max(virial, std::abs(found.virial[d][d] - exact.virial[d][d]));
      const Deviation errors = deviation(found, exact);
      return Vector{errors.force, errors.energy, 2 * kBarPerEnergyDensity * virial / volume(system.state.box)};
    };
    const Vector own = errorsOf(true), given = errorsOf(false);
    EXPECT_LE(own[0], given[0]);
    EXPECT_LE(own[1], given[1] + 1e-3);  // kJ/mol per atom
    EXPECT_LE(own[2], given[2] + 5);     // bar
    std::println("{:36} force {:.1e} ({:.1e}), energy {:.1e} ({:.1e}), pressure {:.1f} ({:.1f})", path.stem().string(),
                 own[0], given[0], own[1], given[1], own[2], given[2]);
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace brisk::test
