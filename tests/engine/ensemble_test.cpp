// Several simulations in one process, and replica exchange among them.

#include <format>
#include <map>
#include <thread>

#include "engine/dynamics.hpp"
#include "engine/shell.hpp"
#include "ensemble/likeness.hpp"
#include "ensemble/swaps.hpp"
#include "formats/cpt.hpp"
#include "reference/output_readers.hpp"

namespace brisk::test {
namespace {

namespace fs = std::filesystem;

/// The folders a, b and c hold three lambda states at 300, 310 and 320 K, and so do x, y and z.
class Ensembles : public testing::Test {
 protected:
  Ensembles() {
    for (int n = 0; n < 6; ++n)
      place(std::string(1, "abcxyz"[n]), std::format("tests/data/ethanol/state{}.tpr", n % 3));
  }

  void place(const std::string& folder, const std::string& input) const {
    fs::create_directory(brisk_.path(folder));
    fs::copy_file(sourcePath(input), brisk_.path(folder + "/md.tpr"), fs::copy_options::overwrite_existing);
  }
  static std::string mdrun(const std::string& arguments) { return "mdrun -deffnm md -nb cpu -nobackup " + arguments; }

  void expectSameData(const std::string& folder, const std::string& other) const {
    for (const std::string file : {"/md.edr", "/md.trr", "/md.gro", "/md.xvg"})
      EXPECT_TRUE(brisk_.read(folder + file) == brisk_.read(other + file)) << folder << file;
  }
  [[nodiscard]] std::vector<std::string> logLines(const std::string& folder, const std::string& start) const {
    std::istringstream log(brisk_.read(folder + "/md.log"));
    std::vector<std::string> kept;
    for (std::string line; std::getline(log, line);) {
      if (line.starts_with(start)) kept.push_back(line);
    }
    return kept;
  }
  [[nodiscard]] std::int64_t checkpointStep(const std::string& folder) const {
    return readCpt(brisk_.path(folder + "/md.cpt"), readTpr(brisk_.path(folder + "/md.tpr"))).run.atoms.step;
  }
  void expectOnce(const std::string& text) const {
    const std::string printed = brisk_.printed();
    EXPECT_TRUE(contains(printed, text));
    EXPECT_EQ(printed.find(text), printed.rfind(text)) << printed;
  }

  Shell brisk_;
};

TEST_F(Ensembles, EachGivesTheBytesThatItGivesAlone) {
  ASSERT_EQ(brisk_(mdrun("-multidir a b/ ./c -nt 4 -nsteps 25")), 0) << brisk_.printed();
  expectOnce("Performance of all 3 simulations");
  EXPECT_TRUE(contains(brisk_.read("a/md.log"), "2 threads"));
  EXPECT_TRUE(contains(brisk_.read("b/md.log"), "1 threads"));
  ASSERT_EQ(brisk_(mdrun("-multidir a b -nt 2 -cpi -append")), 0) << brisk_.printed();
  ASSERT_EQ(brisk_(mdrun("-nt 1 -cpi -append"), "cd c &&"), 0) << brisk_.printed();
  for (const auto& [together, alone] : {std::pair{"a", "x"}, {"b", "y"}, {"c", "z"}}) {
    ASSERT_EQ(brisk_(mdrun("-nt 1"), std::format("cd {} &&", alone)), 0);
    expectSameData(together, alone);
  }
  EXPECT_FALSE(contains(brisk_.read("c/md.cpt"), "c/md.log"));
}

TEST_F(Ensembles, TotalSpeedCountsTheStepsBeforeAResetOfTheClock) {
  ASSERT_EQ(brisk_(mdrun("-multidir a b -nt 2 -nsteps 200 -resethway")), 0) << brisk_.printed();
  const std::string printed = brisk_.printed(), lead = "simulations: ";
  std::istringstream figures(printed.substr(printed.rfind(lead) + lead.size()));
  double nanosecondsPerDay = 0, seconds = 0;
  std::string word;
  ASSERT_TRUE(figures >> nanosecondsPerDay >> word >> word >> seconds) << printed;
  // Both step 0 and step 200 count, as in the logs.
  const double picoseconds = 2 * 201 * readTpr(brisk_.path("a/md.tpr")).parameters.timeStep;
  EXPECT_NEAR(picoseconds * 86.4 / nanosecondsPerDay, seconds, 1e-3 * (1 + seconds));
}

TEST_F(Ensembles, NoneStartsIfOneCannot) {
  fs::remove(brisk_.path("z/md.tpr"));
  place("y", kWater);
  place("x", "tests/data/ethanol/growth.tpr");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"-multidir a z b", "In z: "},
           {"-multidir a q", "There is no folder q."},
           {"-multidir a b a/", "The folder a/ is given twice."},
           {"-multidir a b -e $PWD/shared", "Every simulation would use /"},
           {"-replex 10", "two or more folders"},
           {"-multidir a b -nex 3", "-nex needs -replex"},
           {"-multidir a b -replex -1", "must not be negative"},
           {"-multidir a y -replex 10", "as in the first folder:\n  atoms and their masses\n"},
           {"-multidir a x -replex 10", "In x: Replica exchange needs a"}}) {
    EXPECT_EQ(brisk_(mdrun(arguments)), 1);
    expectOnce(message);
    EXPECT_FALSE(fs::exists(brisk_.path("a/md.log"))) << arguments;
  }
}

