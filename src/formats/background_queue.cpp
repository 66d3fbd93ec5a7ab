#include "formats/background_queue.hpp"

#include <utility>

namespace brisk {

BackgroundQueue::BackgroundQueue(std::size_t capacity) : capacity_(capacity), thread_([this] { work(); }) {}

BackgroundQueue::~BackgroundQueue() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void BackgroundQueue::push(std::function<void()> task, std::size_t cost) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return entries_.empty() || load_ + cost <= capacity_; });
  if (failure_) std::rethrow_exception(failure_);
  entries_.push_back({std::move(task), cost});
  load_ += cost;
  changed_.notify_all();
}

void BackgroundQueue::waitUntilIdle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return entries_.empty(); });
}

void BackgroundQueue::drain() {
  waitUntilIdle();
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void BackgroundQueue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !entries_.empty(); });
    if (entries_.empty()) return;
    std::function<void()> task = std::move(entries_.front().task);
    std::exception_ptr failure = failure_;
    lock.unlock();
    try {
      if (!failure) task();
    } catch (...) {
      failure = std::current_exception();
    }
    task = nullptr;  // Frees a large frame outside the lock.
    lock.lock();
    failure_ = failure;
    load_ -= entries_.front().cost;
    entries_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace brisk
