#include "pairs/buffer.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "model/units.hpp"

namespace brisk {
namespace {

constexpr double kTemperature = 300;
constexpr double kSpacing = 0.25;
constexpr double kDensity = 1 / (kSpacing * kSpacing * kSpacing);
constexpr double kBondLength = 0.1;
constexpr LennardJones kPair{2.6e-3, 2.6e-6};

/// A reaction field with an infinite dielectric constant and a cut-off of 1 nm.
double reactionField(double r) { return 1 / r + r * r / 2 - 1.5; }
constexpr CutoffDerivatives kReactionField{0, 0, 3, -6};
constexpr CutoffDerivatives kNoCoulomb{};

/// 4096 atoms on a lattice that fills a 4 nm box, as molecules of a heavy and a light atom with opposite charges.
System diatomics(bool rigid) {
  System system;
  Topology& topology = system.topology;
  MoleculeType type;
  for (const auto& [mass, charge] : {std::pair{16.0, -0.4}, std::pair{1.0, 0.4}}) {
    Atom& atom = type.atoms.emplace_back();
    atom.mass = atom.massB = mass;
    atom.charge = atom.chargeB = charge;
  }
  topology.termParameters = {{{kBondLength}, {kBondLength}}};
  if (rigid) type.interactions[Term::kConstraint] = {{0}, {0, 1}};
  topology.moleculeTypes = {type};
  topology.atomCount = 4096;
  topology.blocks.emplace_back().moleculeCount = topology.atomCount / 2;
  topology.typeCount = 1;
  topology.lennardJones = {kPair};
  const auto site = [](int index) { return static_cast<float>((index % 16 + 0.5) * kSpacing); };
  for (int i = 0; i < topology.atomCount; ++i) system.state.positions.push_back({site(i), site(i / 16), site(i / 256)});
  system.state.box = {{{4, 0, 0}, {0, 4, 0}, {0, 0, 4}}};
  system.parameters.timeStep = 0.002;
  return system;
}

Vector plus(const Vector& a, double factor, const Vector& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}
double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
double length(const Vector& a) { return std::sqrt(dot(a, a)); }

/// Flies random pairs of atoms of diatomics() in three dimensions and adds up what a list would miss.
class Flights {
 public:
  /// `others` are the further atoms of a cluster that get a neighbour listed.
  explicit Flights(bool rigid, int others = 7) : rigid_(rigid), others_(others) {}

  /// The mean per atom of a function of distance, over the missed pairs of a list of the given age.
  template <class Function>
  double missedSum(double radius, double age, Function function) {
    constexpr int kSamples = 200000;
    const double range = std::min(0.5, 8 * age);
    double sum = 0;
    for (int sample = 0; sample < kSamples; ++sample) {
      const double start = radius + range * uniform_(random_);
      const Vector separation = plus({}, start, direction());
      const double end = length(plus(plus(separation, 1, fly(sample % 2 == 0, age)), -1, fly(sample % 4 < 2, age)));
      if (end < 1 && !listed(separation, radius)) sum += 4 * std::numbers::pi * start * start * function(end);
    }
    return sum / kSamples * range * kDensity / 2;
  }

 private:
  Vector gaussian() { return {normal_(random_), normal_(random_), normal_(random_)}; }
  Vector direction() {
    const Vector v = gaussian();
    return plus({}, 1 / length(v), v);
  }
  Vector inCluster() { return plus({}, 2 * kSpacing, {uniform_(random_), uniform_(random_), uniform_(random_)}); }

  bool listed(const Vector& separation, double radius) {
    const Vector j = plus(inCluster(), 1, separation);
    bool near = false;
    for (int other = 0; other < others_; ++other) near |= length(plus(j, -1, inCluster())) < radius;
    return near;
  }

