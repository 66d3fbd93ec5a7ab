// Whole runs and ensembles over ranks that are threads. .ci/check-ranks does the like under mpirun.

#include <gtest/gtest.h>

#include <format>

#include "engine/companions.hpp"
#include "engine/hardware.hpp"
#include "ensemble/over_ranks.hpp"
#include "formats/cpt.hpp"
#include "formats/tpr.hpp"
#include "model/error.hpp"
#include "support/files.hpp"
#include "support/thread_ranks.hpp"

namespace brisk::test {
namespace {

namespace fs = std::filesystem;

/// The folders a, b and c hold three lambda states at 300, 310 and 320 K, and so do x, y and z.
class Runs : public testing::Test {
 protected:
  Runs() {
    for (int n = 0; n < 6; ++n) {
      const fs::path folder = work_ / std::string(1, "abcxyz"[n]);
      fs::create_directory(folder);
      fs::copy_file(sourcePath(std::format("tests/data/ethanol/state{}.tpr", n % 3)), folder / "md.tpr");
    }
    options_.processor = Processor::kCpu;
    options_.threads = 1;
    options_.tuneMesh = false;
    options_.steps = 12;
  }

  /// The other input is too small to be split.
  void placePeptide(const std::string& folders) const {
    for (const char folder : folders) {
      fs::copy_file(sourcePath("examples/peptide/md.tpr"), work_ / std::string(1, folder) / "md.tpr",
                    fs::copy_options::overwrite_existing);
    }
  }
  static RunFiles filesOf(const fs::path& folder) {
    return {folder / "md.tpr",
            folder / "md.log",
            folder / "md.edr",
            folder / "md.xtc",
            folder / "md.trr",
            folder / "md.gro",
            {},
            {},
            folder / "md.cpt",
            folder / "md.cpt",
            {},
            folder / "md.xvg"};
  }

  /// Returns how it ended, which must be the same on all ranks. The last rank is the one that may want to stop.
  std::string outcomeOf(int count, const std::function<RunEnd(Ranks&, const RunObserver&)>& work) {
    std::vector<std::string> outcomes(count);
    said_.assign(count, "");
    onRanks(count, [&](Ranks& ranks) {
      const int own = ranks.rank();
      RunObserver observer{[&](const std::string& text) { said_[own] += text + '\n'; }};
      if (own == count - 1) observer.wantsStop = wantsStop_;
      try {
        outcomes[own] = std::array{"complete", "out of time", "stopped"}[static_cast<int>(work(ranks, observer))];
      } catch (const Error& error) {
        outcomes[own] = error.what();
      }
    });
    EXPECT_EQ(outcomes, std::vector(count, outcomes[0]));
    return outcomes[0];
  }
  std::string run(int count, const std::string& folder, const fs::path& trajectory = {}) {
    RunFiles files = filesOf(work_ / folder);
    files.rerunTrajectory = trajectory;
    return outcomeOf(count, [&](Ranks& ranks, const RunObserver& observer) {
      Companions none;
      return runBeside(none, ranks, hardwareFor(options_, ranks), files, options_, observer);
    });
  }
  std::string runAll(int count, const std::string& folders, ExchangeOptions exchange = {}) {
    Ensemble ensemble{{}, exchange};
    for (const char folder : folders) ensemble.folders.push_back(work_ / std::string(1, folder));
    return outcomeOf(count, [&](Ranks& ranks, const RunObserver& observer) {
      return runEnsembleOn(ranks, ensemble, filesOf(""), options_, observer);
    });
  }

  void expectSameData(const std::string& folders, const std::string& others) const {
    for (std::size_t n = 0; n < folders.size(); ++n) {
      const fs::path one = work_ / folders.substr(n, 1), other = work_ / others.substr(n, 1);
      for (const char* file : {"md.edr", "md.gro", fs::exists(one / "md.xvg") ? "md.xvg" : "md.xtc"})
        EXPECT_TRUE(readFile(one / file) == readFile(other / file)) << one / file;
    }
  }
  [[nodiscard]] bool logHas(const std::string& folder, const std::string& text) const {
    return readFile(work_ / folder / "md.log").contains(text);
  }
  [[nodiscard]] std::int64_t checkpointStep(const std::string& folder) const {
    return readCpt(work_ / folder / "md.cpt", readTpr(work_ / folder / "md.tpr")).run.atoms.step;
  }

