// The public ForceCalculator and Simulation.

#include <CL/cl.h>

#include <limits>
#include <random>

#include "brisk/engine.hpp"
#include "engine/evaluator.hpp"
#include "engine/shell.hpp"

namespace brisk::test {
namespace {

struct NamedTerm {
  const char* kind;
  Term term;
  int parameters;
};
constexpr std::array kNamedTerms{NamedTerm{"bond", Term::kBond, 2},
                                 NamedTerm{"angle", Term::kAngle, 2},
                                 NamedTerm{"urey-bradley", Term::kUreyBradley, 4},
                                 NamedTerm{"dihedral", Term::kProperDihedral, 3},
                                 NamedTerm{"ryckaert-bellemans", Term::kRyckaertBellemans, 6},
                                 NamedTerm{"improper", Term::kImproperDihedral, 2},
                                 NamedTerm{"pair", Term::kPair, 2},
                                 NamedTerm{"constraint", Term::kConstraint, 1},
                                 NamedTerm{"settle", Term::kSettle, 2}};

/// A random system with only the terms that arrays can give.
System systemForArrays(const reference::SystemRecipe& recipe) {
  System system = reference::randomSystem(recipe);
  removeTerms(system, [](Term term) { return !std::ranges::contains(kNamedTerms, term, &NamedTerm::term); });
  return system;
}

ModelArrays arraysOf(const System& system) {
  const Topology& topology = system.topology;
  const Electrostatics& coulomb = system.parameters.electrostatics;
  ModelArrays arrays{.box = system.state.box,
                     .positions = system.state.positions,
                     .velocities = system.state.velocities,
                     .pairChargeScale = topology.pairChargeScale,
                     .cutoff = coulomb.cutoff,
                     .electrostatics = coulomb.method == CoulombMethod::kPme ? "pme" : "reaction-field"};
  topology.forEachMolecule([&](const MoleculeType& type, int first) {
    for (int n = 0; n < type.atomCount(); ++n) {
      arrays.masses.push_back(type.atoms[n].mass);
      arrays.charges.push_back(type.atoms[n].charge);
      arrays.types.push_back(type.atoms[n].type);
      for (const int other : type.exclusions.of(n)) {
        if (other < n) arrays.exclusions.push_back({first + n, first + other});
      }
    }
  });
  for (const LennardJones& pair : topology.lennardJones) {
    arrays.c6.push_back(pair.c6);
    arrays.c12.push_back(pair.c12);
  }
  for (const NamedTerm& named : kNamedTerms) {
    TermArrays terms{named.kind};
    topology.forEachInteraction(named.term, [&](std::span<const int> atoms, int index) {
      std::ranges::copy(atoms, std::back_inserter(terms.atoms));
      std::copy_n(topology.termParameters[index].a.begin(), named.parameters, std::back_inserter(terms.parameters));
    });
    arrays.terms.push_back(terms);
  }
  return arrays;
}

reference::Result computed(ForceCalculator& calculator, const std::vector<Float3>& positions) {
  std::vector<Float3> forces(positions.size());
  Energies energies;
  calculator.compute(positions, forces, &energies);
  const auto take = [&](std::string_view name) {
    const auto node = energies.terms.extract(std::string(name));
    return node ? node.mapped() : 0;
  };
  Observables found;
  found.virial = energies.virial;
  for (const Term term : allOf<Term>()) found.potential.listed[term] = take(info(term).energyName);
  found.potential.pairCoulomb = take("Coulomb-14");
  found.potential.lennardJones = take("LJ (SR)");
  found.potential.dispersionCorrection = take("Disper. corr.");
  found.potential.coulomb = take("Coulomb (SR)");
  found.potential.coulombReciprocal = take("Coul. recip.");
  EXPECT_TRUE(energies.terms.empty());
  EXPECT_NEAR(energies.potential, found.potential.total(), 1e-12 * std::abs(energies.potential));
  return resultOf(forces, found);
}

std::string refusalOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return {};
}

constexpr reference::SystemRecipe kReactionField{.scattered = true, .electrostatics = CoulombMethod::kReactionField};
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

class Library : public BackendTest {
 protected:
  static EngineOptions options() { return {.backend = GetParam(), .tuneMesh = false}; }
  static testing::AssertionResult agrees(ForceCalculator& calculator, const System& system) {
    return within(deviation(computed(calculator, system.state.positions), reference::evaluate(system)), kRounding);
  }

