#pragma once

#include <format>
#include <string>
#include <vector>

// The head of an xvg file whose first column is the time.

namespace brisk {

[[nodiscard]] inline std::string formatPlotHead(std::string_view title, std::string_view label) {
  return std::format(
      "# Written by Brisk\n@    title \"{}\"\n@    xaxis  label \"Time (ps)\"\n@    yaxis  label \"{}\"\n@TYPE xy\n",
      title, label);
}

[[nodiscard]] inline std::string formatLegends(const std::vector<std::string>& legends) {
  std::string text = "@ legend on\n";
  for (std::size_t k = 0; k < legends.size(); ++k) text += std::format("@ s{} legend \"{}\"\n", k, legends[k]);
  return text;
}

}  // namespace brisk
