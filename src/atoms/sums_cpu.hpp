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

  /// x, y and z, and a fourth number that is ignored.
  DEVICE uint* of(uint slot) const { return lines_.line<uint>(slot / kGroupSize) + slot % kGroupSize * 4; }

 private:
  DEVICE static PrivateLines& threadLines() {
    thread_local PrivateLines lines;
    return lines;
  }
  static void open(PrivateLines& lines, int* forces, int stride);

  PrivateLines& lines_;
};

}  // namespace brisk::kernels