  /// Copies as a caller would: with a queue of its own.
  static void transfer(void* array, std::vector<Float3>& values, bool toDevice) {
    const std::size_t bytes = values.size() * sizeof(Float3);
    if (GetParam() != "opencl") {
      return toDevice ? device().write(array, values.data(), bytes) : device().read(array, values.data(), bytes);
    }
    auto* const memory = static_cast<cl_mem>(array);
    cl_context context = nullptr;
    cl_device_id id = nullptr;
    clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(void*), static_cast<void*>(&context), nullptr);
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(void*), static_cast<void*>(&id), nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
    EXPECT_EQ(toDevice ? clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr)
                       : clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr),
              CL_SUCCESS);
    clFinish(queue);
    clReleaseCommandQueue(queue);
  }
};
ON_EVERY_BACKEND(Library);

// Molecules drift apart in straight lines, so that pairs come within the cut-off at every age of a list.
// Without Lennard-Jones they can pass through each other.
TEST_P(Library, FollowsAtomsAndBoxWithoutMissingAPair) {
  System system = systemForArrays(kReactionField);
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  ForceCalculator calculator(Model::fromArrays(arraysOf(system)), options());
  State& state = system.state;
  std::mt19937 random(1);
  std::vector<Vector> drifts;
  system.topology.forEachMolecule([&](const MoleculeType& type, int) {
    drifts.insert(drifts.end(), type.atomCount(), Vector{random() % 2 == 0 ? 0.011 : -0.011, 0.004, -0.003});
  });
  for (int call = 0; call < 16; ++call) {
    EXPECT_TRUE(agrees(calculator, system)) << call;
    for (std::size_t atom = 0; atom < drifts.size(); ++atom) {
      const Vector jump = (call % 2 == 0 ? 1.0 : -1.0) * state.box.at(atom % 3);
      state.positions[atom] = reference::toFloat(reference::toDouble(state.positions[atom]) + drifts[atom] + jump);
    }
  }
  for (const double scale : {1.01, 1.1}) {  // The second needs a new plan.
    for (Vector& vector : state.box) vector = scale * vector;
    for (AtomVector& position : state.positions) position = reference::toFloat(scale * reference::toDouble(position));
    calculator.setBox(state.box);
    EXPECT_TRUE(agrees(calculator, system)) << scale;
  }
}

TEST_P(Library, NonbondedForcesStayOnTheDevice) {
  const System system = systemForArrays(kReactionField);
  ModelArrays arrays = arraysOf(system);
  for (Float3& position : arrays.positions) position[0] += 0.5F;
  ForceCalculator calculator(Model::fromArrays(arrays).nonbonded(), options());
  std::vector<Float3> positions = system.state.positions, forces(positions.size());
  transfer(calculator.devicePositions(), positions, true);
  calculator.computeOnDevice();
  transfer(calculator.deviceForces(), forces, false);

  const reference::Result expected = reference::lennardJones(system) + reference::coulomb(system);
  EXPECT_LT(reference::relativeForceError(forces, expected), kRounding.force);
  const reference::Result found = computed(calculator, positions);
  EXPECT_TRUE(within(deviation(found, expected), kRounding));
  EXPECT_EQ(reference::relativeForceError(forces, found), 0);
}

// The second positions are far enough from the first to need a new sort.
TEST_P(Library, PairsAndMeshAreTheHalvesOfTheModelsSplit) {
  System system = systemForArrays({.netCharge = 1, .scattered = true});
  ModelArrays arrays = arraysOf(system);
  arrays.ewaldTolerance = system.parameters.electrostatics.ewaldTolerance = 2e-4;
  arrays.meshSpacing = 0.04;
  const Model model = Model::fromArrays(arrays);
  const EwaldSplit split = model.ewaldSplit().value_or(EwaldSplit{});
  EXPECT_NEAR(std::erfc(split.beta * split.cutoff), 2e-4, 1e-12);
  EXPECT_GE(split.meshSize[0], system.state.box[0][0] / 0.04);

  const EngineOptions timed{.backend = GetParam(), .tuneMesh = true, .timeStages = true};
  ForceCalculator pairs(model, timed, ForcePart::kPairs), mesh(model, timed, ForcePart::kMesh);
  // The error of cubic splines on this mesh.
  constexpr Deviation kMeshError{.force = 3e-4, .worstForce = 2e-3, .energy = 2e-4, .virial = 5e-4};
  for (int call = 0; call < 2; ++call) {
    std::vector<Float3>& positions = system.state.positions;
    const reference::Result near = reference::lennardJones(system) + reference::ewaldShortRange(system);
    EXPECT_TRUE(within(deviation(computed(pairs, positions), near), kRounding));
    EXPECT_TRUE(within(deviation(computed(mesh, positions), reference::ewaldReciprocal(system)), kMeshError));
    for (Float3& position : positions) position[0] += 0.7F;
  }
  EXPECT_TRUE(mesh.timings().contains("Mesh spread") && !mesh.timings().contains("Pair forces, energies"));
  EXPECT_TRUE(pairs.timings().contains("Pair forces, energies") && !pairs.timings().contains("Mesh spread"));
}

