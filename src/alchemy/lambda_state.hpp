#pragma once

#include "alchemy/layout.h"
#include "atoms/share.hpp"

namespace brisk {

/// What the parts of free energy share on the device. See alchemy/layout.h.
struct LambdaState {
  /// Queues a kernel that starts with LAMBDA_PARAMETERS, on the bonded queue.
  template <class Launched, class... More>
  void launch(Launched& kernel, std::size_t count, const More&... more) const {
    const Slots& s = atoms.slots();
    kernel(Queue::kBonded, static_cast<int>(count), task, lambdas, s.cell, s.slotOf, s.positions, s.forces, s.sums,
           responses, s.status, more...);
  }

  Atoms& atoms;
  Buffer<kernels::LambdaPoint> lambdas;
  Buffer<kernels::int64> responses;
  kernels::LambdaTask task{};  ///< Of the step that is being queued.
};

}  // namespace brisk
