#include "reference/output_readers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace brisk::readers {
namespace {

using Wide = unsigned __int128;
using Triple = std::array<std::int64_t, 3>;

void require(bool holds) {
  if (!holds) throw std::runtime_error("Malformed file");
}

/// Reads bit by bit, highest first.
class Input {
 public:
  explicit Input(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool atEnd() const { return position_ == 8 * bytes_.size(); }
  [[nodiscard]] std::size_t bitsLeft() const { return 8 * bytes_.size() - position_; }

  std::uint64_t bits(int count) {
    std::uint64_t value = 0;
    for (int i = 0; i < count; ++i, ++position_) {
      value = 2 * value + (static_cast<unsigned char>(bytes_.at(position_ / 8)) >> (7 - position_ % 8) & 1);
    }
    return value;
  }
  std::int32_t int32() { return static_cast<std::int32_t>(bits(32)); }
  std::int64_t int64() { return static_cast<std::int64_t>(bits(64)); }
  float float32() { return std::bit_cast<float>(int32()); }
  double float64() { return std::bit_cast<double>(int64()); }

  std::string string() {
    std::string text(int32(), ' ');
    for (char& character : text) character = static_cast<char>(bits(8));
    while (position_ % 32 != 0) require(bits(8) == 0);
    return text;
  }
  Matrix matrix() {
    Matrix rows{};
    for (Vector& row : rows) row = {float32(), float32(), float32()};
    return rows;
  }
  std::vector<AtomVector> vectors(int count) {
    std::vector<AtomVector> values(count);
    for (AtomVector& value : values) value = {float32(), float32(), float32()};
    return values;
  }

 private:
  std::string_view bytes_;
  std::size_t position_ = 0;
};

int bitsIn(Wide value) {
  int count = 0;
  while (value >> count != 0) ++count;
  return count;
}

/// Three digits of a number that is stored lowest byte first.
Triple readDigits(Input& input, int bits, const Triple& radix) {
  Wide number = 0;
  for (int done = 0; done < bits; done += 8) number |= Wide{input.bits(std::min(8, bits - done))} << done;
  Triple digits{};
  for (int d = 2; d >= 0; --d) {
    digits[d] = static_cast<std::int64_t>(number % radix[d]);
    number /= radix[d];
  }
  require(number == 0);
  return digits;
}

/// The format's table is floor(2^(bits/3)), but for one entry within the range of the writer.
std::int64_t stepRadix(int bits) {
  require(bits >= 9 && bits <= 56);
  if (bits == 37) return 5060;
  return static_cast<std::int64_t>(std::exp2(bits / 3.0) + 1e-9);
}

std::vector<AtomVector> decompress(Input& input, std::size_t atomCount) {
  const double precision = input.float32();
  const Triple lower{input.int32(), input.int32(), input.int32()};
  Triple range{};
  for (int d = 0; d < 3; ++d) range[d] = input.int32() - lower[d] + 1;
  int stepBits = input.int32();
  const std::string bytes = input.string();

  Input stream(bytes);
  std::vector<Triple> points;
  int steps = 0;
  while (points.size() < atomCount) {
    Triple point{};
    if (std::ranges::max(range) > 0xffffff) {
      for (int d = 0; d < 3; ++d) point[d] = static_cast<std::int64_t>(stream.bits(bitsIn(range[d])));
    } else {
      point = readDigits(stream, bitsIn(Wide{1} * range[0] * range[1] * range[2]), range);
    }
    for (int d = 0; d < 3; ++d) point[d] += lower[d];
    points.push_back(point);

    int widening = 0;
    if (stream.bits(1) == 1) {
      const int code = static_cast<int>(stream.bits(5));
      steps = code / 3;
      widening = code % 3 - 1;
    }
    const std::int64_t radix = stepRadix(stepBits);
    for (int i = 0; i < steps; ++i) {
      const Triple step = readDigits(stream, stepBits, {radix, radix, radix});
      for (int d = 0; d < 3; ++d) point[d] += step[d] - radix / 2;
      points.insert(i == 0 ? points.end() - 1 : points.end(), point);
    }
    stepBits += widening;
  }
  require(points.size() == atomCount && stream.bitsLeft() < 8);

  std::vector<AtomVector> positions(atomCount);
  for (std::size_t i = 0; i < atomCount; ++i) {
    for (int d = 0; d < 3; ++d) positions[i][d] = static_cast<float>(static_cast<double>(points[i][d]) / precision);
  }
  return positions;
}

}  // namespace

std::vector<State> readTrr(std::string_view bytes) {
  std::vector<State> frames;
  for (Input input(bytes); !input.atEnd();) {
    require(input.int32() == 1993 && input.int32() == 13 && input.string() == "GMX_trn_file");
    std::array<int, 10> sizes{};
    for (int& size : sizes) size = input.int32();
    const int atomCount = input.int32();
    require(sizes[2] == 36 && std::ranges::max(sizes) == std::max(36, 12 * atomCount));
    State& frame = frames.emplace_back();
    frame.step = input.int32();
    require(input.int32() == 0);
    frame.time = input.float32();
    require(input.float32() == 0);
    frame.box = input.matrix();
    frame.positions = input.vectors(sizes[7] / 12);
    frame.velocities = input.vectors(sizes[8] / 12);
    frame.forces = input.vectors(sizes[9] / 12);
  }
  return frames;
}

std::vector<State> readXtc(std::string_view bytes) {
  std::vector<State> frames;
  for (Input input(bytes); !input.atEnd();) {
    require(input.int32() == 1995);
    const int atomCount = input.int32();
    State& frame = frames.emplace_back();
    frame.step = input.int32();
    frame.time = input.float32();
    frame.box = input.matrix();
    require(input.int32() == atomCount);
    frame.positions = atomCount <= 9 ? input.vectors(atomCount) : decompress(input, atomCount);
  }
  return frames;
}

std::vector<EnergyFrame> readEdr(std::string_view bytes) {
  Input input(bytes);
  require(input.int32() == -55555 && input.int32() == 5);
  std::vector<std::string> names(input.int32());
  for (std::string& name : names) {
    name = input.string();
    input.string();
  }
  std::vector<EnergyFrame> frames;
  while (!input.atEnd()) {
    require(input.float32() < -1e10 && input.int32() == -7777777 && input.int32() == 5);
    EnergyFrame& frame = frames.emplace_back();
    frame.time = input.float64();
    frame.step = input.int64();
    frame.samples = input.int32();
    frame.stepsCovered = input.int64();
    require(input.float64() > 0 && input.int32() == std::ssize(names) && input.int64() == 0);
    require(input.int32() == 16 * std::ssize(names) && input.int64() == 0);
    for (const std::string& name : names) {
      EnergyFrame::Entry& entry = frame.terms[name];
      entry.value = input.float32();
      if (frame.samples == 0) continue;
      entry.squaredDeviation = input.float32();
      entry.sum = input.float32();
    }
  }
  return frames;
}

}  // namespace brisk::readers