TEST_P(Library, HalvesOfAnInputFileAddUp) {
  if (compilesSlowly()) GTEST_SKIP();
  const Model model = Model::fromTpr(sourcePath(kExample));
  const auto found = [&](ForcePart part) {
    ForceCalculator calculator(part == ForcePart::kAll ? model.nonbonded() : model, options(), part);
    return computed(calculator, model.start().positions);
  };
  const reference::Result pairs = found(ForcePart::kPairs), mesh = found(ForcePart::kMesh);
  EXPECT_TRUE(within(deviation(pairs + mesh, found(ForcePart::kAll)), kRounding));
  EXPECT_LT(pairs.energy.dispersionCorrection, 0);
  EXPECT_EQ(mesh.energy.total(), mesh.energy.coulombReciprocal);
}

TEST_P(Library, MeshIsThatOfARunOrNoWorse) {
  const System system = systemForArrays({.netCharge = 1});
  const auto found = [&](bool tuneMesh) {
    ForceCalculator calculator(Model::fromArrays(arraysOf(system)), {.backend = GetParam(), .tuneMesh = tuneMesh});
    return computed(calculator, system.state.positions);
  };
  const reference::Result given = found(false), exact = reference::evaluate(system);
  EXPECT_TRUE(within(deviation(given, evaluate(system)), kRounding));
  if (compilesSlowly()) return;
  EXPECT_LT(deviation(found(true), exact).force, deviation(given, exact).force);
}

TEST_P(Library, FreeEnergyInputHasTheForcesOfItsLambda) {
  if (compilesSlowly()) GTEST_SKIP();
  const auto path = sourcePath("tests/data/ethanol/state1.tpr");
  System system = readTpr(path);
  ForceCalculator calculator(Model::fromTpr(path), options());
  std::vector<Float3> forces(system.state.positions.size());
  calculator.compute(system.state.positions, forces);
  for (Float3& position : system.state.positions) position[0] += 0.03F;
  EXPECT_TRUE(within(deviation(computed(calculator, system.state.positions), evaluate(system)), kRounding));
}

TEST_P(Library, VirtualSitesFollowTheirParentsInAnyImage) {
  if (compilesSlowly()) GTEST_SKIP();
  System system = nonbondedSystem(kReactionField);
  addSite(system, Term::kVirtualSite3OutOfPlane, {1, 0, 2, 3}, {0.3, 0.2, 1});
  const reference::Result expected = evaluate(system);
  system.parameters.reruns = true;
  Evaluator evaluator(device(), system, {.listMargin = 0.1});
  std::vector<AtomVector>& positions = system.state.positions;
  std::vector<AtomVector> forces(positions.size());
  for (int call = 0; call < 3; ++call) {
    positions[0] = reference::toFloat(reference::toDouble(positions[0]) + system.state.box.at(call));
    positions[1] = {};
    evaluator.writePositions(positions);
    ASSERT_FALSE(evaluator.load(system.state.box));
    const Observables observables = evaluator.evaluate(0, true);
    evaluator.readForces(forces);
    EXPECT_TRUE(within(deviation(resultOf(forces, observables), expected), kRounding));
  }
}

TEST_P(Library, CalculatorGoesOnAfterBadPositions) {
  const System system = systemForArrays(kReactionField);
  ForceCalculator calculator(Model::fromArrays(arraysOf(system)), options());
  std::vector<Float3> positions = system.state.positions, forces(positions.size());
  EXPECT_TRUE(
      contains(refusalOf([&] { calculator.compute(std::span(positions).first(3), forces); }), "positions has 3"));
  EXPECT_TRUE(contains(refusalOf([&] { calculator.compute(positions, {}); }), "forces has 0 rows"));
  EXPECT_TRUE(contains(refusalOf([&] { calculator.setBox({{{1, 0, 0}, {0, 3, 0}, {0, 0, 3}}}); }), "box: "));
  positions[7][1] = kNan;
  EXPECT_TRUE(contains(refusalOf([&] { calculator.compute(positions, forces); }), "positions[7]"));
  EXPECT_TRUE(agrees(calculator, system));
  if (compilesSlowly()) return;
  positions[7] = positions.back();
  EXPECT_TRUE(contains(errorOf([&] { calculator.compute(positions, forces); }), "index 7"));
  EXPECT_TRUE(agrees(calculator, system));
}

