#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "formats/energy_terms.hpp"

// An .edr file is a header followed by frames.

namespace brisk {

struct EdrClock {
  std::int64_t step = 0;
  double time = 0;
  double timeStep = 0;
  std::int64_t stepsCovered = 0;  ///< Since the frame before, this step included.
};

/// Data besides the terms, which readers know by its number.
struct EdrBlock {
  /// The file numbers the types in this order.
  using Array = std::variant<std::vector<int>, std::vector<float>, std::vector<double>>;
  int number = 0;
  std::vector<Array> arrays;
};

[[nodiscard]] std::string encodeEdrHeader(const EnergyTerms& terms);

/// The sums are those of the samples since the frame before. With them, readers average over all samples of a run.
[[nodiscard]] std::string encodeEdrFrame(const EdrClock& clock, std::span<const double> values, const EnergySums& sums,
                                         std::span<const EdrBlock> blocks = {});

}  // namespace brisk
