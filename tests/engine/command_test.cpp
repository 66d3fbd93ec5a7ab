// The program, as a user runs it.

#include <fcntl.h>

#include <bit>

#include "engine/shell.hpp"
#include "formats/trr.hpp"
#include "reference/output_readers.hpp"

namespace brisk::test {
namespace {

namespace fs = std::filesystem;

/// Under these variables, neither CUDA nor OpenCL finds a device.
constexpr const char* kNoGpu = "CUDA_VISIBLE_DEVICES= OCL_ICD_FILENAMES= OCL_ICD_VENDORS=$PWD";

class CommandOn : public BackendTest {};
ON_EVERY_BACKEND(CommandOn);

TEST_P(CommandOn, RunsTheExampleWithProgressAndTimings) {
  Shell brisk(kExample);
  ASSERT_EQ(brisk("mdrun -deffnm in -nsteps 4 -notunepme -resethway -timing -v -backend " + GetParam()), 0)
      << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"in.log", "in.edr", "in.xtc", "in.gro", "in.cpt"}));
  EXPECT_TRUE(contains(brisk.printed(), "Backend " + GetParam()));
  EXPECT_TRUE(contains(brisk.printed(), "step 4 of 4"));
  const std::string log = brisk.read("in.log");
  for (const char* part : {"erfc split", "Stage timings", "Pair forces", "Mesh spread", "Performance:"}) {
    EXPECT_TRUE(contains(log, part));
  }
  // Only steps 2 to 4 are timed.
  std::istringstream row(log.substr(log.find("Mesh spread") + 11));
  int calls = 0;
  row >> calls;
  EXPECT_EQ(calls, 3);
}

TEST(Command, WithoutFlagsOrAGpuUsesTheUsualNamesAndTheCpu) {
  Shell brisk(kExample);
  fs::rename(brisk.path("in.tpr"), brisk.path("topol.tpr"));
  ASSERT_EQ(brisk("mdrun -nsteps 0", kNoGpu), 0) << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"md.log", "ener.edr", "traj_comp.xtc", "confout.gro"}));
  EXPECT_TRUE(contains(brisk.printed(), "Backend cpu"));
  EXPECT_FALSE(contains(brisk.printed(), "step 0"));
  EXPECT_TRUE(contains(brisk.read("md.log"), "polynomial split"));
  EXPECT_FALSE(contains(brisk.read("md.log"), "Stage timings"));
}

TEST(Command, TakesFileNamesAndThreadCounts) {
  Shell brisk(kExample);
  const std::string common = "mdrun -s in -nsteps 2 -nb cpu -notunepme ";
  ASSERT_EQ(brisk(common + "-deffnm a.1 -g notes -e values.edr -noconfout -nt 1"), 0) << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"notes.log", "values.edr", "a.1.xtc"}));
  EXPECT_TRUE(contains(brisk.printed(), "1 thread"));
  ASSERT_EQ(brisk(common + "-deffnm b -ntomp 3"), 0) << brisk.printed();
  EXPECT_TRUE(contains(brisk.printed(), "3 threads"));
  EXPECT_TRUE(brisk.read("values.edr") == brisk.read("b.edr"));
}

TEST(Command, MinimiserWritesItsStructureDespiteNoconfout) {
  Shell brisk("tests/data/water/steep.tpr");
  ASSERT_EQ(brisk("mdrun -s in -deffnm em -nb cpu -noconfout"), 0) << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"em.log", "em.edr", "em.trr", "em.gro"}));
}

TEST(Command, TakesWhatScriptsGiveGromacsWithOneNote) {
  Shell brisk;
  ASSERT_EQ(
      brisk("-quiet -nice 0 mdrun -s in.tpr -nsteps 20 -nb cpu -ntmpi 3 -ntomp 1 -pme gpu -pmefft gpu -bonded gpu "
            "-update gpu -pin on -pinoffset 0 -pinstride 1 -npme -1 -dlb y -dd 2 1 1 -nstlist 80 -gpu_id 01 "
            "-gputasks 0011 -noddcheck -dhdl -replex 0 -maxh -1 -reprod -v no --deffnm md -tunepme false -xvg no "
            "-c md.pdb -resetstep 5 -timing -cpt -1"),
      0)
      << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"md.log", "md.edr", "md.xtc", "md.trr", "md.pdb", "md_pullx.xvg", "md_pullf.xvg"}));
  const std::string printed = brisk.printed(), log = brisk.read("md.log");
  EXPECT_TRUE(contains(printed, "no use for -pme -pmefft -bonded -update -pin -dlb -npme -pinoffset"));
  EXPECT_EQ(printed.find("Note:"), printed.rfind("Note:"));
  EXPECT_TRUE(contains(printed, "3 threads"));
  EXPECT_FALSE(contains(printed, "step 20"));
  EXPECT_TRUE(contains(log, "erfc split"));
  EXPECT_EQ(std::stoi(log.substr(log.find("Mesh spread") + 11)), 16);
  EXPECT_TRUE(brisk.read("md_pullx.xvg").starts_with("0.0000\t"));
  EXPECT_TRUE(contains(brisk.read("md.pdb"), "\nATOM      5  HW1 SOL     2    "));
}

