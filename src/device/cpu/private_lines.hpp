#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace brisk {

/// One thread's copies of the lines of a shared array, for the length of one launch. Host forms add to these in place
/// of atomic operations. A line is made when it is first asked for, so a thread pays only for what it touches.
/// An instance must be thread_local.
class PrivateLines {
 public:
  /// Receives a line, and must leave it zeroed if its user counts on that.
  using Merge = std::function<void(int index, void* line)>;

  [[nodiscard]] bool isOpen() const { return open_; }
  /// If given, `merge` is called for each line after all threads have left the kernel, for one thread at a time.
  void open(int lines, std::size_t lineBytes, Merge merge);

  /// Aligned for any vector, and zeroed when it is first made.
  template <class T>
  [[nodiscard]] T* line(int index) {
    void* const known = lines_[index];
    return static_cast<T*>(known != nullptr ? known : add(index));
  }
  /// All lines, null where not yet made. Inner loops use this, as a possible call would push their vectors to memory.
  [[nodiscard]] void* const* table() const { return lines_.data(); }

  /// Ends the launch for all of the calling thread's instances.
  static void closeAll();

 private:
  struct alignas(64) Block {
    std::byte bytes[64];
  };

  [[gnu::cold]] void* add(int index);
  void close();

  bool open_ = false;
  std::size_t lineBlocks_ = 0;
  Merge merge_;
  std::vector<void*> lines_;
  std::vector<int> used_;  // The index that each of the first lines of the pool stands for.
  std::vector<std::vector<Block>> pool_;
};

}  // namespace brisk
