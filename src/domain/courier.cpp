#include "domain/courier.hpp"

#include "ranks/shares.hpp"

namespace brisk {

Parts::Parts(std::vector<int> partCounts, int lastRank) : counts(std::move(partCounts)), starts(counts.size()) {
  for (std::size_t n = 1; n <= counts.size(); ++n) {
    const std::size_t rank = (lastRank + n) % counts.size();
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
  const std::size_t recordBytes = recordWords * sizeof(int);
  const DeviceInfo::Handles handles = device_.info().handles;
  const bool direct = handles == kHostPointers || (handles == kCudaPointers && ranks_.takesCudaMemory());
  // Transfers cover the start of a buffer, which is why this rank's own part is best placed last.
  const auto stagedBytes = [&](const Parts& parts) {
    int end = 0;
    for (int peer = 0; peer < ranks_.count() && !direct; ++peer) {
      if (peer != own) end = std::max(end, parts.starts[peer] + parts.counts[peer]);
    }
    return end * recordBytes;
  };
  const std::size_t bytesOut = stagedBytes(traffic.out), bytesIn = stagedBytes(traffic.in);
  void* const source = direct ? from.handle : outgoing_.reserve(device_, bytesOut);
  void* const target = direct ? to.handle : incoming_.reserve(device_, bytesIn);
  if (direct) static_cast<void>(cursors_.front());  // MPI knows no queues, and this waits for the main one.
  if (bytesOut > 0) device_.read(from.handle, source, bytesOut);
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
  // Within a node the cores themselves copy, once both sides are in MPI. Work in between would only make them wait.
  if (handles == kHostPointers && ranks_.countOnNode() >= ranks_.count()) transfer_->wait();

  const auto words = static_cast<kernels::int64>(recordWords);
  const auto kept = static_cast<int>(traffic.out.counts[own] * words);
  const kernels::int64 keptFrom = traffic.out.starts[own] * words, keptTo = traffic.in.starts[own] * words;
  complete_ = [=, this] {
    if (bytesIn > 0) device_.write(to.handle, target, bytesIn);
    copyWords_(Queue::kMain, kept, keptFrom, keptTo, from, to);
  };
}

void Courier::finish() {
  std::exchange(transfer_, nullptr)->wait();
  complete_();
}

// MPI's own sums go through the host. So each rank adds up one slice on its device, and sends that to all.
void Courier::sum(Buffer<int>& values) {
  const int count = ranks_.count();
  std::vector<int> lengths(count);
  for (int rank = 0; rank < count; ++rank) lengths[rank] = shareOf(static_cast<int>(values.size()), count, rank);
  const int length = lengths[ranks_.rank()];
  Traffic traffic{{lengths, count - 1}, {std::vector(count, length), ranks_.rank()}};
  slices_.reserve(device_, traffic.in.total);
  deliver(traffic, values, slices_);
  addSlices_(Queue::kMain, length, length, count, slices_);
  std::ranges::fill(traffic.in.starts, 0);
  deliver(traffic.reversed(), slices_, values);
}

}  // namespace brisk
