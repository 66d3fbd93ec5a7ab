// Positions are rounded to integer points and stored as a stream of bits, in groups of consecutive atoms:
//
//   anchor   one point, relative to the lower corner of the bounding box
//   1 bit    set if the number of steps differs from that of the group before; then
//   5 bits   3 * steps + 1 (0 or 2 in place of the 1 would make later steps a bit narrower or wider)
//   steps    up to 8 short differences, each from the point before
//
// A group with steps visits its first two atoms in reverse order, so that water goes H, O, H along its bonds.
// The width of a step is chosen once for each frame, as the one that stores a sample of the atoms in the fewest bits.

#include "formats/xtc.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>

#include "formats/xdr_writer.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

using Point = std::array<std::int32_t, 3>;
using Points = std::span<const Point>;
using Digits = std::array<std::uint32_t, 3>;
using Wide = unsigned __int128;

constexpr std::int32_t kMagic = 1995;
constexpr std::size_t kMostUncompressedAtoms = 9;
constexpr std::size_t kMostSteps = 8;
constexpr std::int32_t kLargestCoordinate = (1 << 30) - 2;  // Readers count the bits of a range in a signed int.

/// The number of values that each component of a step can take, about 2^(bits/3), for steps of 9 bits and more.
/// The format fixes these numbers, the irregular ones too.
constexpr int kNarrowestStep = 9;
constexpr std::array<std::uint32_t, 48> kStepRadix{
    8,     10,    12,    16,    20,    25,     32,     40,     50,     64,     80,     101,
    128,   161,   203,   256,   322,   406,    512,    645,    812,    1024,   1290,   1625,
    2048,  2580,  3250,  4096,  5060,  6501,   8192,   10321,  13003,  16384,  20642,  26007,
    32768, 41285, 52015, 65536, 82570, 104031, 131072, 165140, 208063, 262144, 330280, 416127};

/// Appends numbers to a stream, highest bit first.
class BitWriter {
 public:
  static constexpr int kWidest = 56;

  explicit BitWriter(std::size_t mostBytes)
      : bytes_(std::make_unique_for_overwrite<char[]>(mostBytes + sizeof pending_)), next_(bytes_.get()) {}

  /// Takes 1 to kWidest bits.
  void put(std::uint64_t value, int bits) {
    pending_ = pending_ << bits | value;
    pendingBits_ += bits;
    const std::uint64_t word = __builtin_bswap64(pending_ << (64 - pendingBits_));
    std::memcpy(next_, &word, sizeof word);
    next_ += pendingBits_ / 8;
    pendingBits_ %= 8;
  }

  /// The same, but the value's whole bytes go lowest first and its remaining high bits last.
  void putLowByteFirst(std::uint64_t value, int bits) {
    const int wholeBits = bits & ~7;
    const std::uint64_t reversed = wholeBits > 0 ? __builtin_bswap64(value) >> (64 - wholeBits) : 0;
    put(reversed << (bits - wholeBits) | value >> wholeBits, bits);
  }

  [[nodiscard]] std::string_view bytes() const { return {bytes_.get(), next_ + (pendingBits_ > 0 ? 1 : 0)}; }

 private:
  std::uint64_t pending_ = 0;
  int pendingBits_ = 0;
  std::unique_ptr<char[]> bytes_;
  char* next_;
};

/// Stores three digits as one number in a mixed radix.
void putDigits(BitWriter& stream, const Digits& digits, const Digits& radix, int bits) {
  const Wide value = Wide{std::uint64_t{digits[0]} * radix[1] + digits[1]} * radix[2] + digits[2];
  if (bits <= BitWriter::kWidest) {
    stream.putLowByteFirst(static_cast<std::uint64_t>(value), bits);
  } else {
    stream.putLowByteFirst(static_cast<std::uint32_t>(value), 32);
    stream.putLowByteFirst(static_cast<std::uint64_t>(value >> 32), bits - 32);
  }
}

int bitWidth(Wide value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<std::uint64_t>(value)));
}

/// The code for anchors: any point in the bounding box.
class AnchorCode {
 public:
  AnchorCode(const Point& lower, const Point& upper) : lower_(lower) {
    for (int d = 0; d < 3; ++d) radix_[d] = static_cast<std::uint32_t>(upper[d] - lower[d] + 1);
    separate_ = std::ranges::max(radix_) >= 1U << 24;
    bits_ = separate_ ? bitWidth(radix_[0]) + bitWidth(radix_[1]) + bitWidth(radix_[2])
                      : bitWidth(Wide{radix_[0]} * radix_[1] * radix_[2]);
  }

  [[nodiscard]] int bits() const { return bits_; }

  void put(BitWriter& stream, const Point& point) const {
    Digits digits{};
    for (int d = 0; d < 3; ++d) digits[d] = static_cast<std::uint32_t>(point[d] - lower_[d]);
    if (separate_) {
      for (int d = 0; d < 3; ++d) stream.put(digits[d], bitWidth(radix_[d]));
    } else {
      putDigits(stream, digits, radix_, bits_);
    }
  }

 private:
  Point lower_;
  Digits radix_{};
  bool separate_;  ///< In a very large box each component has a bit field of its own.
  int bits_;
};

/// The code for steps of one width.
class StepCode {
 public:
  explicit StepCode(int bits) : bits_(bits), radix_(kStepRadix[bits - kNarrowestStep]) {}

  [[nodiscard]] int bits() const { return bits_; }

  [[nodiscard]] bool reaches(const Point& from, const Point& to) const {
    const Digits step = digits(from, to);
    return std::max({step[0], step[1], step[2]}) < radix_;
  }

