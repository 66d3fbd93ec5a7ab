#pragma once

#include "model/choices.hpp"
#include "model/state.hpp"
#include "model/topology.hpp"

// The choice of periodic images for output. Both functions move atoms by whole box vectors only.

namespace brisk {

/// Moves every atom into the rectangular cell that the diagonal of the box spans from the origin.
void putInBox(State& state, Periodicity periodicity);

/// Moves every atom next to those it is bonded to. The first atom of each connected part stays where it is.
void makeMoleculesWhole(State& state, const Topology& topology, Periodicity periodicity);

}  // namespace brisk
