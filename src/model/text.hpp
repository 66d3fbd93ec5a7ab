#pragma once

#include <format>
#include <ranges>
#include <string>
#include <string_view>

namespace brisk {

/// The items, each in the format, with the separator between them.
template <std::ranges::input_range Items>
[[nodiscard]] std::string joined(const Items& items, std::string_view separator,
                                 std::format_string<const std::ranges::range_value_t<Items>&> format = "{}") {
  return items | std::views::transform([&](const auto& item) { return std::format(format, item); }) |
         std::views::join_with(separator) | std::ranges::to<std::string>();
}

}  // namespace brisk
