#include "domain/borders.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace brisk {
namespace {

/// Cuts a sequence of columns into `parts` of equal work, and calls take(column, part) for each.
template <class Take>
void cutEvenly(std::span<const int> columns, std::span<const int> work, int parts, Take take) {
  std::int64_t total = 1, before = 0;
  for (const int column : columns) total += work[column];
  for (const int column : columns) {
    take(column, static_cast<int>((before + work[column] / 2) * parts / total));
    before += work[column];
  }
}

}  // namespace

std::vector<int> drawBorders(const kernels::Grid& grid, std::span<const int> work, int ranks) {
  const int strips = std::clamp<int>(std::lround(std::sqrt(1.0 * ranks * grid.columnsY / grid.columnsX)), 1, ranks);
  std::vector<int> columns(work.size()), columnRanks(work.size());
  std::ranges::iota(columns, 0);
  std::vector<std::vector<int>> stripColumns(strips);
  cutEvenly(columns, work, ranks, [&](int column, int rank) { stripColumns[rank * strips / ranks].push_back(column); });
  const auto firstRankOf = [&](int strip) { return (strip * ranks + strips - 1) / strips; };
  for (int strip = 0; strip < strips; ++strip) {
    std::ranges::stable_sort(stripColumns[strip], {}, [&](int column) { return column % grid.columnsX; });
    const int first = firstRankOf(strip);
    cutEvenly(stripColumns[strip], work, firstRankOf(strip + 1) - first,
              [&](int column, int part) { columnRanks[column] = first + part; });
  }
  return columnRanks;
}

Holders::Holders(const kernels::Grid& grid, const kernels::Cell& cell, std::span<const int> columnRanks, double reach) {
  constexpr double kUnit = 1 << kernels::kFractionBits, kRounding = 2e-3;
  reach += kRounding;
  const kernels::Triangle& m = cell.toLength;
  const double widthX = kUnit * m.xx / grid.columnsX, widthY = kUnit * m.yy / grid.columnsY;
  const int layers = m.zx == 0 && m.zy == 0 ? 0 : 1 + static_cast<int>(reach / (kUnit * m.zz));
  // Calls visit(turns, index, gap) for the columns along one axis that are within `radius` of the one from `low` on.
  const auto forEachNear = [](double low, double width, int count, double radius, auto visit) {
    for (int n = static_cast<int>(std::floor((low - radius) / width)); n * width < low + width + radius; ++n) {
      const int index = (n % count + count) % count;
      visit((n - index) / count, index, std::max(std::abs(n * width - low) - width, 0.0));
    }
  };
  for (int column = 0; column < std::ssize(columnRanks); ++column) {
    const int ownX = column % grid.columnsX, ownY = column / grid.columnsX;
    for (int layer = -layers; layer <= layers; ++layer) {
      forEachNear(ownY * widthY - layer * kUnit * m.zy, widthY, grid.columnsY, reach,
                  [&](int turns, int y, double gap) {
                    const double low = ownX * widthX - kUnit * (1.0 * layer * m.zx + 1.0 * turns * m.yx);
                    forEachNear(low, widthX, grid.columnsX, std::sqrt(std::max(reach * reach - gap * gap, 0.0)),
                                [&](int, int x, double) {
                                  const int rank = columnRanks[y * grid.columnsX + x];
                                  if (!std::ranges::contains(ranks.begin() + starts.back(), ranks.end(), rank))
                                    ranks.push_back(rank);
                                });
                  });
    }
    starts.push_back(static_cast<int>(ranks.size()));
  }
}

}  // namespace brisk
