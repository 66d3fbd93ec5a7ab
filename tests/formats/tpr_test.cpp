#include "formats/tpr.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>

#include "formats/xdr_reader.hpp"
#include "support/files.hpp"

// The expected values are those of the sources in data/tpr.

namespace brisk {
namespace {

using Values = TermParameters::Values;
using Names = std::vector<std::string>;

std::filesystem::path pathOf(std::string_view name) { return test::sourcePath("tests/data/tpr") / name; }

std::string contentsOf(std::string_view name) {
  std::ifstream file(pathOf(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

System parse(std::string_view contents) { return parseTpr(std::as_bytes(std::span(contents))); }

template <class Read>
void expectRefusal(Read read, std::initializer_list<std::string_view> phrases) {
  try {
    read();
    ADD_FAILURE() << "Accepted";
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view phrase : phrases) EXPECT_TRUE(message.contains(phrase)) << message;
  }
}

/// GROMACS 2019 writes XDR throughout, and 2026 a packed body.
class TprOfYear : public testing::TestWithParam<int> {
 protected:
  static std::string nameOf(std::string_view stem) { return std::format("{}-{}.tpr", stem, GetParam()); }
  static System read(std::string_view stem = "settings") { return readTpr(pathOf(nameOf(stem))); }
};
INSTANTIATE_TEST_SUITE_P(Gromacs, TprOfYear, testing::Values(2019, 2026), testing::PrintToStringParamName());

TEST_P(TprOfYear, HasTheState) {
  const State state = read().state;
  EXPECT_EQ(state.step, 1000);
  EXPECT_DOUBLE_EQ(state.time, 7);
  EXPECT_EQ(state.box, (Matrix{{{3, 0, 0}, {0.25, 3.25, 0}, {0.5, 0.75, 3.5}}}));
  ASSERT_EQ(state.positions.size(), 13);
  ASSERT_EQ(state.velocities.size(), 13);
  EXPECT_EQ(state.positions[3], (AtomVector{1.34F, 1.15F, 1.06F}));
  EXPECT_EQ(state.velocities[3], (AtomVector{0.4F, -0.2F, 0.3F}));
}

TEST_P(TprOfYear, HasTheAtoms) {
  const Topology topology = read().topology;
  EXPECT_EQ(topology.name, "Chain in water");
  ASSERT_EQ(topology.atomCount, 13);
  const Atom& changing = topology.atom(3);
  EXPECT_EQ(changing.name, "C4");
  EXPECT_EQ((Values{changing.mass, changing.charge, changing.massB, changing.chargeB}), (Values{15, 0.5, 15.5, 0.125}));
  EXPECT_EQ(changing.atomicNumber, 6);
  EXPECT_EQ(topology.moleculeTypes[0].residues[changing.residue].name, "END");
  EXPECT_EQ(topology.moleculeTypes[0].residues[changing.residue].number, 8);
  EXPECT_FLOAT_EQ(topology.pair(changing.type, changing.typeB).c6, 0.003);
  EXPECT_FLOAT_EQ(topology.pair(changing.typeB, changing.typeB).c12, 9e-6);
  EXPECT_EQ(topology.pairChargeScale, 0.75);
  EXPECT_TRUE(std::ranges::equal(topology.moleculeTypes[0].exclusions.of(1), std::array{0, 1, 2}));

  const AtomLocation last = topology.locate(12);
  EXPECT_EQ((std::array{last.block, last.molecule, last.atom}), (std::array{1, 1, 3}));
  EXPECT_EQ(topology.atom(12).kind, ParticleKind::kVirtualSite);
  int next = 0;
  topology.forEachAtom([&](int index, const Atom& atom) {
    EXPECT_EQ(index, next++);
    EXPECT_EQ(&atom, &topology.atom(index));
  });
  EXPECT_EQ(next, 13);
}

TEST_P(TprOfYear, HasTheInteractions) {
  struct Expected {
    Term term;
    std::vector<int> atoms;
    Values a;
    std::optional<Values> b = {};
  };
  using enum Term;
  const std::vector<Expected> all{
      {kBond, {0, 1}, {0.15F, 2000}, Values{0.16F, 3000}},
      {kMorseBond, {1, 2}, {0.14F, 400, 20}},
      {kConnection, {2, 3}, {}},
      {kHarmonicPotential, {2, 9}, {0.75, 50}},
      {kRestrictedAngle, {1, 2, 3}, {120, 25}},
      {kUreyBradley, {0, 1, 2}, {110, 300, 0.25, 5000}},
      {kProperDihedral, {0, 1, 2, 3}, {30, 2.5, 3}, Values{60, 3.5, 3}},
      {kRyckaertBellemans, {1, 2, 3, 4}, {1, 2, 3, 4, 5, 6}, Values{7, 8, 9, 10, 11, 12}},
      {kCmap, {0, 1, 2, 3, 4}, {0}},
      {kPair, {0, 4}, {0.001F, 2e-6F}},
      {kPositionRestraint, {0}, {100, 200, 300}, Values{400, 500, 600}},
      {kFlatBottomedRestraint, {1}, {static_cast<int>(FlatBottomShape::kLayerY), 0.5, 700}},
      {kConstraint, {3, 4}, {0.125}},
      {kSettle, {5, 6, 7}, {0.1F, 0.16F}},
      {kSettle, {9, 10, 11}, {0.1F, 0.16F}},
      {kVirtualSite3, {8, 5, 6, 7}, {0.125, 0.25}},
      {kVirtualSite3, {12, 9, 10, 11}, {0.125, 0.25}},
  };
  const Topology topology = read().topology;
  std::size_t next = 0;
  for (const Term term : allOf<Term>()) {
    SCOPED_TRACE(info(term).name);
    EXPECT_EQ(topology.interactionCount(term), std::ranges::count(all, term, &Expected::term));
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      const Expected& expected = all.at(next++);
      EXPECT_EQ(std::vector(atoms.begin(), atoms.end()), expected.atoms);
      EXPECT_EQ(topology.termParameters[parameters].a, expected.a);
      EXPECT_EQ(topology.termParameters[parameters].b, expected.b.value_or(expected.a));
    });
  }
  EXPECT_EQ(next, all.size());
  ASSERT_EQ(topology.cmapGrids.size(), 1);
  EXPECT_EQ(topology.cmapGrids[0].size, 2);
  EXPECT_EQ(topology.cmapGrids[0].points.at(2).energy, 3.5);
}

TEST_P(TprOfYear, HasRestraintReferencesThatAddUpToThePositions) {
  const System system = read();
  const std::vector<Vector>& centres = system.parameters.pressureCoupling.restraintCentres;
  const std::vector<AtomVector>& references = system.topology.blocks[0].restraintPositions;
  ASSERT_EQ(centres.size(), 2);
  ASSERT_EQ(references.size(), 5);
  for (int d = 0; d < 3; ++d) {
    double centre = 0;
    for (int e = 0; e < 3; ++e) centre += centres[0][e] * system.state.box[e][d];
    EXPECT_NEAR(centre + references[1][d], system.state.positions[1][d], 1e-6);
  }
}

TEST_P(TprOfYear, HasTheGroups) {
  using enum GroupKind;
  const System system = read();
  const auto& groups = system.topology.groups;
  EXPECT_EQ(groups[kTemperature].names, (Names{"Chain", "Water"}));
  EXPECT_EQ(groups[kCentreOfMass].names, Names{"Chain"});
  const auto groupsOf = [&](int atom) {
    std::vector<int> indices(groups.values.size());
    std::ranges::transform(groups.values, indices.begin(), [&](const AtomGroups& kind) { return kind.of(atom); });
    return indices;
  };
  EXPECT_EQ(groupsOf(0), (std::vector{0, 0, 0, 0, 1, 0}));
  EXPECT_EQ(groupsOf(4), (std::vector{0, 0, 1, 0, 1, 0}));
  EXPECT_EQ(groupsOf(5), (std::vector{1, 1, 1, 1, 0, 0}));
  EXPECT_EQ(system.parameters.frozenDimensions.at(0), (std::array{false, true, false}));
}

TEST_P(TprOfYear, HasTheStepsAndForceSettings) {
  const RunParameters run = read().parameters;
  EXPECT_EQ(name(run.integrator), "md");
  EXPECT_EQ(run.stepCount, 6'000'000'000);
  EXPECT_EQ(run.seed, 4711);
  const OutputIntervals& out = run.output;
  EXPECT_EQ((std::array{out.energyCalculation, out.log, out.energy, out.positions, out.velocities, out.forces,
                        out.compressedPositions, run.motionRemoval.interval, run.pairList.interval}),
            (std::array{20, 100, 200, 300, 400, 500, 600, 40, 25}));
  EXPECT_EQ(out.compressedPrecision, 250);
  EXPECT_EQ(run.pairList.driftTolerance, 0.002F);
  EXPECT_EQ(run.pairList.pressureTolerance, GetParam() == 2019 ? -1 : 0.5);
  const Electrostatics& coulomb = run.electrostatics;
  const LennardJonesSettings& lennardJones = run.lennardJones;
  EXPECT_EQ(coulomb.method, CoulombMethod::kPme);
  EXPECT_EQ(coulomb.modifier, Modifier::kPotentialShift);
  EXPECT_EQ(lennardJones.modifier, Modifier::kForceSwitch);
  EXPECT_EQ(lennardJones.dispersionCorrection, DispersionCorrection::kEnergyAndPressure);
  EXPECT_EQ((Values{coulomb.cutoff, coulomb.dielectric, coulomb.ewaldTolerance, lennardJones.switchRadius,
                    lennardJones.cutoff}),
            (Values{1.125, 1.5, 2e-5F, 0.75, 1}));
  EXPECT_EQ(run.mesh.size, (std::array{20, 24, 28}));
  EXPECT_EQ(run.mesh.order, 5);
  EXPECT_TRUE(run.constraints.continuation);
  EXPECT_EQ(run.constraints.lincsOrder, 6);
  EXPECT_EQ(run.constraints.lincsIterations, 2);
  const ElectricField& field = run.electricField[1];
  EXPECT_EQ((Values{field.amplitude, field.frequency, field.peakTime, field.width}), (Values{0.5, 150, 2, 0.25}));
  EXPECT_EQ(run.otherFeatures, Names{});
}

TEST_P(TprOfYear, HasTheCoupling) {
  const RunParameters run = read().parameters;
  const TemperatureCoupling& temperature = run.temperatureCoupling;
  EXPECT_EQ(temperature.thermostat, Thermostat::kVelocityRescale);
  EXPECT_EQ(temperature.interval, 5);
  // A new file says that groups with different temperatures have no common one; an old file is silent.
  const bool old = GetParam() == 2019;
  EXPECT_EQ(temperature.ensemble, old ? EnsembleTemperature::kVariable : EnsembleTemperature::kNotAvailable);
  const TemperatureGroup& water = temperature.groups.at(1);
  EXPECT_EQ(water.degreesOfFreedom, old ? 9 : 12);  // The old grompp also subtracts a centre of mass that stays free.
  EXPECT_EQ((Values{water.couplingTime, water.referenceTemperature}), (Values{0.25, 310}));
  EXPECT_EQ(water.annealing, Annealing::kPeriodic);
  EXPECT_EQ(water.annealingPoints.at(1).time, 8);
  EXPECT_EQ(water.annealingPoints.at(1).temperature, 350);
  const PressureCoupling& pressure = run.pressureCoupling;
  EXPECT_EQ(pressure.barostat, Barostat::kBerendsen);
  EXPECT_EQ(pressure.geometry, PressureGeometry::kSemiIsotropic);
  EXPECT_EQ(pressure.interval, 10);
  EXPECT_EQ(pressure.couplingTime, 4);
  EXPECT_EQ(pressure.referencePressure, (Matrix{{{1.5, 0, 0}, {0, 1.5, 0}, {0, 0, 2.5}}}));
  EXPECT_EQ(pressure.compressibility[2][2], 3e-5F);
  EXPECT_FLOAT_EQ(pressure.relativeBox[1][1], 3.25 / 3);
}

TEST_P(TprOfYear, HasFreeEnergyAndPulling) {
  const RunParameters run = read().parameters;
  const FreeEnergy& freeEnergy = run.freeEnergy;
  ASSERT_TRUE(freeEnergy.enabled);
  EXPECT_EQ((std::array{freeEnergy.initialState, freeEnergy.neighbours, freeEnergy.outputInterval}),
            (std::array{1, -1, 60}));
  EXPECT_EQ(freeEnergy.states.at(1).values, (std::array<double, 7>{0, 0, 0.5, 0.25}));
  EXPECT_EQ(freeEnergy.separateDerivative.values, (std::array<bool, 7>{false, false, true, true}));
  EXPECT_EQ(freeEnergy.printedEnergy, PrintedEnergy::kPotential);
  EXPECT_EQ((Values{freeEnergy.softCore.alpha, freeEnergy.softCore.sigma}), (Values{0.5, 0.25}));
  EXPECT_TRUE(freeEnergy.softCore.appliesToCoulomb);

  const Pulling& pulling = run.pulling;
  EXPECT_EQ((std::array{pulling.positionInterval, pulling.forceInterval}), (std::array{70, 80}));
  EXPECT_EQ(pulling.groups.at(2).atoms, (std::vector{9, 10, 11, 12}));
  EXPECT_EQ(pulling.groups.at(2).weights, (std::vector<double>{1, 2, 3, 4}));
  const PullCoordinate& pull = pulling.coordinates.at(0);
  EXPECT_EQ(pull.potential, PullPotential::kFlatBottom);
  EXPECT_EQ(pull.geometry, PullGeometry::kDirection);
  EXPECT_EQ(pull.groups, (std::vector{2, 1}));
  EXPECT_EQ(pull.direction, (Vector{0, 0, 1}));
  EXPECT_EQ((Values{pull.reference, pull.rate, pull.forceConstant, pull.forceConstantB}),
            (Values{0.5, 0.125, 900, 950}));
}

TEST_P(TprOfYear, NamesOtherFeaturesAndReadsOn) {
  const RunParameters many = read("other-features").parameters;
  EXPECT_EQ(many.otherFeatures,
            (Names{"cosine acceleration (cos-acceleration)", "the accelerated weight histogram method (AWH)",
                   "enforced rotation", "interactive molecular dynamics (IMD-group)", "walls",
                   "computational electrophysiology (swapcoords)"}));
  EXPECT_EQ(many.electricField[2].amplitude, 0.75);
  EXPECT_EQ(many.temperatureCoupling.ensembleTemperature, 300);
  const RunParameters tempering = read("tempering").parameters;
  EXPECT_EQ(tempering.otherFeatures, (Names{"simulated tempering", "expanded ensemble"}));
  EXPECT_EQ(tempering.electricField[2].amplitude, 0.75);
}

TEST_P(TprOfYear, IsRefusedWhereverItIsCut) {
  const std::string contents = contentsOf(nameOf("settings"));
  for (std::size_t size = 0; size < contents.size(); ++size) {
    expectRefusal([&] { parse(contents.substr(0, size)); }, {size < 15 ? "not a GROMACS" : "truncated", "grompp"});
  }
}

/// Follows every index, as a run would, and returns the sum of the numbers that it finds.
double followIndices(const System& system) {
  const Topology& topology = system.topology;
  double sum = 0;
  const auto visitAtom = [&](int atom) { sum += system.state.positions.at(atom)[0]; };
  topology.forEachAtom([&](int index, const Atom& atom) {
    visitAtom(index);
    sum += atom.mass * atom.charge + topology.lennardJones.at(atom.type * topology.typeCount + atom.typeB).c6;
    sum += system.parameters.temperatureCoupling.groups.at(topology.groups[GroupKind::kTemperature].of(index))
               .couplingTime;
  });
  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    for (int i = 0; i < type.atomCount(); ++i) {
      sum += type.residues.at(type.atoms[i].residue).number;
      for (const int excluded : type.exclusions.of(i)) visitAtom(firstAtom + excluded);
    }
  });
  for (const Term term : allOf<Term>()) {
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      std::ranges::for_each(atoms, visitAtom);
      const double first = topology.termParameters.at(parameters).a[0];
      sum += term == Term::kCmap ? topology.cmapGrids.at(static_cast<int>(first)).size : first;
    });
  }
  const Pulling& pulling = system.parameters.pulling;
  for (const PullCoordinate& coordinate : pulling.coordinates) {
    for (const int group : coordinate.groups) std::ranges::for_each(pulling.groups.at(group).atoms, visitAtom);
  }
  return sum;
}

