// Free energy. The expected Hamiltonian is made of the two end states, and of soft cores as their papers state them.
// Its derivatives are finite differences.

#include <numeric>

#include "engine/measures.hpp"
#include "engine/support.hpp"
#include "formats/lambda_tables.hpp"
#include "reference/molecules.hpp"

namespace brisk::test {
namespace {

using enum LambdaComponent;
using reference::Configuration;
using reference::norm;
using reference::Result;
using Values = TermParameters::Values;

class FreeEnergies : public BackendTest {};
ON_EVERY_BACKEND(FreeEnergies);

/// Runs at the second of three states, which differ in every component.
void switchOn(System& system) {
  FreeEnergy& settings = system.parameters.freeEnergy;
  settings.enabled = true;
  settings.states = {{}, {{0, 0.2, 0.3, 0.55, 0.4, 0.7}}, {{1, 1, 1, 1, 1, 1}}};
  settings.initialState = settings.outputInterval = 1;
}

/// Atoms of the chains vanish, change their type, or only their charge. The cations lose theirs, so state B is charged.
System morphing(CoulombMethod method) {
  System system = reference::randomSystem({.waters = 60, .boxLength = 2, .scattered = true, .electrostatics = method});
  removeTerms(system, [](Term term) { return term != Term::kPair; });
  switchOn(system);
  std::vector<Atom>& chain = system.topology.moleculeTypes[0].atoms;
  for (int atom = 0; atom < 12; ++atom) {
    chain[atom].chargeB = atom < 6 ? 0 : 0.3 - chain[atom].charge;
    if (atom < 9) chain[atom].typeB = atom < 6 ? reference::kWaterHydrogen : reference::kChainHydrogen;
  }
  system.topology.moleculeTypes[2].atoms[0].chargeB = 0;
  const InteractionList& pairs = system.topology.moleculeTypes[0].interactions[Term::kPair];
  for (std::size_t n = 0; n < pairs.size(); ++n) {
    if (pairs.atomsOf(n)[0] < 6) system.topology.termParameters[pairs.parameters[n]].b = {};
  }
  return system;
}

System endState(System system, int state) {
  system.parameters.freeEnergy = {};
  if (state == 0) return system;
  for (MoleculeType& type : system.topology.moleculeTypes) {
    for (Atom& atom : type.atoms) std::tie(atom.charge, atom.type) = std::tie(atom.chargeB, atom.typeB);
  }
  for (TermParameters& parameters : system.topology.termParameters) parameters.a = parameters.b;
  return system;
}

Result scaled(double weight, Result result) {
  for (Vector& force : result.forces) force = weight * force;
  for (Vector& row : result.virial) row = weight * row;
  const double energy = weight * result.energy.total();
  result.energy = {.coulomb = energy};
  return result;
}

struct Evaluation {
  Result result;
  Observables observables;
};

Evaluation evaluateFully(Device& device, System system, const RunControl& control = {}) {
  system.parameters.output.forces = 1;
  const Trajectory trajectory = simulate(device, system, control);
  return {resultOf(trajectory.frames.at(0).forces, trajectory.energies.at(0)), trajectory.energies.at(0)};
}

/// Compares forces, virial, energy, derivatives and differences. `slack` is for the last two, in kJ/mol.
void expectHamiltonian(const Evaluation& found, const FreeEnergy& settings,
                       const std::function<Result(const Lambdas&)>& hamiltonian, const Deviation& limit, double slack) {
  const Lambdas& own = settings.states[settings.initialState];
  const Result expected = hamiltonian(own);
  EXPECT_TRUE(within(deviation(scaled(1, found.result), scaled(1, expected)), limit));
  const auto expectClose = [&](double value, double exact) {
    EXPECT_NEAR(value, exact, slack + 2e-5 * std::abs(exact));
  };
  for (const LambdaComponent component : {kCoulomb, kLennardJones, kBonded, kRestraint}) {
    SCOPED_TRACE(name(component));
    constexpr double kStep = 1e-5;
    Lambdas ahead = own, behind = own;
    ahead[component] += kStep;
    behind[component] -= kStep;
    expectClose(found.observables.derivatives[component],
                (hamiltonian(ahead).energy.total() - hamiltonian(behind).energy.total()) / (2 * kStep));
  }
  ASSERT_EQ(found.observables.energyDifferences.size(), settings.states.size());
  for (std::size_t state = 0; state < settings.states.size(); ++state) {
    expectClose(found.observables.energyDifferences[state],
                hamiltonian(settings.states[state]).energy.total() - expected.energy.total());
  }
}

/// What the soft core adds to one pair.
struct Softener {
  using Potential = std::function<double(double)>;

