#pragma once

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <vector>

namespace brisk {

/// One thread's copy of a shared array, for the length of one launch. Host forms add to it in place of atomic
/// operations. The array is cut into lines, and a thread pays time and memory only for those that it marks.
/// An instance must be thread_local.
class PrivateLines {
 public:
  /// Receives a line, and must leave it zeroed if its user counts on that.
  using Merge = std::function<void(int index, void* line)>;

  [[nodiscard]] bool isOpen() const { return open_; }
  /// If given, `merge` is called for each marked line after all threads have left the kernel. One thread at a time
  /// merges any of `linesPerLock` consecutive lines, of which `lines` is a multiple.
  void open(int lines, std::size_t lineBytes, Merge merge, int linesPerLock = 1);

  /// The first line, which the others follow. It is aligned for any vector, and zeroed at first.
  template <class T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }
  void mark(std::size_t index) { marks_[index] = Mark::kSet; }
  [[nodiscard]] bool isMarked(std::size_t index) const { return marks_[index] == Mark::kSet; }

  /// Ends the launch for all of the calling thread's instances.
  static void closeAll();

 private:
  // Unlike a char, this cannot alias anything.
  enum class Mark : unsigned char { kClear, kSet };
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void close();

  bool open_ = false;
  std::size_t lineBytes_ = 0;
  Merge merge_;
  int linesPerLock_ = 1;
  std::vector<Mark> marks_;
  std::unique_ptr<void, Free> memory_;
  void* data_ = nullptr;
};

}  // namespace brisk