TEST_P(TprOfYear, IsRefusedOrSafeToUseAfterAnyDamage) {
  std::mt19937 random(GetParam());
  const std::array<std::string, 5> patterns{std::string(4, '\0'), "\xff\xff\xff\xff", "\x7f\xff\xff\xff", "\x01",
                                            "\x0d"};
  for (const std::string_view stem : {"settings", "other-features", "tempering"}) {
    const std::string original = contentsOf(nameOf(stem));
    int accepted = 0;
    int refused = 0;
    for (std::size_t offset = 0; offset + 4 <= original.size(); ++offset) {
      std::string damaged = original;
      const std::size_t choice = random() % (patterns.size() + 2);
      if (choice < patterns.size()) {
        damaged.replace(offset, patterns[choice].size(), patterns[choice]);
      } else {
        damaged[offset] ^= static_cast<char>(1 << random() % 8);
      }
      try {
        EXPECT_TRUE(std::isfinite(followIndices(parse(damaged)))) << offset;
        ++accepted;
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(accepted, 1000);
    EXPECT_GT(refused, 1000);
  }
}

TEST(Tpr, SaysWhatToDoAboutOtherFormats) {
  std::string contents = contentsOf("settings-2026.tpr");
  const std::size_t format = contents.find(static_cast<char>(138));
  contents[format] = static_cast<char>(139);
  expectRefusal([&] { parse(contents); }, {"format 139", "GROMACS 2026 or earlier"});
  contents[format] = 100;
  expectRefusal([&] { parse(contents); }, {"format 100", "convert-tpr"});
}

TEST(Tpr, NamesTheFileThatItCannotUse) {
  const auto reading = [](std::string_view name) { return [name] { return readTpr(pathOf(name)); }; };
  expectRefusal(reading("group-scheme-2019.tpr"), {"group-scheme-2019.tpr", "cutoff-scheme = Verlet", "pbc = xyz"});
  expectRefusal(reading("system.gro"), {"system.gro", "not a GROMACS run input"});
  expectRefusal(reading("absent.tpr"), {"absent.tpr", "No such file"});
}

TEST(XdrReader, ReadsDoublePrecisionAndRefusesWhatAFloatCannotHold) {
  const auto bigEndian = [](std::initializer_list<double> values) {
    std::vector<std::byte> bytes;
    for (const double value : values) {
      const auto word = std::bit_cast<std::uint64_t>(value);
      for (int shift = 56; shift >= 0; shift -= 8) bytes.push_back(static_cast<std::byte>(word >> shift));
    }
    return bytes;
  };
  const std::vector<std::byte> bytes = bigEndian({0.1, 99, 1, 2, 3, 1e300, 0, 0});
  XdrReader reader(bytes, XdrReader::Encoding::kPacked, true);
  EXPECT_EQ(reader.real(), 0.1);
  reader.skipReals(1);
  EXPECT_EQ(reader.atomVectors(1).at(0), (AtomVector{1, 2, 3}));
  EXPECT_THROW(reader.atomVectors(1), DamagedFile);
}

}  // namespace
}  // namespace brisk
