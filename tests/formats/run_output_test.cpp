#include "formats/run_output.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "formats/background_queue.hpp"
#include "model/error.hpp"
#include "reference/output_readers.hpp"
#include "reference/random_system.hpp"

namespace brisk {
namespace {

namespace fs = std::filesystem;
using Steps = std::vector<std::int64_t>;

std::string contentOf(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

template <class Frame>
Steps stepsOf(const std::vector<Frame>& frames) {
  Steps steps;
  steps.reserve(frames.size());
  for (const Frame& frame : frames) steps.push_back(frame.step);
  return steps;
}

/// Steps 5 to 47 of a run whose Lennard-Jones energy is its step number, in a folder of its own.
class RunOutputTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = (fs::temp_directory_path() / "brisk-test-XXXXXX").string();
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    paths_ = {{{folder_ / "md.log", folder_ / "md.edr", folder_ / "md.xtc", folder_ / "md.trr"}}, folder_ / "md.gro"};
    unsetenv("GMX_MAXBACKUP");
    system_.parameters.firstStep = 5;
    system_.parameters.stepCount = 42;
    system_.parameters.output = {.log = 30, .energy = 20, .energyCalculation = 4};
  }

  void TearDown() override {
    unsetenv("GMX_MAXBACKUP");
    fs::remove_all(folder_);
  }

  void recordSteps(RunOutput& output) const {
    const Schedule& schedule = output.schedule();
    for (std::int64_t step = schedule.firstStep(); step <= schedule.lastStep(); ++step) {
      Observables observables;
      observables.step = step;
      observables.time = 0.002 * static_cast<double>(step);
      observables.potential.lennardJones = static_cast<double>(step);
      observables.temperatures = {300};
      if (schedule.needsEnergies(step)) output.record(observables);
      State state = system_.state;
      state.step = step;
      state.forces = state.velocities;
      if (schedule.needsState(step)) output.record(std::move(state));
    }
  }

  void run() const {
    RunOutput output(system_, paths_, {"1.2.3", "brisk mdrun -v"});
    output.note("A note");
    recordSteps(output);
    output.finish(system_.state, {.steps = 1000, .wallSeconds = 2, .coreSeconds = 4});
  }

