#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/state.hpp"

// Small, slow readers of the output formats that share no code with the writers. They throw on a malformed file.

namespace brisk::readers {

struct EnergyFrame {
  struct Entry {
    double value = 0;
    double squaredDeviation = 0;
    double sum = 0;
  };
  std::int64_t step = 0;
  double time = 0;
  std::int64_t stepsCovered = 0;
  std::int64_t samples = 0;
  std::map<std::string, Entry> terms;
};

[[nodiscard]] std::vector<State> readTrr(std::string_view bytes);
[[nodiscard]] std::vector<State> readXtc(std::string_view bytes);
[[nodiscard]] std::vector<EnergyFrame> readEdr(std::string_view bytes);

}  // namespace brisk::readers
