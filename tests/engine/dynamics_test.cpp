// The physics of a run: the integrator, constraints and coupling.

#include "engine/fixture.hpp"
#include "engine/measures.hpp"
#include "model/units.hpp"

namespace brisk::test {
namespace {

using reference::norm;
using reference::randomSystem;
using reference::toDouble;

class Motion : public BackendTest {};
ON_EVERY_BACKEND(Motion);

TEST_P(Motion, FollowsLeapFrogInDoublePrecision) {
  System system = randomSystem({.waters = 0, .constrainHydrogens = false, .electrostatics = CoulombMethod::kCutoff});
  system.parameters.timeStep = 0.0005;
  system.parameters.stepCount = 30;
  const Trajectory trajectory = run(system);

  const double dt = system.parameters.timeStep;
  reference::Configuration x(system);
  std::vector<Vector> v(x.positions.size());
  std::ranges::transform(system.state.velocities, v.begin(), toDouble);
  for (int step = 0; step < system.parameters.stepCount; ++step) {
    const reference::Result result = reference::evaluate(x);
    double kinetic = 0;
    system.topology.forEachAtom([&](int i, const Atom& atom) {
      kinetic += atom.mass * reference::dot(v[i], v[i]) / 4;
      v[i] = v[i] + dt / atom.mass * result.forces[i];
      kinetic += atom.mass * reference::dot(v[i], v[i]) / 4;
      x.positions[i] = x.positions[i] + dt * v[i];
    });
    if (step > 0) continue;
    const Observables& first = trajectory.energies.at(0);
    EXPECT_NEAR(trace(first.kinetic) / kinetic, 1, 1e-6);
    EXPECT_NEAR(trace(first.pressure), 2 * kBarPerEnergyDensity * (kinetic - trace(result.virial)) / volume(x.box),
                0.02);
  }
  const reference::Lattice lattice(x.box);
  for (int i = 0; i < system.topology.atomCount; ++i) {
    // The output is rounded to 1e-7 nm, and a hydrogen turns 0.005 kJ/mol/nm into 2.5e-6 nm/ps in every step.
    EXPECT_LT(norm(lattice.nearestImage(toDouble(trajectory.last.positions[i]) - x.positions[i])), 1e-6);
    EXPECT_LT(norm(toDouble(trajectory.last.velocities[i]) - v[i]), 1e-4);
  }
}

TEST_P(Motion, ConstraintsHoldFromARoughStart) {
  System system =
      randomSystem({.waters = 40, .boxLength = 2, .scattered = true, .electrostatics = CoulombMethod::kCutoff});
  for (int i = 0; i < system.topology.atomCount; ++i) {
    AtomVector& position = system.state.positions[i];
    position = reference::toFloat(toDouble(position) + 1e-3 * toDouble(system.state.velocities[i]));
  }
  system.parameters.stepCount = 100;
  system.parameters.output.positions = system.parameters.output.velocities = 20;
  const Trajectory trajectory = run(system);
  ASSERT_EQ(trajectory.frames.size(), 6U);
  const reference::Lattice lattice(system.state.box);
  for (const State& frame : trajectory.frames) {
    // The velocities lead to these positions from others that satisfy the constraints too.
    const auto expectLength = [&](int a, int b, double length) {
      const Vector bond = lattice.nearestImage(toDouble(frame.positions[a]) - toDouble(frame.positions[b]));
      const Vector rate = toDouble(frame.velocities[a]) - toDouble(frame.velocities[b]);
      EXPECT_NEAR(norm(bond), length, 5e-7) << "at step " << frame.step;  // Two roundings of the output.
      EXPECT_NEAR(norm(bond - system.parameters.timeStep * rate), length, 5e-7) << "before step " << frame.step;
    };
    for (const Term term : {Term::kConstraint, Term::kSettle}) {
      system.topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
        const auto& lengths = system.topology.termParameters[parameters].a;
        expectLength(atoms[0], atoms[1], lengths[0]);
        if (term != Term::kSettle) return;
        expectLength(atoms[0], atoms[2], lengths[0]);
        expectLength(atoms[1], atoms[2], lengths[1]);
      });
    }
  }
  EXPECT_LT(trajectory.energies.back().constraintDeviation, 2e-7);
}

// The atoms of a spinning rigid body stay together, so its constraints' virial cancels its kinetic energy.
TEST_P(Motion, RotationOfARigidMoleculeAddsNoPressure) {
  System system = randomSystem({.waters = 1, .ionPairs = 0, .chains = 0, .electrostatics = CoulombMethod::kCutoff});
  system.parameters.motionRemoval = {MotionRemovalMode::kLinear, 100};
  const Observables found = run(system).energies.at(0);
  ASSERT_GT(trace(found.kinetic), 0.5);
  EXPECT_NEAR(trace(found.virial) / trace(found.kinetic), 1, 2e-3);
}

// Random molecules fall together, which releases 1000 kJ/mol. The integrator's error is of second
// order in the time step; whatever else fails to conserve energy does not shrink with it.
TEST_P(Motion, EnergyIsConservedToSecondOrder) {
  System system = randomSystem({.waters = 50, .chains = 2, .boxLength = 1.9});
  std::vector<double> errors;
  for (const int refinement : {1, 2}) {
    system.parameters.timeStep = 0.001 / refinement;
    system.parameters.stepCount = 100 * refinement;
    system.parameters.output.energyCalculation = 5 * refinement;
    errors.push_back(conservationError(run(system, {.tuneMesh = true})));
  }
  EXPECT_LT(errors[0], 2.5);
  EXPECT_LT(errors[1], errors[0] / 2.5);
}

