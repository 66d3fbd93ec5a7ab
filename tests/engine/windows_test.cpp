// Free energy through the program: its files, continuations and reruns.

#include <format>

#include "engine/shell.hpp"
#include "reference/output_readers.hpp"

namespace brisk::test {
namespace {

constexpr const char* kWindow = "tests/data/ethanol/state1.tpr";

std::string windowRun(const std::string& arguments) { return "mdrun -s in -nb cpu -nt 1 -notunepme " + arguments; }

std::vector<std::vector<double>> rowsOf(const std::string& table) {
  std::vector<std::vector<double>> rows;
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#') || line.starts_with('@')) continue;
    std::istringstream numbers(line);
    rows.emplace_back(std::istream_iterator<double>(numbers), std::istream_iterator<double>());
  }
  return rows;
}

TEST(Windows, PartsGiveTheBytesOfTheWholeRun) {
  for (const char* input : {kWindow, "tests/data/ethanol/growth.tpr"}) {
    SCOPED_TRACE(input);
    Shell brisk(input);
    ASSERT_EQ(brisk(windowRun("-deffnm whole -nsteps 215")), 0) << brisk.printed();
    for (const int steps : {13, 0, 190, 12}) {
      ASSERT_EQ(brisk(windowRun(std::format("-deffnm md -nobackup -cpi -nsteps {}", steps))), 0) << brisk.printed();
    }
    EXPECT_TRUE(contains(brisk.printed(), "with the exact state"));
    for (const std::string ending : {".edr", ".trr", ".gro"})
      EXPECT_TRUE(brisk.read("md" + ending) == brisk.read("whole" + ending)) << ending;
    const bool hasTable = brisk.system().parameters.freeEnergy.separateFile;
    ASSERT_EQ(brisk.files().contains("md.xvg"), hasTable);
    if (!hasTable) continue;
    EXPECT_EQ(brisk.read("md.xvg"), brisk.read("whole.xvg"));
    EXPECT_EQ(rowsOf(brisk.read("md.xvg")).size(), 108U);
  }
}

TEST(Windows, ARerunFindsTheRowsOfTheRun) {
  Shell brisk(kWindow);
  ASSERT_EQ(brisk(windowRun("")), 0) << brisk.printed();
  ASSERT_EQ(brisk(windowRun("-deffnm again -rerun traj.trr -dhdl frames")), 0) << brisk.printed();
  const auto run = rowsOf(brisk.read("dhdl.xvg")), rerun = rowsOf(brisk.read("frames.xvg"));
  ASSERT_EQ(rerun.size(), 7U);
  for (std::size_t frame = 0; frame < rerun.size(); ++frame) {
    ASSERT_EQ(rerun[frame].size(), 8U);  // The time, two derivatives, four states and pV.
    for (std::size_t column = 0; column < 8; ++column)
      EXPECT_NEAR(rerun[frame][column], run.at(5 * frame)[column], 5e-3);
  }
  EXPECT_NEAR(readers::readEdr(brisk.read("again.edr")).back().terms.at("dVcoul/dl").value, run.back()[1], 5e-3);
}

TEST(Windows, RefuseTheCheckpointOfAnotherState) {
  Shell brisk(kWindow);
  ASSERT_EQ(brisk(windowRun("-nsteps 2")), 0) << brisk.printed();
  const std::string folder = sourcePath("tests/data/ethanol").string();
  EXPECT_EQ(brisk(std::format("mdrun -nb cpu -cpi -s '{}/state2'", folder)), 1);
  EXPECT_TRUE(contains(brisk.printed(), "it is of lambda state 1, and the input of state 2"));
}

}  // namespace
}  // namespace brisk::test