  static double parabola(const Potential& v, double r0, double r) {
    const double h = 3e-4 * r0, slope = (v(r0 + h) - v(r0 - h)) / (2 * h);
    const double curvature = (v(r0 + h) - 2 * v(r0) + v(r0 - h)) / (h * h);
    return r < r0 ? v(r0) + slope * (r - r0) + curvature * std::pow(r - r0, 2) / 2 : v(r);
  }

  [[nodiscard]] double at(double r, const Lambdas& lambdas) const {
    if (parameters[0].c12 > 0 && parameters[1].c12 > 0) return 0;
    const SoftCore& core = run.freeEnergy.softCore;
    const bool gapsys = core.function == SoftCoreFunction::kGapsys;
    double gain = 0;
    for (const int state : {0, 1}) {
      const LennardJones pair = parameters.at(state);
      const double given = std::pow(gapsys ? core.gapsysSigma : core.sigma, 6);
      const double sigma6 = pair.c6 > 0 ? std::max(pair.c12 / pair.c6, gapsys ? 0 : given) : given;
      const auto add = [&](LambdaComponent component, const Potential& v, double reach) {
        const double absence = state == 0 ? lambdas[component] : 1 - lambdas[component];
        const double distance =
            std::pow(core.alpha * sigma6 * std::pow(absence, core.lambdaPower) + std::pow(r, 6), 1.0 / 6);
        gain += (1 - absence) * ((gapsys ? parabola(v, reach * std::pow(absence, 1.0 / 6), r) : v(distance)) - v(r));
      };
      add(
          kCoulomb, [&](double x) { return reference::kCoulombConstant * charges.at(state) / x; },
          core.gapsysCoulombScale * (1 + std::abs(charges.at(state))));
      add(
          kLennardJones,
          [&](double x) {
            if (isListed) return pair.c12 / std::pow(x, 12) - pair.c6 / std::pow(x, 6);
            return x < run.lennardJones.cutoff ? reference::lennardJonesPair(run.lennardJones, pair, x).energy : 0;
          },
          core.gapsysLennardJonesScale * std::pow(26.0 / 7 * sigma6, 1.0 / 6));
    }
    return gain;
  }