// The accounts are of first order in what one coupling changes, which is a few parts in a thousand here.
TEST_P(Motion, ConservedEnergyAccountsForEachBath) {
  System plain = randomSystem({.waters = 0, .ionPairs = 70, .chains = 0, .boxLength = 2});
  plain.parameters.electrostatics.dielectric = 20;
  plain.parameters.timeStep = 0.0005;
  plain.parameters.stepCount = 150;
  plain.parameters.output.energyCalculation = 10;
  System cooled = plain, squeezed = plain;
  addThermostat(cooled, 100, 0.1, 4);
  addBarostat(squeezed, 2e4, 1e-5, 0.07, 1);
  for (const System& system : {cooled, squeezed}) {
    const Trajectory trajectory = run(system);
    EXPECT_LT(conservationError(trajectory), 0.01 * std::abs(trajectory.energies.back().couplingEnergy));
  }
}

TEST_P(Motion, CentreOfMassMotionIsRemovedByGroup) {
  System system = idealGas(60);
  AtomGroups& groups = system.topology.groups[GroupKind::kCentreOfMass];
  groups.names = {"First", "Second"};
  for (int atom = 0; atom < 60; ++atom) groups.indices.push_back(atom % 3);
  system.parameters.motionRemoval = {MotionRemovalMode::kLinear, 5};
  system.parameters.constraints.continuation = true;
  system.parameters.stepCount = 2;
  const State last = run(system).last;
  std::array<Vector, 3> momenta{};
  system.topology.forEachAtom([&](int i, const Atom& atom) {
    momenta.at(i % 3) = momenta.at(i % 3) + atom.mass * toDouble(last.velocities[i]);
    if (i % 3 == 2) {
      EXPECT_EQ(last.velocities[i], system.state.velocities[i]);
    }
  });
  EXPECT_LT(norm(momenta[0]), 1e-4);  // Of about 60 at first.
  EXPECT_LT(norm(momenta[1]), 1e-4);
}

// 1600 steps with a coupling time of 4 are 200 independent samples: the mean is good to 0.07 of the spread, and the
// spread to 4%. The limits are four times that.
TEST_P(Motion, VelocityRescalingGivesEachGroupItsCanonicalDistribution) {
  System system = idealGas(60);
  AtomGroups& groups = system.topology.groups[GroupKind::kTemperature];
  groups.names = {"Hot", "Cold", "Free"};
  for (int atom = 0; atom < 60; ++atom) groups.indices.push_back(atom % 3);
  addThermostat(system, 0, 4 * system.parameters.timeStep, 2);
  std::vector<TemperatureGroup>& baths = system.parameters.temperatureCoupling.groups;
  baths[0].degreesOfFreedom = 60;
  baths.resize(3, TemperatureGroup(baths[0]));
  baths[0].referenceTemperature = 450;
  baths[1].referenceTemperature = 150;
  baths[2].couplingTime = -1;
  system.parameters.stepCount = 2000;
  const Trajectory trajectory = run(system);
  for (const int g : {0, 1}) {
    const Moments found = momentsOf(trajectory, [&](const Observables& o) { return o.temperatures[g]; });
    const double spread = baths[g].referenceTemperature * std::sqrt(2.0 / 60);
    EXPECT_NEAR(found.mean, baths[g].referenceTemperature, 0.28 * spread);
    EXPECT_NEAR(found.spread / spread, 1, 0.16);
  }
  EXPECT_EQ(trajectory.energies.back().temperatures[2], trajectory.energies.front().temperatures[2]);
}

// The volume of an ideal gas has the mean (N + 1) kT / P and the spread sqrt(N + 1) kT / P. 2400 steps with a coupling
// time of 12 are about 80 samples, good to 0.11 of the spread and to 6%. The limits are four times that.
TEST_P(Motion, CellRescalingGivesAnIdealGasItsVolumeDistribution) {
  for (const PressureGeometry geometry : {PressureGeometry::kIsotropic, PressureGeometry::kSemiIsotropic}) {
    constexpr int kAtoms = 60;
    System system = idealGas(kAtoms);
    const double dt = system.parameters.timeStep, unit = 1.5 * volume(system.state.box) / (kAtoms + 1);
    const double pressure = kBarPerEnergyDensity * kBoltzmann * 300 / unit;
    addThermostat(system, 300, dt, 1);
    addBarostat(system, pressure, 1 / pressure, 12 * dt, 1);
    system.parameters.pressureCoupling.geometry = geometry;
    system.parameters.stepCount = 3000;
    const Trajectory trajectory = run(system);
    const Moments found = momentsOf(trajectory, [&](const Observables& o) { return volume(o.box) / unit; });
    EXPECT_NEAR(found.mean, kAtoms + 1, 0.44 * std::sqrt(kAtoms + 1));
    EXPECT_NEAR(found.spread / std::sqrt(kAtoms + 1), 1, 0.24);

    const auto stretch = [&](int row, int column) {
      return trajectory.last.box.at(row).at(column) / system.state.box.at(row).at(column);
    };
    EXPECT_NEAR(stretch(1, 1), stretch(0, 0), 1e-9);
    EXPECT_NEAR(stretch(2, 0), stretch(0, 0), 1e-9);
    EXPECT_EQ(std::abs(stretch(2, 2) - stretch(0, 0)) < 1e-9, geometry == PressureGeometry::kIsotropic);
  }
}

}  // namespace
}  // namespace brisk::test
