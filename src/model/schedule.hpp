#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "model/run_parameters.hpp"

namespace brisk {

/// Says what is due at each step of a run. Intervals count from step 0, not from the first step.
/// The log has the first and the last step, the energy file the last, and trajectories only their regular steps.
class Schedule {
 public:
  static constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();

  Schedule(const RunParameters& parameters, std::int64_t firstStep, std::int64_t lastStep)
      : intervals_(intervalsOf(parameters)),
        lambdaInterval_(lambdaIntervalOf(parameters)),
        firstStep_(firstStep),
        lastStep_(lastStep) {}
  /// The whole run. A count of n steps evaluates the forces n + 1 times, and a negative count has no last step.
  explicit Schedule(const RunParameters& parameters)
      : Schedule(parameters, parameters.firstStep, lastStepOf(parameters)) {}

  [[nodiscard]] std::int64_t firstStep() const { return firstStep_; }
  [[nodiscard]] std::int64_t lastStep() const { return lastStep_; }
  /// Leaves out the steps before this one, which an earlier part of the run has done.
  void resumeAt(std::int64_t step) {
    firstStep_ = step;
    resumes_ = true;
  }
  /// Ends the run early.
  void stopAt(std::int64_t step) { lastStep_ = std::min(lastStep_, step); }

  /// Only these steps count towards averages, so that output does not bias them.
  [[nodiscard]] bool averagesEnergies(std::int64_t step) const { return isDue(step, intervals_.energyCalculation); }
  [[nodiscard]] bool writesEnergies(std::int64_t step) const {
    return isDue(step, intervals_.energy) || step == lastStep_;
  }
  [[nodiscard]] bool writesLog(std::int64_t step) const {
    return isDue(step, intervals_.log) || (step == firstStep_ && !resumes_) || step == lastStep_;
  }
  [[nodiscard]] bool hasLambdaRows() const { return lambdaInterval_ > 0; }
  [[nodiscard]] bool writesLambdaRow(std::int64_t step) const { return isDue(step, lambdaInterval_); }
  [[nodiscard]] bool needsEnergies(std::int64_t step) const {
    return averagesEnergies(step) || writesEnergies(step) || writesLog(step) || writesLambdaRow(step);
  }

  [[nodiscard]] bool writesPositions(std::int64_t step) const { return isDue(step, intervals_.positions); }
  [[nodiscard]] bool writesVelocities(std::int64_t step) const { return isDue(step, intervals_.velocities); }
  [[nodiscard]] bool writesForces(std::int64_t step) const { return isDue(step, intervals_.forces); }
  [[nodiscard]] bool writesCompressed(std::int64_t step) const { return isDue(step, intervals_.compressedPositions); }
  [[nodiscard]] bool needsPositions(std::int64_t step) const { return writesPositions(step) || writesCompressed(step); }
  [[nodiscard]] bool needsState(std::int64_t step) const {
    return needsPositions(step) || writesVelocities(step) || writesForces(step);
  }

  /// Whether any step of the run writes to the full-precision trajectory, or to the compressed one.
  [[nodiscard]] bool hasFullFrames() const {
    return isEverDue(intervals_.positions) || isEverDue(intervals_.velocities) || isEverDue(intervals_.forces);
  }
  [[nodiscard]] bool hasCompressedFrames() const { return isEverDue(intervals_.compressedPositions); }

 private:
  static OutputIntervals intervalsOf(const RunParameters& parameters) {
    OutputIntervals intervals = parameters.output;
    if (parameters.reruns) {
      intervals.log = intervals.energy = intervals.energyCalculation = 1;
      intervals.compressedPositions = 0;
    } else if (parameters.minimises()) {
      // A minimiser picks the steps that it reports, and always ends with a frame.
      intervals = {.log = 1, .energy = 1, .positions = 1};
    }
    return intervals;
  }

  static int lambdaIntervalOf(const RunParameters& parameters) {
    const int interval = parameters.minimises() ? 0 : parameters.freeEnergy.outputInterval;
    return parameters.reruns ? std::min(interval, 1) : interval;
  }

  static std::int64_t lastStepOf(const RunParameters& parameters) {
    std::int64_t last = 0;
    const bool overflows = __builtin_add_overflow(parameters.firstStep, parameters.stepCount, &last);
    return parameters.stepCount < 0 || overflows ? kEndless : last;
  }

  static bool isDue(std::int64_t step, int interval) { return interval > 0 && step % interval == 0; }

  [[nodiscard]] bool isEverDue(int interval) const {
    return interval > 0 && firstStep_ <= lastStep_ - (lastStep_ % interval + interval) % interval;
  }

  OutputIntervals intervals_;
  int lambdaInterval_;
  std::int64_t firstStep_;
  std::int64_t lastStep_;
  bool resumes_ = false;
};

}  // namespace brisk
