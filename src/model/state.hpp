#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace brisk {

using Vector = std::array<double, 3>;
/// Rows are vectors. A box is lower triangular: a along x, b in the xy plane.
using Matrix = std::array<Vector, 3>;
/// Per-atom vectors are single precision, as they are on the device and in trajectories.
using AtomVector = std::array<float, 3>;

[[nodiscard]] inline double volume(const Matrix& box) { return box[0][0] * box[1][1] * box[2][2]; }
[[nodiscard]] inline double trace(const Matrix& m) { return m[0][0] + m[1][1] + m[2][2]; }

/// The atoms at one step, in the topology's order. Units are nm, ps and kJ/mol. An array that is absent is empty.
struct State {
  std::int64_t step = 0;
  double time = 0;
  Matrix box{};
  std::vector<AtomVector> positions;
  std::vector<AtomVector> velocities;  ///< Half a step before the positions, with leap-frog.
  std::vector<AtomVector> forces;
};

/// Atoms per nm^3 around the average atom, counted in cells of about 1 nm. Empty space does not lower it.
[[nodiscard]] double localDensity(const State& state);

}  // namespace brisk