  void put(BitWriter& stream, const Point& from, const Point& to) const {
    putDigits(stream, digits(from, to), {radix_, radix_, radix_}, bits_);
  }

 private:
  /// A step too far in the negative direction wraps round to a large digit.
  [[nodiscard]] Digits digits(const Point& from, const Point& to) const {
    Digits step{};
    for (int d = 0; d < 3; ++d) step[d] = static_cast<std::uint32_t>(to[d] - from[d]) + radix_ / 2;
    return step;
  }

  int bits_;
  std::uint32_t radix_;
};

/// The point that a group with steps visits after so many of them.
const Point& visited(Points group, std::size_t steps) { return group[steps < 2 ? 1 - steps : steps]; }

/// Splits points into the longest groups possible, and calls `use(group, hasNewLength)` for each.
template <class Use>
void forEachGroup(Points points, const StepCode& step, Use use) {
  std::size_t previous = 0;
  while (!points.empty()) {
    const std::size_t longest = std::min(points.size(), kMostSteps + 1);
    std::size_t length = 1;
    while (length < longest && step.reaches(visited(points, length - 1), visited(points, length))) ++length;
    use(points.first(length), length != previous);
    points = points.subspan(length);
    previous = length;
  }
}

/// The size of evenly spread stretches of the points, which cover about a thousand atoms.
std::size_t sampleBits(Points points, const AnchorCode& anchor, const StepCode& step) {
  constexpr std::size_t kStretches = 16;
  constexpr std::size_t kStretchLength = 60;
  const std::size_t stride = std::max(kStretchLength, points.size() / kStretches);
  std::size_t bits = 0;
  for (std::size_t start = 0; start < points.size(); start += stride) {
    const Points stretch = points.subspan(start, std::min(kStretchLength, points.size() - start));
    forEachGroup(stretch, step, [&](Points group, bool hasNewLength) {
      bits += anchor.bits() + (hasNewLength ? 6 : 1) + (group.size() - 1) * step.bits();
    });
  }
  return bits;
}

StepCode bestStepCode(Points points, const AnchorCode& anchor) {
  const int widest = std::clamp<int>(anchor.bits(), kNarrowestStep, kNarrowestStep + kStepRadix.size() - 1);
  StepCode best(kNarrowestStep);
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (int bits = kNarrowestStep; bits <= widest; ++bits) {
    const StepCode step(bits);
    if (const std::size_t size = sampleBits(points, anchor, step); size < fewest) {
      best = step;
      fewest = size;
    }
  }
  return best;
}

void compress(XdrWriter& xdr, std::span<const AtomVector> positions, float precision) {
  std::vector<Point> points(positions.size());
  Point lower{kLargestCoordinate, kLargestCoordinate, kLargestCoordinate};
  Point upper{-kLargestCoordinate, -kLargestCoordinate, -kLargestCoordinate};
  for (std::size_t atom = 0; atom < positions.size(); ++atom) {
    for (int d = 0; d < 3; ++d) {
      // In single precision, a decimal position halfway between two levels stays a tie, and rounds as in GROMACS.
      const double scaled = positions[atom][d] * precision;
      const bool fits = std::abs(scaled) < kLargestCoordinate;
      points[atom][d] = fits ? static_cast<std::int32_t>(scaled + std::copysign(0.5, scaled)) : 0;
      lower[d] = std::min(lower[d], points[atom][d]);
      upper[d] = std::max(upper[d], points[atom][d]);
      if (!fits || upper[d] - lower[d] > kLargestCoordinate) {
        throw Error("a position of {} nm does not fit at compressed-x-precision {}", positions[atom][d], precision);
      }
    }
  }

  const AnchorCode anchor(lower, upper);
  const StepCode step = bestStepCode(points, anchor);
  BitWriter stream(points.size() * (std::max(anchor.bits(), step.bits()) + 6) / 8 + 1);
  forEachGroup(points, step, [&](Points group, bool hasNewLength) {
    const std::size_t steps = group.size() - 1;
    anchor.put(stream, steps > 0 ? visited(group, 0) : group[0]);
    stream.put(hasNewLength ? 1 : 0, 1);
    if (hasNewLength) stream.put(3 * steps + 1, 5);
    for (std::size_t i = 0; i < steps; ++i) step.put(stream, visited(group, i), visited(group, i + 1));
  });

  xdr.float32(precision);
  for (const std::int32_t value : lower) xdr.int32(value);
  for (const std::int32_t value : upper) xdr.int32(value);
  xdr.int32(step.bits());
  xdr.string(stream.bytes());
}

}  // namespace

std::string encodeXtcFrame(const State& state, double precision, std::span<const int> atoms) {
  std::vector<AtomVector> selected;
  selected.reserve(atoms.size());
  for (const int atom : atoms) selected.push_back(state.positions[atom]);
  const std::vector<AtomVector>& positions = atoms.empty() ? state.positions : selected;

  XdrWriter xdr;
  xdr.int32(kMagic);
  xdr.int32(static_cast<std::int32_t>(positions.size()));
  xdr.int32(static_cast<std::int32_t>(state.step));  // The format keeps the low 32 bits.
  xdr.float32(state.time);
  xdr.matrix(state.box);
  xdr.int32(static_cast<std::int32_t>(positions.size()));
  if (positions.size() <= kMostUncompressedAtoms) {
    xdr.vectors(positions);
  } else {
    compress(xdr, positions, static_cast<float>(precision));
  }
  return xdr.take();
}

}  // namespace brisk
