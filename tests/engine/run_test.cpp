// What a run promises besides its physics: the same bits, recovery from too little room, and clear failures.

#include <hwy/targets.h>

#include "engine/fixture.hpp"
#include "engine/restart.hpp"
#include "engine/support.hpp"
#include "formats/run_output.hpp"
#include "support/files.hpp"

namespace brisk::test {
namespace {

using reference::randomSystem;
using reference::toDouble;
using reference::toFloat;

class Runs : public BackendTest {};
ON_EVERY_BACKEND(Runs);

/// Has every kind of force and of coupling, and passes step 1000, at which every backend takes a snapshot.
System busySystem(int waters, double boxLength) {
  System system = randomSystem({.waters = waters, .boxLength = boxLength});
  RunParameters& parameters = system.parameters;
  parameters.firstStep = 967;
  parameters.stepCount = 70;
  parameters.output = {.energy = 20, .energyCalculation = 10, .compressedPositions = 20};
  parameters.motionRemoval = {MotionRemovalMode::kLinear, 15};
  addThermostat(system, 300, 0.1, 4);
  addBarostat(system, 1, 4.5e-5, 2, 6);
  return system;
}

void expectSameEnd(const Trajectory& a, const Trajectory& b) {
  EXPECT_EQ(a.last.box, b.last.box);
  EXPECT_TRUE(a.last.positions == b.last.positions);
  EXPECT_TRUE(a.last.velocities == b.last.velocities);
  EXPECT_EQ(a.energies.back().potential.total(), b.energies.back().potential.total());
  EXPECT_EQ(a.energies.back().pressure, b.energies.back().pressure);
  EXPECT_EQ(a.energies.back().couplingEnergy, b.energies.back().couplingEnergy);
}

/// The bytes of the xtc and edr files.
std::array<std::string, 2> filesOf(Device& device, const System& system) {
  const ScratchFolder folder;
  RunOutput output(system, {{{folder / "md.log", folder / "md.edr", folder / "md.xtc", folder / "md.trr"}}}, {});
  Dynamics dynamics(device, system, output.schedule(), {},
                    {.energies = [&](const Observables& observables) { output.record(observables); },
                     .frame = [&](State state) { output.record(std::move(state)); },
                     .note = [](std::string_view) {}});
  while (!dynamics.finished()) dynamics.advance(Schedule::kEndless);
  output.finish({}, {system.parameters.stepCount, 1, 1});
  return {readFile(folder / "md.xtc"), readFile(folder / "md.edr")};
}

TEST_P(Runs, TwoWriteTheSameBytes) {
  const System system = busySystem(80, 2.1);
  const auto first = filesOf(device(), system);
  EXPECT_GT(first[0].size(), 3000U);
  EXPECT_TRUE(first == filesOf(device(), system));
}

TEST(CpuRuns, ThreadCountChangesNoBit) {
  const System system = busySystem(300, 3);
  const auto runOn = [&](int threads) {
    return simulate(*openDevice({.backend = "cpu", .threads = threads}), system, {.tuneMesh = true});
  };
  const Trajectory alone = runOn(1);
  for (const int threads : {2, 5}) expectSameEnd(alone, runOn(threads));
}

// The other tests run the processor's best instruction set only.
TEST(CpuRuns, EveryInstructionSetGivesTheSameForces) {
  System system = busySystem(300, 3);
  system.parameters.stepCount = 4;
  system.parameters.output = {.energyCalculation = 1000, .forces = 1};
  const auto lastStep = [&](std::int64_t target) {
    hwy::SetSupportedTargetsForTest(target);
    const Trajectory found = simulate(*openDevice({.backend = "cpu", .threads = 2}), system);
    hwy::SetSupportedTargetsForTest(0);
    return resultOf(found.frames.back().forces, found.energies.back());
  };
  const reference::Result best = lastStep(0);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    EXPECT_TRUE(within(deviation(lastStep(target), best), kRounding)) << hwy::TargetName(target);
  }
}

TEST_P(Runs, OutputAndTheCutIntoCallsChangeNoBit) {
  System system = busySystem(80, 2.1);
  system.parameters.output = {};
  const Trajectory quiet = run(system);
  for (const int steps : {1, 7}) expectSameEnd(quiet, run(system, {.stepsPerCall = steps}));

  system.parameters.output = {.energyCalculation = 1, .positions = 3, .velocities = 3, .forces = 5};
  const Trajectory talkative = run(system);
  expectSameEnd(quiet, talkative);

  // A last step is like any other, and a frame has the box from before its step's scaling.
  system.parameters.output = {};
  system.parameters.stepCount = 1008 - system.parameters.firstStep;
  const State shorter = run(system).last;
  const auto frame = std::ranges::find(talkative.frames, 1008, &State::step);
  ASSERT_NE(frame, talkative.frames.end());
  EXPECT_TRUE(frame->positions == shorter.positions);
  EXPECT_EQ(frame->box, talkative.energies.at(system.parameters.stepCount).box);
}

// Weak like charges on a lattice fly towards its centre, until they are 20 times as dense as the lists were planned
// for.
TEST_P(Runs, ListsThatOverflowGrowAndTheStepsAreRedone) {
  constexpr int kSide = 7, kSteps = 60;
  System system = nonbondedSystem({.waters = 0,
                                   .ionPairs = 0,
                                   .netCharge = kSide * kSide * kSide,
                                   .chains = 0,
                                   .boxLength = 6,
                                   .electrostatics = CoulombMethod::kCutoff});
  RunParameters& parameters = system.parameters;
  for (int atom = 0; atom < system.topology.atomCount; ++atom) {
    const std::array point{atom % kSide, atom / kSide % kSide, atom / kSide / kSide};
    const Vector place =
        0.7 * Vector{point[0] - 3.0, point[1] - 3.0, point[2] - 3.0} + 0.1 * toDouble(system.state.velocities[atom]);
    system.state.positions[atom] = toFloat(place);
    system.state.velocities[atom] = toFloat(-0.65 / (kSteps * parameters.timeStep) * place);
  }
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  parameters.electrostatics.dielectric = 25;
  parameters.stepCount = kSteps;
  parameters.output = {.energyCalculation = 10, .positions = 20, .forces = 20};
  const Trajectory trajectory = run(system);

  ASSERT_EQ(trajectory.frames.size(), 4U);
  ASSERT_EQ(trajectory.energies.size(), 7U);
  for (const State& frame : {trajectory.frames[2], trajectory.frames[3]}) {
    const Observables& observables = trajectory.energies.at(frame.step / 10);
    ASSERT_EQ(observables.step, frame.step);
    const reference::Result expected = reference::evaluate({system, frame});
    EXPECT_TRUE(within(deviation(resultOf(frame.forces, observables), expected), kRounding));
  }
  expectSameEnd(trajectory, run(system, {.stepsPerCall = 9}));
}

/// A run that is stopped at each of these steps, and taken up from its state there with the system as `change` leaves
/// it.
Trajectory inParts(Device& device, const System& input, const std::vector<std::int64_t>& stops,
                   const RunControl& control, const std::function<void(System&, RunState&)>& change = {}) {
  Trajectory trajectory;
  const DynamicsListener listener{
      .energies = [&](const Observables& observables) { trajectory.energies.push_back(observables); },
      .frame = [&](State state) { trajectory.frames.push_back(std::move(state)); },
      .note = [](std::string_view) {}};
  std::optional<RunState> state;
  for (std::size_t part = 0; part <= stops.size(); ++part) {
    System system = input;
    Schedule schedule(system.parameters);
    if (state && change) change(system, *state);
    if (state) schedule.resumeAt(state->atoms.step);
    const std::unique_ptr<Dynamics> dynamics =
        startDynamics(device, system, schedule, {control.tuneMesh}, listener, state ? &*state : nullptr,
                      [&](const std::string& text) { trajectory.notes += text; });
    const std::int64_t end = part < stops.size() ? stops[part] : schedule.lastStep() + 1;
    while (dynamics->step() < end) dynamics->advance(end - 1);
    if (part < stops.size()) state = dynamics->runState();
    if (dynamics->finished()) trajectory.last = dynamics->lastState();
  }
  return trajectory;
}

// The stops are before, at and after a snapshot, and right after steps that couple.
TEST_P(Runs, OneThatIsTakenUpAgainGivesTheSameBits) {
  System system = busySystem(80, 2.1);
  for (const Integrator integrator : {Integrator::kLeapFrog, Integrator::kVelocityVerlet}) {
    if (integrator != Integrator::kLeapFrog && compilesSlowly()) break;
    system.parameters.integrator = integrator;
    const RunControl control{.tuneMesh = !compilesSlowly()};
    const Trajectory whole = run(system, control), parts = inParts(device(), system, {973, 1000, 1009}, control);
    expectSameEnd(whole, parts);
    EXPECT_EQ(whole.energies.size(), parts.energies.size());
    EXPECT_EQ(whole.frames.size(), parts.frames.size());
    EXPECT_FALSE(contains(parts.notes, "not bit for bit"));
  }
}

TEST(CpuRuns, OneThatWasPlannedAgainIsTakenUpWithThatPlan) {
  const std::unique_ptr<Device> device = openDevice({.backend = "cpu", .threads = 1});
  System system = busySystem(80, 2.4);
  addBarostat(system, 3000, 4.5e-4, 1, 2);
  const Trajectory whole = simulate(*device, system, {.tuneMesh = true});
  ASSERT_TRUE(contains(whole.notes, "Plan at step 1000"));
  expectSameEnd(whole, inParts(*device, system, {1013}, {.tuneMesh = true}));
}

// Rounding the positions to 1e-7 nm changes the energies by some 1e-3 kJ/mol at first. A thermostat or piston that
// acted twice, or not at all, would change them by several kJ/mol.
TEST(CpuRuns, OneThatCannotRepeatItsStepsGoesOnFromTheRoundedState) {
  const std::unique_ptr<Device> device = openDevice({.backend = "cpu", .threads = 1});
  System system = busySystem(80, 2.1);
  system.parameters.motionRemoval = {};
  system.parameters.stepCount = 25;
  for (const bool inertia : {false, true}) {
    if (inertia) system.parameters.temperatureCoupling.thermostat = Thermostat::kNoseHoover;
    if (inertia) system.parameters.pressureCoupling.barostat = Barostat::kParrinelloRahman;
    const Observables whole = simulate(*device, system).energies.back();
    const std::vector<std::pair<std::string, std::function<void(System&, RunState&)>>> changes{
        {"GROMACS wrote", [](System&, RunState& state) { state.exact.reset(); }},
        {"is of another", [](System&, RunState& state) { state.exact->engine = "another"; }},
        {"do not repeat", [](System&, RunState& state) { state.exact->snapshotVelocities[0][0] += 1; }}};
    for (const auto& [reason, change] : changes) {
      // Cell rescaling changes the velocities after the thermostat has seen them, so that stop avoids its steps.
      const Trajectory parts = inParts(*device, system, {inertia ? 985 : 981}, {}, change);
      EXPECT_TRUE(contains(parts.notes, reason));
      const Observables& last = parts.energies.back();
      EXPECT_NEAR(last.potential.total(), whole.potential.total(), 0.1);
      EXPECT_NEAR(last.couplingEnergy, whole.couplingEnergy, 0.1);
      EXPECT_NEAR(last.temperatures[0], whole.temperatures[0], 0.01);
      EXPECT_NEAR(last.box[0][0], whole.box[0][0], 1e-6);
    }
  }
}

TEST_P(Runs, BlowUpEndsInAnErrorAndReportsNothingThatIsNotFinite) {
  const System stable = randomSystem({.waters = 60, .boxLength = 2, .electrostatics = CoulombMethod::kCutoff});
  const std::vector<std::pair<std::string, std::function<void(System&)>>> faults{
      {"time step of 20 fs is too long", [](System& s) { s.parameters.timeStep = 0.02; }},
      {"0.000 nm apart. Minimise", [](System& s) { s.state.positions.back() = s.state.positions.front(); }},
      {"At step 0, atom 234 (CL of residue CL", [](System& s) { s.state.velocities.back() = {1e4, 0, 0}; }},
      {"barostat", [](System& s) { addBarostat(s, 1e6, 1e-3, 0.1, 1); }},
      {"collapse",
       [](System& s) {
         // Nothing resists, so no force and no speed shows that the box collapses.
         removeTerms(s, [](Term) { return true; });
         std::ranges::fill(s.topology.lennardJones, LennardJones{});
         s.parameters.electrostatics.dielectric = 0;
         s.state.velocities.clear();
         addBarostat(s, 1e4, 1e-3, 0.1, 1);
       }},
      {"constraints", [](System& s) { s.state.positions[49] = s.state.positions[50] = s.state.positions[48]; }},
      {"time step of 200 fs is too long", [](System& s) {
         s.parameters.timeStep = 0.2;
         s.parameters.constraints.continuation = false;
       }}};
  for (const auto& [message, fault] : faults) {
    System system = stable;
    system.parameters.stepCount = 60;
    system.parameters.output.energyCalculation = 1;
    system.parameters.constraints.continuation = message != "constraints";
    fault(system);
    const Schedule schedule(system.parameters);
    const auto finite = [](const Observables& o) {
      EXPECT_TRUE(std::isfinite(o.potential.total() + o.pressure[0][0]));
    };
    const std::string error = errorOf([&] {
      Dynamics dynamics(device(), system, schedule, {},
                        {.energies = finite, .frame = [](const State&) {}, .note = [](std::string_view) {}});
      dynamics.advance(0);
      while (!dynamics.finished()) dynamics.advance(Schedule::kEndless);
    });
    EXPECT_TRUE(contains(error, message));
  }
}

TEST_P(Runs, ThreeAtomsAreEnough) {
  System system = randomSystem({.waters = 1, .ionPairs = 0, .chains = 0});
  system.parameters.stepCount = 100;
  const Trajectory trajectory = run(system, {.tuneMesh = true});
  // The molecule meets only its images, with about 0.02 kJ/mol. The mesh errs by some 0.003 kJ/mol an atom.
  const Observables &first = trajectory.energies.front(), &last = trajectory.energies.back();
  EXPECT_NEAR(last.potential.total(), reference::evaluate({system, trajectory.last}).energy.total(), 0.01);
  EXPECT_NEAR(last.temperatures[0] / first.temperatures[0], 1, 0.01);
}

TEST(Support, OneMessageNamesEveryUnsupportedSetting) {
  System system = randomSystem({.waters = 5});
  EXPECT_EQ(errorOf([&] { requireSupported(system); }), "");
  RunParameters& parameters = system.parameters;
  parameters.integrator = Integrator::kMimic;
  parameters.periodicity = Periodicity::kScrew;
  parameters.temperatureCoupling.thermostat = Thermostat::kAndersen;
  parameters.pressureCoupling.barostat = Barostat::kMttk;
  parameters.otherFeatures = {"awh"};
  Interactions& interactions = system.topology.moleculeTypes[0].interactions;
  interactions[Term::kTholePolarization] = interactions[Term::kProperDihedral];
  const std::string error = errorOf([&] { requireSupported(system); });
  for (const std::string_view part : {name(Integrator::kMimic),
                                      name(Periodicity::kScrew),
                                      name(Thermostat::kAndersen),
                                      name(Barostat::kMttk),
                                      info(Term::kTholePolarization).name,
                                      {"awh"}}) {
    EXPECT_TRUE(contains(error, std::string(part)));
  }
}

TEST(Support, RefusesABoxShorterThanTwoCutoffs) {
  const System system = randomSystem({.waters = 5, .boxLength = 1.4, .triclinic = false});
  EXPECT_TRUE(contains(errorOf([&] { requireSupported(system); }), "too small for the cut-off"));
}

}  // namespace
}  // namespace brisk::test