// Leap-frog: v' = v + F dt / m and x' = x + v' dt, with the reference's forces.
TEST_P(Library, StepsFromAGivenState) {
  System system = systemForArrays(
      {.waters = 0, .ionPairs = 40, .constrainHydrogens = false, .electrostatics = CoulombMethod::kReactionField});
  ModelArrays arrays = arraysOf(system);
  const double dt = arrays.timeStep = 0.0005;
  arrays.velocities.clear();
  Simulation simulation(Model::fromArrays(arrays), options());
  simulation.step(3);
  simulation.setState({199, system.state.box, system.state.positions, system.state.velocities});
  EXPECT_TRUE(simulation.step(1).at("Step").empty());
  simulation.step(1);
  const SimulationState before = simulation.state();
  simulation.step(1);
  const SimulationState after = simulation.state();
  EXPECT_EQ(after.step, 202);
  system.state.positions = before.positions;
  const reference::Result expected = reference::evaluate(system);
  for (std::size_t atom = 0; atom < arrays.masses.size(); ++atom) {
    const Vector v = reference::toDouble(before.velocities[atom]) + dt / arrays.masses[atom] * expected.forces[atom];
    EXPECT_LT(reference::norm(reference::toDouble(after.velocities[atom]) - v), 2e-4);
    EXPECT_NEAR(std::remainder(after.positions[atom][2] - before.positions[atom][2], after.box[2][2]), dt * v[2], 1e-6);
  }

  simulation.setState({300, before.box, before.positions, before.velocities});
  const EnergyTable table = simulation.step(2);
  EXPECT_EQ(table.at("Step"), std::vector{300.0});
  EXPECT_DOUBLE_EQ(table.at("Time").at(0), 0.15);
  EXPECT_NEAR(table.at("Potential").at(0), expected.energy.total(), 0.05);
}

TEST_P(Library, ArraysWithConstraintsMoveAsTheirSystemDoes) {
  if (compilesSlowly()) GTEST_SKIP();
  System system = systemForArrays(kReactionField);
  ModelArrays arrays = arraysOf(system);
  arrays.temperature = 250;
  arrays.couplingTime = 0.1;
  arrays.seed = system.parameters.seed;
  Simulation simulation(Model::fromArrays(arrays), options());
  const EnergyTable table = simulation.step(20);

  addThermostat(system, 250, 0.1, 10);
  system.parameters.temperatureCoupling.groups[0].degreesOfFreedom -= 3;
  system.parameters.motionRemoval = {MotionRemovalMode::kLinear, 100};
  system.parameters.stepCount = 20;
  const Trajectory expected = run(system);
  EXPECT_NEAR(table.at("Temperature").at(0), expected.energies.at(0).temperatures.at(0), 1e-3);
  const SimulationState found = simulation.state();
  for (std::size_t atom = 0; atom < found.velocities.size(); ++atom) {
    EXPECT_NEAR(found.velocities[atom][0], expected.last.velocities[atom][0], 2e-3);
  }
}

TEST_P(Library, StepsAreThoseOfARunHoweverTheyAreCut) {
  if (compilesSlowly()) GTEST_SKIP();
  System system = readTpr(sourcePath(kExample));
  system.parameters.stepCount = 30;
  const State expected = run(system).last;

  EngineOptions timed = options();
  timed.timeStages = true;
  Simulation simulation(Model::fromTpr(sourcePath(kExample)), timed);
  const std::int64_t first = simulation.state().step;
  int asked = 0;
  simulation.step(1'000'000, [&] { return ++asked > 3; });
  const std::int64_t done = simulation.state().step - first;
  ASSERT_TRUE(done >= 3 && done < 30) << done;
  simulation.step(30 - done);
  EXPECT_TRUE(simulation.state().positions == expected.positions);
  EXPECT_GE(simulation.timings().at("Update, constraints").calls, 30);
  EXPECT_GT(simulation.timings().at("Update, constraints").seconds, 0);
}