  [[nodiscard]] std::string errorOfRun() const {
    try {
      run();
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  System system_ = reference::randomSystem({.waters = 10, .ionPairs = 0, .chains = 0, .scattered = true});
  fs::path folder_;
  OutputPaths paths_;
};

TEST_F(RunOutputTest, EnergyFramesSumTheRegularStepsSinceTheFrameBefore) {
  run();
  const auto frames = readers::readEdr(contentOf(paths_.streams[Stream::kEdr]));
  ASSERT_EQ(stepsOf(frames), (Steps{20, 40, 47}));
  // Steps 8 to 20, then 24 to 40. Steps 5 and 30 have energies only for the log, and do not count.
  EXPECT_EQ(frames[0].samples, 4);
  EXPECT_EQ(frames[0].stepsCovered, 16);
  EXPECT_EQ(frames[0].terms.at("LJ (SR)").sum, 56);
  EXPECT_EQ(frames[1].samples, 5);
  EXPECT_EQ(frames[1].stepsCovered, 20);
  EXPECT_DOUBLE_EQ(frames[1].time, 0.08);
  EXPECT_EQ(frames[1].terms.at("Potential").value, 40);
  EXPECT_EQ(frames[1].terms.at("Potential").sum, 160);
  EXPECT_EQ(frames[1].terms.at("Potential").squaredDeviation, 160);
  // A single sample, step 44, is stored as no sum.
  EXPECT_EQ(frames[2].samples, 0);
  EXPECT_EQ(frames[2].terms.at("Potential").value, 47);
}

TEST_F(RunOutputTest, LogHasTheLinesThatScriptsRead) {
  run();
  const std::string log = contentOf(paths_.streams[Stream::kLog]);
  std::size_t position = 0;
  for (const char* piece : {
           "\nCommand line:\n  brisk mdrun -v\n",
           "\nGROMACS version: ",
           "\nRunning on 1 node with total ",
           "\nInput Parameters:\n   integrator                     = md\n",
           "\nA note\n\nStarted mdrun on rank 0 ",
           "\n           Step           Time\n              5        0.01000\n\n   Energies (kJ/mol)\n",
           "        LJ (SR)   Coulomb (SR)   Coul. recip.      Potential    Kinetic En.\n",
           "    5.00000e+00    0.00000e+00    0.00000e+00    5.00000e+00    0.00000e+00\n",
           "   Total Energy    Temperature Pressure (bar)\n    5.00000e+00    3.00000e+02    0.00000e+00\n\n",
           "\n             30        0.06000\n",
           "\n             47        0.09400\n",
           "A V E R A G E S",
           "Statistics over 43 steps using 10 frames",
           "\n    2.60000e+01",
           "\n       Time:        4.000        2.000      200.0\n",
           "\nPerformance:       86.400        0.278        2.000",
           "\nFinished mdrun on rank 0 ",
       }) {
    position = log.find(piece, position);
    ASSERT_NE(position, std::string::npos) << piece << " is not in its place in\n" << log;
  }
  EXPECT_EQ(log.substr(log.find('\n', position + 1)), "\n\n");
}

TEST_F(RunOutputTest, TrajectoriesHaveOnlyTheirRegularSteps) {
  OutputIntervals& intervals = system_.parameters.output;
  intervals.positions = 20;
  intervals.velocities = 40;
  intervals.forces = 30;
  intervals.compressedPositions = 15;
  run();
  EXPECT_EQ(stepsOf(readers::readXtc(contentOf(paths_.streams[Stream::kXtc]))), (Steps{15, 30, 45}));
  const auto frames = readers::readTrr(contentOf(paths_.streams[Stream::kTrr]));
  ASSERT_EQ(stepsOf(frames), (Steps{20, 30, 40}));
  EXPECT_TRUE(frames[0].velocities.empty() && frames[0].forces.empty() && frames[1].positions.empty());
  EXPECT_EQ(frames[1].forces, system_.state.velocities);
  EXPECT_EQ(frames[2].velocities, system_.state.velocities);
  ASSERT_EQ(frames[2].positions.size(), 30U);
  for (const AtomVector& x : frames[2].positions) EXPECT_TRUE(x[2] >= 0 && x[2] <= system_.state.box[2][2]);
}

TEST_F(RunOutputTest, CompressedFramesHoldOnlyTheirGroup) {
  system_.parameters.output.positions = system_.parameters.output.compressedPositions = 40;
  AtomGroups& groups = system_.topology.groups[GroupKind::kCompressedOutput];
  groups.indices.assign(30, 1);
  groups.indices[3] = groups.indices[17] = 0;
  run();
  const std::vector<AtomVector> all = readers::readTrr(contentOf(paths_.streams[Stream::kTrr])).at(0).positions;
  EXPECT_EQ(readers::readXtc(contentOf(paths_.streams[Stream::kXtc])).at(0).positions,
            (std::vector{all.at(3), all.at(17)}));
}

TEST_F(RunOutputTest, FilesThatGetNothingAreNotCreated) {
  system_.parameters.output.positions = 48;
  RunOutput output(system_, paths_, {});
  recordSteps(output);
  output.finish(std::nullopt, {});
  EXPECT_FALSE(fs::exists(paths_.streams[Stream::kTrr]) || fs::exists(paths_.streams[Stream::kXtc]) ||
               fs::exists(paths_.structure));
  EXPECT_TRUE(contentOf(paths_.streams[Stream::kLog]).contains("Performance:        0.000"));
}

TEST_F(RunOutputTest, AnEndlessRunEndsWhereItIsStopped) {
  system_.parameters.stepCount = -1;
  RunOutput output(system_, paths_, {});
  EXPECT_EQ(output.schedule().lastStep(), Schedule::kEndless);
  output.stopAt(23);
  recordSteps(output);
  output.finish(std::nullopt, {});
  EXPECT_EQ(stepsOf(readers::readEdr(contentOf(paths_.streams[Stream::kEdr]))), (Steps{20, 23}));
}

TEST_F(RunOutputTest, EarlierFilesAreBackedUpToTheLimit) {
  setenv("GMX_MAXBACKUP", "2", 1);
  std::ofstream(paths_.structure) << "first";
  run();
  run();
  EXPECT_EQ(contentOf(folder_ / "#md.gro.1#"), "first");
  EXPECT_EQ(contentOf(folder_ / "#md.gro.2#"), contentOf(paths_.structure));
  // The final structure has no backup name left, and the run says so before it touches any file.
  EXPECT_TRUE(errorOfRun().contains("md.gro already has 2 backups"));
  EXPECT_FALSE(fs::exists(folder_ / "#md.log.2#"));
}

TEST_F(RunOutputTest, BackupsCanBeSwitchedOff) {
  setenv("GMX_MAXBACKUP", "-1", 1);
  run();
  run();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 3);
  EXPECT_EQ(readers::readEdr(contentOf(paths_.streams[Stream::kEdr])).size(), 3U);
}

TEST_F(RunOutputTest, AMissingFolderIsReportedAtTheStart) {
  paths_.structure = folder_ / "missing" / "md.gro";
  EXPECT_EQ(errorOfRun(), "Cannot create " + paths_.structure.string() + ": No such file or directory");
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_F(RunOutputTest, AFullDiskIsReportedByFileAndLeavesNoFinalStructure) {
  system_.parameters.output.compressedPositions = 1;
  fs::create_symlink("/dev/full", paths_.streams[Stream::kXtc]);
  EXPECT_EQ(errorOfRun(), "Cannot write " + paths_.streams[Stream::kXtc].string() + ": No space left on device");
  EXPECT_FALSE(fs::exists(paths_.structure));
}

TEST_F(RunOutputTest, AFailureEndsTheLogAfterTheQueuedOutput) {
  RunOutput output(system_, paths_, {});
  output.note("Before");
  output.fail("The reason");
  EXPECT_TRUE(contentOf(paths_.streams[Stream::kLog]).ends_with("Before\n\nFatal error:\nThe reason\n\n"));
}

TEST_F(RunOutputTest, AStateWithoutADueArrayIsRefused) {
  system_.parameters.output.forces = 1;
  EXPECT_THROW(RunOutput(system_, paths_, {}).record(system_.state), Error);
}

TEST(BackgroundQueue, HoldsNoMoreThanItsCapacityButTakesAnyOneTask) {
  std::vector<int> done;
  BackgroundQueue queue(10);
  for (int i = 0; i < 50; ++i) {
    queue.push([&done, i] { done.push_back(i); }, 11);
    // This gets in only once the task before it is finished.
    queue.push([] {}, 1);
    ASSERT_EQ(std::ssize(done), i + 1);
  }
}

}  // namespace
}  // namespace brisk
