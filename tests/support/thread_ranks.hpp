#pragma once

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "ranks/ranks.hpp"

namespace brisk {

/// Ranks as threads of one process. It is as strict as MPI may be: nothing is buffered, so a send is complete only once
/// it is received. Sizes that do not match throw.
class ThreadRanks final : public Ranks {
 public:
  /// A message or an operand, with the count of what its transfer still waits for.
  struct Posting {
    std::byte* data;
    std::size_t bytes;
    int* open;
  };
  /// What the groups that are abandoned together share.
  struct Fate {
    std::mutex mutex;
    std::condition_variable changed;
    bool abandoned = false;
  };
  struct Group {
    std::shared_ptr<Fate> fate = std::make_shared<Fate>();
    std::map<std::array<int, 3>, std::array<std::deque<Posting>, 2>> posted{};  ///< By sender, receiver and tag.
    std::map<int, std::vector<Posting>> operands{};                             ///< By the reduction's number.
    std::map<std::pair<int, int>, std::shared_ptr<Group>> parts{};              ///< By that and the colour.
  };

  ThreadRanks(std::shared_ptr<Group> group, Place inGroup, Place onNode)
      : Ranks(inGroup, onNode), group_(std::move(group)), fate_(*group_->fate) {}

  std::unique_ptr<Transfer> start(std::span<const Message> sends, std::span<const Message> receives, int tag) override {
    return begin([&](int& open) {
      for (const Message& message : sends) post(message, {rank(), message.peer, tag}, 0, open);
      for (const Message& message : receives) post(message, {message.peer, rank(), tag}, 1, open);
    });
  }
  std::unique_ptr<Ranks> split(int colour) override { return part(colour, true); }
  void abandon() noexcept override {
    const std::scoped_lock lock(fate_.mutex);
    fate_.abandoned = true;
    fate_.changed.notify_all();
  }
  bool isAbandoned() override {
    const std::scoped_lock lock(fate_.mutex);
    return fate_.abandoned;
  }

 private:
  struct Waiting final : Transfer {
    explicit Waiting(ThreadRanks& owner) : ranks(owner) {}
    ~Waiting() override {
      if (std::unique_lock lock(ranks.fate_.mutex); open == 0) return;
      ranks.abandon();
    }
    bool isComplete() override {
      const std::scoped_lock lock(ranks.fate_.mutex);
      if (open > 0 && ranks.fate_.abandoned) throw Abandoned();
      return open == 0;
    }
    void wait() override {
      std::unique_lock lock(ranks.fate_.mutex);
      ranks.fate_.changed.wait(lock, [&] { return open == 0 || ranks.fate_.abandoned; });
      if (open > 0) throw Abandoned();
    }

    ThreadRanks& ranks;
    int open = 0;
  };

  std::unique_ptr<Transfer> begin(const std::function<void(int&)>& postAll) {
    auto transfer = std::make_unique<Waiting>(*this);
    const std::scoped_lock lock(fate_.mutex);
    if (fate_.abandoned) throw Abandoned();
    postAll(transfer->open);
    fate_.changed.notify_all();
    return transfer;
  }

  void require(bool condition, const char* complaint) {
    if (condition) return;
    fate_.abandoned = true;
    throw std::logic_error(complaint);
  }

  void post(const Message& message, std::array<int, 3> route, int side, int& open) {
    if (message.bytes == 0) return;
    ++open;
    require(message.peer >= 0 && message.peer < count(), "A message has no such peer.");
    auto& queues = group_->posted[route];
    queues[side].push_back({static_cast<std::byte*>(message.data), message.bytes, &open});
    if (queues[1 - side].empty()) return;
    require(queues[0].front().bytes == queues[1].front().bytes, "A message is sent and received with different sizes.");
    std::memcpy(queues[1].front().data, queues[0].front().data, message.bytes);
    for (std::deque<Posting>& queue : queues) {
      --*queue.front().open;
      queue.pop_front();
    }
  }

  template <class T, class Operation>
  static void combine(const std::vector<Posting>& operands, Operation operation) {
    const std::size_t size = operands.front().bytes / sizeof(T);
    T* result = reinterpret_cast<T*>(operands.front().data);
    const std::span others = std::span(operands).subspan(1);
    for (const Posting& other : others)
      std::transform(result, result + size, reinterpret_cast<T*>(other.data), result, operation);
    for (const Posting& other : others) std::copy_n(result, size, reinterpret_cast<T*>(other.data));
  }

  std::unique_ptr<Transfer> startReduction(Reduction reduction, std::span<std::byte> values) override {
    return begin([&](int& open) {
      std::vector<Posting>& operands = group_->operands[++reductions_];
      operands.push_back({values.data(), values.size(), &++open});
      require(operands.front().bytes == values.size(), "The ranks bring different sizes to a reduction.");
      if (std::ssize(operands) < count()) return;
      if (reduction == Reduction::kSum) combine<std::uint32_t>(operands, std::plus());
      if (reduction == Reduction::kWideSum) combine<std::uint64_t>(operands, std::plus());
      if (reduction == Reduction::kMaximum) combine<int>(operands, std::ranges::max);
      for (const Posting& operand : operands) --*operand.open;
      group_->operands.erase(reductions_);
    });
  }
  std::unique_ptr<Ranks> enclose() override { return part(0, false); }

  std::unique_ptr<Ranks> part(int colour, bool sharesFate) {
    const std::vector<int> colours = gather<int>({&colour, 1}, true);
    if (colour < 0) return nullptr;
    const auto before = [&](int end) {
      return static_cast<int>(std::count(colours.begin(), colours.begin() + end, colour));
    };
    const std::scoped_lock lock(fate_.mutex);
    std::shared_ptr<Group>& part = group_->parts[{reductions_, colour}];
    if (!part) part = std::make_shared<Group>(sharesFate ? Group{group_->fate} : Group{});
    return std::make_unique<ThreadRanks>(part, Place{before(rank()), before(count())}, onNode());
  }

  std::shared_ptr<Group> group_;
  Fate& fate_;
  int reductions_ = 0;
};

/// Calls `work` on so many ranks at once. If any throws, the others' calls throw Abandoned, and this rethrows the
/// exception of the lowest rank that failed by itself.
inline void onRanks(int count, const std::function<void(Ranks&)>& work) {
  const auto group = std::make_shared<ThreadRanks::Group>();
  std::vector<std::exception_ptr> failures(2 * count);
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int rank = 0; rank < count; ++rank) {
      threads.emplace_back([&, rank] {
        ThreadRanks ranks(group, {rank, count}, {rank, count});
        try {
          work(ranks);
        } catch (const Abandoned&) {
          failures[count + rank] = std::current_exception();
          ranks.abandon();
        } catch (...) {
          failures[rank] = std::current_exception();
          ranks.abandon();
        }
      });
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace brisk
