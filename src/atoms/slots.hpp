#pragma once

#include "atoms/sums.h"
#include "device/buffer.hpp"

namespace brisk {

/// Positions and velocities on the device. They are those of all atoms in the topology's order or, on one of several
/// ranks, those that `atoms` names.
struct AtomState {
  AtomState() = default;
  AtomState(Device& device, int atomCount, bool named = false) { fit(device, atomCount, named); }

  /// May lose the contents.
  void fit(Device& device, int atomCount, bool named) {
    count = atomCount;
    positions.reserve(device, count);
    velocities.reserve(device, count);
    atoms.reserve(device, named ? count : 0);
  }

  int count = 0;
  Buffer<kernels::int4> positions;     ///< w holds the bits of the scaled charge.
  Buffer<kernels::float4> velocities;  ///< w is the inverse mass.
  Buffer<int> atoms;
};

/// The arrays that every stage of a step works on. See atoms/layout.h and atoms/sums.h.
struct Slots {
  kernels::Grid grid{};
  int count = 0;

  Buffer<kernels::int4> positions;
  Buffer<kernels::float4> velocities;
  Buffer<kernels::ushort> types;
  Buffer<int> atomOf;
  Buffer<int> slotOf;            ///< By atom; -1 for one that this rank does not hold.
  Buffer<kernels::uchar> roles;  ///< By atom.
  kernels::ForceLayout forceLayout{};
  Buffer<int> forces;

  // As of the last sort.
  Buffer<kernels::float4> places;
  Buffer<kernels::uchar> lennardJonesBits;
  Buffer<kernels::Bounds> clusterBounds;
  Buffer<kernels::Bounds> groupBounds;
  Buffer<kernels::int4> groupOrigins;  ///< A group in another rank's column counts as empty here.
  Buffer<int> groupColumns;
  Buffer<int> columnStarts;

  int ownCount = 0;
  // Only on one of several ranks.
  Buffer<int> ownSlots;
  Buffer<kernels::uchar> halo;

  Buffer<kernels::Cell> cell;
  Buffer<kernels::int64> sums;
  Buffer<int> status;
};

}  // namespace brisk
