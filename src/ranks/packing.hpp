#pragma once

#include <cstring>
#include <optional>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

// Values as bytes, for another process of the same program. A value is trivially copyable, or a vector, string or
// optional of values, or of a type T for which `fieldsOf(T&)` gives a tuple of references to values.

namespace brisk {

/// Calls `copy(address, bytes)` for each part of the value. A size comes before what it counts, and is then applied.
template <class Value, class Copy>
void forEachPart(Value& value, const Copy& copy) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    copy(&value, sizeof value);
  } else if constexpr (std::ranges::contiguous_range<Value>) {
    std::size_t size = value.size();
    forEachPart(size, copy);
    if (size != value.size()) value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      if (size > 0) copy(value.data(), std::span(value).size_bytes());
    } else {
      for (auto& element : value) forEachPart(element, copy);
    }
  } else if constexpr (requires { value.has_value(); }) {
    bool isSet = value.has_value();
    forEachPart(isSet, copy);
    if (isSet) forEachPart(value ? *value : value.emplace(), copy);
  } else {
    std::apply([&](auto&... fields) { (forEachPart(fields, copy), ...); }, fieldsOf(value));
  }
}

template <class Value>
void pack(const Value& value, std::vector<std::byte>& bytes) {
  forEachPart(const_cast<Value&>(value), [&](const void* part, std::size_t size) {
    bytes.resize(bytes.size() + size);
    std::memcpy(&*(bytes.end() - size), part, size);
  });
}

/// Takes the value off the front of the bytes.
template <class Value>
[[nodiscard]] Value unpack(std::span<const std::byte>& bytes) {
  Value value{};
  forEachPart(value, [&](void* part, std::size_t size) {
    std::memcpy(part, bytes.data(), size);
    bytes = bytes.subspan(size);
  });
  return value;
}

}  // namespace brisk
