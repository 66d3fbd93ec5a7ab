// The formulas that the host prepares or shares with the kernels.

#include <gtest/gtest.h>

#include "physics/pair_potential.hpp"
#include "physics/random.h"
#include "physics/spline.h"
#include "reference/forces.hpp"
#include "reference/random_system.hpp"

namespace brisk {
namespace {

constexpr double kCutoff = 1.1;

/// Simpson's rule.
double integrate(const std::function<double(double)>& f, double end) {
  constexpr int kSteps = 4000;
  double sum = f(0) + f(end);
  for (int n = 1; n < kSteps; ++n) sum += (n % 2 == 1 ? 4 : 2) * f(end * n / kSteps);
  return sum * end / (3 * kSteps);
}

std::vector<Split> polynomialSplits() {
  return {Split::polynomial(kCutoff, 4, 5, 0.25), Split::polynomial(kCutoff, 6, 5, 0.15),
          Split::polynomial(kCutoff, 8, 6, 0.12)};
}

TEST(Split, GaussianIsTheErrorFunction) {
  const Split split = Split::gaussian(kCutoff, std::erfc(3.0));
  const double beta = 3 / kCutoff;
  for (const double r : {0.01, 0.4, kCutoff}) EXPECT_NEAR(split.meshPotential(r * r), std::erf(beta * r) / r, 1e-11);
  EXPECT_NEAR(split.spectrum(6)[0], std::exp(-1), 1e-12);
  EXPECT_NEAR(split.spectrum(6)[1], -std::exp(-1) / 3, 1e-12);
  EXPECT_NEAR(split.pairMoment(), integrate([&](double r) { return r * std::erfc(beta * r); }, 3), 1e-11);
}

TEST(Split, PolynomialMeetsTheBarePotentialAndForceAtTheCutoff) {
  for (const Split& split : polynomialSplits()) {
    EXPECT_NEAR(split.meshPotential(kCutoff * kCutoff), 1 / kCutoff, 1e-11);
    EXPECT_NEAR(split.meshPotential(kCutoff * kCutoff, 1), -0.5 / std::pow(kCutoff, 3), 1e-11);
  }
}

// The transforms of the two parts add up to that of 1/r. The spectrum changes from a series to a recurrence at 12.
TEST(Split, PolynomialSpectrumIsTheTransformOfItsPotential) {
  for (const Split& split : polynomialSplits()) {
    const auto pairShare = [&](double r) { return 1 - r * split.meshPotential(r * r); };
    EXPECT_NEAR(split.pairMoment(), integrate([&](double r) { return r * pairShare(r); }, kCutoff), 1e-10);
    for (const double s : {0.0, 0.5, 7.0, 11.99, 12.01, 40.0}) {
      const double k = s / kCutoff, h = 1e-4;
      const double pairs = k * integrate([&](double r) { return pairShare(r) * std::sin(k * r); }, kCutoff);
      EXPECT_NEAR(split.spectrum(s)[0], 1 - pairs, 1e-9) << s;
      EXPECT_NEAR(split.spectrum(s)[1], (split.spectrum(s + h)[0] - split.spectrum(s - h)[0]) / (2 * h), 1e-7) << s;
    }
  }
}

TEST(Split, ExpectedErrorFallsWithDegreeOrderAndSpacing) {
  const double base = Split::polynomial(1, 4, 5, 0.25).expectedError();
  EXPECT_LT(Split::polynomial(1, 6, 5, 0.25).expectedError(), base);
  EXPECT_LT(Split::polynomial(1, 4, 6, 0.25).expectedError(), base);
  EXPECT_LT(Split::polynomial(1, 4, 5, 0.2).expectedError(), base);
}

RunParameters withCutoff() {
  RunParameters parameters;
  parameters.electrostatics.cutoff = parameters.lennardJones.cutoff = kCutoff;
  return parameters;
}

// The limits are a tenth or less of the error of a usual mesh, whose relative force error is 5e-4.
TEST(PairPotential, PolynomialsFollowTheSplit) {
  std::vector<Split> splits = polynomialSplits();
  for (const double tolerance : {1e-2, 1e-5, 1e-9}) splits.push_back(Split::gaussian(kCutoff, tolerance));
  for (const Split& split : splits) {
    const kernels::PairModel model = makePairModel(withCutoff(), split);
    for (int point = 0; point <= 50; ++point) {
      const double r = kCutoff * point / 50, t = r * r - model.centre;
      double p = 0, q = 0;
      for (int n = model.flavour.degree; n >= 0; --n) p = p * t + model.p[n];
      for (int n = model.flavour.degree + 1; n >= 0; --n) q = q * t + model.q[n];
      ASSERT_NEAR(p, 2 * split.meshPotential(r * r, 1), 3e-5) << split.describe() << " at " << r;
      ASSERT_NEAR(q, -split.meshPotential(r * r), 3e-6) << split.describe() << " at " << r;
    }
  }
}

TEST(PairPotential, DerivativesAtTheCutoff) {
  const auto expectThem = [](const RunParameters& parameters, const std::array<double, 4>& timesPowersOfCutoff) {
    const std::array<double, 4> found = coulombAtCutoff(makePairModel(parameters, std::nullopt));
    for (int n = 0; n < 4; ++n) EXPECT_NEAR(found.at(n) * std::pow(kCutoff, n + 1), timesPowersOfCutoff.at(n), 1e-4);
  };
  RunParameters parameters = withCutoff();
  expectThem(parameters, {0, -1, 2, -6});
  parameters.electrostatics.modifier = Modifier::kNone;
  expectThem(parameters, {1, -1, 2, -6});
  parameters.electrostatics.method = CoulombMethod::kReactionField;
  expectThem(parameters, {0, 0, 3, -6});
}

TEST(DispersionCorrection, MatchesANumericalIntegral) {
  System system = reference::randomSystem({.waters = 20, .pairRule = reference::PairRule::kArbitrary});
  LennardJonesSettings& settings = system.parameters.lennardJones;
  settings.switchRadius = 0.55;
  for (const DispersionCorrection kind : allOf<DispersionCorrection>()) {
    for (const Modifier modifier : allOf<Modifier>()) {
      SCOPED_TRACE(testing::Message() << name(kind) << ", " << name(modifier));
      settings.dispersionCorrection = kind;
      settings.modifier = modifier;
      const DispersionTail found = dispersionTail(system);
      const reference::Tail expected = reference::dispersionTail(system);
      const double perVolume = 1 / volume(system.state.box);
      // The repulsion is a thousandth of the whole.
      EXPECT_NEAR(found.energyVolume * perVolume + found.selfEnergy, expected.energy, 2e-6 * std::abs(expected.energy));
      EXPECT_NEAR(found.virialVolume * perVolume, expected.virial, 2e-6 * std::abs(expected.virial));
    }
  }
}

TEST(Spline, WeightsHaveTheMomentsOfABSpline) {
  for (int order = kernels::kLeastOrder; order <= kernels::kMostOrder; ++order) {
    for (const float offset : {0.0F, 0.3F, 1.0F}) {
      std::array<float, kernels::kMostOrder> weights{}, slopes{};
      kernels::splineWeights(order, offset, weights.data(), slopes.data());
      double sum = 0, mean = 0, variance = 0, drift = 0;
      for (int k = 0; k < order; ++k) {
        const double x = k - (order / 2.0 - 1) - offset;
        sum += weights.at(k);
        mean += weights.at(k) * x;
        variance += weights.at(k) * x * x;
        drift += slopes.at(k) * x;
      }
      EXPECT_NEAR(sum, 1, 1e-6);
      EXPECT_NEAR(mean, 0, 1e-6);
      EXPECT_NEAR(variance, order / 12.0, 1e-6);
      EXPECT_NEAR(drift, 1, 1e-6);
    }
  }
}

constexpr int kDraws = 100'000;

/// Takes one number from each step's stream, as the thermostat does. `moments` are the means of x, x^2, x^3 and x^4.
/// The first two must hold within four standard errors.
void expectMoments(const std::function<double(kernels::uint64*)>& draw, const std::array<double, 4>& moments) {
  double first = 0, second = 0;
  for (int step = 0; step < kDraws; ++step) {
    kernels::uint64 state = kernels::randomStream(7, step, 0);
    const double x = draw(&state);
    first += x / kDraws;
    second += x * x / kDraws;
  }
  EXPECT_NEAR(first, moments[0], 4 * std::sqrt((moments[1] - moments[0] * moments[0]) / kDraws));
  EXPECT_NEAR(second, moments[1], 4 * std::sqrt((moments[3] - moments[1] * moments[1]) / kDraws));
}

TEST(Random, DistributionsHaveTheirMoments) {
  expectMoments([](auto* state) { return kernels::drawUniform(state); }, {1 / 2.0, 1 / 3.0, 1 / 4.0, 1 / 5.0});
  expectMoments([](auto* state) { return kernels::drawNormal(state); }, {0, 1, 0, 3});
  expectMoments([](auto* state) { return std::pow(kernels::drawNormal(state), 2); }, {1, 3, 15, 105});
  for (const double n : {0.5, 1.0, 2.0, 7.3, 3e6}) {
    SCOPED_TRACE(n);
    expectMoments([&](auto* state) { return (kernels::drawChiSquared(state, n) - n) / std::sqrt(2 * n); },
                  {0, 1, std::sqrt(8 / n), 3 + 12 / n});
  }
}

TEST(Random, NeighbouringSeedsStepsAndStreamsAreUncorrelated) {
  for (const std::array<int, 3> shift : {std::array{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, -1, 0}, {0, 1, -1}}) {
    double product = 0;
    for (int step = 0; step < kDraws; ++step) {
      kernels::uint64 a = kernels::randomStream(7, step, 0);
      kernels::uint64 b = kernels::randomStream(7 + shift[0], step + shift[1], shift[2]);
      product += kernels::drawNormal(&a) * kernels::drawNormal(&b) / kDraws;
    }
    EXPECT_NEAR(product, 0, 4 / std::sqrt(kDraws));
  }
}

}  // namespace
}  // namespace brisk
