#pragma once

#include <vector>

#include "atoms/collect.kernel.h"
#include "device/kernel.hpp"
#include "domain/courier.kernel.h"
#include "ranks/ranks.hpp"

namespace brisk {

/// Where an array of records has its part for each rank.
struct Parts {
  Parts() = default;
  /// Lays them back to back, and ends with that of `lastRank`.
  Parts(std::vector<int> counts, int lastRank);

  std::vector<int> counts, starts;
  int total = 0;
};

/// What goes to each rank, and what comes from each.
struct Traffic {
  [[nodiscard]] Traffic reversed() const { return {in, out}; }

  Parts out, in;
};

/// Carries device arrays between ranks, on the main queue. Where MPI cannot reach a device's memory, they pass through
/// the host's.
class Courier {
 public:
  Courier(Device& device, Ranks& ranks) : device_(device), ranks_(ranks), cursors_(device, ranks.count()) {}

  [[nodiscard]] Ranks& ranks() const { return ranks_; }

  /// Has a kernel put records into parts. `launch(fill, cursors)` queues it twice: it takes a place for each record by
  /// adding 1 to the cursor of its rank, and writes the record there only if `fill`. `makeRoom(traffic)` comes between.
  template <class Launch, class MakeRoom>
  Traffic address(Launch launch, MakeRoom makeRoom) {
    cursors_.clear();
    launch(false, cursors_);
    Traffic traffic = announce(cursors_.read());
    makeRoom(traffic);
    cursors_.write(traffic.out.starts);
    launch(true, cursors_);
    return traffic;
  }

  /// One delivery is under way at a time. A record has `width` elements.
  template <class T>
  void start(const Traffic& traffic, const Buffer<T>& from, Buffer<T>& to, int width = 1) {
    startWords(traffic, from.template as<int>(), to.template as<int>(), width * sizeof(T) / sizeof(int));
  }
  void finish();
  /// Gives up a delivery that an exception has cut short. Its buffers must still exist.
  void drop() noexcept { transfer_.reset(); }
  template <class T>
  void deliver(const Traffic& traffic, const Buffer<T>& from, Buffer<T>& to, int width = 1) {
    start(traffic, from, to, width);
    finish();
  }

  /// Over all ranks, in place.
  void sum(Buffer<int>& values);

 private:
  class Staging {
   public:
    void* reserve(Device& device, std::size_t bytes) {
      if (bytes > bytes_) memory_ = device.allocateOnHost(bytes_ = bytes + bytes / 8);
      return memory_.get();
    }

   private:
    std::shared_ptr<void> memory_;
    std::size_t bytes_ = 0;
  };

  [[nodiscard]] Traffic announce(std::vector<int> counts);
  void startWords(const Traffic& traffic, View<int> from, View<int> to, std::size_t recordWords);

  Device& device_;
  Ranks& ranks_;
  Buffer<int> cursors_;
  Staging outgoing_, incoming_;
  Buffer<int> slices_;
  std::function<void()> complete_;  // What is left to do when the transfer has ended.
  std::unique_ptr<Ranks::Transfer> transfer_;
  BRISK_KERNEL("atoms/collect.kernel.h", copyWords);
  BRISK_KERNEL("domain/courier.kernel.h", addSlices);
};

}  // namespace brisk
