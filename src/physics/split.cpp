#include "physics/split.hpp"

#include <cmath>
#include <format>
#include <numbers>
#include <numeric>

namespace brisk {
namespace {

using std::numbers::pi;
constexpr int kMostTerms = 12;
/// Matter screens charge: its structure factor grows about as k^3 up to this wave number, per nm.
constexpr double kAtomicWaveNumber = 31;

/// Element n is the integral of (1 - u^2)^n cos(s u) over [0, 1], which is 2^n n! j_n(s) / s^n.
std::array<double, kMostTerms> basisSpectra(double s) {
  std::array<double, kMostTerms> spectra{};
  if (s < kMostTerms) {
    double atZero = 1;
    for (int n = 0; n < kMostTerms; ++n) {
      double term = atZero;
      for (int k = 1; std::abs(term) > 1e-17; ++k) {
        spectra.at(n) += term;
        term *= -s * s / (2 * k * (2 * n + 2 * k + 1));
      }
      atZero *= (2.0 * n + 2) / (2 * n + 3);
    }
    return spectra;
  }
  spectra[0] = std::sin(s) / s;
  spectra[1] = 2 * (spectra[0] - std::cos(s)) / (s * s);
  for (int n = 2; n < kMostTerms; ++n) {
    spectra.at(n) = 2 * n * ((2 * n - 1) * spectra.at(n - 1) - 2 * (n - 1) * spectra.at(n - 2)) / (s * s);
  }
  return spectra;
}

/// The share of a wave's squared force that is wrong on the mesh, averaged over directions (Hockney and Eastwood's
/// error with analytical differentiation). `cycles` is per mesh spacing.
double lostShare(double cycles, int order) {
  constexpr int kDirections = 24;
  double sum = 0;
  for (int n = 0; n < kDirections; ++n) {
    const double z = (n + 0.5) / kDirections, turn = std::fmod(n * std::numbers::phi, 1.0) * pi / 2;
    const double across = std::sqrt(1 - z * z);
    double power = 1, slopePower = 1;
    bool onMesh = true;
    for (const double x : {cycles * across * std::cos(turn), cycles * across * std::sin(turn), cycles * z}) {
      onMesh = onMesh && x < 0.5;
      for (const double alias : {x - 1, x + 1}) {
        const double ratio = onMesh ? std::pow(x / alias, 2 * order) : 0;
        power += ratio;
        slopePower += ratio * (1 + (alias * alias - x * x) / (cycles * cycles));
      }
    }
    sum += onMesh ? 1 - 1 / (power * slopePower) : 1;
  }
  return sum / kDirections;
}

/// Solves a symmetric positive definite system whose right side is the last column.
std::vector<double> solve(std::vector<std::vector<double>> rows) {
  const std::size_t size = rows.size();
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t row = 0; row < size; ++row) {
      const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
      for (std::size_t column = 0; column <= size; ++column) rows[row][column] -= factor * rows[pivot][column];
    }
  }
  std::vector<double> solution(size);
  for (std::size_t row = 0; row < size; ++row) solution[row] = rows[row][size] / rows[row][row];
  return solution;
}

}  // namespace

Split Split::gaussian(double cutoff, double tolerance) {
  Split split(cutoff);
  for (int halving = 0; halving < 50; ++halving) {
    const double step = std::ldexp(4.0, -halving);
    if (std::erfc(split.width_ + step) > tolerance) split.width_ += step;
  }
  double term = 2 * split.width_ * std::numbers::inv_sqrtpi;
  for (int k = 1; k < 150; ++k) {
    split.series_.push_back(term);
    term *= -split.width_ * split.width_ / k;
  }
  return split;
}

// The squared error is the integral of spectrum^2 times the structure factor times lostShare over s: a quadratic form
// in the weights, minimised under the condition spectrum(0) = 1.
Split Split::polynomial(double cutoff, int degree, int order, double spacing) {
  const int terms = degree + 1;
  std::vector form(terms, std::vector<double>(terms + 1));
  constexpr double kStep = 0.25;
  for (int point = 0; point < 600; ++point) {
    const double s = (point + 0.5) * kStep;
    const auto basis = basisSpectra(s);
    const double structure = std::pow(std::min(s / (cutoff * kAtomicWaveNumber), 1.0), 3);
    const double weight = kStep * structure * lostShare(s * spacing / (2 * pi * cutoff), order);
    for (int m = 0; m < terms; ++m) {
      for (int n = 0; n < terms; ++n) form[m][n] += weight * basis.at(m + 1) * basis.at(n + 1);
    }
  }
  const auto integrals = basisSpectra(0);
  for (int m = 0; m < terms; ++m) form[m][terms] = integrals.at(m + 1);

  Split split(cutoff);
  split.weights_ = solve(form);
  const double integral = std::inner_product(split.weights_.begin(), split.weights_.end(), integrals.begin() + 1, 0.0);
  split.expectedError_ = 1 / std::sqrt(integral);
  split.series_.resize(terms + 1);
  for (int n = 1; n <= terms; ++n) {
    double term = split.weights_[n - 1] /= integral;
    for (int k = 0; k <= n; ++k) {
      split.series_[k] += term;
      term *= static_cast<double>(k - n) / (k + 1);
    }
  }
  return split;
}

double Split::meshPotential(double r2, int derivative) const {
  const double u2 = r2 / (cutoff_ * cutoff_);
  double sum = 0;
  for (int k = static_cast<int>(series_.size()) - 1; k >= derivative; --k) {
    double coefficient = series_[k] / (2 * k + 1);
    for (int n = 0; n < derivative; ++n) coefficient *= k - n;
    sum = sum * u2 + coefficient;
  }
  return sum / std::pow(cutoff_, 2 * derivative + 1);
}

std::array<double, 2> Split::spectrum(double s) const {
  if (!isPolynomial()) {
    const double value = std::exp(-s * s / (4 * width_ * width_));
    return {value, -s / (2 * width_ * width_) * value};
  }
  const auto basis = basisSpectra(s);
  std::array<double, 2> sum{};
  for (std::size_t n = 1; n <= weights_.size(); ++n) {
    sum[0] += weights_[n - 1] * basis.at(n);
    sum[1] -= weights_[n - 1] * basis.at(n + 1) * s / static_cast<double>(2 * n + 2);
  }
  return sum;
}

// By parts, the moment is rc^2 / 2 times the integral of u^2 chi.
double Split::pairMoment() const {
  if (!isPolynomial()) return cutoff_ * cutoff_ / (4 * width_ * width_);
  double sum = 0;
  for (std::size_t k = 0; k < series_.size(); ++k) sum += series_[k] / static_cast<double>(2 * k + 3);
  return cutoff_ * cutoff_ * sum / 2;
}

std::string Split::describe() const {
  return isPolynomial() ? std::format("polynomial split of degree {} to {:.3f} nm", degree(), cutoff_)
                        : std::format("erfc split with beta {:.5f} /nm", beta());
}

}  // namespace brisk
