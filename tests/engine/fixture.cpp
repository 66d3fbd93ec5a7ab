#include "engine/fixture.hpp"

#include <format>
#include <map>
#include <sstream>

#include "engine/dynamics.hpp"
#include "engine/support.hpp"
#include "model/error.hpp"

namespace brisk::test {
namespace {

Device& deviceOf(const std::string& backend) {
  // Never destroyed: a driver may have shut down before static objects are.
  static auto& devices = *new std::map<std::string, std::unique_ptr<Device>>;
  std::unique_ptr<Device>& device = devices[backend];
  if (!device) device = openDevice({.backend = backend});
  return *device;
}

/// Keeps the larger magnitude, or a NaN.
void keepWorst(double& worst, double value) {
  if (std::isnan(value) || std::abs(value) > worst) worst = std::abs(value);
}

}  // namespace

std::vector<std::string> backends() {
  const char* given = std::getenv("BRISK_TEST_BACKENDS");
  const auto hasCuda = [] { return errorOf([] { deviceOf("cuda"); }).empty(); };
  std::istringstream list(given != nullptr ? given : hasCuda() ? "cpu,opencl,cuda" : "cpu,opencl");
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

Trajectory simulate(Device& device, const System& system, const RunControl& control) {
  requireSupported(system);
  Trajectory trajectory;
  const Schedule schedule(system.parameters);
  Dynamics dynamics(device, system, schedule,
                    {.tuneMesh = control.tuneMesh, .split = control.split, .ranks = control.ranks},
                    {.energies = [&](const Observables& observables) { trajectory.energies.push_back(observables); },
                     .frame = [&](State state) { trajectory.frames.push_back(std::move(state)); },
                     .note = [&](std::string_view text) { trajectory.notes += text; }});
  while (!dynamics.finished()) dynamics.advance(dynamics.step() + control.stepsPerCall - 1);
  trajectory.last = dynamics.lastState();
  return trajectory;
}

Deviation deviation(const reference::Result& found, const reference::Result& expected) {
  const auto atoms = static_cast<double>(expected.forces.size());
  Deviation result;
  double squares = 0;
  for (std::size_t i = 0; i < expected.forces.size(); ++i) {
    const double error = reference::norm(found.forces.at(i) - expected.forces[i]);
    result.force += error * error;
    keepWorst(result.worstForce, error);
    squares += reference::dot(expected.forces[i], expected.forces[i]);
  }
  result.force = std::sqrt(result.force / squares);
  result.worstForce /= std::sqrt(squares / atoms);

  const PotentialEnergy &a = found.energy, &b = expected.energy;
  for (const Term term : allOf<Term>()) keepWorst(result.energy, a.listed[term] - b.listed[term]);
  keepWorst(result.energy, a.pairCoulomb - b.pairCoulomb);
  keepWorst(result.energy, a.lennardJones + a.lennardJonesReciprocal - b.lennardJones);
  keepWorst(result.energy, a.dispersionCorrection - b.dispersionCorrection);
  keepWorst(result.energy, a.coulomb + a.coulombReciprocal - b.coulomb - b.coulombReciprocal);
  result.energy /= atoms;
  for (int d = 0; d < 3; ++d) {
    for (const double element : found.virial[d] - expected.virial[d]) keepWorst(result.virial, element / atoms);
  }
  return result;
}

testing::AssertionResult within(const Deviation& found, const Deviation& limit) {
  const bool holds = found.force <= limit.force && found.worstForce <= limit.worstForce &&
                     found.energy <= limit.energy && found.virial <= limit.virial;
  const auto text = [](const Deviation& d) {
    return std::format("force {:.2e}, worst force {:.2e}, energy {:.2e}, virial {:.2e}", d.force, d.worstForce,
                       d.energy, d.virial);
  };
  return testing::AssertionResult(holds) << "\ndeviation: " << text(found) << "\nlimit:     " << text(limit) << "\n";
}

reference::Result resultOf(const std::vector<AtomVector>& forces, const Observables& observables) {
  reference::Result result(forces.size());
  std::ranges::transform(forces, result.forces.begin(), reference::toDouble);
  result.energy = observables.potential;
  result.virial = observables.virial;
  return result;
}

// The second of two steps counts, so that a mesh that is not cleared shows.
reference::Result meshAlone(Device& device, const System& system, const MeshPlan& plan) {
  StageTimers timers(device, false);
  Atoms atoms(device, system);
  MeshForces mesh(device, atoms, plan.grid, potentialOf(plan.split), system.state.box);
  for (const bool first : {true, false}) {
    device.order(Queue::kMesh, Queue::kMain);
    mesh.enqueue(chargesOf(system), first, !first, timers);
    device.order(Queue::kMain, Queue::kMesh);
    atoms.saveForces();
    atoms.clearForces();
  }
  const std::vector<double> sums = atoms.takeSums();
  const double* v = &sums[kernels::kSumVirial];
  Observables observables;
  observables.potential.coulombReciprocal = sums[kernels::kSumMesh];
  observables.virial = {{{v[0], v[1], v[3]}, {v[1], v[2], v[4]}, {v[3], v[4], v[5]}}};
  return resultOf(atoms.downloadForces(), observables);
}

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

testing::AssertionResult contains(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.contains(part)) << "looked for '" << part << "' in:\n" << text;
}

void removeTerms(System& system, const std::function<bool(Term)>& removed) {
  for (MoleculeType& type : system.topology.moleculeTypes) {
    for (const Term term : allOf<Term>()) {
      if (removed(term)) type.interactions[term] = {};
    }
  }
}

void addInteraction(System& system, Term term, const std::vector<int>& atoms, const TermParameters::Values& values) {
  InteractionList& list = system.topology.moleculeTypes[0].interactions[term];
  list.atoms.append_range(atoms);
  list.parameters.push_back(static_cast<int>(system.topology.termParameters.size()));
  system.topology.termParameters.push_back({values, values});
}

void addSite(System& system, Term term, const std::vector<int>& atoms, const TermParameters::Values& values) {
  addInteraction(system, term, atoms, values);
  Atom& site = system.topology.moleculeTypes[0].atoms[atoms[0]];
  site.mass = 0;
  site.kind = ParticleKind::kVirtualSite;
}

System nonbondedSystem(const reference::SystemRecipe& recipe) {
  System system = reference::randomSystem(recipe);
  removeTerms(system, [](Term) { return true; });
  system.parameters.temperatureCoupling.groups[0].degreesOfFreedom = 3.0 * system.topology.atomCount;
  return system;
}

System bareChain() {
  System system = nonbondedSystem(
      {.waters = 0, .ionPairs = 0, .chains = 1, .boxLength = 3, .electrostatics = CoulombMethod::kCutoff});
  system.parameters.electrostatics.dielectric = 0;
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  return system;
}

void addThermostat(System& system, double temperature, double couplingTime, int interval) {
  TemperatureCoupling& coupling = system.parameters.temperatureCoupling;
  coupling.thermostat = Thermostat::kVelocityRescale;
  coupling.interval = interval;
  coupling.groups[0].referenceTemperature = temperature;
  coupling.groups[0].couplingTime = couplingTime;
}

void addBarostat(System& system, double pressure, double compressibility, double couplingTime, int interval) {
  system.parameters.temperatureCoupling.ensemble = EnsembleTemperature::kConstant;
  system.parameters.temperatureCoupling.ensembleTemperature = 300;
  PressureCoupling& coupling = system.parameters.pressureCoupling;
  coupling.barostat = Barostat::kCellRescale;
  coupling.interval = interval;
  coupling.couplingTime = couplingTime;
  for (int d = 0; d < 3; ++d) {
    coupling.referencePressure[d][d] = pressure;
    coupling.compressibility[d][d] = compressibility;
  }
}

Device& BackendTest::device() { return deviceOf(GetParam()); }

reference::Result BackendTest::evaluate(System system, const RunControl& control) {
  removeTerms(system, [](Term term) { return term == Term::kConstraint || term == Term::kSettle; });
  system.parameters.stepCount = 0;
  system.parameters.output.forces = 1;
  const Trajectory trajectory = run(system, control);
  return resultOf(trajectory.frames.at(0).forces, trajectory.energies.at(0));
}

}  // namespace brisk::test