TEST_P(Library, SimulationNeedsANewStateAfterABlowUp) {
  if (compilesSlowly()) GTEST_SKIP();
  const Model model = Model::fromArrays(arraysOf(nonbondedSystem(kReactionField)));
  Simulation simulation(model, options());
  SimulationState state = model.start();
  state.velocities[5][0] = kNan;
  EXPECT_TRUE(contains(refusalOf([&] { simulation.setState(state); }), "velocities[5]"));
  EXPECT_TRUE(contains(refusalOf([&] { simulation.step(-1); }), "count"));
  state = model.start();
  state.positions[0] = state.positions.back();
  simulation.setState(state);
  EXPECT_TRUE(contains(errorOf([&] { simulation.step(5); }), "unstable"));
  EXPECT_TRUE(contains(errorOf([&] { simulation.step(5); }), "needs a new state"));
  EXPECT_EQ(simulation.state().step, 0);
  simulation.setState(model.start());
  simulation.step(1);
  EXPECT_EQ(simulation.state().step, 1);
}

TEST(LibraryArguments, AreRefusedByName) {
  const ModelArrays sound = arraysOf(systemForArrays({.waters = 3}));
  const auto expectRefusal = [&](const std::string& start, void (*spoil)(ModelArrays&)) {
    ModelArrays arrays = sound;
    spoil(arrays);
    EXPECT_EQ(refusalOf([&] { static_cast<void>(Model::fromArrays(arrays)); }).substr(0, start.size()), start);
  };
  expectRefusal("positions is empty", [](ModelArrays& a) { a.positions.clear(); });
  expectRefusal("positions[2]", [](ModelArrays& a) { a.positions[2][2] = 1e20F; });
  expectRefusal("velocities has", [](ModelArrays& a) { a.velocities.pop_back(); });
  expectRefusal("box must", [](ModelArrays& a) { a.box[0][1] = 0.1; });
  expectRefusal("box: ", [](ModelArrays& a) { a.cutoff = 2; });
  expectRefusal("masses[1]", [](ModelArrays& a) { a.masses[1] = 0; });
  expectRefusal("charges[3]", [](ModelArrays& a) { a.charges[3] = kNan; });
  expectRefusal("types[0]", [](ModelArrays& a) { a.types[0] = 1000; });
  expectRefusal("c6 must be a square", [](ModelArrays& a) { a.c6.pop_back(); });
  expectRefusal("c12 is not symmetric", [](ModelArrays& a) { a.c12[1] += 1; });
  expectRefusal("exclusions: row 0 has atom -1", [](ModelArrays& a) { a.exclusions[0][0] = -1; });
  expectRefusal("terms has the kind 'spring'", [](ModelArrays& a) { a.terms[0].kind = "spring"; });
  expectRefusal("terms['bond'] needs", [](ModelArrays& a) { a.terms[0].parameters.pop_back(); });
  expectRefusal("terms['angle']: row 0", [](ModelArrays& a) { a.terms[1].atoms[0] = a.terms[1].atoms[2]; });
  expectRefusal("terms['settle']: the distances", [](ModelArrays& a) { a.terms.back().parameters[1] = 1; });
  expectRefusal("electrostatics", [](ModelArrays& a) { a.electrostatics = "ewald"; });
  expectRefusal("meshSpacing", [](ModelArrays& a) { a.meshSpacing = 1e-30; });
  expectRefusal("timeStep", [](ModelArrays& a) { a.timeStep = 0; });
  expectRefusal("temperature", [](ModelArrays& a) { a.temperature = -1; });

  const Model model = Model::fromArrays(sound);
  EXPECT_TRUE(contains(refusalOf([&] { ForceCalculator(model, {.backend = "abacus"}); }), "backend: "));
  EXPECT_TRUE(contains(refusalOf([&] { Simulation(model, {.threads = -1}); }), "threads"));
  EXPECT_TRUE(contains(refusalOf([&] { Simulation(model, {.backend = "opencl", .gpu = 99}); }), "gpu: "));
  const Model meshless = Model::fromArrays(arraysOf(systemForArrays(kReactionField)));
  EXPECT_FALSE(meshless.ewaldSplit());
  EXPECT_TRUE(contains(refusalOf([&] { ForceCalculator(meshless, {}, ForcePart::kMesh); }), "part cannot be the mesh"));
  const Model perturbed = Model::fromTpr(sourcePath("tests/data/ethanol/state1.tpr"));
  EXPECT_TRUE(contains(refusalOf([&] { ForceCalculator(perturbed, {}, ForcePart::kPairs); }), "free energy"));
}

}  // namespace
}  // namespace brisk::test
