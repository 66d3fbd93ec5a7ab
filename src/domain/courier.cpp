#include "domain/courier.hpp"

namespace brisk {

Parts::Parts(std::vector<int> partCounts, int ownRank) : counts(std::move(partCounts)), starts(counts.size()) {
  for (std::size_t n = 1; n <= counts.size(); ++n) {
    const std::size_t rank = (ownRank + n) % counts.size();
    starts[rank] = std::exchange(total, total + counts[rank]);
  }
}

Traffic Courier::announce(std::vector<int> counts) {
  const std::vector<int> all = ranks_.gather<int>(counts, true);
  std::vector<int> incoming(counts.size());
  for (std::size_t peer = 0; peer < counts.size(); ++peer) incoming[peer] = all[peer * counts.size() + ranks_.rank()];
  return {{std::move(counts), ranks_.rank()}, {std::move(incoming), ranks_.rank()}};
}

void Courier::startWords(const Traffic& traffic, View<int> from, View<int> to, std::size_t recordWords) {
  using enum DeviceInfo::Handles;
  const int own = ranks_.rank();
  const std::size_t recordBytes = recordWords * sizeof(int), sentBytes = traffic.out.starts[own] * recordBytes;
  const DeviceInfo::Handles handles = device_.info().handles;
  const bool direct = handles == kHostPointers || (handles == kCudaPointers && ranks_.takesCudaMemory());
  destination_ = to;
  stagedBytes_ = direct ? 0 : traffic.in.starts[own] * recordBytes;
  void* const source = direct ? from.handle : outgoing_.reserve(device_, sentBytes);
  void* const target = direct ? to.handle : incoming_.reserve(device_, stagedBytes_);
  if (direct) {
    static_cast<void>(cursors_.front());  // MPI knows no queues, and this waits for the main one.
  } else if (sentBytes > 0) {
    device_.read(from.handle, source, sentBytes);
  }
  const auto messagesFor = [&](const Parts& parts, void* records) {
    std::vector<Ranks::Message> messages;
    for (int peer = 0; peer < ranks_.count(); ++peer) {
      if (peer == own || parts.counts[peer] == 0) continue;
      messages.push_back({peer, static_cast<std::byte*>(records) + parts.starts[peer] * recordBytes,
                          parts.counts[peer] * recordBytes});
    }
    return messages;
  };
  transfer_ = ranks_.start(messagesFor(traffic.out, source), messagesFor(traffic.in, target), 0);
  const auto words = static_cast<kernels::int64>(recordWords);
  copyWords_(Queue::kMain, static_cast<int>(traffic.out.counts[own] * words), traffic.out.starts[own] * words,
             traffic.in.starts[own] * words, from, to);
}

void Courier::finish() {
  std::exchange(transfer_, nullptr)->wait();
  if (stagedBytes_ > 0) device_.write(destination_.handle, incoming_.reserve(device_, stagedBytes_), stagedBytes_);
}

}  // namespace brisk
