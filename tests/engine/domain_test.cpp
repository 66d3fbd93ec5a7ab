// Runs on several ranks, which are threads here. Other tests hold one rank to the reference; these hold several to one.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "domain/borders.hpp"
#include "domain/domains.hpp"
#include "engine/blow_up.hpp"
#include "engine/fixture.hpp"
#include "engine/restart.hpp"
#include "engine/same_trajectory.hpp"
#include "reference/molecules.hpp"
#include "support/thread_ranks.hpp"

namespace brisk::test {
namespace {

class Domains : public BackendTest {
 protected:
  // PoCL 3.1 aborts if threads run one kernel at once on a small and a large grid.
  void SetUp() override {
    if (compilesSlowly()) GTEST_SKIP() << ".ci/check-ranks runs this backend on processes.";
  }

  /// Kept from test to test, like the first, so that each rank loads a kernel once.
  [[nodiscard]] static Device& deviceOfRank(int rank) {
    static auto& devices = *new std::map<std::pair<std::string, int>, std::unique_ptr<Device>>;
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    std::unique_ptr<Device>& own = devices[{GetParam(), rank}];
    if (rank > 0 && !own) own = openDevice({.backend = GetParam(), .threads = 1});
    return rank == 0 ? device() : *own;
  }

  [[nodiscard]] static Trajectory runOn(int count, const System& system, RunControl control = {}) {
    Trajectory first;
    onRanks(count, [&](Ranks& ranks) {
      Trajectory own = simulate(deviceOfRank(ranks.rank()), system, {control.tuneMesh, control.stepsPerCall, &ranks});
      EXPECT_EQ(own.energies.empty(), ranks.rank() != 0);
      if (ranks.rank() == 0) first = std::move(own);
    });
    return first;
  }

