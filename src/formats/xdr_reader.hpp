#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "model/error.hpp"
#include "model/state.hpp"

namespace brisk {

/// Bytes that do not follow their format. The message says what is wrong; the catcher adds what to do about it.
class DamagedFile : public Error {
 public:
  using Error::Error;
};

/// A coordinate from a file, in single precision.
inline float narrow(double value) {
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) throw DamagedFile("it holds the coordinate {}", value);
  return static_cast<float>(value);
}

/// Reads big-endian values from memory and throws DamagedFile instead of reading past its end.
class XdrReader {
 public:
  enum class Encoding {
    kXdr,     ///< RFC 4506: every item fills a multiple of four bytes.
    kPacked,  ///< No padding, and a 64-bit length before text: the body of a tpr file since GROMACS 2020.
  };

  explicit XdrReader(std::span<const std::byte> bytes, Encoding encoding = Encoding::kXdr, bool doublePrecision = false)
      : rest_(bytes), packed_(encoding == Encoding::kPacked), realSize_(doublePrecision ? 8 : 4) {}

  void setDoublePrecision(bool doublePrecision) { realSize_ = doublePrecision ? 8 : 4; }
  [[nodiscard]] bool packed() const { return packed_; }
  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

  std::span<const std::byte> bytes(std::uint64_t size) {
    requireRoom(size, 1);
    const std::span<const std::byte> taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::int32_t int32() { return static_cast<std::int32_t>(word<std::uint32_t>()); }
  std::int64_t int64() { return static_cast<std::int64_t>(word<std::uint64_t>()); }
  std::uint8_t uint8() { return packed_ ? word<std::uint8_t>() : word<std::uint32_t>(); }
  std::uint16_t uint16() { return packed_ ? word<std::uint16_t>() : word<std::uint32_t>(); }
  bool flag() { return (packed_ ? word<std::uint8_t>() : word<std::uint32_t>()) != 0; }

  /// Floating-point values must be finite.
  double float32() { return finite(std::bit_cast<float>(word<std::uint32_t>())); }
  double float64() { return finite(std::bit_cast<double>(word<std::uint64_t>())); }
  double real() { return realSize_ == 8 ? float64() : float32(); }
  Vector vector() { return {real(), real(), real()}; }
  Matrix matrix() { return {vector(), vector(), vector()}; }

  /// The view points into the reader's bytes.
  std::string_view string() {
    const std::uint64_t size = packed_ ? word<std::uint64_t>() : word<std::uint32_t>();
    const std::span<const std::byte> text = bytes(size);
    if (!packed_) bytes(-size % 4);
    return {reinterpret_cast<const char*>(text.data()), text.size()};
  }

  /// The length of a list. As each item takes a byte or more, a damaged length cannot ask for much memory.
  int count(std::size_t leastBytesPerItem = 1) {
    const int value = int32();
    if (value < 0) throw DamagedFile("a list has the length {}", value);
    requireRoom(value, leastBytesPerItem);
    return value;
  }

  std::vector<int> ints(std::uint64_t size) {
    requireRoom(size, 4);
    std::vector<int> values(size);
    for (int& value : values) value = int32();
    return values;
  }

  std::vector<double> reals(std::uint64_t size) {
    requireRoom(size, realSize_);
    std::vector<double> values(size);
    for (double& value : values) value = real();
    return values;
  }

  std::vector<AtomVector> atomVectors(std::uint64_t size) {
    requireRoom(size, 3 * realSize_);
    std::vector<AtomVector> values(size);
    for (AtomVector& value : values) {
      for (float& component : value) component = narrow(real());
    }
    return values;
  }

  void skipInts(std::uint64_t size) { skip(size, 4); }
  void skipReals(std::uint64_t size) { skip(size, realSize_); }
  void skipDoubles(std::uint64_t size) { skip(size, 8); }
  void skipFlags(std::uint64_t size) { skip(size, packed_ ? 1 : 4); }

  void requireRoom(std::uint64_t items, std::size_t itemSize) const {
    if (items > rest_.size() / itemSize) throw DamagedFile("it ends before its data do");
  }

 private:
  template <class Word>
  Word word() {
    Word value = 0;
    for (const std::byte next : bytes(sizeof(Word)).template first<sizeof(Word)>()) {
      value = value << 8 | std::to_integer<Word>(next);
    }
    return value;
  }

  void skip(std::uint64_t items, std::size_t itemSize) {
    requireRoom(items, itemSize);
    bytes(items * itemSize);
  }

  static double finite(double value) {
    if (!std::isfinite(value)) throw DamagedFile("it holds the number {}", value);
    return value;
  }

  std::span<const std::byte> rest_;
  bool packed_;
  std::size_t realSize_;
};

}  // namespace brisk
