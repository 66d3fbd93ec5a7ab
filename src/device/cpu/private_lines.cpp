#include "device/cpu/private_lines.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <new>
#include <span>
#include <thread>
#include <utility>

namespace brisk {
namespace {

/// It is held for too short a time to be worth sleeping on.
class alignas(64) SpinLock {
 public:
  void lock() {
    constexpr int kPatience = 4096;
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int tries = 0; held_.load(std::memory_order_relaxed); ++tries) {
        if (tries >= kPatience) std::this_thread::yield();
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

SpinLock& lockOf(int index) {
  static std::array<SpinLock, 1024> locks;
  return locks.at(index % locks.size());
}

std::vector<PrivateLines*>& openInstances() {
  thread_local std::vector<PrivateLines*> instances;
  return instances;
}

}  // namespace

void PrivateLines::open(int lines, std::size_t lineBytes, Merge merge, int linesPerLock) {
  if (lineBytes != lineBytes_ || lines != std::ssize(marks_)) {
    // Large blocks from calloc take up no memory until they are written to.
    constexpr std::size_t kCacheLine = 64;
    std::size_t bytes = lines * lineBytes + kCacheLine;
    memory_.reset(std::calloc(bytes, 1));
    if (!memory_) throw std::bad_alloc();
    data_ = memory_.get();
    std::align(kCacheLine, lines * lineBytes, data_, bytes);
    lineBytes_ = lineBytes;
    marks_.assign(lines, Mark::kClear);
  }
  merge_ = std::move(merge);
  linesPerLock_ = linesPerLock;
  open_ = true;
  openInstances().push_back(this);
}

void PrivateLines::close() {
  const int locks = static_cast<int>(marks_.size()) / linesPerLock_;
  // Threads start at different lines, so that they seldom wait for each other.
  const int start = static_cast<int>(std::int64_t{locks} * omp_get_thread_num() / omp_get_num_threads());
  for (int n = 0; merge_ && n < locks; ++n) {
    const int which = start + n < locks ? start + n : start + n - locks, first = which * linesPerLock_;
    if (!std::ranges::contains(std::span(marks_).subspan(first, linesPerLock_), Mark::kSet)) continue;
    const std::scoped_lock lock(lockOf(which));
    for (int index = first; index < first + linesPerLock_; ++index) {
      if (isMarked(index)) merge_(index, data<std::byte>() + index * lineBytes_);
    }
  }
  std::ranges::fill(marks_, Mark::kClear);
  open_ = false;
}

void PrivateLines::closeAll() {
  for (PrivateLines* instance : openInstances()) instance->close();
  openInstances().clear();
}

}  // namespace brisk
