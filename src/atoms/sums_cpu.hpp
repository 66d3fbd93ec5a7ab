// How the CPU backend adds to narrow force sums: each thread has its own for the groups of slots that it touches, and
// they join the shared ones when the launch ends.
#pragma once

#include "atoms/layout.h"
#include "device/cpu/private_lines.hpp"

namespace brisk::kernels {

class PrivateForces {
 public:
  /// Of the calling thread.
  DEVICE PrivateForces(int* forces, int stride) : lines_(threadLines()) {
    if (!lines_.isOpen()) open(lines_, forces, stride);
  }

  /// By slot; w is ignored. Only the sums of groups that are marked may be changed.
  [[nodiscard]] DEVICE int4* sums() const { return lines_.data<int4>(); }
  DEVICE void mark(uint group) const { lines_.mark(group); }

  DEVICE void add(uint slot, int x, int y, int z) const {
    mark(slot / kGroupSize);
    int4& sum = sums()[slot];
    sum = {wrappingAdd(sum.x, x), wrappingAdd(sum.y, y), wrappingAdd(sum.z, z), sum.w};
  }

 private:
  DEVICE static PrivateLines& threadLines() {
    thread_local PrivateLines lines;
    return lines;
  }
  [[gnu::cold]] static void open(PrivateLines& lines, int* forces, int stride);

  PrivateLines& lines_;
};

}  // namespace brisk::kernels