TEST(Command, BacksUpFilesAndTakesTheThreadsOfTheEnvironment) {
  Shell brisk;
  const std::string run = "mdrun -deffnm in -nsteps 0 -nb cpu -notunepme";
  ASSERT_EQ(brisk(run, "OMP_NUM_THREADS=5"), 0);
  EXPECT_TRUE(contains(brisk.printed(), "5 threads"));
  const Names first = brisk.files();
  ASSERT_EQ(brisk(run + " -nobackup"), 0);
  EXPECT_EQ(brisk.files(), first);
  ASSERT_EQ(brisk(run), 0);
  EXPECT_EQ(brisk.files().size(), 2 * first.size());
  EXPECT_EQ(brisk.read("#in.gro.1#"), brisk.read("in.gro"));
}

TEST(Command, DrawsABarOnATerminalOnly) {
  Shell brisk;
  const std::string run = "mdrun -deffnm in -nsteps 9 -nb cpu -notunepme";
  ASSERT_EQ(brisk(run + " -v"), 0);
  EXPECT_TRUE(contains(brisk.printed(), "\nstep 9 of 9, 0 s left, "));
  EXPECT_EQ(brisk.printed().find_first_of("\r\033"), std::string::npos);

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && unlockpt(terminal) == 0);
  ASSERT_EQ(brisk(run + " 2>" + ptsname(terminal)), 0);
  std::string shown;
  for (char next = 0; read(terminal, &next, 1) == 1;) shown += next;
  close(terminal);
  EXPECT_TRUE(contains(shown, "[################] 100% step 9 of 9, 0 s left, "));
  EXPECT_EQ(brisk.printed(), "");
}

TEST(Command, HandsOtherCommandsToGromacsWithoutLooping) {
  Shell brisk;
  const auto install = [&](const std::string& folder, const std::string& script) {
    fs::create_directory(brisk.path(folder));
    std::ofstream(brisk.path(folder + "/gmx")) << "#!/bin/sh\n" << script << '\n';
    fs::permissions(brisk.path(folder + "/gmx"), fs::perms::owner_all);
  };
  install("real", R"(printf '<%s>' "$@"; exit 7)");
  install("wrapper", "exec '" + Shell::program().string() + "' \"$@\"");
  fs::create_directory(brisk.path("link"));
  fs::create_symlink(Shell::program(), brisk.path("link/gmx"));

  const std::string path = "PATH=$PWD/link:$PWD/wrapper";
  EXPECT_EQ(brisk("-quiet grompp -f 'a b' '$x;' '' -h", path + ":$PWD/real"), 7);
  EXPECT_EQ(brisk.printed(), "<-quiet><grompp><-f><a b><$x;><><-h>");
  EXPECT_EQ(brisk("check -f md.xtc", path + ":$PWD/real"), 7);
  EXPECT_EQ(brisk("grompp", path), 1);
  EXPECT_TRUE(contains(brisk.printed(), "no GROMACS (gmx) on PATH"));
}

TEST(Command, ChecksAnInputWithoutWriting) {
  Shell brisk;
  ASSERT_EQ(brisk("check in.tpr", kNoGpu), 0) << brisk.printed();
  for (const char* part : {"in.tpr runs: 402 atoms", "Backend cpu", " MB of arrays on the device", "Pair lists: "}) {
    EXPECT_TRUE(contains(brisk.printed(), part));
  }
  EXPECT_EQ(brisk.files(), Names{});
}

std::vector<double> valuesOf(const std::string& edr, const std::string& term) {
  std::vector<double> values;
  for (const readers::EnergyFrame& frame : readers::readEdr(edr)) values.push_back(frame.terms.at(term).value);
  return values;
}

