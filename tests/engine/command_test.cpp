// The program, as a user runs it.

#include <sys/wait.h>

#include <set>

#include "engine/fixture.hpp"
#include "support/files.hpp"

namespace brisk::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// A folder with the example in it as in.tpr.
class Shell {
 public:
  Shell() { fs::copy_file(sourcePath("examples/peptide/md.tpr"), work_ / "in.tpr"); }

  /// Returns the exit status. The shell gives 128 or more for a signal.
  int operator()(const std::string& arguments, const std::string& environment = "") {
    const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("brisk");
    const std::string line = "cd '" + work_.path().string() + "' && " + environment + " '" + program.string() + "' " +
                             arguments + " >'" + (capture_ / "text").string() + "' 2>&1";
    const int status = std::system(line.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] std::string printed() const { return readFile(capture_ / "text"); }
  [[nodiscard]] std::string read(const std::string& name) const { return readFile(work_ / name); }
  [[nodiscard]] fs::path path(const std::string& name) const { return work_ / name; }
  /// Without the inputs.
  [[nodiscard]] Names files() const {
    Names names;
    for (const fs::directory_entry& entry : fs::directory_iterator(work_.path())) {
      if (entry.path().extension() != ".tpr") names.insert(entry.path().filename());
    }
    return names;
  }

 private:
  ScratchFolder work_, capture_;
};

/// Under these variables, neither CUDA nor OpenCL finds a device.
constexpr const char* kNoGpu = "CUDA_VISIBLE_DEVICES= OCL_ICD_FILENAMES= OCL_ICD_VENDORS=$PWD";

class CommandOn : public BackendTest {};
ON_EVERY_BACKEND(CommandOn);

TEST_P(CommandOn, RunsTheExampleWithProgressAndTimings) {
  Shell brisk;
  ASSERT_EQ(brisk("mdrun -deffnm in -nsteps 4 -notunepme -resethway -timing -v -backend " + GetParam()), 0)
      << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"in.log", "in.edr", "in.xtc", "in.gro"}));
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
  Shell brisk;
  fs::rename(brisk.path("in.tpr"), brisk.path("topol.tpr"));
  ASSERT_EQ(brisk("mdrun -nsteps 0", kNoGpu), 0) << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"md.log", "ener.edr", "traj_comp.xtc", "confout.gro"}));
  EXPECT_TRUE(contains(brisk.printed(), "Backend cpu"));
  EXPECT_FALSE(contains(brisk.printed(), "step 0"));
  EXPECT_TRUE(contains(brisk.read("md.log"), "polynomial split"));
  EXPECT_FALSE(contains(brisk.read("md.log"), "Stage timings"));
}

TEST(Command, TakesFileNamesAndThreadCounts) {
  Shell brisk;
  const std::string common = "mdrun -s in -nsteps 2 -nb cpu -notunepme ";
  ASSERT_EQ(brisk(common + "-deffnm a.1 -g notes -e values.edr -noconfout -nt 1"), 0) << brisk.printed();
  EXPECT_EQ(brisk.files(), (Names{"notes.log", "values.edr", "a.1.xtc"}));
  EXPECT_TRUE(contains(brisk.printed(), "1 thread"));
  ASSERT_EQ(brisk(common + "-deffnm b -ntomp 3"), 0) << brisk.printed();
  EXPECT_TRUE(contains(brisk.printed(), "3 threads"));
  EXPECT_TRUE(brisk.read("values.edr") == brisk.read("b.edr"));
}

TEST(Command, PrintsHelpAndVersion) {
  Shell brisk;
  EXPECT_EQ(brisk("mdrun -h"), 0);
  EXPECT_TRUE(contains(brisk.printed(), " -deffnm"));
  EXPECT_EQ(brisk("--version"), 0);
  EXPECT_TRUE(brisk.printed().starts_with("Brisk "));
  EXPECT_EQ(brisk("-h"), 0);
}

TEST(Command, SaysWhatIsWrongAndWritesNothing) {
  Shell brisk;
  std::ofstream(brisk.path("cut.tpr")) << brisk.read("in.tpr").substr(0, 5000);
  fs::copy_file(sourcePath("tests/data/tpr/other-features-2026.tpr"), brisk.path("other.tpr"));
  for (const auto& [arguments, message] :
       std::vector<std::pair<std::string, std::string>>{{"", "brisk mdrun"},
                                                        {"grompp", "brisk mdrun"},
                                                        {"mdrun", "topol.tpr"},
                                                        {"mdrun -s cut", "cut.tpr"},
                                                        {"mdrun -s other", "does not support"},
                                                        {"mdrun -s in -fast", "-fast"},
                                                        {"mdrun -s in -nsteps many", "-nsteps"},
                                                        {"mdrun -s in -nsteps -3", "-nsteps"},
                                                        {"mdrun -s in -nt -1", "-nt"},
                                                        {"mdrun -s in -backend metal", "metal"},
                                                        {"mdrun -s in -nb gpu", "A GPU was asked for"},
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
