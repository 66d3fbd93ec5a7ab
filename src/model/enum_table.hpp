#pragma once

#include <array>
#include <cstddef>

namespace brisk {

/// The number of values of an enumeration that ends with kCount.
template <class Enum>
inline constexpr std::size_t kCountOf = static_cast<std::size_t>(Enum::kCount);

/// One value for each enumerator.
template <class Enum, class Value>
struct EnumTable {
  std::array<Value, kCountOf<Enum>> values{};

  constexpr Value& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const Value& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }
};

/// Every enumerator, in order.
template <class Enum>
[[nodiscard]] constexpr std::array<Enum, kCountOf<Enum>> allOf() {
  std::array<Enum, kCountOf<Enum>> keys{};
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<Enum>(i);
  return keys;
}

}  // namespace brisk
