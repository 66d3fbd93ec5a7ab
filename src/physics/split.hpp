#pragma once

#include <array>
#include <string>
#include <tuple>
#include <vector>

namespace brisk {

/// How Ewald summation divides 1/r. With u = r / rc, the mesh carries (1/r) times the integral of chi from 0 to u,
/// whose transform is 4 pi / k^2 times `spectrum(k rc)`; pairs within the cut-off carry the rest.
class Split {
 public:
  /// To be assigned to.
  Split() = default;
  /// chi is a Gaussian, and the pair potential is erfc(beta r) / r with erfc(beta rc) = tolerance.
  [[nodiscard]] static Split gaussian(double cutoff, double tolerance);
  /// chi is a sum of a_n (1 - u^2)^n for n from 1 to degree + 1, so the pair force is 1/r^3 plus a polynomial of that
  /// degree in r^2, and both force and potential reach 0 at the cut-off. The a_n minimise the expected force error
  /// with B-splines of this order on a mesh of this spacing.
  [[nodiscard]] static Split polynomial(double cutoff, int degree, int order, double spacing);

  [[nodiscard]] double cutoff() const { return cutoff_; }
  [[nodiscard]] bool isPolynomial() const { return !weights_.empty(); }
  /// Of a Gaussian split.
  [[nodiscard]] double beta() const { return width_ / cutoff_; }
  /// Of a polynomial split.
  [[nodiscard]] int degree() const { return static_cast<int>(weights_.size()) - 1; }
  /// Of a polynomial split: proportional to the RMS force error that it was made to minimise.
  [[nodiscard]] double expectedError() const { return expectedError_; }

  /// The mesh's potential, or one of its derivatives with respect to r^2, within the cut-off.
  [[nodiscard]] double meshPotential(double r2, int derivative = 0) const;
  /// The cosine transform of chi at s, and its derivative.
  [[nodiscard]] std::array<double, 2> spectrum(double s) const;
  /// The integral of r^2 times the pair potential, in nm^2.
  [[nodiscard]] double pairMoment() const;
  [[nodiscard]] std::string describe() const;

  friend auto fieldsOf(Split& s) { return std::tie(s.cutoff_, s.width_, s.weights_, s.series_, s.expectedError_); }

 private:
  explicit Split(double cutoff) : cutoff_(cutoff) {}

  double cutoff_ = 0;
  double width_ = 0;             // beta rc, of a Gaussian.
  std::vector<double> weights_;  // a_1 and up.
  std::vector<double> series_;   // chi in powers of u^2.
  double expectedError_ = 0;
};

}  // namespace brisk