  static void expectSameBits(const System& system, std::initializer_list<int> counts, const RunControl& control = {}) {
    const Trajectory alone = run(system, control);
    for (const int count : counts) {
      SCOPED_TRACE(count);
      expectSameTrajectory(runOn(count, system, control), alone);
    }
  }
};
ON_EVERY_BACKEND(Domains);

/// With this short cut-off, a rank holds only some of the columns.
System wideSystem(int steps, bool triclinic = true) {
  System system = reference::randomSystem({.waters = 1300,
                                           .ionPairs = 10,
                                           .chains = 20,
                                           .boxLength = 4.6,
                                           .triclinic = triclinic,
                                           .scattered = true,
                                           .cutoff = 0.6});
  system.parameters.stepCount = steps;
  system.parameters.output.forces = steps;
  addThermostat(system, 300, 0.1, 5);
  return system;
}

TEST_P(Domains, CoupledRunHasTheBitsOfOneRank) {
  for (const bool triclinic : {true, false}) {
    System system = wideSystem(60, triclinic);
    addBarostat(system, 1, 4e-5, 5, 10);
    system.parameters.motionRemoval = {MotionRemovalMode::kLinear, 10};
    expectSameBits(system, triclinic ? std::initializer_list{3, 8} : std::initializer_list{2, 4},
                   {.tuneMesh = !triclinic});
  }
}

TEST_P(Domains, TermsMayJoinAtomsOfFarDomains) {
  System system = wideSystem(30);
  RunParameters& parameters = system.parameters;
  Topology& topology = system.topology;
  for (int atom = 0; atom < 400; atom += 50) {
    InteractionList& list = topology.intermolecular[atom < 200 ? Term::kRestraintBond : Term::kDistanceRestraint];
    list.atoms.insert(list.atoms.end(), {atom, 3000 + atom});
    list.parameters.push_back(static_cast<int>(topology.termParameters.size()));
    const TermParameters::Values values =
        atom < 200 ? TermParameters::Values{0.3, 0.4, 0.5, 20} : TermParameters::Values{0, 1, 0.3, 0.4, 0.5, 1};
    topology.termParameters.push_back({values, values});
  }
  parameters.distanceRestraints.forceConstant = 100;
  parameters.pulling.groups = {{}, {{0, 1, 2, 3}, {}, 0}, {{200, 201}, {}, 200}};
  parameters.pulling.coordinates = {
      {PullPotential::kUmbrella, PullGeometry::kDistance, {1, 2}, {true, true, true}, {}, {}, 0.5, 0, 100}};
  parameters.electricField[0].amplitude = 0.5;
  parameters.electrostatics.surfaceDielectric = 1.5;
  parameters.motionRemoval = {MotionRemovalMode::kAngular, 5};
  parameters.integrator = Integrator::kVelocityVerlet;
  AtomGroups& groups = topology.groups[GroupKind::kEnergy];
  groups.names = {"even", "odd"};
  for (int atom = 0; atom < topology.atomCount; ++atom) groups.indices.push_back(atom % 2);
  expectSameBits(system, {7});
}

TEST_P(Domains, NetworksAndSitesStayWhole) {
  System system = wideSystem(30);
  MoleculeType& chain = system.topology.moleculeTypes[0];
  const InteractionList bonds = std::exchange(chain.interactions[Term::kBond], {});
  for (std::size_t n = 0; n < bonds.size(); ++n) {
    const std::span<const int> atoms = bonds.atomsOf(n);
    addInteraction(system, Term::kConstraint, {atoms[0], atoms[1]},
                   {system.topology.termParameters[bonds.parameters[n]].a[0]});
  }
  // Each cation becomes a site between two far atoms.
  system.topology.moleculeTypes[2].atoms[0] = {.type = reference::kWaterHydrogen, .kind = ParticleKind::kVirtualSite};
  InteractionList& sites = system.topology.intermolecular[Term::kVirtualSite2Distance];
  for (int ion = 0; ion < system.topology.blocks[2].moleculeCount; ++ion) {
    sites.atoms.insert(sites.atoms.end(), {system.topology.blocks[2].firstAtom + ion, 16 * ion, 16 * ion + 3});
    sites.parameters.push_back(static_cast<int>(system.topology.termParameters.size()));
  }
  system.topology.termParameters.push_back({{0.05}, {0.05}});
  system.parameters.integrator = Integrator::kStochastic;
  system.parameters.temperatureCoupling.thermostat = Thermostat::kNone;
  expectSameBits(system, {5});
}

TEST_P(Domains, FreeEnergyHasTheBitsOfOneRank) {
  System system = wideSystem(30);
  FreeEnergy& settings = system.parameters.freeEnergy;
  settings.enabled = true;
  settings.states = {{}, {{0, 0.2, 0.3, 0.55, 0.4, 0.7}}, {{1, 1, 1, 1, 1, 1}}};
  settings.initialState = settings.outputInterval = 1;
  for (Atom& atom : std::span(system.topology.moleculeTypes[0].atoms).first(6)) {
    atom.chargeB = 0;
    atom.massB = 2 * atom.mass;
    atom.typeB = reference::kWaterHydrogen;
  }
  expectSameBits(system, {6});
}

TEST_P(Domains, ClashOnOneRankWidensTheSumsOfAll) {
  System system = wideSystem(1);
  removeTerms(system, [](Term term) { return term == Term::kConstraint || term == Term::kSettle; });
  std::vector<AtomVector>& positions = system.state.positions;
  const auto moveNextToLastIon = [&](float distance) {
    positions[positions.size() - 2] = positions.back();
    positions[positions.size() - 2][0] += distance;
  };
  system.parameters.timeStep = 1e-5;
  moveNextToLastIon(0.15F);
  EXPECT_GT(std::abs(run(system).frames.at(0).forces.back()[0]), 1e6);
  expectSameBits(system, {4});

  system.parameters.timeStep = 0.002;
  moveNextToLastIon(0.05F);
  const std::string alone = errorOf([&] { static_cast<void>(run(system)); });
  EXPECT_TRUE(contains(alone, "step 0"));
  EXPECT_EQ(errorOf([&] { static_cast<void>(runOn(4, system)); }), alone);
}

TEST_P(Domains, RunStateContinuesExactlyOnOtherRankCounts) {
  const System system = wideSystem(40);
  const auto ignore = [](const auto&) {};
  const DynamicsListener deaf{ignore, ignore, ignore};
  RunState middle;
  onRanks(3, [&](Ranks& ranks) {
    const Schedule schedule(system.parameters);
    Dynamics dynamics(deviceOfRank(ranks.rank()), system, schedule, {.tuneMesh = false, .ranks = &ranks}, deaf);
    while (dynamics.step() < 17) dynamics.advance(16);
    RunState own = dynamics.runState();
    if (ranks.rank() == 0) middle = std::move(own);
  });
  const State expected = run(system).last;
  for (const int count : {1, 4}) {
    onRanks(count, [&](Ranks& ranks) {
      System copy = system;
      const Schedule schedule(copy.parameters, 17, 40);
      std::string told;
      const auto dynamics =
          startDynamics(deviceOfRank(ranks.rank()), copy, schedule, {.tuneMesh = false, .ranks = &ranks}, deaf, &middle,
                        [&](const std::string& text) { told = text; });
      EXPECT_TRUE(contains(told, "with the exact state"));
      while (!dynamics->finished()) dynamics->advance(40);
      const State last = dynamics->lastState();
      EXPECT_TRUE(ranks.rank() != 0 || last.velocities == expected.velocities);
    });
  }
}

TEST(DomainCount, IsLimitedByAtomsAndColumns) {
  EXPECT_EQ(domainsFor(bareChain(), 8), 1);
  EXPECT_EQ(domainsFor(wideSystem(0), 8), 8);
  EXPECT_LT(domainsFor(wideSystem(0), 100), 20);
}

RC_GTEST_PROP(DomainBorders, ShareTheWorkToWithinTwoColumns, (unsigned seed)) {
  std::mt19937 random(seed);
  const auto upTo = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
  const kernels::Grid grid{upTo(20), upTo(20), 1, 0};
  const int ranks = upTo(40);
  std::vector<int> work(static_cast<std::size_t>(grid.columnsX) * grid.columnsY), loads(ranks);
  std::ranges::generate(work, [&] { return upTo(1000) - 1; });
  const std::vector<int> columnRanks = drawBorders(grid, work, ranks);
  for (std::size_t column = 0; column < work.size(); ++column) loads.at(columnRanks[column]) += work[column];
  RC_ASSERT(std::ranges::max(loads) <= std::accumulate(work.begin(), work.end(), 0) / ranks + 2 * 1000);
}

RC_GTEST_PROP(DomainBorders, GiveARankEveryAtomWithinReach, (unsigned seed)) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  const double xx = between(2, 9), yy = between(2, 9), zz = between(2, 9), reach = between(0.5, 1.3);
  const std::array box{xx, xx * between(-0.5, 0.5), yy, xx * between(-0.5, 0.5), yy * between(-0.5, 0.5), zz};
  const kernels::Grid grid{static_cast<int>(between(1, 10)), static_cast<int>(between(1, 10)), 1, 0};
  std::vector<int> eachItsOwn(static_cast<std::size_t>(grid.columnsX) * grid.columnsY);
  std::ranges::iota(eachItsOwn, 0);
  const Holders holders(grid, kernels::cellOf(box.data()), eachItsOwn, reach);
  const auto columnAt = [&](Vector r) {
    r = r - std::floor(r[2] / zz) * Vector{box[3], box[4], zz};
    r = r - std::floor(r[1] / yy) * Vector{box[1], yy, 0};
    return static_cast<int>(r[1] / yy * grid.columnsY) * grid.columnsX +
           static_cast<int>((r[0] / xx - std::floor(r[0] / xx)) * grid.columnsX);
  };
  for (int pair = 0; pair < 1000; ++pair) {
    const Vector a{between(0, xx), between(0, yy), between(0, zz)}, way{between(-1, 1), between(-1, 1), between(-1, 1)};
    const int column = columnAt(a), other = columnAt(a + reach / reference::norm(way) * way);
    RC_ASSERT(std::count(holders.ranks.begin() + holders.starts[column],
                         holders.ranks.begin() + holders.starts[column + 1], other) == 1);
  }
}

}  // namespace
}  // namespace brisk::test
