#include "device/buffer.hpp"
#include "device/sycl/plugin/queues.hpp"

#ifdef SYCL_BACKEND_OPENCL
#include <sycl/backend/opencl.hpp>

#include "device/opencl/opencl.hpp"
#include "device/opencl/vkfft_transform.hpp"
#endif

namespace brisk::sycl_backend {
namespace {

std::size_t realLength(std::array<int, 3> size) { return std::size_t{1} * size[0] * size[1] * size[2]; }
/// In floats.
std::size_t spectrumLength(std::array<int, 3> size) { return realLength({size[0], size[1], 2 * (size[2] / 2 + 1)}); }

/// One axis of a transform, from an array [outer][terms][inner] to one [outer][results][inner].
struct AxisSums {
  const float* from;
  float* to;
  int points, terms, results, inner;
  int fromParts, toParts;  ///< 1 for real numbers and 2 for complex ones.
  float sign;

  void operator()(sycl::id<1> id) const {
    const std::size_t index = id[0], line = index / inner / results * terms * inner + index % inner;
    const int k = static_cast<int>(index / inner % results);
    float real = 0;
    float imaginary = 0;
    for (int m = 0; m < terms; ++m) {
      const float* term = from + (line + static_cast<std::size_t>(m) * inner) * fromParts;
      // Real results also count the half of the spectrum that is not stored.
      const float copies = toParts == 1 && m != 0 && 2 * m != points ? 2 : 1;
      const float turns = sign * static_cast<float>(2 * (m * k % points)) / static_cast<float>(points);
      const float a = copies * term[0], b = fromParts == 2 ? copies * term[1] : 0;
      const float cosine = sycl::cospi(turns), sine = sycl::sinpi(turns);
      real += a * cosine - b * sine;
      imaginary += a * sine + b * cosine;
    }
    to[index * toParts] = real;
    if (toParts == 2) to[2 * index + 1] = imaginary;
  }
};

class DirectTransform final : public Transform {
 public:
  DirectTransform(Queues& queues, std::array<int, 3> size, float* real, float* spectrum)
      : queues_(queues), size_(size), real_(real), spectrum_(spectrum), spare_(queues, spectrumLength(size)) {}

  void forward() override {
    sum({real_, spectrum_, size_[2], size_[2], depth(), 1, 1, 2, -1});
    sumAcross(-1);
  }
  void inverse() override {
    sumAcross(1);
    sum({spectrum_, real_, size_[2], depth(), size_[2], 1, 2, 1, 1});
  }

 private:
  [[nodiscard]] int depth() const { return size_[2] / 2 + 1; }
  void sumAcross(float sign) {
    auto* const spare = static_cast<float*>(spare_.handle());
    sum({spectrum_, spare, size_[1], size_[1], size_[1], depth(), 2, 2, sign});
    sum({spare, spectrum_, size_[0], size_[0], size_[0], size_[1] * depth(), 2, 2, sign});
  }
  void sum(const AxisSums& sums) {
    const sycl::range<1> range(sums.toParts == 1 ? realLength(size_) : spectrumLength(size_) / 2);
    queues_.run(Queue::kMesh, [&](sycl::handler& commands) { commands.parallel_for(range, sums); });
  }

  Queues& queues_;
  std::array<int, 3> size_;
  float *real_, *spectrum_;
  Buffer<float> spare_;
};

#ifdef SYCL_BACKEND_OPENCL

/// VkFFT takes OpenCL's buffers and no pointers, so it works on copies.
class VkFftTransform final : public Transform {
 public:
  VkFftTransform(Queues& queues, std::array<int, 3> size, float* real, float* spectrum)
      : queues_(queues),
        context_(sycl::get_native<kOpenCl>(queues.driver().context)),
        real_(*this, real, realLength(size)),
        spectrum_(*this, spectrum, spectrumLength(size)),
        plan_(opencl::planVkFft(
            {sycl::get_native<kOpenCl>(queues.driver().device.get_platform()),
             sycl::get_native<kOpenCl>(queues.driver().device), context_.get(), [this] { return queue_; }},
            size, real_.memory.get(), spectrum_.memory.get())) {}
  VkFftTransform(const VkFftTransform&) = delete;
  VkFftTransform& operator=(const VkFftTransform&) = delete;
  ~VkFftTransform() override { queues_.drain(); }

  void forward() override { run(real_, &Transform::forward, spectrum_); }
  void inverse() override { run(spectrum_, &Transform::inverse, real_); }

 private:
  static constexpr sycl::backend kOpenCl = sycl::backend::opencl;

  struct Copy {
    Copy(const VkFftTransform& owner, float* values, std::size_t length)
        : original(values),
          memory(opencl::make("an allocation", clCreateBuffer, owner.context_.get(), CL_MEM_READ_WRITE,
                              length * sizeof(float), nullptr)),
          buffer(sycl::make_buffer<kOpenCl, float>(memory.get(), owner.queues_.driver().context)) {}

    float* original;
    opencl::Owned<cl_mem, clReleaseMemObject> memory;
    sycl::buffer<float> buffer;
  };

  void run(Copy& from, void (Transform::*direction)(), Copy& to) {
    queues_.run(Queue::kMesh, [&](sycl::handler& commands) {
      commands.copy(from.original, sycl::accessor(from.buffer, commands, sycl::write_only, sycl::no_init));
    });
    queues_.run(Queue::kMesh, [&](sycl::handler& commands) {
      const sycl::accessor input(from.buffer, commands, sycl::read_write);
      const sycl::accessor output(to.buffer, commands, sycl::read_write);
      commands.host_task([this, direction](const sycl::interop_handle& handle) {
        queue_ = handle.get_native_queue<kOpenCl>();
        (*plan_.*direction)();
        opencl::check(clFinish(queue_), "a transform with VkFFT");  // A task's work must end with it.
      });
    });
    queues_.run(Queue::kMesh, [&](sycl::handler& commands) {
      commands.copy(sycl::accessor(to.buffer, commands, sycl::read_only), to.original);
    });
  }

  Queues& queues_;
  opencl::Owned<cl_context, clReleaseContext> context_;
  Copy real_, spectrum_;
  cl_command_queue queue_ = nullptr;
  std::unique_ptr<Transform> plan_;
};

#endif

}  // namespace

std::unique_ptr<Transform> planTransform(Queues& queues, std::array<int, 3> size, float* real, float* spectrum) {
#ifdef SYCL_BACKEND_OPENCL
  if (queues.driver().device.get_backend() == sycl::backend::opencl) {
    return reporting("planning a transform",
                     [&] { return std::make_unique<VkFftTransform>(queues, size, real, spectrum); });
  }
#endif
  return std::make_unique<DirectTransform>(queues, size, real, spectrum);
}

}  // namespace brisk::sycl_backend
