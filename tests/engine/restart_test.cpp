// Runs of the program that are stopped, killed and continued.

#include <chrono>
#include <format>
#include <map>
#include <random>
#include <thread>

#include "engine/shell.hpp"
#include "formats/cpt.hpp"
#include "reference/output_readers.hpp"

namespace brisk::test {
namespace {

namespace fs = std::filesystem;

constexpr std::array kData{".xtc", ".trr", ".edr", ".gro", "_pullx.xvg", "_pullf.xvg"};

/// The run under test is named md, and the unbroken one whole.
class Restart : public testing::Test {
 protected:
  static std::string mdrun(const std::string& arguments) {
    return "mdrun -s in -nb cpu -nt 1 -notunepme -nobackup " + arguments;
  }
  static std::string md(const std::string& arguments) { return mdrun("-deffnm md " + arguments); }

  [[nodiscard]] std::int64_t stepOf(const std::string& name = "md.cpt") const {
    return fs::exists(brisk_.path(name)) ? readCpt(brisk_.path(name), system_).run.atoms.step : 0;
  }

  void awaitCheckpointAfter(std::int64_t step, Process& process) const {
    while (process.runs() && stepOf() <= step) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }

  /// The blocks of energies, and their averages.
  [[nodiscard]] std::string energiesInLog(const std::string& name) const {
    std::istringstream log(brisk_.read(name));
    std::string kept;
    for (std::string line; std::getline(log, line);) {
      if (line.starts_with("    ") && line.contains("e+0")) kept += line + '\n';
      if (line.starts_with("\tStatistics")) kept += line + '\n';
    }
    return kept;
  }

  /// Goes on for some steps, and compares everything with a run that does as many at once.
  void expectToEndAsTheWholeRun(const std::string& arguments = "") {
    const std::int64_t steps = stepOf() + 25;
    ASSERT_EQ(brisk_(md("-cpi -nsteps 25 " + arguments)), 0) << brisk_.printed();
    EXPECT_TRUE(contains(brisk_.printed(), "with the exact state"));
    ASSERT_EQ(brisk_(mdrun(std::format("-deffnm whole -nsteps {} {}", steps, arguments))), 0);
    for (const std::string ending : kData)
      EXPECT_TRUE(brisk_.read("md" + ending) == brisk_.read("whole" + ending)) << ending;
    EXPECT_EQ(energiesInLog("md.log"), energiesInLog("whole.log"));
    EXPECT_TRUE(contains(energiesInLog("md.log"), std::format("Statistics over {} steps", steps + 1)));
  }

  [[nodiscard]] std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> all;
    for (const std::string& name : brisk_.files()) all[name] = brisk_.read(name);
    return all;
  }

  void expectRefusal(const std::string& arguments, const std::string& message) {
    const auto before = contents();
    EXPECT_EQ(brisk_(arguments), 1);
    EXPECT_TRUE(contains(brisk_.printed(), message));
    EXPECT_TRUE(contents() == before);
  }