  const RunParameters& run;
  bool isListed;
  std::array<double, 2> charges;
  std::array<LennardJones, 2> parameters;
};

Result softCores(const System& system, const Lambdas& lambdas) {
  const Topology& topology = system.topology;
  const Configuration configuration(system);
  const reference::Lattice lattice(configuration.box);
  Result result(topology.atomCount);
  const auto add = [&](int i, int j, double chargeScale, const TermParameters* listed) {
    const Atom &a = topology.atom(i), &b = topology.atom(j);
    const auto changes = [](const Atom& atom) { return atom.charge != atom.chargeB || atom.type != atom.typeB; };
    if (!changes(a) && !changes(b)) return;
    Softener pair{system.parameters,
                  listed != nullptr,
                  {chargeScale * a.charge * b.charge, chargeScale * a.chargeB * b.chargeB},
                  {topology.pair(a.type, b.type), topology.pair(a.typeB, b.typeB)}};
    if (listed != nullptr) pair.parameters = {{{listed->a[0], listed->a[1]}, {listed->b[0], listed->b[1]}}};
    const Vector r = lattice.nearestImage(configuration.positions[i] - configuration.positions[j]);
    if (listed == nullptr && norm(r) >= system.parameters.electrostatics.cutoff) return;
    const Vector force =
        (pair.at(norm(r) - 1e-7, lambdas) - pair.at(norm(r) + 1e-7, lambdas)) / 2e-7 * reference::unit(r);
    result.addForce(i, r, force);
    result.addForce(j, {}, -1 * force);
    result.energy.coulomb += pair.at(norm(r), lambdas);
  };
  topology.forEachMolecule([&](const MoleculeType& type, int first) {
    for (int i = 0; i < type.atomCount(); ++i) {
      for (int j = first + i + 1; j < topology.atomCount; ++j) {
        if (!std::ranges::contains(type.exclusions.of(i), j - first)) add(first + i, j, 1, nullptr);
      }
    }
  });
  topology.forEachInteraction(Term::kPair, [&](std::span<const int> atoms, int parameters) {
    add(atoms[0], atoms[1], topology.pairChargeScale, &topology.termParameters[parameters]);
  });
  return result;
}

/// The hard-core Hamiltonian. `coulombOf` gives all electrostatics of a system without Lennard-Jones.
std::function<Result(const Lambdas&)> mixtureOf(const System& system, const std::function<Result(System)>& coulombOf) {
  std::vector<Result> parts;
  for (const int state : {0, 1}) {
    System charged = endState(system, state), uncharged = charged;
    std::ranges::fill(charged.topology.lennardJones, LennardJones{});
    std::ranges::fill(charged.topology.termParameters, TermParameters{});
    uncharged.parameters.electrostatics.dielectric = 0;
    parts.push_back(coulombOf(charged));
    Result& rest = parts.emplace_back(reference::lennardJones(uncharged) + reference::listed(uncharged));
    const reference::Tail tail = reference::dispersionTail(uncharged);
    rest.energy.dispersionCorrection = tail.energy;
    for (int d = 0; d < 3; ++d) rest.virial[d][d] += tail.virial;
  }
  return [parts](const Lambdas& l) {
    return scaled(1 - l[kCoulomb], parts[0]) + scaled(1 - l[kLennardJones], parts[1]) + scaled(l[kCoulomb], parts[2]) +
           scaled(l[kLennardJones], parts[3]);
  };
}

Result exactly(const System& system) { return reference::evaluate(system); }

/// Derivatives are differences of sums of some 1e4 kJ/mol in single precision.
constexpr double kSlack = 5e-3;

TEST_P(FreeEnergies, HardCoresMixTheEndStates) {
  System system = morphing(CoulombMethod::kReactionField);
  system.parameters.lennardJones.dispersionCorrection = DispersionCorrection::kEnergyAndPressure;
  expectHamiltonian(evaluateFully(device(), system), system.parameters.freeEnergy, mixtureOf(system, exactly),
                    kRounding, kSlack);
}

// The mesh's own error is not at issue, so plain runs give the end states.
TEST_P(FreeEnergies, SoftCoresFollowTheirPapers) {
  System system = morphing(CoulombMethod::kPme);
  const auto hard = mixtureOf(system, [](const System& plain) { return evaluate(plain); });
  FreeEnergy& settings = system.parameters.freeEnergy;
  for (const SoftCore& core :
       {SoftCore{.alpha = 0.5, .appliesToCoulomb = true},
        SoftCore{.alpha = 0.7, .lambdaPower = 2, .sigma = 0.33, .appliesToCoulomb = true},
        SoftCore{.function = SoftCoreFunction::kGapsys, .gapsysLennardJonesScale = 1.1, .gapsysCoulombScale = 0.35}}) {
    settings.softCore = core;
    ASSERT_GT(std::abs(softCores(system, settings.states[1]).energy.total()), 0.2);
    expectHamiltonian(
        evaluateFully(device(), system), settings, [&](const Lambdas& l) { return hard(l) + softCores(system, l); },
        kRounding, kSlack);
  }
}

// Every atom is perturbed, so the planner would see no charge in the slots. Whole chains are excluded from themselves,
// which is beyond the cut-off.
TEST_P(FreeEnergies, TheDefaultSplitHoldsAgainstEwaldSums) {
  if (compilesSlowly()) GTEST_SKIP();
  System system = morphing(CoulombMethod::kPme);
  system.parameters.electrostatics.cutoff = system.parameters.lennardJones.cutoff = 0.7;
  system.parameters.mesh.size = {36, 36, 36};
  for (MoleculeType& type : system.topology.moleculeTypes) {
    type.exclusions = {{0}, {}};
    for (Atom& atom : type.atoms) {
      atom.chargeB *= 0.9;
      for (int other = 0; other < type.atomCount(); ++other) type.exclusions.atoms.push_back(other);
      type.exclusions.starts.push_back(static_cast<int>(type.exclusions.atoms.size()));
    }
  }
  const Configuration x(system);
  ASSERT_GT(norm(reference::Lattice(x.box).nearestImage(x.positions[3] - x.positions[15])), 0.7);
  ASSERT_TRUE(contains(run(system, {.tuneMesh = true}).notes, "polynomial"));
  const auto hamiltonian = mixtureOf(system, exactly);
  const Deviation given = deviation(scaled(1, evaluate(system)), hamiltonian(system.parameters.freeEnergy.states[1]));
  EXPECT_LT(given.force, 3e-3);
  expectHamiltonian(evaluateFully(device(), system, {.tuneMesh = true}), system.parameters.freeEnergy, hamiltonian,
                    {1.1 * given.force, 10 * given.force, 3e-3, 1e-2}, 0.5);
}

TEST_P(FreeEnergies, AnAbsentAtomMayLieOnAnother) {
  System system = morphing(CoulombMethod::kReactionField);
  system.parameters.freeEnergy.initialState = 2;
  system.parameters.freeEnergy.neighbours = -1;
  system.parameters.freeEnergy.softCore.alpha = 0.5;
  system.state.positions[0] = system.state.positions[60];
  const Evaluation found = evaluateFully(device(), system);
  EXPECT_TRUE(within(deviation(found.result, evaluate(endState(system, 1))), kRounding));
  EXPECT_GT(found.observables.energyDifferences.at(0), 1e15);
}

TEST_P(FreeEnergies, PairsWithinADecoupledMoleculeCountAsShortRange) {
  System system = morphing(CoulombMethod::kReactionField);
  system.parameters.freeEnergy.softCore = {.alpha = 0.5, .appliesToCoulomb = true};
  const PotentialEnergy before = evaluate(system).energy;
  addInteraction(system, Term::kNonbondedPair, {1, 15}, {0.5, -0.4, 0.3, 0});
  const PotentialEnergy after = evaluate(system).energy;
  const Configuration x(system);
  double coulomb = 0, lennardJones = 0;
  for (const int first : {0, 16, 32}) {
    const double r = norm(reference::Lattice(x.box).nearestImage(x.positions[first + 1] - x.positions[first + 15]));
    coulomb -= 0.2 * reference::kCoulombConstant / r;
    lennardJones -= 0.3 / std::pow(r, 6);
  }
  EXPECT_NEAR(after.coulomb - before.coulomb, coulomb, 1e-3);
  EXPECT_NEAR(after.lennardJones - before.lennardJones, lennardJones, 1e-3);
}

TEST_P(FreeEnergies, EnergyGroupsMixThoseOfTheEndStates) {
  if (compilesSlowly()) GTEST_SKIP();
  System system = morphing(CoulombMethod::kPme);
  AtomGroups& groups = system.topology.groups[GroupKind::kEnergy];
  groups.names = {"A", "B", "C"};
  for (int i = 0; i < system.topology.atomCount; ++i) groups.indices.push_back(i % 3);
  const auto splitOf = [&](const System& input) { return evaluateFully(device(), input).observables.groupPairs; };
  const std::vector found = splitOf(system), a = splitOf(endState(system, 0)), b = splitOf(endState(system, 1));
  const Lambdas lambdas = system.parameters.freeEnergy.states[1];
  ASSERT_EQ(found.size(), 6);
  for (std::size_t n = 0; n < found.size(); ++n) {
    for (const auto& [term, component] : {std::pair{&GroupPairEnergy::coulomb, kCoulomb},
                                          {&GroupPairEnergy::pairCoulomb, kCoulomb},
                                          {&GroupPairEnergy::lennardJones, kLennardJones},
                                          {&GroupPairEnergy::pairLennardJones, kLennardJones}}) {
      EXPECT_NEAR(found[n].*term, std::lerp(a[n].*term, b[n].*term, lambdas[component]), 0.02) << n;
    }
  }
}

System changingChain() {
  System system = bareChain();
  switchOn(system);
  return system;
}

TEST_P(FreeEnergies, BondedTermsInterpolateTheirParameters) {
  const std::vector<std::tuple<Term, Values, Values>> terms{
      {Term::kBond, {0.12, 900}, {0.2, 300}},
      {Term::kGromosBond, {0.02, 3e4}, {0.03, 1e4}},
      {Term::kMorseBond, {0.14, 30, 20}, {0.12, 10, 12}},
      {Term::kRestraintBond, {0.13, 0.16, 0.22, 900}, {0.15, 0.17, 0.19, 400}},
      {Term::kAngle, {100, 20}, {80, 30}},
      {Term::kUreyBradley, {105, 20, 0.2, 400}, {90, 5, 0.15, 900}},
      {Term::kGromosAngle, {-0.4, 30}, {0.1, 10}},
      {Term::kLinearAngle, {300, 0.3}, {100, 0.6}},
      {Term::kProperDihedral, {20, 3, 3}, {130, 1, 3}},
      {Term::kRyckaertBellemans, {1, 2, -3, 1, 2, -1}, {0, -1, 2, 3, -2, 1}},
      {Term::kImproperDihedral, {30, 4}, {50, 2}},
      {Term::kAngleRestraint, {40, 5, 2}, {70, 2, 2}},
      {Term::kAngleRestraintZ, {70, 5, 3}, {20, 1, 3}},
      {Term::kDihedralRestraint, {60, 30, 4}, {35, 10, 7}}};
  System system = changingChain();
  std::vector<LambdaComponent> components(system.topology.termParameters.size(), kBonded);
  for (const auto& [term, a, b] : terms) {
    for (const int first : {0, 2, 3, 5, 9}) {
      std::vector<int> atoms{first, first + 1, first + 4, first + 3};
      atoms.resize(info(term).atomCount);
      addInteraction(system, term, atoms, a);
      if (first != 5) system.topology.termParameters.back().b = b;
      components.push_back(term == Term::kRestraintBond || term > Term::kPair ? kRestraint : kBonded);
    }
  }
  const auto hamiltonian = [&](const Lambdas& lambdas) {
    System mixed = system;
    for (std::size_t n = 0; n < components.size(); ++n) {
      auto& [a, b] = mixed.topology.termParameters[n];
      for (std::size_t k = 0; k < a.size(); ++k) a.at(k) += lambdas[components[n]] * (b.at(k) - a.at(k));
    }
    return reference::listed(mixed);
  };
  const Evaluation found = evaluateFully(device(), system);
  EXPECT_TRUE(within(deviation(found.result, hamiltonian(system.parameters.freeEnergy.states[1])), kRounding));
  expectHamiltonian(found, system.parameters.freeEnergy, hamiltonian, kRounding, 1e-3);
}

TEST_P(FreeEnergies, PositionRestraintsMoveAndStiffen) {
  System system = changingChain();
  const Vector fromA{0.1, -0.05, 0.02}, fromB{-0.1, 0.1, 0.2}, stiffA{100, 200, 0}, stiffB{400, 50, 300};
  MoleculeBlock& block = system.topology.blocks[0];
  const Configuration x(system);
  for (const Vector& position : x.positions) {
    block.restraintPositions.push_back(reference::toFloat(position - fromA));
    block.restraintPositionsB.push_back(reference::toFloat(position - fromB));
  }
  addInteraction(system, Term::kPositionRestraint, {3}, {stiffA[0], stiffA[1], stiffA[2]});
  system.topology.termParameters.back().b = {stiffB[0], stiffB[1], stiffB[2]};
  const auto hamiltonian = [&](const Lambdas& lambdas) {
    Result result(x.positions.size());
    for (int d = 0; d < 3; ++d) {
      const double r = std::lerp(fromA[d], fromB[d], lambdas[kRestraint]);
      result.forces[3][d] = -std::lerp(stiffA[d], stiffB[d], lambdas[kRestraint]) * r;
      result.virial[d][d] = -result.forces[3][d] * x.positions[3][d] / 2;
      result.energy.coulomb -= result.forces[3][d] * r / 2;
    }
    return result;
  };
  expectHamiltonian(evaluateFully(device(), system), system.parameters.freeEnergy, hamiltonian, kRounding, 1e-3);
}

TEST_P(FreeEnergies, APulledSpringStiffens) {
  if (compilesSlowly()) GTEST_SKIP();
  System system = changingChain();
  system.parameters.pulling = {.groups = {{}, {.atoms = {0}}, {.atoms = {15}}},
                               .coordinates = {{.groups = {1, 2},
                                                .dimensions = {true, true, true},
                                                .reference = 0.2,
                                                .forceConstant = 50,
                                                .forceConstantB = 400}}};
  const Configuration x(system);
  const Vector r = x.positions[15] - x.positions[0];
  const auto hamiltonian = [&](const Lambdas& lambdas) {
    const double k = std::lerp(50, 400, lambdas[kRestraint]), stretch = norm(r) - 0.2;
    Result result(x.positions.size());
    result.addForce(15, r, -k * stretch * reference::unit(r));
    result.addForce(0, {}, k * stretch * reference::unit(r));
    result.energy.pull = k * stretch * stretch / 2;
    return result;
  };
  expectHamiltonian(evaluateFully(device(), system), system.parameters.freeEnergy, hamiltonian, kRounding, 1e-3);
}

/// Charges, types, masses, bonds and constraints of the chains all change over 400 steps.
System growing() {
  System system = reference::randomSystem(
      {.waters = 20, .chains = 2, .boxLength = 2, .electrostatics = CoulombMethod::kReactionField});
  MoleculeType& chain = system.topology.moleculeTypes[0];
  for (Atom& atom : chain.atoms) {
    atom.chargeB = atom.charge / 2;
    atom.massB = atom.mass * 1.5;
  }
  chain.atoms[1].typeB = reference::kWaterHydrogen;
  for (const Term term : {Term::kBond, Term::kConstraint}) {
    for (const int index : chain.interactions[term].parameters) system.topology.termParameters[index].b[0] *= 1.1;
  }
  RunParameters& parameters = system.parameters;
  parameters.timeStep = 0.00025;
  parameters.stepCount = 400;
  parameters.output.energyCalculation = 1;
  parameters.freeEnergy = {.enabled = true, .initialLambda = 0, .lambdaPerStep = 1.0 / 400, .softCore = {.alpha = 0.5}};
  return system;
}

TEST_P(FreeEnergies, SlowGrowthGainsTheEnergyThatItsWorkGives) {
  const Trajectory trajectory = run(growing());
  Lambdas work;
  for (const Observables& o : trajectory.energies) {
    for (const LambdaComponent component : allOf<LambdaComponent>()) {
      work[component] += o.derivatives[component] / 400 * (o.step % 400 == 0 ? 0.5 : 1);
    }
  }
  const auto total = [](const Observables& o) { return o.potential.total() + trace(o.kinetic); };
  for (const LambdaComponent component : {kMass, kCoulomb, kBonded}) EXPECT_GT(std::abs(work[component]), 1);
  EXPECT_NEAR(total(trajectory.energies.back()) - total(trajectory.energies.front()),
              std::accumulate(work.values.begin(), work.values.end(), 0.0), 0.15);
  const State& last = trajectory.last;
  const Vector bond = reference::toDouble(last.positions[1]) - reference::toDouble(last.positions[0]);
  EXPECT_NEAR(norm(reference::Lattice(last.box).nearestImage(bond)), 1.1 * 0.109, 2e-6);
}

TEST_P(FreeEnergies, OutputChangesNoBit) {
  System system = morphing(CoulombMethod::kPme);
  system.parameters.timeStep = 1e-5;
  system.parameters.stepCount = 12;
  system.parameters.freeEnergy.softCore = {.alpha = 0.5, .appliesToCoulomb = true};
  const Trajectory often = run(system, {.stepsPerCall = 5});
  system.parameters.freeEnergy.outputInterval = 12;
  const Trajectory seldom = run(system);
  EXPECT_EQ(often.last.velocities, seldom.last.velocities);
  EXPECT_EQ(often.energies.back().energyDifferences, seldom.energies.back().energyDifferences);
  EXPECT_EQ(often.energies.back().derivatives.values, seldom.energies.back().derivatives.values);
}

// Rows are sized for the density around a typical atom, and here the perturbed ones are in a far denser spot.
TEST_P(FreeEnergies, RowsGrowWhereAtomsCrowd) {
  System system = nonbondedSystem(
      {.waters = 0, .ionPairs = 500, .chains = 0, .boxLength = 12, .electrostatics = CoulombMethod::kReactionField});
  for (int n = 0; n < 64; ++n) {
    const int x = n % 4, y = n / 4 % 4, z = n / 16;
    system.state.positions[n] = reference::toFloat(0.15 * Vector{1.0 * x, 1.0 * y, 1.0 * z});
  }
  std::ranges::fill(system.topology.lennardJones, LennardJones{});
  system.parameters.timeStep = 1e-6;
  system.topology.moleculeTypes[system.topology.blocks[0].type].atoms[0].chargeB = 0.5;
  switchOn(system);
  expectHamiltonian(evaluateFully(device(), system), system.parameters.freeEnergy, mixtureOf(system, exactly),
                    {kRounding.force, kRounding.worstForce, 1e-3, 1e-3}, kSlack);
}

TEST(FreeEnergySupport, NamesWhatIsMissing) {
  System system = morphing(CoulombMethod::kPme);
  RunParameters& parameters = system.parameters;
  parameters.lennardJones.method = LennardJonesMethod::kPme;
  parameters.electricField[0].amplitude = 1;
  parameters.freeEnergy = {.enabled = true, .initialLambda = 0.5, .lambdaPerStep = 0.1};
  parameters.stepCount = 6;
  addInteraction(system, Term::kRestrictedAngle, {0, 1, 2}, {100, 2});
  system.topology.termParameters.back().b[1] = 3;
  const std::string message = errorOf([&] { requireSupported(system); });
  for (const char* part :
       {"LJ-PME with perturbed atoms", "electric field", "beyond 1", "perturbed restricted bending"}) {
    EXPECT_TRUE(contains(message, part));
  }
}

TEST(LambdaTables, HaveTheLegendsThatAnalysisToolsParse) {
  System system = changingChain();
  addBarostat(system, 1, 4.5e-5, 1, 10);
  FreeEnergy& settings = system.parameters.freeEnergy;
  settings.initialState = 2;
  settings.separateDerivative[kRemaining] = settings.separateDerivative[kCoulomb] = true;
  const LambdaTable table(system.parameters);
  const std::string head = table.formatHead();
  EXPECT_TRUE(contains(head, R"x("T = 300 (K) \xl\f{} state 2: (fep-lambda, coul-lambda) = (1.0000, 1.0000)")x"));
  EXPECT_TRUE(contains(head, R"x(@ s1 legend "dH/d\xl\f{} coul-lambda = 1.0000")x"));
  EXPECT_TRUE(contains(head, R"x(@ s2 legend "\xD\f{}H \xl\f{} to (0.0000, 0.3000)")x"));
  EXPECT_TRUE(contains(head, R"x(@ s4 legend "pV (kJ/mol)")x"));
  const Observables row{.time = 2,
                        .box = {{{10, 0, 0}, {0, 10, 0}, {0, 0, 10}}},
                        .derivatives = {{0, 1, 20, 300}},
                        .energyDifferences = {-5, 0}};
  EXPECT_EQ(table.formatRow(row), "2.0000 301.00000 20.000000 -5.0000000 0.0000000 60.221408\n");
}

}  // namespace
}  // namespace brisk::test
