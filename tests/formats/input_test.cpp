// The readers of checkpoints and trajectories, with sound files and damaged ones.

#include <gtest/gtest.h>

#include <format>
#include <random>
#include <sstream>
#include <thread>

#include "formats/cpt.hpp"
#include "formats/fuzz_target.hpp"
#include "formats/gro.hpp"
#include "formats/tpr.hpp"
#include "formats/trajectory.hpp"
#include "formats/trr.hpp"
#include "formats/xdr_writer.hpp"
#include "formats/xtc.hpp"
#include "reference/output_readers.hpp"
#include "support/files.hpp"

namespace brisk::test {
namespace {

class Input : public testing::Test {
 protected:
  [[nodiscard]] std::vector<State> framesOf(const std::string& extension, const std::string& bytes) const {
    TrajectoryReader reader(std::make_unique<std::istringstream>(bytes), "frames" + extension, system_);
    std::vector<State> frames;
    while (std::optional<State> frame = reader.next()) frames.push_back(*frame);
    return frames;
  }

  [[nodiscard]] Checkpoint checkpoint() const {
    Checkpoint made{
        {system_.state}, 7, {3, 2, {1, 2}, {3, 4}, 50, 5, {5, 6}}, {{"md.log", std::int64_t{5} << 32, 9, {1, 255}}}};
    made.run.coupling.bathFrictions = made.run.coupling.bathIntegrals = {0.5, 0.25};
    made.run.coupling.exchangedEnergy = 12.5;
    const ExactState::Moment moment{990, std::vector<FixedPosition>(13, {-1, 2, 1 << 30}), {0.1, 0.2}};
    made.run.exact = {"engine", 5, true, moment, 310, {1, 2, 3}, moment, system_.state.velocities};
    return made;
  }

  [[nodiscard]] Checkpoint parse(const std::string& bytes) const {
    return parseCpt(std::as_bytes(std::span(bytes)), system_);
  }

  /// One frame or checkpoint in each format.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> samples() const {
    return {{".cpt", encodeCpt(checkpoint(), system_, "1")},
            {".xtc", encodeXtcFrame(system_.state, 1000)},
            {".trr", encodeTrrFrame(system_.state, {true, true, false})},
            {".gro", formatGro(system_.topology, system_.state)}};
  }

  System system_ = readTpr(sourcePath("tests/data/tpr/settings-2026.tpr"));
};

TEST_F(Input, ACheckpointComesBackInEitherFormOfGromacs) {
  system_.parameters.temperatureCoupling.thermostat = Thermostat::kVelocityRescale;
  for (const Integrator integrator : {Integrator::kLeapFrog, Integrator::kVelocityVerlet}) {
    system_.parameters.integrator = integrator;
    system_.parameters.frozenDimensions.clear();
    for (TemperatureGroup& group : system_.parameters.temperatureCoupling.groups) group.annealing = Annealing::kNone;
    for (MoleculeType& type : system_.topology.moleculeTypes) type.interactions = {};
    const std::string bytes = encodeCpt(checkpoint(), system_, "1");
    EXPECT_EQ(bytes.contains("StatePropagatorData"), integrator == Integrator::kVelocityVerlet);
    const Checkpoint read = parse(bytes);
    EXPECT_EQ(read.part, 7);
    EXPECT_EQ(read.run.atoms.step, 1000);
    EXPECT_EQ(read.run.atoms.box, system_.state.box);
    EXPECT_EQ(read.run.atoms.positions, system_.state.positions);
    EXPECT_EQ(read.run.atoms.velocities, system_.state.velocities);
    EXPECT_EQ(read.run.coupling.exchangedEnergy, 12.5);
    EXPECT_EQ(read.energies.squaredDeviationsSinceFrame, (std::vector<double>{3, 4}));
    EXPECT_EQ(read.files.at(0).size, std::int64_t{5} << 32);
    EXPECT_EQ(read.run.exact.value().snapshot.positions, checkpoint().run.exact->snapshot.positions);
  }
}

TEST_F(Input, TheBlockOfALaterReleaseIsPassedOver) {
  std::string bytes = encodeCpt(checkpoint(), system_, "1");
  bytes.resize(bytes.find("Brisk exact state") + 20);
  bytes += std::string("\0\0\1\0", 4) + "anything";
  XdrWriter digest;
  for (const std::uint8_t byte : digestOf(std::as_bytes(std::span(bytes)))) digest.int32(byte);
  const Checkpoint read = parse(bytes + digest.take());
  EXPECT_EQ(read.run.atoms.positions, system_.state.positions);
  EXPECT_EQ(read.run.exact.value().engine, "a later Brisk");
}

TEST_F(Input, ACheckpointIsReadWholeWhileARunReplacesIt) {
  const ScratchFolder folder;
  std::ofstream(folder / "0") << encodeCpt(checkpoint(), system_, "1");
  std::ofstream(folder / "1") << encodeCpt(checkpoint(), system_, "a longer version");
  std::filesystem::copy_file(folder / "1", folder / "md.cpt");
  const std::jthread run([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); turn = 1 - turn) {
      std::filesystem::create_hard_link(folder / std::to_string(turn), folder / "draft");
      std::filesystem::rename(folder / "draft", folder / "md.cpt");
    }
  });
  for (int read = 0; read < 1000; ++read) ASSERT_EQ(readCpt(folder / "md.cpt", system_).part, 7);
}

TEST_F(Input, ACheckpointOfOtherMethodsIsRefused) {
  const std::string bytes = encodeCpt(checkpoint(), system_, "1");
  system_.parameters.pressureCoupling.barostat = Barostat::kNone;
  EXPECT_TRUE(refusalOf(".cpt", bytes, system_).contains("gmx grompp -t"));
}