  Shell brisk_;
  System system_ = brisk_.system();
};

TEST_F(Restart, PartsOfAnyLengthGiveTheBytesOfTheWholeRun) {
  for (const int steps : {31, 89, 1, 0, 79}) {
    ASSERT_EQ(brisk_(md(std::format("-cpi -nsteps {}", steps))), 0) << brisk_.printed();
  }
  EXPECT_EQ(stepOf(), 200);
  EXPECT_EQ(stepOf("md_prev.cpt"), 121);
  EXPECT_TRUE(contains(brisk_.read("md.log"), "Writing checkpoint, step 121 at "));
  expectToEndAsTheWholeRun();
}

TEST_F(Restart, WithoutNstepsTheRunEndsWhereTheInputDoes) {
  ASSERT_EQ(brisk_(md("-nsteps 100")), 0);
  for (int again = 0; again < 2; ++again) {
    ASSERT_EQ(brisk_(md("-cpi")), 0) << brisk_.printed();
    EXPECT_EQ(stepOf(), 240);
    EXPECT_EQ(readers::readXtc(brisk_.read("md.xtc")).size(), 21U);
  }
  expectToEndAsTheWholeRun();
  expectRefusal(md("-cpi"), "the input ends at step 240");
}

// Half of the kills fall anywhere in the start, and half anywhere in the time that a few checkpoints take.
TEST_F(Restart, FiftyKillsAtRandomMomentsChangeNoByte) {
  using Clock = std::chrono::steady_clock;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> share;
  Clock::duration start{};
  for (int kill = 0; kill < 50; ++kill) {
    const std::int64_t before = stepOf();
    const Clock::time_point begun = Clock::now();
    Process process = brisk_.start(md("-cpi -nsteps -1 -cpt 0"));
    if (kill % 2 == 0) {
      awaitCheckpointAfter(before, process);
      start = Clock::now() - begun;
    }
    std::this_thread::sleep_for(start * share(random) * (kill % 2 == 0 ? 0.3 : 1));
    ASSERT_EQ(process.end(SIGKILL), -SIGKILL) << brisk_.printed();
  }
  EXPECT_GE(stepOf(), 25);
  expectToEndAsTheWholeRun();
  for (const std::string& name : brisk_.files()) EXPECT_FALSE(name.starts_with('.')) << name;
}

TEST_F(Restart, SignalsAndTheTimeLimitStopWithACheckpointAndNoStructure) {
  for (const int signal : {SIGTERM, SIGINT, 0}) {
    const std::int64_t before = stepOf();
    Process process = brisk_.start(md(signal == 0 ? "-cpi -nsteps -1 -maxh 1e-9" : "-cpi -nsteps -1 -cpt 0"));
    awaitCheckpointAfter(before, process);
    EXPECT_EQ(process.end(signal), signal == 0 ? 0 : 1) << brisk_.printed();
    EXPECT_TRUE(contains(brisk_.printed(), std::format("ends at step {}.", stepOf())));
    EXPECT_EQ(readers::readEdr(brisk_.read("md.edr")).back().step, stepOf());
    EXPECT_TRUE(contains(brisk_.read("md.log"), "Finished mdrun on rank 0"));
    EXPECT_FALSE(fs::exists(brisk_.path("md.gro")));
  }
  expectToEndAsTheWholeRun();
}

TEST_F(Restart, ASecondRunOnTheSameFilesIsRefused) {
  Process first = brisk_.start(md("-nsteps -1 -cpt 0"));
  awaitCheckpointAfter(0, first);
  for (const char* arguments : {"-backup", "-cpi", "-cpi -noappend", "-g other -e other"}) {
    EXPECT_EQ(brisk_(std::string("mdrun -s in -deffnm md -nb cpu -nsteps 1 ") + arguments), 1);
    EXPECT_TRUE(contains(brisk_.printed(), "Another run is writing md."));
  }
  EXPECT_EQ(first.end(SIGTERM), 1);
  EXPECT_EQ(brisk_.files(),
            (Names{"md.log", "md.edr", "md.xtc", "md.trr", "md_pullx.xvg", "md_pullf.xvg", "md.cpt", "md_prev.cpt"}));
  expectToEndAsTheWholeRun();
}

// A limit on the size of files, in blocks of 512 bytes, fails a write just as a full disk does.
TEST_F(Restart, AFullDiskStopsTheRunAndLeavesTheCheckpointWhole) {
  ASSERT_EQ(brisk_(md("-nsteps 15")), 0);
  const std::string checkpoint = brisk_.read("md.cpt");
  EXPECT_EQ(brisk_(md("-cpi -nsteps 15"), std::format("ulimit -f {};", checkpoint.size() / 512 - 1)), 1);
  EXPECT_TRUE(contains(brisk_.printed(), "Cannot write md.cpt: File too large"));
  EXPECT_TRUE(brisk_.read("md.cpt") == checkpoint);

  EXPECT_EQ(brisk_(md("-cpi -nsteps -1 -cpt 0"), "ulimit -f 80;"), 1);
  EXPECT_TRUE(contains(brisk_.printed(), "Cannot write md.trr: File too large"));
  expectToEndAsTheWholeRun();
}

TEST_F(Restart, NoappendStartsNumberedPartsAndKeepsToThem) {
  ASSERT_EQ(brisk_(md("-nsteps 30 -noappend")), 0);
  ASSERT_EQ(brisk_(md("-nsteps 30 -cpi")), 0);
  ASSERT_EQ(brisk_(mdrun("-deffnm whole -nsteps 60")), 0);
  EXPECT_TRUE(brisk_.read("md.part0001.xtc") + brisk_.read("md.part0002.xtc") == brisk_.read("whole.xtc"));
  EXPECT_TRUE(brisk_.read("md.part0002.gro") == brisk_.read("whole.gro"));
  EXPECT_TRUE(contains(brisk_.read("md.part0002_pullf.xvg"), "Pull force"));
  EXPECT_TRUE(contains(brisk_.read("md.part0002.log"), "Statistics over 31 steps"));
  ASSERT_EQ(brisk_(md("-nsteps 30 -cpi -append")), 0) << brisk_.printed();
  EXPECT_TRUE(contains(brisk_.read("md.part0002_pullf.xvg"), "\n0.1760\t"));  // Step 88.
  ASSERT_EQ(brisk_(md("-nsteps 30 -cpi -noappend -px md_pullx -pf md_pullf")), 0);
  EXPECT_TRUE(contains(brisk_.read("md_pullf.part0004.xvg"), "Pull force"));
}

TEST_F(Restart, AnyNumberedCheckpointCanBeContinued) {
  ASSERT_EQ(brisk_(md("-nsteps 30 -cpnum -cpo kept")), 0);
  ASSERT_EQ(brisk_(md("-nsteps 30 -cpnum -cpo kept -cpi kept_step30")), 0);
  EXPECT_EQ(stepOf("kept_step60.cpt"), 60);
  fs::copy_file(brisk_.path("kept_step30.cpt"), brisk_.path("md.cpt"));
  expectToEndAsTheWholeRun();
}

TEST_F(Restart, FilesMayBeRenamedAndAMissingOneGetsAPart) {
  ASSERT_EQ(brisk_(mdrun("-deffnm old -nsteps 30")), 0);
  expectRefusal(md("-cpi old"), "the run has been writing old.log");
  for (const std::string& name : brisk_.files()) fs::rename(brisk_.path(name), brisk_.path("md" + name.substr(3)));
  expectToEndAsTheWholeRun();

  fs::rename(brisk_.path("md.xtc"), brisk_.path("archive.xtc"));
  expectRefusal(md("-cpi -append"), "md.xtc: it is missing");
  ASSERT_EQ(brisk_(md("-cpi -nsteps 20")), 0);
  EXPECT_TRUE(contains(brisk_.printed(), "The steps from 55 on go to md.part0003.xtc"));
  ASSERT_EQ(brisk_(md("-cpi -nsteps 25")), 0);
  ASSERT_EQ(brisk_(mdrun("-deffnm whole -nsteps 100")), 0);
  EXPECT_TRUE(brisk_.read("archive.xtc") + brisk_.read("md.part0003.xtc") == brisk_.read("whole.xtc"));
  EXPECT_TRUE(brisk_.read("md.edr") == brisk_.read("whole.edr"));
}

TEST_F(Restart, WhatDoesNotFitIsRefusedAndNothingIsTouched) {
  for (int part = 0; part < 2; ++part) ASSERT_EQ(brisk_(md("-cpi -nsteps 20")), 0);
  const auto withDamaged = [&](const std::string& name, const std::string& message) {
    const std::string sound = brisk_.read(name);
    std::string flipped = sound;
    flipped[sound.size() / 4] ^= 1;
    for (const std::string& damaged : {flipped, sound.substr(0, sound.size() / 4)}) {
      std::ofstream(brisk_.path(name)) << damaged;
      expectRefusal(md("-cpi"), message);
    }
    std::ofstream(brisk_.path(name)) << sound;
  };
  withDamaged("md.trr", "Cannot append to md.trr");
  withDamaged("md.cpt", "The checkpoint before it is md_prev.cpt");
  fs::copy_file(sourcePath(kExample), brisk_.path("other.tpr"));
  expectRefusal("mdrun -s other -deffnm md -cpi", "of another system, with 402 atoms");
}

// GROMACS's own runs differ by 1e-5 of the energy from rounding alone.
TEST_F(Restart, CheckpointsOfGromacsAndOfEveryReleaseAreContinued) {
  ASSERT_EQ(brisk_(mdrun("-deffnm whole -nsteps 60")), 0);
  const readers::EnergyFrame own = readers::readEdr(brisk_.read("whole.edr")).back();
  const readers::EnergyFrame gromacs = readers::readEdr(readFile(sourcePath("tests/data/water/whole.edr"))).back();
  for (const std::string writer : {"2019", "2026", "brisk-0-1", "brisk-block-2"}) {
    // The earlier writers had GROMACS's Nose-Hoover, which a continuation follows up to its second push.
    const readers::EnergyFrame& whole = writer == "brisk-block-2" ? own : gromacs;
    fs::copy_file(sourcePath("tests/data/water/" + writer + ".cpt"), brisk_.path(writer + ".cpt"));
    ASSERT_EQ(brisk_(mdrun(std::format("-nsteps {} -cpi -noappend -deffnm {}", whole.step - 31, writer))), 0)
        << brisk_.printed();
    EXPECT_TRUE(contains(brisk_.printed(), "Continuing from step 31 "));
    if (!writer.starts_with("brisk")) {
      EXPECT_TRUE(contains(brisk_.printed(), "though not bit for bit"));
    }
    const readers::EnergyFrame last = readers::readEdr(brisk_.read(writer + ".part0002.edr")).back();
    EXPECT_EQ(last.step, whole.step);
    for (const char* name : {"Potential", "Kinetic En.", "Conserved En.", "Volume", "Box-Vel-XX"}) {
      const double expected = whole.terms.at(name).value;
      EXPECT_NEAR(last.terms.at(name).value, expected, 2e-3 * std::abs(expected)) << writer << ' ' << name;
    }
  }
}

}  // namespace
}  // namespace brisk::test
