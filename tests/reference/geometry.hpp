#pragma once

#include <cmath>
#include <functional>
#include <numbers>

#include "model/state.hpp"

namespace brisk::reference {

inline constexpr double kDegree = std::numbers::pi / 180;

inline Vector operator+(const Vector& a, const Vector& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Vector operator-(const Vector& a, const Vector& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Vector operator*(double s, const Vector& a) { return {s * a[0], s * a[1], s * a[2]}; }
inline double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline double norm(const Vector& a) { return std::sqrt(dot(a, a)); }
inline Vector unit(const Vector& a) { return (1 / norm(a)) * a; }
inline Vector toDouble(const AtomVector& a) { return {a[0], a[1], a[2]}; }
inline AtomVector toFloat(const Vector& a) {
  return {static_cast<float>(a[0]), static_cast<float>(a[1]), static_cast<float>(a[2])};
}

/// The sum of the rows, each times its weight.
inline Vector combine(const Matrix& rows, const Vector& weights) {
  return weights[0] * rows[0] + weights[1] * rows[1] + weights[2] * rows[2];
}

/// The angle at b, in radians.
[[nodiscard]] double angle(const Vector& a, const Vector& b, const Vector& c);
/// In radians, with the IUPAC convention: 0 is cis.
[[nodiscard]] double dihedral(const Vector& a, const Vector& b, const Vector& c, const Vector& d);

/// The periodic images of any box, however skewed or small.
class Lattice {
 public:
  explicit Lattice(const Matrix& box);

  /// Rows whose dot products with a position are its fractions of the box vectors.
  [[nodiscard]] const Matrix& reciprocal() const { return reciprocal_; }
  /// Visits every image of a vector that is shorter than the radius.
  void forEachImage(const Vector& vector, double radius, const std::function<void(const Vector&)>& visit) const;
  [[nodiscard]] Vector nearestImage(const Vector& vector) const;

 private:
  Matrix box_;
  Matrix reciprocal_{};
  Vector planesPerLength_{};
};

}  // namespace brisk::reference
