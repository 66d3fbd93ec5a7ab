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

constexpr std::int32_t kXtcMagic = 1995;
constexpr std::size_t kMostUncompressedAtoms = 9;
constexpr std::size_t kMostSteps = 8;
constexpr std::int32_t kLargestCoordinate = (1 << 30) - 2;  // Readers count the bits of a range in a signed int.

/// The number of values that each component of a step can take, about 2^(bits/3), for steps of 9 bits and more.
/// The format fixes these numbers, the irregular ones too.
constexpr int kNarrowestStep = 9;
constexpr std::array<std::uint32_t, 64> kStepRadix{
    8,       10,      12,      16,      20,      25,      32,       40,       50,      64,      80,
    101,     128,     161,     203,     256,     322,     406,      512,      645,     812,     1024,
    1290,    1625,    2048,    2580,    3250,    4096,    5060,     6501,     8192,    10321,   13003,
    16384,   20642,   26007,   32768,   41285,   52015,   65536,    82570,    104031,  131072,  165140,
    208063,  262144,  330280,  416127,  524287,  660561,  832255,   1048576,  1321122, 1664510, 2097152,
    2642245, 3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216};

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
    const std::uint64_t word = std::byteswap(pending_ << (64 - pendingBits_));
    std::memcpy(next_, &word, sizeof word);
    next_ += pendingBits_ / 8;
    pendingBits_ %= 8;
  }

  /// The same, but the value's whole bytes go lowest first and its remaining high bits last.
  void putLowByteFirst(std::uint64_t value, int bits) {
    const int wholeBits = bits & ~7;
    const std::uint64_t reversed = wholeBits > 0 ? std::byteswap(value) >> (64 - wholeBits) : 0;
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

/// Takes numbers from a stream as BitWriter put them.
class BitReader {
 public:
  static constexpr std::size_t kSpareBytes = sizeof(std::uint64_t);

  /// The last kSpareBytes are not part of the stream.
  explicit BitReader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  /// Takes 1 to BitWriter::kWidest bits.
  std::uint64_t take(int bits) {
    if (position_ + bits > 8 * (bytes_.size() - kSpareBytes)) throw DamagedFile("its positions end early");
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes_[position_ / 8], sizeof word);
    const std::uint64_t value = std::byteswap(word) << position_ % 8 >> (64 - bits);
    position_ += bits;
    return value;
  }

  std::uint64_t takeLowByteFirst(int bits) {
    const int wholeBits = bits & ~7, highBits = bits - wholeBits;
    const std::uint64_t value = take(bits);
    const std::uint64_t low = wholeBits > 0 ? std::byteswap(value >> highBits) >> (64 - wholeBits) : 0;
    return (value & ((1U << highBits) - 1)) << wholeBits | low;
  }

 private:
  std::span<const std::byte> bytes_;
  std::size_t position_ = 0;
};

Digits takeDigits(BitReader& stream, const Digits& radix, int bits) {
  const auto split = [&](auto value) {
    const auto upper = value / radix[2];
    if (upper / radix[1] >= radix[0]) throw DamagedFile("a position is outside its bounds");
    return Digits{static_cast<std::uint32_t>(upper / radix[1]), static_cast<std::uint32_t>(upper % radix[1]),
                  static_cast<std::uint32_t>(value % radix[2])};
  };
  if (bits <= BitWriter::kWidest) return split(stream.takeLowByteFirst(bits));
  const std::uint64_t low = stream.takeLowByteFirst(32);
  return split(Wide{stream.takeLowByteFirst(bits - 32)} << 32 | low);
}

