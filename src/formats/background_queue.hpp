#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace brisk {

/// Runs tasks in order on a thread of its own. Once a task has thrown, the others are dropped, and `push` and `drain`
/// throw its exception.
class BackgroundQueue {
 public:
  explicit BackgroundQueue(std::size_t capacity);
  /// Runs the remaining tasks.
  ~BackgroundQueue();

  /// Waits until the task's cost fits into the capacity beside those of the unfinished tasks, or until there are none.
  void push(std::function<void()> task, std::size_t cost);
  void waitUntilIdle();
  /// The same, and throws if a task has.
  void drain();

 private:
  struct Entry {
    std::function<void()> task;
    std::size_t cost;
  };

  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_;  ///< The front stays until it is finished.
  std::size_t capacity_;
  std::size_t load_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace brisk
