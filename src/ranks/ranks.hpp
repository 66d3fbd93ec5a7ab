#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace brisk {

/// Ends the calls of a group in which another rank has failed. It is no Error, since nothing can be done about it.
class Abandoned : public std::runtime_error {
 public:
  Abandoned() : std::runtime_error("Another rank has failed.") {}
};

/// A group of processes that work together. One thread of a process calls at a time. All calls but `start` and the
/// plain questions are collective: every rank of the group makes them, in the same order.
class Ranks {
 public:
  struct Place {
    int rank = 0, count = 1;
  };
  struct Message {
    int peer;
    void* data;
    std::size_t bytes;
  };

  /// Its memory and its group must outlive it. To drop one that is not complete abandons the group.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    /// Moves the transfer on, and returns at once.
    [[nodiscard]] virtual bool isComplete() = 0;
    virtual void wait() = 0;
    /// For a wait that may be long: it leaves the core to others, and may end some milliseconds late.
    void waitIdly();
  };

  static constexpr int kTags = 1 << 14;

  Ranks(Place inGroup, Place onNode) : inGroup_(inGroup), onNode_(onNode) {}
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return inGroup_.rank; }
  [[nodiscard]] int count() const { return inGroup_.count; }
  /// These two count the ranks of the whole job.
  [[nodiscard]] int rankOnNode() const { return onNode_.rank; }
  [[nodiscard]] int countOnNode() const { return onNode_.count; }
  /// Whether the messages of `start` may lie in a CUDA device's memory. Nothing else may.
  [[nodiscard]] virtual bool takesCudaMemory() const { return false; }

  /// Starts all messages and returns at once. Messages between two ranks with one tag, which is below kTags, arrive in
  /// order. Both sides know their sizes, which have no limit, and either may leave out an empty one. A rank's messages
  /// to itself are sent and received in one call.
  [[nodiscard]] virtual std::unique_ptr<Transfer> start(std::span<const Message> sends,
                                                        std::span<const Message> receives, int tag) = 0;

  /// These work in place, over all ranks. Sums wrap around.
  [[nodiscard]] std::unique_ptr<Transfer> startSum(std::span<int> values) {
    return startReduction(Reduction::kSum, std::as_writable_bytes(values));
  }
  void sum(std::span<std::int64_t> values) {
    startReduction(Reduction::kWideSum, std::as_writable_bytes(values))->wait();
  }
  void maximum(std::span<int> values) { startReduction(Reduction::kMaximum, std::as_writable_bytes(values))->wait(); }

  /// Returns once all ranks are here, as `waitIdly` does.
  void awaitAllIdly();

  /// Takes one value, or a vector or string, which it resizes on the other ranks.
  template <class Value>
  void broadcast(Value& value, int root = 0) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      broadcastBytes(messageOf(root, std::span(&value, 1)));
    } else {
      std::size_t size = value.size();
      broadcast(size, root);
      value.resize(size);
      broadcastBytes(messageOf(root, std::span(value)));
    }
  }

  /// Joins the values in the order of the ranks: on all, or on rank 0 while the others get none.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::span<const T> own, bool toAll) {
    std::vector<std::int64_t> sizes(count());
    sizes[rank()] = std::ssize(own);
    sum(sizes);
    std::vector<T> all;
    std::vector<Message> sends, receives;
    for (int peer = 0; peer < (toAll ? count() : 1); ++peer) sends.push_back(messageOf(peer, own));
    if (toAll || rank() == 0) {
      std::size_t size = 0;
      for (const std::int64_t part : sizes) size += part;
      all.resize(size);
      for (std::size_t peer = 0, first = 0; peer < sizes.size(); first += sizes[peer++])
        receives.push_back(messageOf(peer, std::span(all).subspan(first, sizes[peer])));
    }
    start(sends, receives, kTags)->wait();
    return all;
  }

  /// Takes a vector for each rank, and returns the one from each.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> deal(const std::vector<std::vector<T>>& toEach) {
    std::vector<std::size_t> sizesOut(count()), sizesIn(count());
    std::vector<Message> sends(count()), receives(count());
    for (int peer = 0; peer < count(); ++peer) {
      sizesOut[peer] = toEach.at(peer).size();
      sends[peer] = messageOf(peer, std::span(&sizesOut[peer], 1));
      receives[peer] = messageOf(peer, std::span(&sizesIn[peer], 1));
    }
    start(sends, receives, kTags)->wait();
    std::vector<std::vector<T>> fromEach(count());
    for (int peer = 0; peer < count(); ++peer) {
      fromEach[peer].resize(sizesIn[peer]);
      sends[peer] = messageOf(peer, std::span(toEach[peer]));
      receives[peer] = messageOf(peer, std::span(fromEach[peer]));
    }
    start(sends, receives, kTags)->wait();
    return fromEach;
  }

  /// The ranks of one colour, in their order; null for a negative colour. The parts are abandoned with the whole.
  [[nodiscard]] virtual std::unique_ptr<Ranks> split(int colour) = 0;

  /// Calls `work` with a new group of the same ranks, and returns when all have done it. If it throws on a rank, that
  /// group is abandoned, and all ranks throw an Error with the message of the lowest that failed by itself.
  /// This group stays sound.
  void together(const std::function<void(Ranks&)>& work);
  /// Makes the calls of this group throw Abandoned on all ranks. It may wait until each has noticed.
  virtual void abandon() noexcept = 0;
  /// Returns at once, unless it is so.
  [[nodiscard]] virtual bool isAbandoned() = 0;

  template <class T, std::size_t kExtent>
  [[nodiscard]] static Message messageOf(int peer, std::span<T, kExtent> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {peer, const_cast<std::remove_const_t<T>*>(values.data()), values.size_bytes()};
  }

 protected:
  enum class Reduction : std::uint8_t { kSum, kWideSum, kMaximum };  ///< Of 32, 64 and 32 bits.

  [[nodiscard]] virtual std::unique_ptr<Transfer> startReduction(Reduction reduction, std::span<std::byte> values) = 0;
  /// The same ranks, as a group that is abandoned by itself.
  [[nodiscard]] virtual std::unique_ptr<Ranks> enclose() = 0;
  [[nodiscard]] Place onNode() const { return onNode_; }

 private:
  void broadcastBytes(Message fromRoot);

  Place inGroup_, onNode_;
};

/// The group of a process that works alone.
[[nodiscard]] std::unique_ptr<Ranks> oneRank();

}  // namespace brisk