/// Wraps round, since the numbers of a damaged file may be anything.
Point shifted(const Point& point, const Digits& digits, std::uint32_t less) {
  Point sum{};
  for (int d = 0; d < 3; ++d)
    sum[d] = static_cast<std::int32_t>(static_cast<std::uint32_t>(point[d]) + digits[d] - less);
  return sum;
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

  Point take(BitReader& stream) const {
    if (!separate_) return shifted(lower_, takeDigits(stream, radix_, bits_), 0);
    Digits digits{};
    for (int d = 0; d < 3; ++d) digits[d] = static_cast<std::uint32_t>(stream.take(bitWidth(radix_[d])));
    return shifted(lower_, digits, 0);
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

  Point take(BitReader& stream, const Point& from) const {
    return shifted(from, takeDigits(stream, {radix_, radix_, radix_}, bits_), radix_ / 2);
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
  const int widest = std::clamp<int>(anchor.bits(), kNarrowestStep, BitWriter::kWidest);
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

/// What follows the precision in the head of a compressed frame.
struct Compression {
  Point lower, upper;
  int stepBits;
};

std::vector<AtomVector> decompress(BitReader stream, const Compression& code, std::size_t atoms, double precision) {
  std::vector<AtomVector> positions;
  positions.reserve(atoms);
  const auto add = [&](const Point& point) {
    positions.push_back({narrow(point[0] / precision), narrow(point[1] / precision), narrow(point[2] / precision)});
  };
  const AnchorCode anchor(code.lower, code.upper);
  int stepBits = code.stepBits;
  std::size_t steps = 0;
  while (positions.size() < atoms) {
    Point point = anchor.take(stream);
    add(point);
    int widening = 0;
    if (stream.take(1) == 1) {
      const auto length = static_cast<int>(stream.take(5));
      steps = length / 3;
      widening = length % 3 - 1;
    }
    if (positions.size() + steps > atoms) throw DamagedFile("it has more positions than atoms");
    for (std::size_t i = 0; i < steps; ++i) {
      if (stepBits < kNarrowestStep || stepBits >= kNarrowestStep + std::ssize(kStepRadix)) {
        throw DamagedFile("it has steps of {} bits", stepBits);
      }
      add(point = StepCode(stepBits).take(stream, point));
      if (i == 0) std::swap(positions.end()[-2], positions.back());
    }
    stepBits += widening;
  }
  return positions;
}

}  // namespace

std::string encodeXtcFrame(const State& state, double precision, std::span<const int> atoms) {
  std::vector<AtomVector> selected;
  selected.reserve(atoms.size());
  for (const int atom : atoms) selected.push_back(state.positions[atom]);
  const std::vector<AtomVector>& positions = atoms.empty() ? state.positions : selected;

  XdrWriter xdr;
  xdr.int32(kXtcMagic);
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

PendingFrame readXtcFrame(FrameInput& input) {
  const std::vector<std::byte> headBytes = input.bytes(14 * sizeof(std::int32_t));
  XdrReader head(headBytes);
  if (head.int32() != kXtcMagic) throw DamagedFile("it does not start as an xtc frame does");
  input.requireAtoms(head.int32());
  State state;
  state.step = head.int32();
  state.time = head.float32();
  state.box = head.matrix();
  input.requireAtoms(head.int32());
  const std::size_t atoms = input.atomCount;
  if (atoms <= kMostUncompressedAtoms) {
    state.positions = XdrReader(input.bytes(atoms * sizeof(AtomVector))).atomVectors(atoms);
    return [state] { return state; };
  }

  const std::vector<std::byte> codeBytes = input.bytes(9 * sizeof(std::int32_t));
  XdrReader xdr(codeBytes);
  const double precision = xdr.float32();
  const Compression code{{xdr.int32(), xdr.int32(), xdr.int32()}, {xdr.int32(), xdr.int32(), xdr.int32()}, xdr.int32()};
  const std::size_t size = static_cast<std::uint32_t>(xdr.int32());
  // No atom takes more than an anchor of 93 bits and the 6 after it.
  bool sound = precision > 0 && size <= 13 * atoms && code.stepBits >= 0 && code.stepBits < 128;
  for (int d = 0; d < 3; ++d) {
    const std::int64_t range = std::int64_t{code.upper[d]} - code.lower[d];
    sound = sound && range >= 0 && range < std::numeric_limits<std::int32_t>::max();
  }
  if (!sound) throw DamagedFile("its precision, bounds or size are out of range");
  std::vector<std::byte> stream = input.bytes(size + -size % 4);
  stream.resize(size + BitReader::kSpareBytes);
  return [=, bytes = std::move(stream)]() mutable {
    state.positions = decompress(BitReader(bytes), code, atoms, precision);
    return state;
  };
}

}  // namespace brisk
