#include <hwy/targets.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <format>
#include <new>

#include "device/backends.hpp"
#include "device/cpu/cpu_transform.hpp"
#include "device/cpu/private_lines.hpp"
#include "device/dialect.h"

namespace brisk {
namespace {

constexpr std::align_val_t kAlignment{64};

/// The whole pages of a large block go back to the system, which supplies zeroed ones when they are first used. So the
/// parts of an array that are another rank's, or spare, take no memory.
void* zeroLazily(void* block, std::size_t bytes) {
  constexpr std::size_t kLarge = 1 << 20;
  const std::size_t page = getpagesize();
  void* pages = block;
  std::size_t rest = bytes;
  if (bytes < kLarge || std::align(page, page, pages, rest) == nullptr) return std::memset(block, 0, bytes);
  const std::size_t tail = rest % page;
  if (madvise(pages, rest - tail, MADV_DONTNEED) != 0) return std::memset(block, 0, bytes);
  std::memset(static_cast<std::byte*>(block) + bytes - tail, 0, tail);
  return std::memset(block, 0, bytes - rest);
}

/// Every launch gives a thread the same share of its range, so the same atoms stay in that core's caches. A thread that
/// is done helps the others with theirs, the nearest first.
class CpuKernel final : public LoadedKernel {
 public:
  CpuKernel(const KernelSpec& spec, int threads)
      : form_(spec.hostForm), grain_(spec.perItem ? kBlockItems : 1), shares_(spec.inOrder ? 1 : threads) {}

  void launch(Queue /*queue*/, int count, std::size_t /*localBytes*/, std::span<const Argument> arguments) override {
    const int threads = static_cast<int>(shares_.size());
    if (threads == 1 || count <= grain_) {
      form_(0, count, arguments.data());
      return PrivateLines::closeAll();
    }
    const std::int64_t grains = (std::int64_t{count} + grain_ - 1) / grain_;
    const int chunk = grain_ * std::max(1, static_cast<int>(grains / threads / kChunksPerShare));
    const auto start = [&](int n) {
      return static_cast<int>(std::min<std::int64_t>(grains * n / threads * grain_, count));
    };
    for (int n = 0; n < threads; ++n) shares_[n].reset(start(n), start(n + 1), chunk);
#pragma omp parallel num_threads(threads)
    {
      const int own = kernels::threadNumber = omp_get_thread_num();
      for (int n = 0; n < threads; ++n) {
        const int offset = n % 2 == 0 ? n / 2 : threads - (n + 1) / 2;
        shares_[(own + offset) % threads].work(form_, arguments.data(), n % 2 == 1);
      }
#pragma omp barrier
      PrivateLines::closeAll();
    }
  }

 private:
  static constexpr int kChunksPerShare = 64;

  class alignas(64) Share {
   public:
    void reset(int begin, int end, int chunk) {
      begin_ = begin;
      end_ = end;
      chunk_ = chunk;
      taken_.store(0, std::memory_order_relaxed);
    }

    void work(HostForm form, const Argument* arguments, bool fromBack) {
      const int chunks = (end_ - begin_ + chunk_ - 1) / chunk_;
      const auto isSpent = [&](std::uint64_t taken) {
        return taken % kBack + taken / kBack >= static_cast<std::uint64_t>(chunks);
      };
      if (isSpent(taken_.load(std::memory_order_relaxed))) return;
      while (true) {
        const std::uint64_t taken = taken_.fetch_add(fromBack ? kBack : 1, std::memory_order_relaxed);
        if (isSpent(taken)) return;
        const int first = begin_ + chunk_ * static_cast<int>(fromBack ? chunks - 1 - taken / kBack : taken % kBack);
        form(first, first + std::min(chunk_, end_ - first), arguments);
      }
    }

   private:
    static constexpr std::uint64_t kBack = std::uint64_t{1} << 32;
    int begin_ = 0, end_ = 0, chunk_ = 1;
    std::atomic<std::uint64_t> taken_ = 0;  // The chunks taken from the front, plus kBack times those from the back.
  };

  HostForm form_;
  int grain_;
  std::vector<Share> shares_;
};

class CpuEvent final : public Event {
 public:
  [[nodiscard]] double secondsSince(const Event& earlier) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const CpuEvent&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// Work runs as it is queued, so queues need no ordering.
class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) {
    info_.backend = "cpu";
    info_.handles = DeviceInfo::Handles::kHostPointers;
    info_.computeUnits = threads > 0 ? threads : omp_get_max_threads();
    const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    info_.name = std::format("{} threads, {}", info_.computeUnits, hwy::TargetName(targets & -targets));
  }

  void* allocate(std::size_t bytes) override { return zeroLazily(operator new(bytes, kAlignment), bytes); }
  void release(void* handle) noexcept override { operator delete(handle, kAlignment); }
  void write(void* handle, const void* from, std::size_t bytes) override { std::memcpy(handle, from, bytes); }
  void read(void* handle, void* to, std::size_t bytes) override { std::memcpy(to, handle, bytes); }

  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    return std::make_unique<CpuKernel>(spec, info_.computeUnits);
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return planCpuTransform(size, real, spectrum, info_.computeUnits);
  }

  void order(Queue /*waiter*/, Queue /*awaited*/) override {}
  std::unique_ptr<Event> mark(Queue /*queue*/) override { return std::make_unique<CpuEvent>(); }
  void finish() override {}
};

}  // namespace

std::unique_ptr<Device> openCpuDevice(int threads) { return std::make_unique<CpuDevice>(threads); }

}  // namespace brisk