// The limit is that of the conformance cases for non-bonded terms.
TEST_P(CommandOn, RerunsAsGromacsDoes) {
  Shell brisk;
  fs::copy_file(sourcePath("tests/data/water/2026.xtc"), brisk.path("frames.xtc"));
  ASSERT_EQ(brisk("mdrun -deffnm in -rerun frames -backend " + GetParam()), 0) << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"frames.xtc", "in.log", "in.edr", "in.trr", "in_pullx.xvg", "in_pullf.xvg"}));
  const auto found = readers::readEdr(brisk.read("in.edr"));
  const auto expected = readers::readEdr(readFile(sourcePath("tests/data/water/rerun.edr")));
  ASSERT_EQ(found.size(), 3U);
  for (std::size_t n = 0; n < found.size(); ++n) {
    EXPECT_EQ(found[n].step, expected.at(n).step);
    EXPECT_EQ(found[n].time, expected[n].time);
    EXPECT_EQ(found[n].terms.size(), expected[n].terms.size());
    for (const auto& [name, term] : expected[n].terms) {
      EXPECT_NEAR(found[n].terms.at(name).value, term.value, 1e-4 * std::abs(term.value) + 0.02) << name;
    }
  }
}

TEST(Command, RerunsItsOwnFilesToTheirEnergiesAndForces) {
  Shell brisk;
  ASSERT_EQ(brisk("mdrun -deffnm in -nb cpu -notunepme"), 0);
  const std::vector<double> original = valuesOf(brisk.read("in.edr"), "Potential");
  ASSERT_EQ(brisk("mdrun -s in -deffnm full -nb cpu -rerun in.trr"), 0) << brisk.printed();
  // Steps 120 and 240. Positions in single precision, and the pairs that a run may miss, change it by 1e-5 or less.
  const std::vector<double> again = valuesOf(brisk.read("full.edr"), "Potential");
  EXPECT_NEAR(again.at(3), original.at(4), 0.1);
  EXPECT_NEAR(again.at(6), original.at(8), 0.1);
  const std::vector<AtomVector> forces = readers::readTrr(brisk.read("in.trr")).at(6).forces;
  const std::vector<AtomVector> forcesAgain = readers::readTrr(brisk.read("full.trr")).at(6).forces;
  ASSERT_EQ(forcesAgain.size(), 402U);
  for (std::size_t atom = 0; atom < forces.size(); ++atom) EXPECT_NEAR(forcesAgain[atom][0], forces[atom][0], 0.1);

  // A gro file rounds the positions as an xtc file does, and only the box further.
  ASSERT_EQ(brisk("mdrun -s in -deffnm short -nb cpu -rerun in.xtc"), 0);
  ASSERT_EQ(brisk("mdrun -s in -deffnm last -nb cpu -rerun in.gro"), 0) << brisk.printed();
  EXPECT_NEAR(valuesOf(brisk.read("last.edr"), "Potential").at(0),
              valuesOf(brisk.read("short.edr"), "Potential").at(20), 15);
}

TEST(Command, NamesTheFrameAndTheAtomsThatARerunCannotTake) {
  Shell brisk;
  State frame = brisk.system().state;
  std::string bytes = encodeTrrFrame(frame, {.positions = true});
  frame.positions[300] = frame.positions[6];
  std::ofstream(brisk.path("clash.trr")) << bytes << encodeTrrFrame(frame, {.positions = true});
  EXPECT_EQ(brisk("mdrun -deffnm in -nb cpu -rerun clash.trr"), 1);
  EXPECT_TRUE(contains(brisk.printed(), "In frame 2 of clash.trr"));
  EXPECT_TRUE(contains(brisk.printed(), "atom 7 (OW of residue SOL 3 in SOL) and atom 301"));
  EXPECT_EQ(readers::readEdr(brisk.read("in.edr")).size(), 1U);
  EXPECT_EQ(brisk("mdrun -deffnm in -nb cpu -rerun in.trr"), 1);
  EXPECT_TRUE(contains(brisk.printed(), "in.trr cannot be both read and written"));
}

TEST(Command, ReportsABlowUpOnceAndKeepsTheLastSoundState) {
  Shell brisk;
  // The time step is the only double of this value in the file.
  std::string input = brisk.read("in.tpr");
  const auto bytesOf = [](double value) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(value);
    return std::string(bytes.rbegin(), bytes.rend());
  };
  input.replace(input.find(bytesOf(0.002)), 8, bytesOf(0.02));
  std::ofstream(brisk.path("in.tpr")) << input;

  ASSERT_EQ(brisk("mdrun -deffnm in -nb cpu"), 1);
  const std::string printed = brisk.printed(), message = printed.substr(printed.find("Fatal error:"));
  for (const char* part : {"At step ", " of residue SOL ", "time step of 20 fs is too long", "is in in_crash.pdb"}) {
    EXPECT_TRUE(contains(message, part));
  }
  EXPECT_TRUE(brisk.read("in.log").ends_with(message + '\n'));
  EXPECT_EQ(brisk.files(),
            (Names{"in.log", "in.edr", "in.xtc", "in.trr", "in_pullx.xvg", "in_pullf.xvg", "in_crash.pdb"}));
  for (const char* name : {"in.log", "in_crash.pdb", "in_pullx.xvg"}) EXPECT_FALSE(contains(brisk.read(name), "nan"));
  for (const double energy : valuesOf(brisk.read("in.edr"), "Total Energy")) EXPECT_TRUE(std::isfinite(energy));
}

