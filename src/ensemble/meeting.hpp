#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "model/error.hpp"
#include "ranks/packing.hpp"
#include "ranks/shared_wish.hpp"

namespace brisk {

/// Lets a fixed number of members wait for each other and share values. Each is a thread on one of a group of ranks.
/// The last of a rank's members to arrive speaks for them all.
class Meeting {
 public:
  using Need = std::function<bool(int reader, int author)>;

  /// `homes` has the rank of each member, and every rank has at least one.
  Meeting(Ranks& ranks, std::vector<int> homes)
      : ranks_(ranks), homes_(std::move(homes)), local_(std::ranges::count(homes_, ranks.rank())) {}

  [[nodiscard]] int size() const { return static_cast<int>(homes_.size()); }

  /// Returns the values of all members, once each has brought one of the same type. With `needs`, which is the same for
  /// all, those that this member does not need may be missing.
  template <class Value>
  std::shared_ptr<const std::vector<Value>> gather(int member, Value value, const Need& needs = {}) {
    std::unique_lock lock(mutex_);
    if (!abandoned_) {
      if (!round_) round_ = std::make_shared<std::vector<Value>>(size());
      const auto all = std::static_pointer_cast<std::vector<Value>>(round_);
      all->at(member) = std::move(value);
      if (++arrived_ == local_) {
        unlessAbandoned([&] {
          trade(*all, needs);
          arrived_ = 0;
          round_.reset();
          changed_.notify_all();
        });
      }
      changed_.wait(lock, [&] { return round_ != all || abandoned_; });
      if (round_ != all) return all;
    }
    throw Error("Another simulation of the ensemble has failed.");
  }

  /// Makes every call that waits, or comes later, throw. Returns whether it is the first that this rank knows of.
  bool abandon() {
    const std::scoped_lock lock(mutex_);
    const bool isFirst = !std::exchange(abandoned_, true);
    changed_.notify_all();
    ranks_.abandon();
    return isFirst;
  }

  /// Tells the other ranks that a member here was asked to stop.
  void askToStop() {
    const std::scoped_lock lock(mutex_);
    unlessAbandoned([&] { stop_.make(); });
  }
  /// Whether another rank has done so, or the meeting is abandoned.
  [[nodiscard]] bool wantsStop() {
    const std::scoped_lock lock(mutex_);
    bool isWished = false;
    unlessAbandoned([&] { isWished = stop_.isHeard(); });
    return isWished || abandoned_;
  }
  /// Once this rank's members have ended well. It waits idly for all ranks to get there, or to ask for a stop.
  void close() { stop_.close(); }

 private:
  template <class Call>
  void unlessAbandoned(const Call& call) {
    try {
      abandoned_ = abandoned_ || ranks_.isAbandoned();
      if (!abandoned_) call();
    } catch (const Abandoned&) {
      abandoned_ = true;
    }
    if (abandoned_) changed_.notify_all();
  }

  template <class Value>
  void trade(std::vector<Value>& values, const Need& needs) {
    const auto forEachSent = [&](int from, int to, const auto& visit) {
      for (int author = 0; author < size() && from != to; ++author) {
        bool isSent = false;
        for (int reader = 0; reader < size() && homes_[author] == from && !isSent; ++reader)
          isSent = homes_[reader] == to && (!needs || needs(reader, author));
        if (isSent) visit(values[author]);
      }
    };
    std::vector<std::vector<std::byte>> parcels(ranks_.count());
    for (int peer = 0; peer < ranks_.count(); ++peer)
      forEachSent(ranks_.rank(), peer, [&](const Value& value) { pack(value, parcels[peer]); });
    parcels = ranks_.deal(parcels);
    for (int peer = 0; peer < ranks_.count(); ++peer) {
      std::span<const std::byte> rest = parcels[peer];
      forEachSent(peer, ranks_.rank(), [&](Value& value) { value = unpack<Value>(rest); });
    }
  }

  Ranks& ranks_;
  SharedWish stop_{ranks_, ranks_.count(), 0};
  std::vector<int> homes_;
  std::ptrdiff_t local_, arrived_ = 0;
  bool abandoned_ = false;
  std::shared_ptr<void> round_;
  std::mutex mutex_;  // Also for the ranks.
  std::condition_variable changed_;
};

}  // namespace brisk
