#include <gtest/gtest.h>

#include <cstdio>
#include <limits>
#include <sstream>

#include "formats/gro.hpp"
#include "formats/pdb.hpp"
#include "formats/periodic_images.hpp"
#include "formats/trr.hpp"
#include "formats/xtc.hpp"
#include "model/error.hpp"
#include "reference/geometry.hpp"
#include "reference/molecules.hpp"
#include "reference/output_readers.hpp"
#include "reference/random_system.hpp"

namespace brisk {
namespace {

using namespace reference;

/// A random walk with occasional jumps, so that compression meets groups of every length.
State randomWalk(Random& random, int atoms, double stride, double extent) {
  State state;
  Vector position{};
  for (int i = 0; i < atoms; ++i) {
    const bool jumps = random.integer(0, 5) == 0;
    for (double& x : position) x = jumps ? random.uniform(-extent, extent) : x + random.uniform(-stride, stride);
    state.positions.push_back(toFloat(position));
  }
  return state;
}

void expectRoundedTo(double precision, const std::vector<AtomVector>& read, const std::vector<AtomVector>& written) {
  ASSERT_EQ(read.size(), written.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    for (int d = 0; d < 3; ++d) {
      ASSERT_NEAR(read[i][d], written[i][d], 0.5 / precision + 1.2e-7 * std::abs(read[i][d])) << "atom " << i;
    }
  }
}

std::vector<std::string> linesOf(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

TEST(Xtc, RoundsToThePrecisionAtEveryScale) {
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    // Up to 2^29 integer units, well past the 2^24 from which the format stores components separately.
    const double extent = std::exp2(random.uniform(-1, 28)) / 1000;
    const State state =
        randomWalk(random, random.integer(10, 150), extent * std::exp2(random.uniform(-14, -3)), extent);
    SCOPED_TRACE(trial);
    expectRoundedTo(1000, readers::readXtc(encodeXtcFrame(state, 1000)).at(0).positions, state.positions);
  }
}

TEST(Xtc, KeepsUpToNineAtomsExactly) {
  Random random(2);
  const State state = randomWalk(random, 9, 0.1, 3);
  EXPECT_EQ(readers::readXtc(encodeXtcFrame(state, 10)).at(0).positions, state.positions);
}

TEST(Xtc, TakesAtomsThatAllCoincide) {
  State state;
  state.positions.assign(50, {1.5F, -2, 0});
  EXPECT_EQ(readers::readXtc(encodeXtcFrame(state, 1000)).at(0).positions, state.positions);
}

TEST(Xtc, StoresWaterInUnderFourBytesAnAtom) {
  const State state = randomSystem({.waters = 200, .ionPairs = 0, .chains = 0}).state;
  EXPECT_LT(encodeXtcFrame(state, 1000).size(), 4 * state.positions.size());
}

TEST(Xtc, RefusesPositionsThatDoNotFit) {
  State state;
  state.positions.assign(10, {-1e6F, 0, 0});
  for (const float bad : {1e6F, 1e30F, std::numeric_limits<float>::quiet_NaN()}) {
    state.positions[4][0] = bad;
    EXPECT_THROW((void)encodeXtcFrame(state, 1000), Error);
  }
}

TEST(Trr, HoldsExactlyTheArraysAskedFor) {
  State state = randomSystem({.waters = 5}).state;
  state.step = 1234;
  state.time = 2.5;
  state.forces.assign(state.positions.size(), {1, 2, 3});
  const auto frames = readers::readTrr(encodeTrrFrame(state, {.positions = true, .velocities = true}) +
                                       encodeTrrFrame(state, {.forces = true}));
  ASSERT_EQ(frames.size(), 2U);
  EXPECT_EQ(frames[0].step, 1234);
  EXPECT_EQ(frames[0].time, 2.5);
  EXPECT_EQ(frames[0].box, state.box);
  EXPECT_EQ(frames[0].positions, state.positions);
  EXPECT_EQ(frames[0].velocities, state.velocities);
  EXPECT_TRUE(frames[0].forces.empty());
  EXPECT_TRUE(frames[1].positions.empty());
  EXPECT_EQ(frames[1].forces, state.forces);
}

TEST(Gro, WritesNumbersAsPrintfDoes) {
  System system = randomSystem({});
  State& state = system.state;
  Random random(3);
  for (AtomVector& v : state.velocities) v = toFloat(std::exp2(random.uniform(-16, 12)) * random.gaussian());
  state.positions[0] = {0.0625F, -0.0001F, 9.9996F};
  state.positions[1] = {-999.9996F, 1234.5678F, 0.1875F};
  const std::vector<std::string> lines = linesOf(formatGro(system.topology, state));
  ASSERT_EQ(lines.size(), state.positions.size() + 3);
  for (std::size_t i = 0; i < state.positions.size(); ++i) {
    const AtomVector& x = state.positions[i];
    const AtomVector& v = state.velocities[i];
    std::array<char, 200> expected{};
    std::snprintf(expected.data(), expected.size(), "%5zu%8.3f%8.3f%8.3f%8.4f%8.4f%8.4f", i + 1, x[0], x[1], x[2], v[0],
                  v[1], v[2]);
    ASSERT_EQ(lines[i + 2].substr(15), expected.data());
  }
}

TEST(Structures, NamesBeyondAsciiKeepTheColumnsInBytes) {
  System system = randomSystem({.waters = 0, .ionPairs = 0, .chains = 1});
  MoleculeType& chain = system.topology.moleculeTypes[0];
  chain.residues = {{"βA", 1}};
  chain.atoms[0].name = "Cα";
  system.state.velocities.clear();
  system.state.positions[0] = {1, 2, 3};
  EXPECT_EQ(linesOf(formatGro(system.topology, system.state)).at(2), "    1βA    Cα    1   1.000   2.000   3.000");
  EXPECT_EQ(linesOf(formatPdb(system.topology, system.state)).at(3).substr(0, 38),
            "ATOM      1  Cα βA     1      10.000");
}

TEST(Gro, NumbersSolventOnFromTheHighestResidueAndWrapsAtFiveDigits) {
  System system = randomSystem({.waters = 2, .ionPairs = 0, .chains = 1});
  MoleculeType& chain = system.topology.moleculeTypes[0];
  chain.residues = {{"FIRST", -3}, {"TOOLONG", 99998}};
  chain.atoms.back().residue = 1;
  system.state.velocities.clear();
  system.state.positions.assign(22, {1, 2, 3});
  system.state.box = {{{3, 0, 0}, {1, 4, 0}, {-1.5, 2, 5}}};
  const std::vector<std::string> lines = linesOf(formatGro(system.topology, system.state));
  EXPECT_EQ(lines.at(0), "Random system");
  EXPECT_EQ(lines.at(1), "   22");
  EXPECT_EQ(lines.at(2), "   -3FIRST    C    1   1.000   2.000   3.000");
  EXPECT_EQ(lines.at(17), "99998TOOLO    H   16   1.000   2.000   3.000");
  EXPECT_EQ(lines.at(20), "99999SOL    HW2   19   1.000   2.000   3.000");
  EXPECT_EQ(lines.at(21), "    0SOL     OW   20   1.000   2.000   3.000");
  EXPECT_EQ(lines.at(24), "   3.00000   4.00000   5.00000   0.00000   0.00000   1.00000   0.00000  -1.50000   2.00000");
  system.state.box = {{{3, 0, 0}, {0, 4, 0}, {0, 0, 5}}};
  EXPECT_EQ(linesOf(formatGro(system.topology, system.state)).back(), "   3.00000   4.00000   5.00000");
}

TEST(PeriodicImages, AtomsEnterTheBoxByWholeBoxVectors) {
  const State before = randomSystem({.scattered = true}).state;
  State after = before;
  putInBox(after, Periodicity::kXyz);
  const Lattice lattice(before.box);
  for (std::size_t i = 0; i < after.positions.size(); ++i) {
    EXPECT_LT(norm(lattice.nearestImage(toDouble(after.positions[i]) - toDouble(before.positions[i]))), 1e-6);
    for (int d = 0; d < 3; ++d) EXPECT_TRUE(after.positions[i][d] >= 0 && after.positions[i][d] <= after.box[d][d]);
  }
}

TEST(PeriodicImages, ScatteredMoleculesRegainTheirShape) {
  const State whole = randomSystem({}).state;
  System system = randomSystem({.scattered = true});
  makeMoleculesWhole(system.state, system.topology, Periodicity::kXyz);
  system.topology.forEachMolecule([&](const MoleculeType& type, int first) {
    const auto offset = [&](int i) { return toDouble(system.state.positions[i]) - toDouble(whole.positions[i]); };
    for (int i = first; i < first + type.atomCount(); ++i) EXPECT_LT(norm(offset(i) - offset(first)), 1e-5);
  });
}

}  // namespace
}  // namespace brisk