TEST_F(Ensembles, AFailureEndsAll) {
  fs::create_directory(brisk_.path("b/md.edr"));
  for (const std::string exchange : {"", " -replex 5"}) {
    EXPECT_EQ(brisk_(mdrun("-multidir a b c -nt 3 -notunepme -nsteps -1" + exchange)), 1);
    expectOnce("Fatal error:");
    expectOnce("In b: ");
    EXPECT_TRUE(contains(brisk_.read("c/md.log"), exchange.empty() ? "Writing checkpoint" : "Another simulation"));
  }
}

TEST_F(Ensembles, ASignalEndsAllReplicasAtOneStep) {
  Process process = brisk_.start(mdrun("-multidir a b c -nt 3 -notunepme -nsteps -1 -cpt 0 -replex 7"));
  while (process.runs() && !fs::exists(brisk_.path("c/md_prev.cpt")))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_EQ(process.end(SIGTERM), 1);
  expectOnce("asked to stop");
  for (const std::string folder : {"a", "b", "c"}) {
    EXPECT_TRUE(contains(brisk_.read(folder + "/md.log"), std::format("ends at step {}.", checkpointStep("a"))));
    EXPECT_EQ(checkpointStep(folder), checkpointStep("a"));
  }
}

TEST_F(Ensembles, ExchangesContinueExactly) {
  for (const std::string options : {" -nt 3 -replex 5", " -nt 3 -replex 5 -nex 9 -reseed 4 -notunepme"}) {
    ASSERT_EQ(brisk_(mdrun("-multidir x y z" + options)), 0) << brisk_.printed();
    ASSERT_EQ(brisk_(mdrun("-multidir a b c -nsteps 10" + options)), 0);
    for (const int steps : {1, 12, 9})
      ASSERT_EQ(brisk_(mdrun(std::format("-multidir a b c -cpi -nsteps {}{}", steps, options))), 0) << brisk_.printed();
    // As if the run had been killed before b's last checkpoint.
    fs::rename(brisk_.path("b/md_prev.cpt"), brisk_.path("b/md.cpt"));
    ASSERT_EQ(brisk_(mdrun("-multidir a b c -cpi" + options)), 0) << brisk_.printed();
    EXPECT_TRUE(contains(brisk_.printed(), "c: Continuing from step 23 with the exact state"));
    for (const auto& [parts, whole] : {std::pair{"a", "x"}, {"b", "y"}, {"c", "z"}}) {
      expectSameData(parts, whole);
      for (const char* start : {"Replica exchange at", "Repl ex", "Repl pr", "Accepted"})
        EXPECT_EQ(logLines(parts, start), logLines(whole, start));
      EXPECT_EQ(logLines(whole, "PME:"), logLines("x", "PME:"));
    }
    EXPECT_EQ(logLines("a", "Replica exchange at").size(), 11U);
  }
  fs::remove(brisk_.path("b/md.cpt"));
  EXPECT_EQ(brisk_(mdrun("-multidir a b c -cpi -replex 5")), 1);
  expectOnce("In b: There is no checkpoint here");
}

// The files of the step after the exchange have each configuration's energy in both lambda states.
TEST_F(Ensembles, TheCostOfASwapIsThatOfTheEnergiesInTheFiles) {
  ASSERT_EQ(brisk_(mdrun("-multidir a b c -nt 3 -replex 17 -nsteps 18")), 0) << brisk_.printed();
  double cost = 0;
  for (const int own : {0, 1}) {
    const std::string folder(1, "ab"[own]), table = brisk_.read(folder + "/md.xvg");
    std::istringstream lastRow(table.substr(table.rfind('\n', table.size() - 2)));
    const std::vector<double> row{std::istream_iterator<double>(lastRow), {}};
    const double enthalpy =
        readers::readEdr(brisk_.read(folder + "/md.edr")).back().terms.at("Potential").value + row.at(7);
    const auto thermal = [](int state) { return 0.0083144626 * (300 + 10 * state); };
    cost += (enthalpy + row.at(3 + 1 - own)) / thermal(1 - own) - enthalpy / thermal(own);
  }
  EXPECT_EQ(logLines("a", "Repl  There"), std::vector<std::string>{"Repl  There are 3 replicas:"});
  EXPECT_EQ(logLines("c", "Replica exchange at").at(0), "Replica exchange at step 17 time 0.03400");
  const std::string marks = logLines("c", "Repl ex").at(0), line = logLines("a", "Repl 0 <-> 1").at(0);
  const bool swapped = marks == "Repl ex  0 x  1    2";
  EXPECT_TRUE(swapped || marks == "Repl ex  0    1    2") << marks;
  EXPECT_NEAR(std::stod(line.substr(line.find('=') + 1)), swapped ? -cost : cost, 2e-3);
}

