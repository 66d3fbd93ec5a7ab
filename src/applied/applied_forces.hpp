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
                int recordedSteps) {
    if (FieldForces::areNeeded(system.parameters)) field_.emplace(device, atoms, system, clock);
    if (!system.parameters.pulling.coordinates.empty()) pull_.emplace(device, atoms, system, clock, recordedSteps);
  }

  [[nodiscard]] bool empty() const { return !field_ && !pull_; }
  /// Uses the bonded queue.
  void enqueue(int stepOffset, bool measure) {
    if (field_) field_->enqueue(stepOffset, measure);
    if (pull_) pull_->enqueue(stepOffset, measure);
  }

  /// See PullForces::fetch.
  [[nodiscard]] std::vector<PullFrame> pullFrames(std::int64_t first, std::int64_t last) const {
    return pull_ ? pull_->fetch(first, last) : std::vector<PullFrame>();
  }
  [[nodiscard]] std::vector<Vector> pullCentres() const { return pull_ ? pull_->centres() : std::vector<Vector>(); }

 private:
  std::optional<FieldForces> field_;
  std::optional<PullForces> pull_;
};

}  // namespace brisk
