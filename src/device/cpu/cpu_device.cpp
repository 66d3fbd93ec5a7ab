#include <fftw3.h>
#include <fmt/core.h>
#include <hwy/targets.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <mutex>
#include <new>

#include "device/backends.hpp"

namespace brisk {
namespace {

constexpr std::align_val_t kAlignment{64};

class CpuKernel final : public LoadedKernel {
 public:
  CpuKernel(const KernelSpec& spec, int threads) : form_(spec.hostForm), perItem_(spec.perItem), threads_(threads) {}

  void launch(Queue /*queue*/, int count, std::size_t /*localBytes*/, std::span<const Argument> arguments) override {
    // A few chunks for each thread even out the load and still keep neighbouring atoms on one core.
    const int chunk = std::max(perItem_ ? 64 : 1, count / (threads_ * (perItem_ ? 4 : 16)));
    if (count <= chunk) return form_(0, count, arguments.data());
#pragma omp parallel for schedule(dynamic) num_threads(threads_)
    for (int begin = 0; begin < count; begin += chunk) form_(begin, std::min(begin + chunk, count), arguments.data());
  }

 private:
  HostForm form_;
  bool perItem_;
  int threads_;
};

/// Transforms planes of constant x, then lines along x. The plans do not depend on the number of threads and are
/// not chosen by timing, so neither changes a bit of the result.
class CpuTransform final : public Transform {
 public:
  CpuTransform(std::array<int, 3> size, void* real, void* spectrum, int threads)
      : size_(size),
        half_(size[2] / 2 + 1),
        real_(static_cast<float*>(real)),
        spectrum_(static_cast<fftwf_complex*>(spectrum)),
        threads_(threads) {
    const std::scoped_lock lock(planner());
    constexpr unsigned kFlags = FFTW_ESTIMATE | FFTW_UNALIGNED;
    const auto lines = [&](int sign) {
      const int stride = size[1] * half_;
      return fftwf_plan_many_dft(1, size.data(), half_, spectrum_, nullptr, stride, 1, spectrum_, nullptr, stride, 1,
                                 sign, FFTW_ESTIMATE | (fftwf_alignment_of(spectrum_[half_]) == 0 ? 0 : kFlags));
    };
    planeForward_.reset(fftwf_plan_dft_r2c_2d(size[1], size[2], real_, spectrum_, kFlags));
    planeInverse_.reset(fftwf_plan_dft_c2r_2d(size[1], size[2], spectrum_, real_, kFlags));
    linesForward_.reset(lines(FFTW_FORWARD));
    linesInverse_.reset(lines(FFTW_BACKWARD));
  }

  void forward() override {
#pragma omp parallel num_threads(threads_)
    {
#pragma omp for
      for (int x = 0; x < size_[0]; ++x) fftwf_execute_dft_r2c(planeForward_.get(), realPlane(x), row(x * size_[1]));
#pragma omp for nowait
      for (int y = 0; y < size_[1]; ++y) fftwf_execute_dft(linesForward_.get(), row(y), row(y));
    }
  }

  void inverse() override {
#pragma omp parallel num_threads(threads_)
    {
#pragma omp for
      for (int y = 0; y < size_[1]; ++y) fftwf_execute_dft(linesInverse_.get(), row(y), row(y));
#pragma omp for nowait
      for (int x = 0; x < size_[0]; ++x) fftwf_execute_dft_c2r(planeInverse_.get(), row(x * size_[1]), realPlane(x));
    }
  }

 private:
  static std::mutex& planner() {
    static std::mutex mutex;
    return mutex;
  }
  struct Destroy {
    void operator()(fftwf_plan plan) const {
      const std::scoped_lock lock(planner());
      fftwf_destroy_plan(plan);
    }
  };
  using Plan = std::unique_ptr<fftwf_plan_s, Destroy>;

  [[nodiscard]] float* realPlane(std::ptrdiff_t x) const { return real_ + x * size_[1] * size_[2]; }
  [[nodiscard]] fftwf_complex* row(int index) const { return spectrum_ + std::ptrdiff_t{index} * half_; }

  std::array<int, 3> size_;
  int half_;
  float* real_;
  fftwf_complex* spectrum_;
  int threads_;
  Plan planeForward_, planeInverse_, linesForward_, linesInverse_;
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
    info_.computeUnits = threads > 0 ? threads : omp_get_max_threads();
    const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    info_.name = fmt::format("{} threads, {}", info_.computeUnits, hwy::TargetName(targets & -targets));
  }

  void* allocate(std::size_t bytes) override { return std::memset(operator new(bytes, kAlignment), 0, bytes); }
  void release(void* handle) noexcept override { operator delete(handle, kAlignment); }
  void write(void* handle, const void* from, std::size_t bytes) override { std::memcpy(handle, from, bytes); }
  void read(void* handle, void* to, std::size_t bytes) override { std::memcpy(to, handle, bytes); }

  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    return std::make_unique<CpuKernel>(spec, info_.computeUnits);
  }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> size, void* real, void* spectrum) override {
    return std::make_unique<CpuTransform>(size, real, spectrum, info_.computeUnits);
  }

  void order(Queue /*waiter*/, Queue /*awaited*/) override {}
  std::unique_ptr<Event> mark(Queue /*queue*/) override { return std::make_unique<CpuEvent>(); }
  void finish() override {}
};

}  // namespace

std::unique_ptr<Device> openCpuDevice(int threads) { return std::make_unique<CpuDevice>(threads); }

}  // namespace brisk