TEST(Swaps, VisitEachArrangementWithItsBoltzmannWeight) {
  const Swaps::Potentials energies{{0, 0.7, 1.9}, {0.4, 0, 0.8}, {1.2, 0.1, 0}};
  for (const int trials : {0, 4}) {
    constexpr int kRounds = 8000;
    Swaps swaps(3, trials, 11);
    std::vector<int> held{0, 1, 2};
    std::map<std::vector<int>, double> shares;
    for (int round = 0; round < kRounds; ++round) {
      Swaps::Potentials potentials(3, std::vector(3, std::nan("")));
      for (int k = 0; k < 9; ++k) {
        if (swaps.needs(k / 3, k % 3, round)) potentials[k / 3][k % 3] = energies[k / 3][held[k % 3]];
      }
      const std::vector<int> sources = swaps.decide(potentials, round, 0).sources;
      held = {held[sources[0]], held[sources[1]], held[sources[2]]};
      shares[held] += 1.0 / kRounds;
    }
    const auto weight = [&](const std::vector<int>& p) {
      return std::exp(-energies[0][p[0]] - energies[1][p[1]] - energies[2][p[2]]);
    };
    ASSERT_EQ(shares.size(), 6U);
    double total = 0;
    for (const auto& [arrangement, share] : shares) total += weight(arrangement);
    for (const auto& [arrangement, share] : shares) EXPECT_NEAR(share, weight(arrangement) / total, 0.02);
  }
}

TEST(Likenesses, NameWhatWouldSpoilAnEnsemble) {
  const System first = readTpr(sourcePath("tests/data/ethanol/state0.tpr"));
  const auto objectionTo = [&](const std::function<void(System&)>& change) {
    System other = first;
    change(other);
    return errorOf([&] { Likeness(other, 0).requireLike(Likeness(first, 0)); });
  };
  EXPECT_EQ(objectionTo([](System& s) { s.topology.moleculeTypes[0].atoms[0].charge += 1; }), "");
  EXPECT_TRUE(contains(objectionTo([](System& s) { s.topology.moleculeTypes[0].atoms[0].mass = 2; }), "masses"));
  EXPECT_TRUE(contains(objectionTo([](System& s) { s.parameters.timeStep /= 2; }), "dt"));
  EXPECT_TRUE(contains(objectionTo([](System& s) { s.parameters.pressureCoupling.referencePressure[2][2] = 9; }),
                       "not hydrostatic"));
  EXPECT_TRUE(contains(objectionTo([](System& s) {
                         const int bond = s.topology.moleculeTypes[0].interactions[Term::kConstraint].parameters[0];
                         s.topology.termParameters[bond].a[0] = 0.2;
                       }),
                       "constraints"));
}

class Trading : public BackendTest {};
ON_EVERY_BACKEND(Trading);

TEST_P(Trading, ARunEvaluatesAndAdoptsTheStateOfAnother) {
  System system = readTpr(sourcePath("tests/data/ethanol/state1.tpr"));
  system.parameters.output.velocities = system.parameters.output.positions = system.parameters.output.energy = 1;
  System other = system;
  other.parameters.seed += 1;
  const Schedule schedule(system.parameters);
  std::array<Trajectory, 2> seen;
  const auto start = [&](const System& input, Trajectory& to) {
    return std::make_unique<Dynamics>(
        device(), input, schedule, DynamicsOptions{false, false, 10},
        DynamicsListener{[&](const Observables& o) { to.energies.push_back(o); },
                         [&](State state) { to.frames.push_back(std::move(state)); }, [](std::string_view) {}});
  };
  const auto runTo = [](Dynamics& dynamics, std::int64_t last) {
    while (dynamics.step() <= last) dynamics.advance(last);
  };
  const auto giver = start(other, seen[0]);
  runTo(*giver, 10);
  const Microstate given = giver->withdraw();
  giver->adopt(given, 1);
  runTo(*giver, 11);

  const auto taker = start(system, seen[1]);
  runTo(*taker, 10);
  Microstate clash = taker->withdraw();
  for (int atom = 9; atom < 12; ++atom) clash.moment.positions[atom] = clash.moment.positions[atom + 3];
  EXPECT_GT(taker->energyOf(clash), 1e9);
  const double energy = taker->energyOf(given);
  taker->adopt(given, 4);
  runTo(*taker, 11);

  const State &expected = seen[0].frames.back(), &found = seen[1].frames.back();
  EXPECT_NE(seen[0].frames.at(10).box, found.box);
  EXPECT_EQ(found.box, expected.box);
  EXPECT_EQ(found.positions, expected.positions);
  for (std::size_t k = 0; k < 3 * found.velocities.size(); ++k)
    ASSERT_EQ(found.velocities[k / 3][k % 3], 2 * expected.velocities[k / 3][k % 3]);
  for (const Trajectory& run : seen) EXPECT_NEAR(run.energies.back().potential.total(), energy, 0.01);
  EXPECT_NEAR(seen[1].energies.back().temperatures[0] / seen[0].energies.back().temperatures[0], 4, 0.2);
}

}  // namespace
}  // namespace brisk::test
