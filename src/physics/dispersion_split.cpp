#include "physics/dispersion_split.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace brisk {
namespace {

const double kRootPi = 1 / std::numbers::inv_sqrtpi;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

DispersionSplit::DispersionSplit(const LennardJonesSettings& settings) : cutoff_(settings.cutoff) {
  for (int halving = 0; halving < 50; ++halving) {
    const double beta = beta_ + std::ldexp(4 / cutoff_, -halving), u = std::pow(beta * cutoff_, 2);
    if (std::exp(-u) * (1 + u + u * u / 2) > settings.ewaldTolerance) beta_ = beta;
  }
}

// With u = (beta r)^2, M is beta^6 exp(-u) times the sum of u^n / (n + 3)!, in which nothing cancels.
double DispersionSplit::meshPotential(double r2, int derivative) const {
  const double u = beta_ * beta_ * r2;
  double sum = 0, term = 1.0 / 6;
  for (int n = 0; term > 1e-17 * std::abs(sum); ++n) {
    sum += derivative == 0 ? term : -3 * term / (n + 4);
    term *= u / (n + 4);
  }
  return std::pow(beta_, 6 + 2 * derivative) * std::exp(-u) * sum;
}

// The transform of M is pi^(3/2) beta^3 f(k / 2 beta) (Essmann et al., J. Chem. Phys. 103, 8577).
std::array<double, 2> DispersionSplit::spectrum(double s) const {
  const double k = s / cutoff_, x = k / (2 * beta_), gaussian = std::exp(-x * x), tail = kRootPi * x * std::erfc(x);
  const double f = ((1 - 2 * x * x) * gaussian + 2 * x * x * tail) / 3, slope = 2 * x * (tail - gaussian);
  const double scale = -3 * moment();
  return {scale * k * k * f, scale * k * (2 * f + x * slope) / cutoff_};
}

double DispersionSplit::moment() const { return kRootPi * std::pow(beta_, 3) / 12; }

double meshDispersion(CombinationRule rule, const LennardJones& a, const LennardJones& b) {
  const double geometric = std::sqrt(std::abs(a.c6 * b.c6));
  if (rule == CombinationRule::kGeometric || geometric == 0 || a.c12 * b.c12 == 0) return geometric;
  const double sigmaRatio = std::pow(std::abs(a.c12 * b.c6 / (a.c6 * b.c12)), 1.0 / 6);
  return geometric * std::pow((1 + sigmaRatio) / (2 * std::sqrt(sigmaRatio)), 6);
}

// Each factor is the dominant eigenvector of what is left, by power iteration from its largest row.
std::vector<DispersionFactor> factorise(std::span<const LennardJones> table, int types) {
  constexpr int kIterations = 30;
  std::vector<double> rest(table.size());
  std::ranges::transform(table, rest.begin(), &LennardJones::c6);
  const auto row = [&](std::ptrdiff_t i) { return std::span(rest).subspan(i * types, types); };
  const auto largest = [&] { return std::ranges::max_element(rest, {}, [](double c) { return std::abs(c); }); };
  const double negligible = 1e-6 * std::abs(*largest());

  std::vector<DispersionFactor> factors;
  for (auto pivot = largest(); std::abs(*pivot) > negligible && std::ssize(factors) < 2 * types; pivot = largest()) {
    const std::span start = row((pivot - rest.begin()) / types);
    std::vector<double> vector(types), image(start.begin(), start.end());
    for (int n = 0; n < kIterations; ++n) {
      const double length = std::sqrt(dot(image, image));
      for (int i = 0; i < types; ++i) vector[i] = image[i] / length;
      for (int i = 0; i < types; ++i) image[i] = dot(row(i), vector);
    }
    const double eigenvalue = dot(vector, image), sign = std::copysign(1.0, eigenvalue);
    for (double& weight : vector) weight *= std::sqrt(std::abs(eigenvalue));
    for (int i = 0; i < types; ++i) {
      for (int j = 0; j < types; ++j) row(i)[j] -= sign * vector[i] * vector[j];
    }
    factors.push_back({sign, std::move(vector)});
  }
  return factors;
}

}  // namespace brisk
