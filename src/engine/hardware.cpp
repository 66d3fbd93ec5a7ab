#include "engine/hardware.hpp"

#include <cstdlib>

#include "ranks/shares.hpp"

namespace brisk {

DeviceRequest hardwareFor(const RunOptions& options, Ranks& job) {
  using enum DeviceRequest::Kind;
  const Processor processor = options.processor;
  DeviceRequest request{processor == Processor::kCpu   ? kCpu
                        : processor == Processor::kGpu ? kGpu
                                                       : kAny,
                        options.backend, options.threads};
  request.turn = job.rankOnNode();
  if (!options.gpus.empty()) request.index = options.gpus[job.rankOnNode() % options.gpus.size()];
  if (job.count() == 1) return request;
  const int cores = shareOfCores(job);
  if (request.threads == 0 && std::getenv("OMP_NUM_THREADS") == nullptr) request.threads = cores;
  return request;
}

}  // namespace brisk
