#pragma once

#include "model/run_parameters.hpp"
#include "model/state.hpp"
#include "model/topology.hpp"

namespace brisk {

/// All that a run starts from.
struct System {
  Topology topology;
  RunParameters parameters;
  State state;
};

}  // namespace brisk
