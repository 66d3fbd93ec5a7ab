#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "model/error.hpp"

namespace brisk {

/// Lets a fixed number of threads wait for each other and share values.
class Meeting {
 public:
  explicit Meeting(int members) : members_(members) {}

  [[nodiscard]] int size() const { return members_; }

  /// Returns the values of all members, once each has brought one of the same type.
  template <class Value>
  std::shared_ptr<const std::vector<Value>> gather(int member, Value value) {
    std::unique_lock lock(mutex_);
    if (!abandoned_) {
      if (!round_) round_ = std::make_shared<std::vector<Value>>(members_);
      const auto all = std::static_pointer_cast<std::vector<Value>>(round_);
      all->at(member) = std::move(value);
      if (++arrived_ == members_) {
        arrived_ = 0;
        round_.reset();
        changed_.notify_all();
      }
      changed_.wait(lock, [&] { return round_ != all || abandoned_; });
      if (round_ != all) return all;
    }
    throw Error("Another simulation of the ensemble has failed.");
  }

  /// Makes every call that waits, or comes later, throw.
  void abandon() {
    const std::scoped_lock lock(mutex_);
    abandoned_ = true;
    changed_.notify_all();
  }

 private:
  int members_, arrived_ = 0;
  bool abandoned_ = false;
  std::shared_ptr<void> round_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace brisk
