#include "device/opencl/vkfft_transform.hpp"

#include <clocale>

#include "device/opencl/opencl.hpp"

#define VKFFT_BACKEND 3
// VkFFT would change the locale of the whole process, under other threads. PlainNumbers changes only this one's.
static const char* leaveLocale(int /*category*/, const char* /*name*/) { return nullptr; }
#define setlocale leaveLocale  // NOLINT(readability-identifier-naming)
#include <vkFFT.h>
#undef setlocale

namespace brisk::opencl {
namespace {

/// While it lives, the calling thread prints numbers as kernel text needs them.
class PlainNumbers {
 public:
  PlainNumbers() = default;
  PlainNumbers(const PlainNumbers&) = delete;
  PlainNumbers& operator=(const PlainNumbers&) = delete;
  ~PlainNumbers() { freelocale(uselocale(earlier_)); }

 private:
  locale_t earlier_ = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
};

class VkFftTransform final : public Transform {
 public:
  VkFftTransform(Place place, std::array<int, 3> size, cl_mem real, cl_mem spectrum)
      : place_(std::move(place)), real_(real), spectrum_(spectrum) {
    // VkFFT's first axis is the contiguous one. It keeps pointers to what it is given.
    const std::array<std::uint64_t, 3> axes{static_cast<std::uint64_t>(size[2]), static_cast<std::uint64_t>(size[1]),
                                            static_cast<std::uint64_t>(size[0])};
    VkFFTConfiguration configuration{};
    configuration.FFTdim = 3;
    std::uint64_t realStride = 1;
    std::uint64_t spectrumStride = 1;
    for (int axis = 0; axis < 3; ++axis) {
      configuration.size[axis] = axes.at(axis);
      configuration.inputBufferStride[axis] = realStride *= axes.at(axis);
      configuration.bufferStride[axis] = spectrumStride *= axis == 0 ? axes[0] / 2 + 1 : axes.at(axis);
    }
    realBytes_ = realStride * sizeof(float);
    spectrumBytes_ = spectrumStride * 2 * sizeof(float);
    configuration.performR2C = 1;
    configuration.useLUT = 1;
    configuration.isInputFormatted = 1;
    configuration.inverseReturnToInputBuffer = 1;
    configuration.inputBuffer = &real_;
    configuration.inputBufferSize = &realBytes_;
    configuration.buffer = &spectrum_;
    configuration.bufferSize = &spectrumBytes_;
    configuration.platform = &place_.platform;
    configuration.device = &place_.device;
    configuration.context = &place_.context;
    const PlainNumbers plain;
    check(initializeVkFFT(&application_, configuration), "planning a transform with VkFFT");
  }
  VkFftTransform(const VkFftTransform&) = delete;
  VkFftTransform& operator=(const VkFftTransform&) = delete;
  ~VkFftTransform() override { deleteVkFFT(&application_); }

  void forward() override { run(-1); }
  void inverse() override { run(1); }

 private:
  void run(int direction) {
    cl_command_queue queue = place_.queue();
    VkFFTLaunchParams launch{};
    launch.commandQueue = &queue;
    check(VkFFTAppend(&application_, direction, &launch), "a transform with VkFFT");
  }

  Place place_;
  cl_mem real_;
  cl_mem spectrum_;
  std::uint64_t realBytes_ = 0;
  std::uint64_t spectrumBytes_ = 0;
  VkFFTApplication application_{};
};

}  // namespace

std::unique_ptr<Transform> planVkFft(Place place, std::array<int, 3> size, cl_mem real, cl_mem spectrum) {
  return std::make_unique<VkFftTransform>(std::move(place), size, real, spectrum);
}

}  // namespace brisk::opencl
