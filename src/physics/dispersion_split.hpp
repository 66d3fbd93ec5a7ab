#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/system.hpp"

namespace brisk {

/// How LJ-PME divides the dispersion. The mesh carries -C M(r) at all distances, where C follows from a combination
/// rule, M = (1 - g(beta r)) / r^6 and g(x) = exp(-x^2) (1 + x^2 + x^4 / 2). Pairs within the cut-off take that back.
class DispersionSplit {
 public:
  /// g(beta rc) is the settings' tolerance.
  explicit DispersionSplit(const LennardJonesSettings& settings);

  [[nodiscard]] double cutoff() const { return cutoff_; }
  [[nodiscard]] double beta() const { return beta_; }
  /// M, or its derivative with respect to r^2.
  [[nodiscard]] double meshPotential(double r2, int derivative = 0) const;
  /// k^2 / (4 pi) times the transform of -M at s = k rc, and its derivative by s.
  [[nodiscard]] std::array<double, 2> spectrum(double s) const;
  /// The integral of r^2 M.
  [[nodiscard]] double moment() const;

 private:
  double cutoff_;
  double beta_ = 0;
};

/// The C of the mesh, from the parameters of two types each with itself.
[[nodiscard]] double meshDispersion(CombinationRule rule, const LennardJones& a, const LennardJones& b);

/// One mesh's share of a table of C: sign times weights[i] times weights[j].
struct DispersionFactor {
  double sign = 1;
  std::vector<double> weights;
};

/// The fewest factors that add up to the c6 of a square table, to single precision. The geometric rule needs one, and
/// Lorentz-Berthelot's at most seven.
[[nodiscard]] std::vector<DispersionFactor> factorise(std::span<const LennardJones> table, int types);

}  // namespace brisk
