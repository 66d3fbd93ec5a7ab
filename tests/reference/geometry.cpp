#include "reference/geometry.hpp"

namespace brisk::reference {

double angle(const Vector& a, const Vector& b, const Vector& c) {
  return std::atan2(norm(cross(a - b, c - b)), dot(a - b, c - b));
}

double dihedral(const Vector& a, const Vector& b, const Vector& c, const Vector& d) {
  const Vector first = cross(b - a, c - b);
  const Vector second = cross(c - b, d - c);
  return std::atan2(norm(c - b) * dot(b - a, second), dot(first, second));
}

Lattice::Lattice(const Matrix& box) : box_(box) {
  const double cellVolume = dot(box[0], cross(box[1], box[2]));
  for (int d = 0; d < 3; ++d) {
    reciprocal_[d] = (1 / cellVolume) * cross(box[(d + 1) % 3], box[(d + 2) % 3]);
    planesPerLength_[d] = norm(reciprocal_[d]);
  }
}

void Lattice::forEachImage(const Vector& vector, double radius, const std::function<void(const Vector&)>& visit) const {
  // Within the sphere, each fractional coordinate is at most the radius over the spacing of the lattice planes.
  std::array<int, 3> first{};
  std::array<int, 3> last{};
  for (int d = 0; d < 3; ++d) {
    const double fraction = dot(reciprocal_[d], vector);
    first[d] = static_cast<int>(std::ceil(-radius * planesPerLength_[d] - fraction));
    last[d] = static_cast<int>(std::floor(radius * planesPerLength_[d] - fraction));
  }
  for (int i = first[0]; i <= last[0]; ++i) {
    for (int j = first[1]; j <= last[1]; ++j) {
      for (int k = first[2]; k <= last[2]; ++k) {
        const Vector image = vector + i * box_[0] + j * box_[1] + k * box_[2];
        if (dot(image, image) < radius * radius) visit(image);
      }
    }
  }
}

Vector Lattice::nearestImage(const Vector& vector) const {
  Vector nearest = vector;
  for (int d = 0; d < 3; ++d) nearest = nearest - std::round(dot(reciprocal_[d], vector)) * box_[d];
  forEachImage(Vector(nearest), norm(nearest), [&](const Vector& image) {
    if (norm(image) < norm(nearest)) nearest = image;
  });
  return nearest;
}

}  // namespace brisk::reference
