#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <string>

#include "model/error.hpp"

// The parts of NVIDIA's driver, NVRTC and cuFFT that Brisk calls. They are found when a run starts, so neither the
// build nor a machine without a GPU needs them. Opaque handles and device addresses are void*; results are 0 on
// success.

namespace brisk::cuda {

class Library {
 public:
  /// Opens the first of these files that the loader, or a CUDA toolkit in its usual place, has. It is never closed.
  Library(const char* title, std::initializer_list<const char*> files);
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  const char* title_;
  void* handle_ = nullptr;
};

/// Held while a graph is captured. A call that may wait for the whole context, which all threads share, holds it too:
/// such a wait would spoil the capture.
inline std::recursive_mutex captureMutex;
enum Reach { kOwnStreams, kWholeContext };

template <class... Parameters>
class Function {
 public:
  Function(const Library& library, const char* name, Reach reach = kOwnStreams)
      : name_(name), reach_(reach), function_(reinterpret_cast<int (*)(Parameters...)>(library.symbol(name))) {}

  int attempt(Parameters... parameters) const noexcept {
    std::unique_lock lock(captureMutex, std::defer_lock);
    if (reach_ == kWholeContext) lock.lock();
    return function_(parameters...);
  }
  void operator()(Parameters... parameters) const {
    if (const int status = attempt(parameters...); status != 0) throw Error("CUDA: {} gave error {}.", name_, status);
  }

 private:
  const char* name_;
  Reach reach_;
  int (*function_)(Parameters...);
};

/// CUlaunchAttribute, for an attribute whose value is an int, and CUlaunchConfig.
struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<int, 16> value{};
};
struct LaunchConfiguration {
  std::array<int, 3> groups, threads;
  int localBytes;
  void* stream;
  const LaunchAttribute* attributes;
  int attributeCount;
};

struct Driver {
  static constexpr int kOutOfMemory = 2;
  static constexpr int kMultiprocessorCount = 16, kCapabilityMajor = 75, kCapabilityMinor = 76, kMostSharedBytes = 97,
                       kHasMemoryPools = 115;
  static constexpr int kDynamicSharedLimit = 8, kSharedCarveOut = 9;
  static constexpr unsigned kStreamNonBlocking = 1, kEventThatSleeps = 1, kEventWithoutTiming = 2;
  static constexpr int kCaptureRelaxed = 2, kStartEarly = 6;
  static constexpr unsigned long long kUseNodePriority = 8;

  Library library{"the NVIDIA driver", {"libcuda.so.1"}};
  Function<unsigned> init{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<int*> deviceCount{library, "cuDeviceGetCount"};
  Function<int*, int> deviceGet{library, "cuDeviceGet"};
  Function<char*, int, int> deviceName{library, "cuDeviceGetName"};
  Function<int*, int, int> deviceAttribute{library, "cuDeviceGetAttribute"};
  Function<void**, int> retainContext{library, "cuDevicePrimaryCtxRetain"};
  Function<int> releaseContext{library, "cuDevicePrimaryCtxRelease_v2"};
  Function<void*> setContext{library, "cuCtxSetCurrent"};
  Function<int*, int*> priorityRange{library, "cuCtxGetStreamPriorityRange"};

  Function<void**, std::size_t> allocate{library, "cuMemAlloc_v2", kWholeContext};
  Function<void*> release{library, "cuMemFree_v2", kWholeContext};
  Function<void**, std::size_t, void*> allocateFromPool{library, "cuMemAllocAsync"};
  Function<void*, void*> releaseToPool{library, "cuMemFreeAsync"};
  Function<void**, std::size_t> allocatePinned{library, "cuMemAllocHost_v2", kWholeContext};
  Function<void*> releasePinned{library, "cuMemFreeHost", kWholeContext};
  Function<void*, unsigned char, std::size_t, void*> fill{library, "cuMemsetD8Async"};
  Function<void*, const void*, std::size_t, void*> upload{library, "cuMemcpyHtoDAsync_v2"};
  Function<void*, void*, std::size_t, void*> download{library, "cuMemcpyDtoHAsync_v2"};

  Function<void**, unsigned, int> createStream{library, "cuStreamCreateWithPriority"};
  Function<void*> destroyStream{library, "cuStreamDestroy_v2", kWholeContext};
  Function<void*> synchronizeStream{library, "cuStreamSynchronize"};
  Function<void*, void*, unsigned> awaitEvent{library, "cuStreamWaitEvent"};
  Function<void**, unsigned> createEvent{library, "cuEventCreate"};
  Function<void*> destroyEvent{library, "cuEventDestroy_v2"};
  Function<void*, void*> recordEvent{library, "cuEventRecord"};
  Function<void*> synchronizeEvent{library, "cuEventSynchronize"};
  Function<float*, void*, void*> elapsedMilliseconds{library, "cuEventElapsedTime"};

  Function<void**, const void*> loadModule{library, "cuModuleLoadData", kWholeContext};
  Function<void*> unloadModule{library, "cuModuleUnload", kWholeContext};
  Function<void**, void*, const char*> findFunction{library, "cuModuleGetFunction", kWholeContext};
  Function<void*, int, int> setFunctionAttribute{library, "cuFuncSetAttribute", kWholeContext};
  Function<const LaunchConfiguration*, void*, const void**, void**> launch{library, "cuLaunchKernelEx"};

  Function<void*, int> beginCapture{library, "cuStreamBeginCapture_v2"};
  Function<void*, void**> endCapture{library, "cuStreamEndCapture"};
  Function<void**, void*, unsigned long long> instantiate{library, "cuGraphInstantiateWithFlags"};
  Function<void*, void*> launchGraph{library, "cuGraphLaunch"};
  Function<void*> destroyGraph{library, "cuGraphDestroy"};
  Function<void*> destroyInstance{library, "cuGraphExecDestroy", kWholeContext};
};

struct Fft {
  static constexpr int kRealToComplex = 0x2a, kComplexToReal = 0x2c;

  Library library{"cuFFT", {"libcufft.so.12", "libcufft.so.11"}};
  Function<int*, int, int, int, int> plan{library, "cufftPlan3d", kWholeContext};
  Function<int> destroy{library, "cufftDestroy", kWholeContext};
  Function<int, void*> setStream{library, "cufftSetStream"};
  Function<int, void*, void*> forward{library, "cufftExecR2C"};
  Function<int, void*, void*> inverse{library, "cufftExecC2R"};
};

/// NVRTC. It needs no GPU and no driver.
class Compiler {
 public:
  /// Machine code for an architecture such as 90, through the disk cache.
  [[nodiscard]] std::string compile(const std::string& text, int architecture) const;

 private:
  Library library_{"NVRTC", {"libnvrtc.so.13", "libnvrtc.so.12"}};
  Function<int*, int*> version_{library_, "nvrtcVersion"};
  Function<void**, const char*, const char*, int, const char**, const char**> create_{library_, "nvrtcCreateProgram"};
  Function<void**> destroy_{library_, "nvrtcDestroyProgram"};
  Function<void*, int, const char* const*> compile_{library_, "nvrtcCompileProgram"};
  Function<void*, std::size_t*> logSize_{library_, "nvrtcGetProgramLogSize"};
  Function<void*, char*> log_{library_, "nvrtcGetProgramLog"};
  Function<void*, std::size_t*> binarySize_{library_, "nvrtcGetCUBINSize"};
  Function<void*, char*> binary_{library_, "nvrtcGetCUBIN"};
};

}  // namespace brisk::cuda
