// Constraint networks, carried sites, the integrators and baths beyond the default ones, and the minimisers.

#include "engine/fixture.hpp"
#include "engine/measures.hpp"
#include "engine/minimisation.hpp"
#include "model/units.hpp"
#include "reference/molecules.hpp"

namespace brisk::test {
namespace {

using reference::norm;
using reference::randomSystem;
using reference::toDouble;

class Integrators : public BackendTest {};
ON_EVERY_BACKEND(Integrators);

void constrainAsItIs(System& system, int a, int b) {
  const double length = norm(toDouble(system.state.positions[a]) - toDouble(system.state.positions[b]));
  addInteraction(system, Term::kConstraint, {a, b}, {length});
}

void expectConstraintsHold(const System& system, const State& state) {
  const reference::Lattice lattice(state.box);
  system.topology.forEachInteraction(Term::kConstraint, [&](std::span<const int> atoms, int parameters) {
    const Vector bond = lattice.nearestImage(toDouble(state.positions[atoms[0]]) - toDouble(state.positions[atoms[1]]));
    EXPECT_NEAR(norm(bond), system.topology.termParameters[parameters].a[0], 1e-6);  // The output is rounded by 3e-7.
  });
}

/// One molecule without forces, as a random walk with bonds of 0.15 nm at about 110 degrees. Atoms 0 to 2 are a
/// triangle with a site on it, 4 to 8 a star of four, 9 to 12 two joined triangles with a site, and 14 onwards a chain
/// that is too long for one patch. Springs tie the sites to the star.
System networks() {
  constexpr int kAtoms = 520;
  System system = idealGas(2);
  Topology& topology = system.topology;
  MoleculeType type{.atoms = std::vector(kAtoms, Atom{.mass = 12})};
  type.exclusions.starts.resize(kAtoms + 1);
  topology.moleculeTypes = {type};
  topology.blocks = {{.moleculeCount = 1}};
  topology.atomCount = kAtoms;
  reference::Random random(5);
  system.state.positions = system.state.velocities = {};
  Vector at{2, 2, 2}, heading{1, 0, 0};
  for (int i = 0; i < kAtoms; ++i) {
    heading = 0.34 * heading + 0.94 * reference::unit(reference::cross(heading, random.gaussian()));
    at = at + 0.15 * heading;
    system.state.positions.push_back(reference::toFloat(at));
    system.state.velocities.push_back(reference::toFloat(0.45 * random.gaussian()));
  }
  for (const auto& [a, b] : {std::pair{0, 1},
                             {1, 2},
                             {0, 2},
                             {6, 4},
                             {6, 5},
                             {6, 7},
                             {6, 8},
                             {9, 10},
                             {10, 11},
                             {9, 11},
                             {10, 12},
                             {11, 12}}) {
    constrainAsItIs(system, a, b);
  }
  for (int i = 15; i < kAtoms; ++i) constrainAsItIs(system, i - 1, i);
  addSite(system, Term::kVirtualSite3, {3, 1, 0, 2}, {0.7, -0.4});
  for (int k = 0; k < 4; ++k) addSite(system, Term::kVirtualSiteWeightedMean, {13, 12 - k}, {4, 0.1 * (k + 1)});
  for (const int site : {3, 13}) addInteraction(system, Term::kBond, {site, 6}, {0.1, 500});
  system.parameters.temperatureCoupling.groups[0].degreesOfFreedom =
      3.0 * (kAtoms - 2) - static_cast<double>(topology.interactionCount(Term::kConstraint));
  return system;
}

Vector momentumOf(const System& system, const State& state) {
  Vector sum{};
  system.topology.forEachAtom([&](int i, const Atom& atom) { sum = sum + atom.mass * toDouble(state.velocities[i]); });
  return sum;
}

TEST_P(Integrators, NetworksAndTheirSitesConserveEnergyAndMomentum) {
  for (const Integrator integrator : {Integrator::kLeapFrog, Integrator::kVelocityVerlet}) {
    System system = networks();
    system.parameters.integrator = integrator;
    system.parameters.stepCount = 100;
    const Trajectory trajectory = run(system);
    expectConstraintsHold(system, trajectory.last);
    EXPECT_LT(trajectory.energies.back().constraintDeviation, 1e-6);
    EXPECT_LT(conservationError(trajectory), 0.1);  // Of 1250 kJ/mol, while the springs release 40.
    EXPECT_LT(norm(momentumOf(system, trajectory.last) - momentumOf(system, system.state)), 0.02);  // Of 60.

    system.parameters.output.forces = system.parameters.output.velocities = system.parameters.output.energy = 7;
    EXPECT_EQ(run(system).last.positions, trajectory.last.positions);
    if (compilesSlowly()) break;
  }
}

// With its angles fixed too, the long chain cannot be cut into patches.
TEST_P(Integrators, DenseNetworksAreSolvedWhole) {
  System system = networks();
  for (int i = 16; i < system.topology.atomCount; ++i) constrainAsItIs(system, i - 2, i);
  system.parameters.stepCount = 20;
  const Trajectory trajectory = run(system);
  expectConstraintsHold(system, trajectory.last);
  EXPECT_LT(conservationError(trajectory), 0.1);
  EXPECT_LT(norm(momentumOf(system, trajectory.last) - momentumOf(system, system.state)), 0.02);
}

// 1040 degrees of freedom scatter by 4.4%, and the 160 steps hold 20 samples. The limit is four standard errors.
TEST_P(Integrators, LangevinDynamicsFollowsItsScheduleWithConstraints) {
  System system = networks();
  system.parameters.integrator = Integrator::kStochastic;
  TemperatureGroup& group = system.parameters.temperatureCoupling.groups[0];
  group.couplingTime = 8 * system.parameters.timeStep;
  group.annealing = Annealing::kSingle;
  group.annealingPoints = {{0, 100}, {10 * system.parameters.timeStep, 600}};
  system.parameters.stepCount = 200;
  const Trajectory trajectory = run(system);
  EXPECT_NEAR(momentsOf(trajectory, [](const Observables& o) { return o.temperatures[0]; }).mean, 600, 24);
  expectConstraintsHold(system, trajectory.last);
}

TEST_P(Integrators, ConservedEnergyAccountsForEachBath) {
  System plain = randomSystem({.waters = 0, .ionPairs = 70, .chains = 0, .boxLength = 2, .triclinic = false});
  plain.parameters.electrostatics.dielectric = 20;
  plain.parameters.timeStep = 0.0005;
  plain.parameters.stepCount = 150;
  plain.parameters.output.energyCalculation = 10;
  const auto expectConserved = [&](const System& system) {
    const Trajectory trajectory = run(system);
    const double exchanged = trajectory.energies.back().couplingEnergy - trajectory.energies.front().couplingEnergy;
    EXPECT_LT(conservationError(trajectory), 0.02 * std::abs(exchanged));
  };
  for (const auto& [integrator, thermostat] : {std::pair{Integrator::kLeapFrog, Thermostat::kBerendsen},
                                               {Integrator::kLeapFrog, Thermostat::kNoseHoover},
                                               {Integrator::kVelocityVerlet, Thermostat::kNoseHoover},
                                               {Integrator::kVelocityVerlet, Thermostat::kVelocityRescale}}) {
    if (compilesSlowly() && (thermostat != Thermostat::kNoseHoover || integrator != Integrator::kLeapFrog)) continue;
    SCOPED_TRACE(name(thermostat));
    System system = plain;
    system.parameters.integrator = integrator;
    addThermostat(system, 100, thermostat == Thermostat::kNoseHoover ? 0.3 : 0.1, 2);
    system.parameters.temperatureCoupling.thermostat = thermostat;
    expectConserved(system);
  }
  for (const PressureGeometry geometry : {PressureGeometry::kIsotropic, PressureGeometry::kAnisotropic}) {
    if (compilesSlowly() && geometry == PressureGeometry::kIsotropic) continue;
    SCOPED_TRACE(name(geometry));
    System system = plain;
    addBarostat(system, 2e4, 1e-5, 0.1, 1);
    PressureCoupling& coupling = system.parameters.pressureCoupling;
    coupling.barostat = Barostat::kBerendsen;
    coupling.geometry = geometry;
    if (!compilesSlowly()) expectConserved(system);

    // The reference pressure's work goes mostly into the piston. As in GROMACS, its mass follows the box and its
    // account is one step ahead, and each of these is about a hundredth of that work.
    coupling.barostat = Barostat::kParrinelloRahman;
    coupling.couplingTime = 0.5;
    for (const Integrator integrator : {Integrator::kLeapFrog, Integrator::kVelocityVerlet}) {
      system.parameters.integrator = integrator;
      const Trajectory trajectory = run(system);
      const double work = 2e4 / kBarPerEnergyDensity * (volume(system.state.box) - volume(trajectory.last.box));
      EXPECT_LT(conservationError(trajectory), 0.02 * work);
      if (compilesSlowly()) break;
    }
  }
}

// An ideal gas only has its velocities scaled, so its temperature follows the chain's equations of motion alone.
// Without forces a bath and the kinetic energy oscillate, and a reversible push retraces that: the kinetic energies at
// the scalings are those of the symmetric splitting, once the first push has set the friction.
TEST_P(Integrators, NoseHooverAtLongIntervalsSplitsSymmetrically) {
  constexpr int kInterval = 10;
  constexpr double kCouplingTime = 0.4, kReference = 200;
  System system = bareChain();
  RunParameters& parameters = system.parameters;
  parameters.stepCount = 300;
  parameters.output.energyCalculation = kInterval;
  addThermostat(system, kReference, kCouplingTime, kInterval);
  parameters.temperatureCoupling.thermostat = Thermostat::kNoseHoover;
  const Trajectory trajectory = run(system);
  const double period = kInterval * parameters.timeStep;
  double temperature = trajectory.energies.front().temperatures[0];
  const auto halfPush = [&] {
    return period / 2 * std::pow(2 * std::numbers::pi / kCouplingTime, 2) * (temperature / kReference - 1);
  };
  double friction = halfPush();
  for (const Observables& observed : trajectory.energies) {
    EXPECT_NEAR(observed.temperatures[0], temperature, 1e-4 * temperature) << observed.step;
    friction += halfPush();
    temperature *= std::pow((2 - period * friction) / (2 + period * friction), 2);
    friction += halfPush();
  }
}

TEST_P(Integrators, NoseHooverChainFollowsItsEquations) {
  System system = idealGas(40);
  RunParameters& parameters = system.parameters;
  parameters.integrator = Integrator::kVelocityVerlet;
  parameters.stepCount = 100;
  addThermostat(system, 150, 0.3, 1);
  parameters.temperatureCoupling.thermostat = Thermostat::kNoseHoover;
  parameters.temperatureCoupling.chainLength = 3;
  const Trajectory trajectory = run(system);

  constexpr int kSteps = 1'000'000;
  const double square = std::pow(2 * std::numbers::pi / 0.3, 2), time = 100 * parameters.timeStep / kSteps;
  double heat = trajectory.energies.front().temperatures[0] / 150;
  Vector friction{};
  for (int step = 0; step < kSteps; ++step) {
    const auto [a, b, c] = friction;
    friction = friction + time * Vector{square * (heat - 1) - a * b, 120 * a * a - square - b * c, b * b - square};
    heat -= 2 * time * a * heat;
  }
  EXPECT_NEAR(trajectory.energies.back().temperatures[0], 150 * heat, 0.05);  // From 300 K.
}

// With no force and no motion, the piston feels only the tension: P(lateral) - P(normal) + tension / height.
TEST_P(Integrators, PistonAnswersToSurfaceTension) {
  System system = idealGas(2);
  system.state.box = {{{3, 0, 0}, {0, 3, 0}, {0, 0, 5}}};
  system.state.velocities.clear();
  addBarostat(system, 0, 1e-4, 1, 1);
  PressureCoupling& coupling = system.parameters.pressureCoupling;
  coupling.barostat = Barostat::kParrinelloRahman;
  coupling.geometry = PressureGeometry::kSurfaceTension;
  coupling.referencePressure[0][0] = coupling.referencePressure[1][1] = 500;
  system.parameters.stepCount = 1;
  const Matrix withTension = run(system).energies.back().boxVelocity;
  coupling.geometry = PressureGeometry::kSemiIsotropic;
  coupling.referencePressure[0][0] = coupling.referencePressure[1][1] = -100;
  const Matrix withPressure = run(system).energies.back().boxVelocity;
  EXPECT_GT(withTension[0][0], 0);
  for (int d = 0; d < 3; ++d) EXPECT_LT(norm(withTension[d] - withPressure[d]), 1e-12);
}

// Atoms at rest follow the strain of a constant shear stress, which leans each vector by about a whole side.
TEST_P(Integrators, ShearingBoxIsFoldedBack) {
  System system = idealGas(20);
  system.state.velocities.clear();
  const int steps = device().info().isGpu ? 8000 : 1600;  // Eight snapshots.
  system.parameters.stepCount = steps;
  system.parameters.output.energyCalculation = 200;
  addBarostat(system, 0, 0, 1, 20);
  PressureCoupling& coupling = system.parameters.pressureCoupling;
  coupling.barostat = Barostat::kBerendsen;
  coupling.geometry = PressureGeometry::kAnisotropic;
  const double strain = 0.9 * 20 / steps, stress = -1.5 * strain / (20 * system.parameters.timeStep);
  coupling.compressibility = {{{}, {1, 0, 0}, {1, 1, 0}}};
  coupling.referencePressure = {{{}, {stress, 0, 0}, {-stress, stress, 0}}};
  const State last = run(system).last;

  reference::Configuration expected(system);
  const Matrix scaling{{{1, 0, 0}, {strain, 1, 0}, {-strain, strain, 1}}};
  for (int step = 0; step < steps; step += 20) {
    for (Vector& x : expected.positions) x = reference::combine(scaling, x);
    for (Vector& edge : expected.box) edge = reference::combine(scaling, edge);
  }
  const reference::Lattice lattice(expected.box);
  for (const Vector& edge : last.box) EXPECT_LT(norm(lattice.nearestImage(edge)), 1e-9);
  EXPECT_LT(std::abs(last.box[1][0]), 0.501 * last.box[0][0]);
  EXPECT_LT(std::abs(last.box[2][1]), 0.501 * last.box[1][1]);
  for (int i = 0; i < 20; ++i) {
    EXPECT_LT(norm(lattice.nearestImage(toDouble(last.positions[i]) - expected.positions[i])), 1e-6);
  }
}

TEST_P(Integrators, AccelerationActsOnItsGroup) {
  for (const Integrator integrator : {Integrator::kLeapFrog, Integrator::kVelocityVerlet}) {
    System system = idealGas(4);
    system.parameters.integrator = integrator;
    system.parameters.stepCount = 10;
    system.parameters.accelerations = {{}, {1, -2, 3}};
    system.topology.groups[GroupKind::kAcceleration] = {{"Still", "Driven"}, {0, 1, 1, 0}};
    const State last = run(system).last;
    for (int i = 0; i < 4; ++i) {
      const Vector gain = toDouble(last.velocities[i]) - toDouble(system.state.velocities[i]);
      EXPECT_LT(norm(gain - (i % 3 == 0 ? 0 : 0.02) * Vector{1, -2, 3}), 1e-6);
    }
    if (compilesSlowly()) break;
  }
}

// The gas gains 0.01 nm/ps between two removals.
TEST_P(Integrators, VelocityVerletWritesVelocitiesAfterRemovingTheirMotion) {
  System system = idealGas(4);
  system.parameters.integrator = Integrator::kVelocityVerlet;
  system.parameters.stepCount = 10;
  system.parameters.accelerations = {{1, 0, 0}};
  system.parameters.motionRemoval = {MotionRemovalMode::kLinear, 5};
  EXPECT_LT(norm(momentumOf(system, run(system).last)), 1e-4);
  system.parameters.stepCount = 9;
  EXPECT_GT(momentumOf(system, run(system).last)[0], 0.5);
}

TEST_P(Integrators, FastFreeAtomIsNoFaultOfTheConstraints) {
  System system = idealGas(2);
  system.state.velocities.back() = {1e4, 0, 0};
  EXPECT_TRUE(contains(errorOf([&] { std::ignore = run(system); }), "At step 0, atom 2 (CL"));
}

TEST_P(Integrators, AngularMomentumIsRemoved) {
  System system = idealGas(40);
  system.parameters.motionRemoval = {MotionRemovalMode::kAngular, 5};
  const State last = run(system).last;
  Vector spin{};
  system.topology.forEachAtom([&](int i, const Atom& atom) {
    spin = spin + atom.mass * reference::cross(toDouble(last.positions[i]), toDouble(last.velocities[i]));
  });
  EXPECT_LT(norm(spin), 5e-3);  // One atom has about 20.
}

TEST_P(Integrators, FrozenAtomsStayAndHoldTheirConstraints) {
  System system = randomSystem({.waters = 0, .ionPairs = 1, .chains = 1, .electrostatics = CoulombMethod::kCutoff});
  AtomGroups& groups = system.topology.groups[GroupKind::kFreeze];
  groups.names = {"Free", "Fixed", "Layer"};
  system.parameters.frozenDimensions = {{}, {true, true, true}, {false, false, true}};
  system.topology.forEachAtom([&](int i, const Atom& atom) { groups.indices.push_back(i >= 16 ? 2 : atom.mass > 2); });
  system.parameters.stepCount = system.parameters.output.positions = 30;
  const Trajectory trajectory = run(system);
  for (int i = 0; i < system.topology.atomCount; ++i) {
    for (int d = 0; d < 3; ++d) {
      EXPECT_EQ(trajectory.last.positions[i][d] == trajectory.frames[0].positions[i][d],
                system.parameters.frozenDimensions[groups.of(i)][d]);
    }
  }
  expectConstraintsHold(system, trajectory.last);
}

// The chain's heavy atoms are frozen along z, and the cations along all axes.
TEST_P(Integrators, FrozenAxesFollowNeitherBarostatNorConstraints) {
  System system = randomSystem({.waters = 0, .ionPairs = 5, .chains = 1, .electrostatics = CoulombMethod::kCutoff});
  AtomGroups& groups = system.topology.groups[GroupKind::kFreeze];
  groups.names = {"Free", "Layer", "Fixed"};
  system.parameters.frozenDimensions = {{}, {false, false, true}, {true, true, true}};
  system.topology.forEachAtom([&](int i, const Atom& atom) {
    groups.indices.push_back(i < 16 ? atom.mass > 2 : i < 21 ? 2 : 0);
  });
  // No atom is near a face of the box.
  system.state.box = {{{9, 0, 0}, {0, 9, 0}, {0, 0, 9}}};
  for (AtomVector& x : system.state.positions) x = reference::toFloat(toDouble(x) + Vector{3, 3, 3});
  addBarostat(system, 1000, 1e-4, 1, 5);
  system.parameters.pressureCoupling.barostat = Barostat::kBerendsen;
  system.parameters.stepCount = 30;
  const Trajectory trajectory = run(system);
  EXPECT_LT(trajectory.last.box[2][2], 8.99);
  for (int i = 0; i < system.topology.atomCount; ++i) {
    for (int d = 0; d < 3; ++d) {
      EXPECT_EQ(std::abs(trajectory.last.positions[i][d] - system.state.positions[i][d]) < 1e-6,
                system.parameters.frozenDimensions[groups.of(i)][d]);
    }
  }
  EXPECT_LT(trajectory.energies.back().constraintDeviation, 1e-6);
}

// The two ions start 0.005 nm apart, with a force of over 1e24 kJ/mol/nm.
TEST_P(Integrators, MinimisersLeaveAClashAndReachTheTolerance) {
  System system =
      randomSystem({.waters = 2, .ionPairs = 1, .chains = 1, .electrostatics = CoulombMethod::kReactionField});
  std::vector<AtomVector>& x = system.state.positions;
  x.back() = reference::toFloat(toDouble(x[x.size() - 2]) + Vector{0.003, 0, 0.004});
  system.parameters.constraints.continuation = true;
  system.parameters.stepCount = 2000;
  for (const auto& [integrator, tolerance] : {std::pair{Integrator::kSteepestDescent, 200.0},
                                              {Integrator::kConjugateGradient, 20.0},
                                              {Integrator::kLbfgs, 20.0}}) {
    system.parameters.integrator = integrator;
    system.parameters.minimiser.forceTolerance = tolerance;
    std::vector<double> energies;
    const MinimisationResult result =
        minimise(device(), system,
                 {.energies = [&](const Observables& o) { energies.push_back(o.potential.total()); },
                  .frame = [](const State&) {}});
    EXPECT_EQ(result.summary.end, MinimisationSummary::End::kConverged);
    EXPECT_NEAR(energies.front() / reference::evaluate(system).energy.total(), 1, 1e-3);
    expectConstraintsHold(system, result.state);

    // The ions have no constraints, so their whole forces are below the tolerance.
    const reference::Result expected = reference::evaluate({system, result.state});
    EXPECT_NEAR(result.summary.energy, expected.energy.total(), 0.01);
    EXPECT_LT(norm(expected.forces.back()), tolerance);
    EXPECT_LT(norm(expected.forces.back() - toDouble(result.state.forces.back())), 0.1);
  }
}

}  // namespace
}  // namespace brisk::test