TEST(Command, PrintsHelpAndVersion) {
  Shell brisk;
  EXPECT_EQ(brisk("mdrun -h"), 0);
  EXPECT_TRUE(contains(brisk.printed(), " -deffnm"));
  EXPECT_EQ(brisk("--version", kNoGpu), 0);
  EXPECT_TRUE(brisk.printed().starts_with("Brisk "));
  for (const char* part : {"GROMACS version: ", "cuda    not available. CUDA: ", "opencl  not available", " threads"}) {
    EXPECT_TRUE(contains(brisk.printed(), part));
  }
  EXPECT_EQ(brisk("-h"), 0);
}

TEST_P(CommandOn, ListsItsDeviceAndTakesItByNumber) {
  if (GetParam() == "cpu") GTEST_SKIP() << "Its one device has no number.";
  Shell brisk;
  ASSERT_EQ(brisk("devices"), 0);
  EXPECT_TRUE(contains(brisk.printed(), "-gpu_id 0  " + device().info().name));
  EXPECT_EQ(brisk("mdrun -s in -gpu_id 99, -backend " + GetParam()), 1);
  EXPECT_TRUE(contains(brisk.printed(), GetParam() + " backend has no device 99"));
}

// The address sanitizer cannot start under a limit on the address space.
#ifndef __SANITIZE_ADDRESS__
TEST(Command, SaysWhenMemoryRunsOut) {
  Shell brisk;
  // A sparse file that starts like a run input.
  fs::resize_file(brisk.path("in.tpr"), 400'000'000);
  EXPECT_EQ(brisk("mdrun -s in -nb cpu", "ulimit -v 200000;"), 1);
  EXPECT_TRUE(contains(brisk.printed(), "too little memory"));
}
#endif

TEST(Command, SaysWhatIsWrongAndWritesNothing) {
  Shell brisk;
  std::ofstream(brisk.path("cut.tpr")) << brisk.read("in.tpr").substr(0, 5000);
  fs::copy_file(sourcePath("tests/data/tpr/other-features-2026.tpr"), brisk.path("other.tpr"));
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "brisk mdrun"},
           {"check other.tpr", "does not support"},
           {"mdrun -s in -deffmn md", "The nearest is -deffnm."},
           {"mdrun -s in -nocpnun", "The nearest is -nocpnum."},
           {"mdrun -s in -ei -plumed", "-plumed (PLUMED)\n  -ei (essential dynamics)"},
           {"mdrun -s in -pme fast", "-pme"},
           {"mdrun -s in -gpu_id first", "-gpu_id"},
           {"mdrun -s in -x md.tng", "does not support this format"},
           {"mdrun -s in -cpi -append", "no checkpoint state.cpt"},
           {"mdrun -s in -cpi in.tpr -cpo absent/md", "absent/md.cpt"},
           {"mdrun -s in -rerun", "rerun.xtc"},
           {"mdrun", "topol.tpr"},
           {"mdrun -s cut", "cut.tpr"},
           {"mdrun -s other", "does not support"},
           {"mdrun -s in -fast", "-fast"},
           {"mdrun -s in -nsteps many", "-nsteps"},
           {"mdrun -s in -nsteps -3", "-nsteps"},
           {"mdrun -s in -nt -1", "-nt"},
           {"mdrun -s in -backend metal", "metal"},
           {"mdrun -s in -nb gpu", "A GPU was asked for"},
           {"mdrun -s in -gpu_id 0", "A GPU was asked for"},
           {"mdrun -s in -nb gpu -backend cpu", "does not run on a GPU"},
           {"mdrun -s in -nb cpu -backend cuda", "does not run on a CPU"},
           {"mdrun -s in -backend cuda", "CUDA"},
           {"mdrun -s in -backend opencl", "OpenCL"},
           {"mdrun -s in -deffnm absent/md", "absent/md"}}) {
    SCOPED_TRACE("brisk " + arguments);
    EXPECT_EQ(brisk(arguments, kNoGpu), 1);
    EXPECT_TRUE(contains(brisk.printed(), message));
    EXPECT_EQ(brisk.files(), Names{});
  }
}

}  // namespace
}  // namespace brisk::test