TEST_F(Input, XtcFramesAreThoseOfAnIndependentReader) {
  // GROMACS changes the width of its steps as it goes. The others need over 64 bits a point, and a field for each axis.
  system_.topology.atomCount = 402;
  std::string bytes = readFile(sourcePath("tests/data/water/2026.xtc"));
  const State state = readers::readXtc(bytes).at(0);
  for (const double precision : {1.0, 1e3, 7e6, 1e8}) bytes += encodeXtcFrame(state, precision);
  const std::vector<State> found = framesOf(".xtc", bytes), expected = readers::readXtc(bytes);
  ASSERT_EQ(found.size(), 7U);
  for (std::size_t n = 0; n < found.size(); ++n) {
    EXPECT_EQ(found[n].step, expected[n].step);
    EXPECT_EQ(found[n].box, expected[n].box);
    EXPECT_TRUE(found[n].positions == expected[n].positions) << n;
  }
}

TEST_F(Input, TrrFramesComeInBothPrecisionsAndNeedPositions) {
  const State& state = system_.state;
  const std::string single = encodeTrrFrame(state, {.positions = true});
  XdrWriter wide;
  for (const int word : {0, 0, 72, 0, 0, 0, 0, 13 * 24, 0, 0, 13, 1001, 0}) wide.int32(word);
  for (const double value : {2.5, 0., 3., 0., 0., 0., 4., 0., 0., 0., 5.}) wide.float64(value);
  for (int k = 0; k < 39; ++k) wide.float64(k);
  const auto frames =
      framesOf(".trr", single + encodeTrrFrame(state, {.velocities = true}) + single.substr(0, 24) + wide.take());
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].positions, state.positions);
  EXPECT_EQ(frames[1].time, 2.5);
  EXPECT_EQ(frames[1].box[2][2], 5);
  EXPECT_EQ(frames[1].positions.at(12), (AtomVector{36, 37, 38}));
}

TEST_F(Input, GroFramesMayHaveAnyPrecisionAndLineEnds) {
  system_.topology.atomCount = 2;
  const auto frames = framesOf(".gro",
                               "Water t= 2.5 step= 125\r\n 2\r\n"
                               "    1SOL     OW    1-100.25000   0.12345-999.50000\r\n"
                               "    1SOL    HW1    2   1.00000   2.00000   3.00001\r\n"
                               "3 4 5 0 0 1 0 -1.5 2\r\n"
                               "\n2\n"
                               "    1SOL     OW    1   1.000   2.000   3.000  0.1000 -0.2000  0.3000\n"
                               "    1SOL    HW1    2   4.000   5.000   6.000\n"
                               "   3.0\t4.0 5.0 \n\n \n");
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].step, 125);
  EXPECT_EQ(frames[0].time, 2.5);
  EXPECT_EQ(frames[0].positions, (std::vector<AtomVector>{{-100.25F, 0.12345F, -999.5F}, {1, 2, 3.00001F}}));
  EXPECT_EQ(frames[0].box, (Matrix{{{3, 0, 0}, {1, 4, 0}, {-1.5, 2, 5}}}));
  EXPECT_EQ(frames[1].step, 1001);
  EXPECT_EQ(frames[1].velocities, (std::vector<AtomVector>{{0.1F, -0.2F, 0.3F}, {}}));

  for (const char* line :
       {"    1SOL    HW1    2  4.000   5.000   6.000 ", "    1SOL    HW1    2   4.000   5.000   6.0",
        "    1SOL    HW1    2   4,000   5,000   6,000", "    1SOL    HW1    2   4.000     nan   6.000"}) {
    const std::string text = std::format("\n2\n    1SOL     OW    1   1.000   2.000   3.000\n{}\n3 4 5\n", line);
    EXPECT_TRUE(refusalOf(".gro", text, system_).contains("in place of atom 2")) << line;
  }
}

TEST_F(Input, FilesOfAnotherSystemAreRefusedByTheirAtoms) {
  const auto all = samples();
  system_.topology.atomCount = 14;
  for (const auto& [extension, bytes] : all) {
    EXPECT_TRUE(refusalOf(extension, bytes, system_).contains("13 atoms")) << extension;
  }
}

TEST_F(Input, AFileIsRefusedWhereverItIsCut) {
  for (const auto& [extension, bytes] : samples()) {
    EXPECT_EQ(refusalOf(extension, bytes, system_), "");
    // Nothing tells whether the last line of a text is whole.
    const std::size_t end = extension == ".gro" ? bytes.rfind('\n', bytes.size() - 2) + 12 : bytes.size();
    for (std::size_t size = 0; size < end; ++size) {
      ASSERT_NE(refusalOf(extension, bytes.substr(0, size), system_), "") << extension << " cut to " << size;
    }
  }
}

// The sanitizers see what else could go wrong.
TEST_F(Input, AnyDamageIsRefusedOrGivesFiniteNumbers) {
  std::mt19937 random(1);
  for (const auto& [extension, bytes] : samples()) {
    for (std::size_t place = 0; place < bytes.size(); ++place) {
      std::string damaged = bytes;
      damaged[place] = static_cast<char>(damaged[place] ^ (1 + random() % 255));
      if (!refusalOf(extension, damaged, system_).empty()) continue;
      ASSERT_NE(extension, ".cpt") << "The checksum missed byte " << place;
      const std::vector<State> frames = framesOf(extension, damaged);
      for (const AtomVector& x : frames.at(0).positions) ASSERT_TRUE(std::isfinite(double{x[0]} + x[1] + x[2]));
    }
  }
}

}  // namespace
}  // namespace brisk::test
