#pragma once

#include <optional>

#include "applied/field_forces.hpp"
#include "applied/pull_forces.hpp"

namespace brisk {

/// The forces that depend on the time or on sums over many atoms. A system without them queues nothing here.
class AppliedForces {
 public:
  /// The pull coordinates of the last `recordedSteps` steps can be fetched.
  AppliedForces(Device& device, Atoms& atoms, const System& system, const Buffer<kernels::int64>& clock,
                int recordedSteps)
      : device_(device) {
    if (FieldForces::areNeeded(system.parameters)) field_.emplace(device, atoms, system, clock);
    if (!system.parameters.pulling.coordinates.empty()) pull_.emplace(device, atoms, system, clock, recordedSteps);
  }

  /// Queues these forces so that they overlap with what `others` queues, and joins them to the main queue.
  template <class Enqueue>
  void enqueueBeside(int stepOffset, bool measure, Enqueue others) {
    if (field_ || pull_) device_.order(Queue::kBonded, Queue::kMain);
    if (field_) field_->enqueue(stepOffset, measure);
    if (pull_) pull_->enqueue(stepOffset, measure);
    others();
    if (field_ || pull_) device_.order(Queue::kMain, Queue::kBonded);
  }

  /// See PullForces::fetch.
  [[nodiscard]] std::vector<PullFrame> pullFrames(std::int64_t first, std::int64_t last) const {
    return pull_ ? pull_->fetch(first, last) : std::vector<PullFrame>();
  }
  [[nodiscard]] std::vector<Vector> pullCentres() const { return pull_ ? pull_->centres() : std::vector<Vector>(); }

 private:
  Device& device_;
  std::optional<FieldForces> field_;
  std::optional<PullForces> pull_;
};

}  // namespace brisk
