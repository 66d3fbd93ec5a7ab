#include "formats/edr.hpp"

#include "formats/xdr_writer.hpp"

namespace brisk {
namespace {

constexpr std::int32_t kVersion = 5;

void describe(XdrWriter& xdr, const EdrBlock& block) {
  xdr.int32(block.number);
  xdr.int32(static_cast<std::int32_t>(block.arrays.size()));
  for (const EdrBlock::Array& array : block.arrays) {
    xdr.int32(static_cast<std::int32_t>(array.index()));
    xdr.int32(std::visit([](const auto& numbers) { return static_cast<std::int32_t>(numbers.size()); }, array));
  }
}

template <class Number>
void put(XdrWriter& xdr, const std::vector<Number>& numbers) {
  for (const Number number : numbers) {
    if constexpr (std::is_same_v<Number, int>) xdr.int32(number);
    if constexpr (std::is_same_v<Number, float>) xdr.float32(number);
    if constexpr (std::is_same_v<Number, double>) xdr.float64(number);
  }
}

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

std::string encodeEdrFrame(const EdrClock& clock, std::span<const double> values, const EnergySums& sums,
                           std::span<const EdrBlock> blocks) {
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
  xdr.int32(0);  // Reserved.
  xdr.int32(static_cast<std::int32_t>(blocks.size()));
  for (const EdrBlock& block : blocks) describe(xdr, block);
  xdr.int32(termCount * 16);  // Readers infer single precision from this size: four reals a term.
  xdr.int64(0);               // Reserved.
  for (std::size_t term = 0; term < values.size(); ++term) {
    xdr.float32(values[term]);
    if (hasSums) {
      xdr.float32(sums[term].squaredDeviation);
      xdr.float32(sums[term].sum);
    }
  }
  for (const EdrBlock& block : blocks) {
    for (const EdrBlock::Array& array : block.arrays)
      std::visit([&](const auto& numbers) { put(xdr, numbers); }, array);
  }
  return xdr.take();
}

}  // namespace brisk
