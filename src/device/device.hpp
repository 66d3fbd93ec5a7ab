#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace brisk {

/// Work on one queue runs in order; different queues may overlap. Transfers use the main queue.
enum class Queue : std::uint8_t { kMain, kMesh, kBonded, kLocalPairs };
inline constexpr int kQueueCount = 4;

struct DeviceInfo {
  std::string backend;
  std::string name;
  bool isGpu = false;
  /// Whether group kernels run as written. Otherwise their host forms run.
  bool runsGroups = false;
  /// The largest work-group, which has at least 64 threads, and the largest in which a kernel may use sub-groups.
  int groupThreads = 0;
  int subGroupThreads = 0;
  std::size_t localBytes = 0;      ///< The most local memory that one work-group can have,
  std::size_t unitLocalBytes = 0;  ///< and that one could have if it might take all of a compute unit's.
  int computeUnits = 1;
  bool hasDouble = true;
  /// What other libraries can make of the handle of a buffer.
  enum class Handles : std::uint8_t { kNothing, kHostPointers, kCudaPointers };
  Handles handles = Handles::kNothing;

  [[nodiscard]] std::string title() const { return backend + ": " + name; }
};

/// Points to one kernel argument. For a buffer, the value is its handle.
struct Argument {
  const void* value = nullptr;
  std::size_t size = 0;
  enum class Kind : std::uint8_t { kValue, kReadBuffer, kWrittenBuffer };
  Kind kind = Kind::kValue;
};

/// Runs items or groups [begin, end) of a kernel on the calling thread.
using HostForm = void (*)(int begin, int end, const Argument* arguments);

/// The ranges of items that a host form is given start at multiples of this.
inline constexpr int kBlockItems = 64;

namespace detail {
template <class... Parameters>
auto blockFormOf(void (*)(Parameters...)) -> bool (*)(Parameters...);
}  // namespace detail
/// Does to kBlockItems items at once exactly what their kernel would, or leaves them to it and returns false.
template <class Signature>
using BlockForm = decltype(detail::blockFormOf(std::declval<Signature*>()));

/// One flavour of one kernel.
struct KernelSpec {
  std::string file;  ///< Relative to src/.
  std::string name;
  HostForm hostForm = nullptr;
  bool perItem = true;
  bool inOrder = false;  ///< The CPU backend runs the items one after the other.
  int groupSize = 128;
  int groupsPerUnit = 1;  ///< Limits registers so that this many groups fit a compute unit.
  std::vector<std::pair<std::string, int>> constants;
};

class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;
  /// `count` is the number of items or of groups.
  virtual void launch(Queue queue, int count, std::size_t localBytes, std::span<const Argument> arguments) = 0;
};

/// An unnormalised 3D Fourier transform between real values [x][y][z] and complex ones [x][y][z / 2 + 1], on the
/// mesh queue. The inverse overwrites its input.
class Transform {
 public:
  virtual ~Transform() = default;
  virtual void forward() = 0;
  virtual void inverse() = 0;
};

/// A Transform of host memory, which can also be done in parts: first the planes of constant x, then the lines along x.
class PlanewiseTransform : public Transform {
 public:
  enum class Way : std::uint8_t { kForward, kInverse };
  virtual void transformPlanes(Way way, int firstX, int endX) = 0;
  virtual void transformLines(Way way, int firstY, int endY) = 0;
};

/// A moment in a queue's work.
class Event {
 public:
  virtual ~Event() = default;
  /// Both events must have passed.
  [[nodiscard]] virtual double secondsSince(const Event& earlier) const = 0;
};

/// All that a backend provides. It must outlive whatever it made. Any thread may use it, one at a time; different
/// Devices may be used at once, on the same hardware too.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }

  /// The bytes that Buffers hold now, and the most that they have held. They keep the count.
  struct MemoryUse {
    std::size_t now = 0, most = 0;
  };
  [[nodiscard]] MemoryUse& memory() { return memory_; }

  /// Returns a handle to zeroed memory.
  [[nodiscard]] virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* handle) noexcept = 0;
  /// Host memory for transfers, pinned where that makes them quicker.
  [[nodiscard]] virtual std::shared_ptr<void> allocateOnHost(std::size_t bytes) {
    return std::make_shared<std::int64_t[]>(bytes / sizeof(std::int64_t) + 1);
  }
  /// These two wait until the transfer is done.
  virtual void write(void* handle, const void* from, std::size_t bytes) = 0;
  virtual void read(void* handle, void* to, std::size_t bytes) = 0;

  /// A hint that a kernel will be loaded, so that it can be compiled meanwhile.
  virtual void anticipate(const KernelSpec& /*spec*/) {}
  [[nodiscard]] virtual std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) = 0;
  [[nodiscard]] virtual std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real,
                                                                 void* spectrum) = 0;

  /// Later work on `waiter` starts after the work now on `awaited`.
  virtual void order(Queue waiter, Queue awaited) = 0;
  [[nodiscard]] virtual std::unique_ptr<Event> mark(Queue queue) = 0;
  /// Asks that queues overlap outside of replays too, and start their work at once. Some backends otherwise use one.
  virtual void insistOnOverlap() {}
  /// Waits for all queues.
  virtual void finish() = 0;

  /// Has the effect of calling `enqueue`, which must queue the same work whenever the key is the same, make no
  /// transfer, and leave all queues joined to the main one. A backend may record that work and submit it as a whole.
  virtual void replay(std::string_view /*key*/, const std::function<void()>& enqueue) { enqueue(); }
  /// To be called when keys change their meaning.
  virtual void forgetReplays() {}

 protected:
  DeviceInfo info_;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  MemoryUse memory_;
};

struct DeviceRequest {
  enum class Kind : std::uint8_t { kAny, kCpu, kGpu };
  Kind kind = Kind::kAny;
  std::string backend;  ///< "cpu", "cuda", "opencl", "sycl", or empty for the best.
  int threads = 0;      ///< Of the CPU backend; 0 leaves the choice to OpenMP.
  int index = -1;       ///< Among the backend's devices, or -1 for the first that fits. The CPU backend ignores it.
  int turn = 0;         ///< Without an index, so many of those that fit are passed over, round and round.
};

/// Throws an Error with every backend's reason if nothing fits.
[[nodiscard]] std::unique_ptr<Device> openDevice(const DeviceRequest& request);

}  // namespace brisk
