#include "model/state.hpp"

#include <algorithm>
#include <cmath>

namespace brisk {

double localDensity(const State& state) {
  constexpr double kMostCellsAcross = 1e6;
  constexpr double kCellWidth = 1;
  const Matrix& box = state.box;
  Vector cellCounts;
  Vector inverseLengths;
  for (int d = 0; d < 3; ++d) {
    cellCounts[d] = std::clamp(std::round(box[d][d] / kCellWidth), 1.0, kMostCellsAcross);
    inverseLengths[d] = 1 / box[d][d];
  }
  const double cellCount = cellCounts[0] * cellCounts[1] * cellCounts[2];

  // In a box that is mostly empty, cells share counters, which can only raise the result.
  const std::vector<AtomVector>& positions = state.positions;
  std::vector<int> counters(static_cast<std::size_t>(std::min(cellCount, 4.0 * positions.size() + 1009)));
  for (const AtomVector& position : positions) {
    Vector x{position[0], position[1], position[2]};
    std::size_t cell = 0;
    for (int d = 2; d >= 0; --d) {
      const double fraction = x[d] * inverseLengths[d];
      for (int e = 0; e < d; ++e) x[e] -= fraction * box[d][e];
      const double wrapped = fraction >= 0 && fraction < 1 ? fraction : fraction - std::floor(fraction);
      cell = cell * static_cast<int>(cellCounts[d]) +
             static_cast<int>(std::min(cellCounts[d] - 1, wrapped * cellCounts[d]));
    }
    ++counters[cell < counters.size() ? cell : cell % counters.size()];
  }
  double squares = 0;
  for (const double count : counters) squares += count * count;
  return squares / static_cast<double>(positions.size()) * cellCount / volume(box);
}

}  // namespace brisk