  Vector fly(bool heavy, double time) {
    const double kT = kBoltzmann * kTemperature;
    if (!rigid_) return plus({}, time * std::sqrt(kT / (heavy ? 16 : 1)), gaussian());
    const double inertia = 16.0 / 17 * kBondLength * kBondLength;
    const Vector axis = direction();
    const Vector any = gaussian();
    const Vector tangent = plus(any, -dot(any, axis), axis);
    const double angle = time * std::sqrt(kT / inertia) * length(tangent);
    const Vector turn = plus(plus({}, std::cos(angle) - 1, axis), std::sin(angle) / length(tangent), tangent);
    return plus(plus({}, time * std::sqrt(kT / 17), gaussian()), kBondLength * (heavy ? 1 : 16) / 17, turn);
  }

  bool rigid_;
  int others_;
  std::mt19937_64 random_{1};
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
};

void expectTightUpperBound(double estimate, double counted) {
  EXPECT_GT(estimate, counted);
  EXPECT_LT(estimate, 2 * counted);
}

TEST(Buffer, DriftBoundsACountOfMissedEnergy) {
  struct Case {
    bool rigid;
    int steps;
    double radius;
  };
  for (const auto [rigid, steps, radius] : {Case{false, 10, 1.03}, Case{true, 10, 1.02}, Case{true, 50, 1.1}}) {
    SCOPED_TRACE(radius);
    System system = diatomics(rigid);
    system.topology.lennardJones = {{}};
    const double age = (steps - 1) * system.parameters.timeStep;
    const double energy = kCoulombConstant * 0.16 * Flights(rigid).missedSum(radius, age, reactionField);
    expectTightUpperBound(BufferModel(system, system.state, kReactionField).missed(radius, steps, kTemperature).drift,
                          energy / age);
  }
}

TEST(Buffer, PressureBoundsACountOfMissedVirial) {
  constexpr int kSteps = 9;
  constexpr double kRadius = 1.01;
  const System system = diatomics(true);
  const auto virial = [](double r) { return 6 * kPair.c6 / std::pow(r, 6) - 12 * kPair.c12 / std::pow(r, 12); };
  // With a shorter split, an atom with Lennard-Jones parameters cannot count on the rest of its cluster.
  for (const auto& [splitCutoff, others] : {std::pair{1.0, 7}, std::pair{0.8, 0}}) {
    Flights flights(true, others);
    double sum = 0;
    for (int age = 1; age < kSteps; ++age) sum += flights.missedSum(kRadius, age * system.parameters.timeStep, virial);
    const BufferModel model(system, system.state, kNoCoulomb, splitCutoff);
    expectTightUpperBound(model.missed(kRadius, kSteps, kTemperature).pressure,
                          sum / kSteps * kDensity / 3 * kBarPerEnergyDensity);
  }
}

TEST(Buffer, SwitchedDispersionBoundsACountOfMissedEnergy) {
  // Both switches start at 0.7 nm. The force switch adds A x^3 / 3 + B x^4 / 4 and a constant to r^-6.
  constexpr double kWidth = 0.3;
  const auto potentialSwitch = [](double r) {
    const double x = std::max(r - 0.7, 0.0) / kWidth;
    return (1 - x * x * x * (10 - 15 * x + 6 * x * x)) / std::pow(r, 6);
  };
  const auto unshifted = [](double r) {
    const double x = std::max(r - 0.7, 0.0) / kWidth;
    return std::pow(r, -6) + 6 * kWidth * (std::pow(x, 3) * (10 - 7 * 0.7) / 3 - std::pow(x, 4) * (9 - 7 * 0.7) / 4);
  };
  const auto forceSwitch = [&](double r) { return unshifted(r) - unshifted(1); };
  System system = diatomics(true);
  system.topology.lennardJones = {{1, 0}};
  system.parameters.lennardJones.switchRadius = 0.7;
  const auto drift = [&](Modifier modifier) {
    system.parameters.lennardJones.modifier = modifier;
    return BufferModel(system, system.state, kNoCoulomb).missed(1, 6, kTemperature).drift;
  };
  expectTightUpperBound(drift(Modifier::kPotentialSwitch), Flights(true).missedSum(1, 0.01, potentialSwitch) / 0.01);
  expectTightUpperBound(drift(Modifier::kForceSwitch), Flights(true).missedSum(1, 0.01, forceSwitch) / 0.01);
}

TEST(Buffer, RadiusUsesUpTheTighterTolerance) {
  System system = diatomics(true);
  const BufferModel charged(system, system.state, kReactionField);
  for (const double share : {1.0, 0.1}) {
    const MissedPairs error = charged.missed(charged.radius(40, kTemperature, share), 40, kTemperature);
    EXPECT_NEAR(error.drift, 0.005 * share, 1e-6);
    EXPECT_LT(error.pressure, 0.5 * share);
  }
  system.parameters.pairList.driftTolerance = 100;
  for (const auto& [given, expected] : {std::pair{-1.0, 0.5}, std::pair{0.1, 0.1}}) {
    system.parameters.pairList.pressureTolerance = given;
    const BufferModel neutral(system, system.state, kNoCoulomb);
    EXPECT_NEAR(neutral.missed(neutral.radius(40, kTemperature), 40, kTemperature).pressure, expected, 1e-4);
  }
}

TEST(Buffer, GrowsWithAgeAndTemperatureFromTheLongerCutoff) {
  System system = diatomics(true);
  system.parameters.electrostatics.cutoff = 1.2;
  const BufferModel model(system, system.state, kReactionField);
  EXPECT_EQ(model.radius(1, kTemperature), 1.2);
  EXPECT_EQ(model.radius(100, 0), 1.2);
  for (int steps = 5; steps < 300; steps += 7) {
    EXPECT_LT(model.radius(steps, kTemperature), model.radius(steps + 7, kTemperature));
    EXPECT_LT(model.radius(steps, kTemperature), model.radius(steps, 1.2 * kTemperature));
  }
}

TEST(Buffer, WithoutAToleranceMatchesTheGivenList) {
  System system = diatomics(true);
  system.parameters.pairList = {.interval = 20, .radius = 1.06, .driftTolerance = -1};
  const BufferModel model(system, system.state, kReactionField);
  EXPECT_NEAR(model.radius(20, kTemperature), 1.06, 1e-6);
  EXPECT_LT(model.radius(10, kTemperature), 1.05);
  EXPECT_GT(model.radius(40, kTemperature), 1.1);
}

TEST(Buffer, EmptySpaceAndTheChoiceOfImagesLeaveTheDensity) {
  System system = diatomics(true);
  const auto density = [&] { return BufferModel(system, system.state, kReactionField).density(); };
  EXPECT_DOUBLE_EQ(density(), kDensity);
  system.state.box[2] = {2, 2, 4};
  for (AtomVector& position : system.state.positions) position[2] -= 12;
  EXPECT_NEAR(density(), kDensity, 0.02 * kDensity);
  system.state.box = {{{5000, 0, 0}, {0, 5000, 0}, {0, 0, 5000}}};
  EXPECT_NEAR(density(), kDensity, 0.1 * kDensity);
}

TEST(Buffer, VirtualSitesMoveWithTheirAtomsAndStateBCounts) {
  const auto radius = [](const System& system) {
    return BufferModel(system, system.state, kReactionField).radius(20, kTemperature);
  };
  System heavy = diatomics(false);
  Atom& second = heavy.topology.moleculeTypes[0].atoms[1];
  second.mass = second.massB = 16;

  System withSites = heavy;
  MoleculeType& type = withSites.topology.moleculeTypes[0];
  type.atoms[1].mass = type.atoms[1].massB = 0;
  type.interactions[Term::kVirtualSite1] = {{0}, {1, 0}};
  EXPECT_DOUBLE_EQ(radius(withSites), radius(heavy));

  second.massB = 1;
  second.charge = 0;
  EXPECT_DOUBLE_EQ(radius(heavy), radius(diatomics(false)));
}

}  // namespace
}  // namespace brisk
