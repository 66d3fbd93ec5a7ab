#include "library/hardware.hpp"

#include "library/arguments.hpp"
#include "model/error.hpp"

namespace brisk {

std::unique_ptr<Device> deviceFor(const EngineOptions& options) {
  constexpr int kMostThreads = 4096;
  requireArgument(options.threads >= 0 && options.threads <= kMostThreads, "threads must be from 0 to {}, not {}.",
                  kMostThreads, options.threads);
  requireArgument(options.gpu >= -1, "gpu must be -1 or more, not {}.", options.gpu);
  try {
    return openDevice({.backend = options.backend, .threads = options.threads, .index = options.gpu});
  } catch (const Error& error) {
    requireArgument(options.gpu < 0, "{}: {}", options.backend.empty() ? "gpu" : "backend or gpu", error.what());
    requireArgument(options.backend.empty(), "backend: {}", error.what());
    throw;
  }
}

StageTimings timingsOf(const StageTimers& timers) {
  StageTimings timings;
  for (const auto& [stage, calls, seconds] : timers.totals()) timings[std::string(stage)] = {calls, seconds};
  return timings;
}

}  // namespace brisk
