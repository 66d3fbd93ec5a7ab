#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "model/state.hpp"

namespace brisk {

static_assert(std::endian::native == std::endian::little, "The writers swap bytes to make them big-endian");

/// Builds bytes in the XDR encoding (RFC 4506): big-endian, every item padded to a multiple of four bytes.
class XdrWriter {
 public:
  void int32(std::int32_t value) { append(std::byteswap(value)); }
  void int64(std::int64_t value) { append(std::byteswap(value)); }
  void float32(double value) { int32(std::bit_cast<std::int32_t>(static_cast<float>(value))); }
  void float64(double value) { int64(std::bit_cast<std::int64_t>(value)); }

  /// Text or opaque data: the length, the bytes, then padding.
  void string(std::string_view value) {
    int32(static_cast<std::int32_t>(value.size()));
    bytes_.append(value);
    bytes_.append((4 - value.size() % 4) % 4, '\0');
  }

  void matrix(const Matrix& rows) {
    for (const Vector& row : rows) {
      for (const double value : row) float32(value);
    }
  }

  void vectors(std::span<const AtomVector> values) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + values.size_bytes());
    char* next = bytes_.data() + start;
    for (const AtomVector& vector : values) {
      for (const float value : vector) {
        const std::uint32_t word = std::byteswap(std::bit_cast<std::uint32_t>(value));
        std::memcpy(next, &word, sizeof word);
        next += sizeof word;
      }
    }
  }

  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(std::span(bytes_)); }
  /// Hands over the bytes written so far.
  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  template <class Word>
  void append(Word word) {
    bytes_.append(std::bit_cast<std::array<char, sizeof word>>(word).data(), sizeof word);
  }

  std::string bytes_;
};

}  // namespace brisk
