#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "formats/energy_terms.hpp"

// An .edr file is a header followed by frames.

namespace brisk {

struct EdrClock {
  std::int64_t step = 0;
  double time = 0;
  double timeStep = 0;
  std::int64_t stepsCovered = 0;  ///< Since the frame before, this step included.
};

[[nodiscard]] std::string encodeEdrHeader(const EnergyTerms& terms);

/// The sums are those of the samples since the frame before. With them, readers average over all samples of a run.
[[nodiscard]] std::string encodeEdrFrame(const EdrClock& clock, std::span<const double> values, const EnergySums& sums);

}  // namespace brisk
