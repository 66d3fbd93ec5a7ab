#include "device/cpu/private_lines.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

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

void PrivateLines::open(int lines, std::size_t lineBytes, Merge merge) {
  const std::size_t blocks = (lineBytes + sizeof(Block) - 1) / sizeof(Block);
  if (blocks != lineBlocks_) pool_.clear();
  lineBlocks_ = blocks;
  lines_.resize(lines);
  merge_ = std::move(merge);
  open_ = true;
  openInstances().push_back(this);
}

void* PrivateLines::add(int index) {
  if (used_.size() == pool_.size()) pool_.emplace_back(lineBlocks_);
  lines_[index] = pool_[used_.size()].data();
  used_.push_back(index);
  return lines_[index];
}

void PrivateLines::close() {
  for (const int index : used_) {
    if (merge_) {
      const std::scoped_lock lock(lockOf(index));
      merge_(index, lines_[index]);
    }
    lines_[index] = nullptr;
  }
  used_.clear();
  open_ = false;
}

void PrivateLines::closeAll() {
  for (PrivateLines* instance : openInstances()) instance->close();
  openInstances().clear();
}

}  // namespace brisk
