#include "formats/edr.hpp"

#include "formats/xdr_writer.hpp"

namespace brisk {
namespace {

constexpr std::int32_t kVersion = 5;

}  // namespace

std::string encodeEdrHeader(const EnergyTerms& terms) {
  constexpr std::int32_t kMagic = -55555;
  XdrWriter xdr;
  xdr.int32(kMagic);
  xdr.int32(kVersion);
  xdr.int32(static_cast<std::int32_t>(terms.all().size()));
  for (const EnergyTerm& term : terms.all()) {
    xdr.string(term.name);
    xdr.string(term.unit);
  }
  return xdr.take();
}

std::string encodeEdrFrame(const EdrClock& clock, std::span<const double> values, const EnergySums& sums) {
  constexpr double kImpossibleTime = -2e10;  // Frames of version 1 began with their time.
  constexpr std::int32_t kMagic = -7777777;
  const auto termCount = static_cast<std::int32_t>(values.size());
  const bool hasSums = sums.count() > 1;

  XdrWriter xdr;
  xdr.float32(kImpossibleTime);
  xdr.int32(kMagic);
  xdr.int32(kVersion);
  xdr.float64(clock.time);
  xdr.int64(clock.step);
  xdr.int32(hasSums ? static_cast<std::int32_t>(sums.count()) : 0);
  xdr.int64(clock.stepsCovered);
  xdr.float64(clock.timeStep);
  xdr.int32(termCount);
  xdr.int32(0);               // Reserved.
  xdr.int32(0);               // Number of extra blocks.
  xdr.int32(termCount * 16);  // Readers infer single precision from this size: four reals a term.
  xdr.int64(0);               // Reserved.
  for (std::size_t term = 0; term < values.size(); ++term) {
    xdr.float32(values[term]);
    if (hasSums) {
      xdr.float32(sums[term].squaredDeviation);
      xdr.float32(sums[term].sum);
    }
  }
  return xdr.take();
}

}  // namespace brisk
