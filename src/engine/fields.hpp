#pragma once

#include "engine/dynamics.hpp"
#include "ranks/packing.hpp"

// What of the engine travels between ranks. A binding fails to compile if its type gets another field.

namespace brisk {

inline auto fieldsOf(KeptSplit& kept) {
  auto& [plan, box] = kept;
  auto& [split, grid, error, allowedError] = plan;
  return std::tie(split, grid, error, allowedError, box);
}

inline auto fieldsOf(Microstate& state) {
  auto& [moment, velocities] = state;
  auto& [step, positions, coupling] = moment;
  return std::tie(step, positions, coupling, velocities);
}

/// Each rank has its own `ranks`.
inline auto fieldsOf(DynamicsOptions& options) {
  auto& [tuneMesh, timeStages, exchangeInterval, split, ranks] = options;
  return std::tie(tuneMesh, timeStages, exchangeInterval, split);
}

}  // namespace brisk
