#pragma once

#include <array>
#include <cstddef>
#include <utility>

namespace brisk {

/// The number of values of an enumeration that ends with kCount.
template <class Enum>
inline constexpr std::size_t kCountOf = std::to_underlying(Enum::kCount);

/// One value for each enumerator.
template <class Enum, class Value>
struct EnumTable {
  std::array<Value, kCountOf<Enum>> values{};

  constexpr auto& operator[](this auto&& self, Enum key) { return self.values[std::to_underlying(key)]; }
};

/// Every enumerator, in order.
template <class Enum>
[[nodiscard]] constexpr std::array<Enum, kCountOf<Enum>> allOf() {
  std::array<Enum, kCountOf<Enum>> keys{};
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<Enum>(i);
  return keys;
}

}  // namespace brisk
