#pragma once

#include <span>
#include <vector>

#include "atoms/layout.h"

namespace brisk {

/// Gives each column of the grid to a rank, so that all have about the same work. The box is cut into strips along y,
/// and each strip along x; a border may have a step of one column.
[[nodiscard]] std::vector<int> drawBorders(const kernels::Grid& grid, std::span<const int> work, int ranks);

/// For each column, the ranks that have a column within reach of one of its images. They hold its atoms.
struct Holders {
  Holders(const kernels::Grid& grid, const kernels::Cell& cell, std::span<const int> columnRanks, double reach);

  std::vector<int> starts{0};
  std::vector<int> ranks;
};

}  // namespace brisk
