#include "device/cpu/cpu_transform.hpp"

#include <fftw3.h>
#include <omp.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>

namespace brisk {
namespace {

std::mutex& planner() {
  static std::mutex mutex;
  return mutex;
}

struct Release {
  void operator()(fftwf_plan plan) const {
    const std::scoped_lock lock(planner());
    fftwf_destroy_plan(plan);
  }
  void operator()(fftwf_complex* memory) const { fftwf_free(memory); }
};

/// FFTW uses SIMD only if it knows how the arrays are aligned, so there is a plan for each alignment that one of
/// `count` planes or rows has.
class Plans {
 public:
  template <class Number, class Make>
  Plans(Number* first, std::ptrdiff_t stride, int count, Make make) {
    for (Number* array = first; array < first + std::min<int>(count, plans_.size()) * stride; array += stride) {
      if (at(array) != nullptr) continue;
      const std::scoped_lock lock(planner());
      plans_.at(placeOf(array)).reset(make(array));
    }
  }

  [[nodiscard]] fftwf_plan at(void* array) const { return plans_.at(placeOf(array)).get(); }

 private:
  static std::size_t placeOf(void* array) { return fftwf_alignment_of(static_cast<float*>(array)) / sizeof(float); }

  // Room for an alignment of 64 bytes, which some builds of FFTW ask for.
  std::array<std::unique_ptr<fftwf_plan_s, Release>, 16> plans_;
};

/// Transforms planes of constant x, then lines along x, each through a thread's own plane: FFTW is faster out of place.
class CpuTransform final : public PlanewiseTransform {
 public:
  CpuTransform(std::array<int, 3> size, float* real, fftwf_complex* spectrum, int threads)
      : size_(size),
        half_(size[2] / 2 + 1),
        realPlane_(size[1] * size[2]),
        plane_(size[1] * half_),
        scratchStride_((std::max(size[0], size[1]) * half_ + 7) & -8),
        real_(real),
        spectrum_(spectrum),
        threads_(threads),
        scratch_(fftwf_alloc_complex(scratchStride_ * threads)) {
    if (!scratch_) throw std::bad_alloc();
  }

  void forward() override {
    transformPlanes(Way::kForward, 0, size_[0]);
    transformLines(Way::kForward, 0, size_[1]);
  }
  void inverse() override {
    transformLines(Way::kInverse, 0, size_[1]);
    transformPlanes(Way::kInverse, 0, size_[0]);
  }

  void transformPlanes(Way way, int firstX, int endX) override {
#pragma omp parallel for num_threads(threads_)
    for (int x = firstX; x < endX; ++x) {
      fftwf_complex* const scratch = scratch_.get() + omp_get_thread_num() * scratchStride_;
      float* const real = real_ + x * realPlane_;
      fftwf_complex* const spectrum = spectrum_ + x * plane_;
      if (way == Way::kForward) {
        fftwf_execute_dft_r2c(forwardZ_.at(real), real, scratch);
        fftwf_execute_dft(forwardY_.at(spectrum), scratch, spectrum);
      } else {
        fftwf_execute_dft(inverseY_.at(spectrum), spectrum, scratch);
        fftwf_execute_dft_c2r(inverseZ_.at(real), scratch, real);
      }
    }
  }

  void transformLines(Way way, int firstY, int endY) override {
#pragma omp parallel for num_threads(threads_)
    for (std::ptrdiff_t y = firstY; y < endY; ++y) {
      fftwf_complex* const row = spectrum_ + y * half_;
      fftwf_complex* const scratch = scratch_.get() + omp_get_thread_num() * scratchStride_;
      fftwf_execute_dft((way == Way::kForward ? forwardX_ : inverseX_).at(row), row, scratch);
      for (std::ptrdiff_t x = 0; x < size_[0]; ++x) {
        std::memcpy(row + x * plane_, scratch + x * half_, half_ * sizeof(fftwf_complex));
      }
    }
  }

 private:
  /// Along x or y, for all z.
  fftwf_plan planLines(int axis, fftwf_complex* from, fftwf_complex* to, int sign) const {
    const int stride = axis == 0 ? static_cast<int>(plane_) : half_;
    return fftwf_plan_many_dft(1, &size_.at(axis), half_, from, nullptr, stride, 1, to, nullptr, half_, 1, sign,
                               FFTW_ESTIMATE);
  }

  std::array<int, 3> size_;
  int half_;
  std::ptrdiff_t realPlane_, plane_, scratchStride_;
  float* real_;
  fftwf_complex* spectrum_;
  int threads_;
  std::unique_ptr<fftwf_complex, Release> scratch_;

  Plans forwardZ_{real_, realPlane_, size_[0], [this](float* from) {
                    return fftwf_plan_many_dft_r2c(1, &size_[2], size_[1], from, nullptr, 1, size_[2], scratch_.get(),
                                                   nullptr, 1, half_, FFTW_ESTIMATE);
                  }};
  Plans inverseZ_{real_, realPlane_, size_[0], [this](float* to) {
                    return fftwf_plan_many_dft_c2r(1, &size_[2], size_[1], scratch_.get(), nullptr, 1, half_, to,
                                                   nullptr, 1, size_[2], FFTW_ESTIMATE);
                  }};
  Plans forwardY_{spectrum_, plane_, size_[0],
                  [this](fftwf_complex* to) { return planLines(1, scratch_.get(), to, FFTW_FORWARD); }};
  Plans inverseY_{spectrum_, plane_, size_[0],
                  [this](fftwf_complex* from) { return planLines(1, from, scratch_.get(), FFTW_BACKWARD); }};
  Plans forwardX_{spectrum_, half_, size_[1],
                  [this](fftwf_complex* row) { return planLines(0, row, scratch_.get(), FFTW_FORWARD); }};
  Plans inverseX_{spectrum_, half_, size_[1],
                  [this](fftwf_complex* row) { return planLines(0, row, scratch_.get(), FFTW_BACKWARD); }};
};

}  // namespace

std::unique_ptr<Transform> planCpuTransform(std::array<int, 3> size, void* real, void* spectrum, int threads) {
  return std::make_unique<CpuTransform>(size, static_cast<float*>(real), static_cast<fftwf_complex*>(spectrum),
                                        threads);
}

}  // namespace brisk
