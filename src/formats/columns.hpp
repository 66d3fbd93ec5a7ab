// Names in files of fixed columns. Their readers count bytes, where std::format counts characters.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace brisk {

[[nodiscard]] inline std::string alignedLeft(std::string name, std::size_t bytes) {
  name.resize(bytes, ' ');
  return name;
}

[[nodiscard]] inline std::string alignedRight(std::string_view name, std::size_t bytes) {
  return std::string(bytes - std::min(name.size(), bytes), ' ').append(name.substr(0, bytes));
}

}  // namespace brisk