  ScratchFolder work_;
  RunOptions options_;
  std::function<bool()> wantsStop_;
  std::vector<std::string> said_;
};

TEST_F(Runs, StopWhenAnyRankIsAskedToAndContinueExactly) {
  placePeptide("ax");
  for (const auto& [count, parts, whole, division] :
       {std::tuple{2, "a", "x", "computes on 2 ranks."}, {3, "b", "y", "computes on 1 of the 3 ranks"}}) {
    options_.steps = -1;
    wantsStop_ = [] { return true; };
    ASSERT_EQ(run(count, parts), "stopped");
    EXPECT_TRUE(logHas(parts, division));
    EXPECT_EQ(std::ranges::count(said_, ""), count - 1);
    const std::int64_t stop = checkpointStep(parts);
    wantsStop_ = {};
    options_.steps = 5;
    ASSERT_EQ(run(count, parts), "complete");
    options_.steps = stop + 5;
    ASSERT_EQ(run(count, whole), "complete");
    expectSameData(parts, whole);
  }
}

TEST_F(Runs, EndWithOneMessageWhenAnyRankFails) {
  options_.steps = -1;
  fs::remove(work_ / "b/md.tpr");
  EXPECT_TRUE(run(3, "b").starts_with("Cannot read "));
  placePeptide("c");
  fs::create_symlink("/dev/full", work_ / "c/md.edr");
  EXPECT_TRUE(run(3, "c").contains("md.edr"));

  placePeptide("a");
  wantsStop_ = [&] { return fs::exists(work_ / "a/md.log") ? throw std::bad_alloc() : false; };
  const std::string message = "On rank 2: This machine has too little memory for the run.";
  EXPECT_EQ(run(3, "a"), message);
  EXPECT_TRUE(logHas("a", "Fatal error:\n" + message));
}

TEST_F(Runs, RerunOnTheFirstRank) {
  ASSERT_EQ(run(1, "a"), "complete");
  ASSERT_EQ(run(1, "b", work_ / "a/md.trr"), "complete");
  ASSERT_EQ(run(3, "y", work_ / "a/md.trr"), "complete");
  EXPECT_TRUE(logHas("y", "A rerun computes on 1 of the 3 ranks."));
  EXPECT_TRUE(readFile(work_ / "b/md.edr") == readFile(work_ / "y/md.edr"));
}

TEST_F(Runs, GiveEachFolderAGroupOfRanks) {
  placePeptide("by");
  ASSERT_EQ(runAll(5, "abc"), "complete");
  EXPECT_TRUE(said_[0].contains("Performance of all 3 simulations"));
  for (const auto& [count, folder] : {std::pair{2, "x"}, {2, "y"}, {1, "z"}}) ASSERT_EQ(run(count, folder), "complete");
  expectSameData("abc", "xyz");
  EXPECT_TRUE(logHas("b", "computes on 2 ranks"));
}

TEST_F(Runs, ExchangeAsInOneProcess) {
  // Each part goes on from the one before.
  for (const auto& [count, trials] : {std::pair{2, 0}, {3, 0}, {2, 9}}) {
    ASSERT_EQ(runAll(count, "abc", {3, trials}), "complete");
    ASSERT_EQ(runAll(1, "xyz", {3, trials}), "complete");
    expectSameData("abc", "xyz");
  }
  EXPECT_TRUE(logHas("c", " x "));
}

TEST_F(Runs, ExchangeBetweenGroupsOfRanks) {
  placePeptide("abxy");
  // Another mesh gives the second replicas another configuration.
  options_.steps = 2;
  ASSERT_EQ(runAll(1, "ax"), "complete");
  options_.tuneMesh = true;
  ASSERT_EQ(runAll(1, "by"), "complete");
  options_.steps = 4;
  ASSERT_EQ(runAll(5, "ab", {3}), "complete");
  ASSERT_EQ(runAll(1, "xy", {3}), "complete");
  EXPECT_TRUE(logHas("a", "computes on 3 ranks") && logHas("b", " x "));
  expectSameData("ab", "xy");
}

TEST_F(Runs, StopAllReplicasAtOneStep) {
  options_.steps = -1;
  wantsStop_ = [&] { return fs::exists(work_ / "c/md.log") && logHas("c", "Replica exchange at"); };
  ASSERT_EQ(runAll(6, "abc", {3}), "stopped");
  EXPECT_EQ(checkpointStep("b"), checkpointStep("a"));
  EXPECT_EQ(checkpointStep("c"), checkpointStep("a"));
}

TEST_F(Runs, StopAllFoldersWhenOneRankIsAskedTo) {
  options_.steps = -1;
  wantsStop_ = [] { return true; };
  EXPECT_EQ(runAll(2, "abc"), "stopped");
  EXPECT_EQ(runAll(4, "xy"), "stopped");
  for (const char* folder : {"a", "b", "c", "x", "y"}) EXPECT_GT(checkpointStep(folder), 0);
}

TEST_F(Runs, EndAllFoldersWhenOneFails) {
  options_.steps = -1;
  fs::create_directory(work_ / "b/md.edr");
  fs::create_directory(work_ / "z/md.edr");
  EXPECT_TRUE(runAll(5, "abc").starts_with("In " + (work_ / "b: ").string()));
  EXPECT_TRUE(logHas("a", "Writing checkpoint") && logHas("c", "Writing checkpoint"));
  EXPECT_TRUE(runAll(2, "xyz", {3}).starts_with("In " + (work_ / "z: ").string()));
  EXPECT_TRUE(logHas("x", "Another simulation") && logHas("y", "Another simulation"));
  EXPECT_TRUE(runAll(4, "aq").starts_with("There is no folder"));
}

TEST(Hardware, GoesRoundTheListOfDevices) {
  RunOptions options;
  options.gpus = {5, 2};
  onRanks(3, [&](Ranks& ranks) { EXPECT_EQ(hardwareFor(options, ranks).index, ranks.rank() == 1 ? 2 : 5); });
}

}  // namespace
}  // namespace brisk::test
