#pragma once

#include "device/sycl/plugin/thread.hpp"

// Turns a member function of a program's class into a SYCL kernel.

namespace brisk::sycl_backend {

// AdaptiveCpp has neither specialisation constants nor kernel bundles, so the constants are plain arguments there.
// Its devices have one width of sub-group.
#ifdef __ADAPTIVECPP__
using KernelId = std::nullptr_t;
#define BRISK_ID(Call) nullptr
#define BRISK_32_LANES
#define BRISK_CAPTURE , constants = launch.constants
#define BRISK_HANDLER
#define BRISK_CONSTANTS constants
#else
inline constexpr sycl::specialization_id<Constants> kConstants;
using KernelId = sycl::kernel_id (*)();
#define BRISK_ID(Call) sycl::get_kernel_id<Call>
#define BRISK_32_LANES [[sycl::reqd_sub_group_size(32)]]
#define BRISK_CAPTURE
#define BRISK_HANDLER , sycl::kernel_handler handler
#define BRISK_CONSTANTS handler.get_specialization_constant<kConstants>()
#endif

struct Launch {
  int count;
  sycl::nd_range<1> range;
  std::size_t localBytes;
  std::span<const Argument> arguments;
  Constants constants;
};

struct CompiledKernel {
  void (*submit)(sycl::handler&, const Launch&);
  KernelId id;
};

/// By file, name and variant.
using Registry = std::map<std::tuple<std::string, std::string, int>, CompiledKernel>;
Registry& registry();
bool enrol(const char* file, const char* name, int variant, CompiledKernel kernel);

template <class Call, bool NativeSubGroups, class Member>
struct Launcher;

template <class Call, bool NativeSubGroups, class Program, class... Parameters>
struct Launcher<Call, NativeSubGroups, void (Program::*)(int, Parameters...)> {
  static void run(sycl::handler& commands, const Launch& launch, Parameters... parameters) {
    const sycl::local_accessor<float4> local(kScratchLength + (launch.localBytes + 15) / 16, commands);
    const auto body = [=, count = launch.count](const sycl::nd_item<1>& place, const Constants& constants) {
      Call()(Program(place, &local[0], constants), count, parameters...);
    };
    if constexpr (NativeSubGroups) {
      commands.parallel_for<Call>(launch.range, [body BRISK_CAPTURE](sycl::nd_item<1> place BRISK_HANDLER)
                                                    BRISK_32_LANES { body(place, BRISK_CONSTANTS); });
    } else {
      commands.parallel_for<Call>(
          launch.range, [body BRISK_CAPTURE](sycl::nd_item<1> place BRISK_HANDLER) { body(place, BRISK_CONSTANTS); });
    }
  }

  static void submit(sycl::handler& commands, const Launch& launch) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      run(commands, launch, *static_cast<const Parameters*>(launch.arguments[I].value)...);
    }(std::index_sequence_for<Parameters...>());
  }
};

}  // namespace brisk::sycl_backend

// DPC++ never runs a kernel's host code, so that need not be compiled.
#if defined(__SYCL_DEVICE_ONLY__) || defined(__ADAPTIVECPP__)
#define BRISK_ON_DEVICE(call) call
#else
#define BRISK_ON_DEVICE(call)
#endif

// A kernel may not call through a pointer, so each gets a type that calls it by name.
#define BRISK_SYCL_KERNEL(Program, name, file, variant, nativeSubGroups) \
  struct Program##_##name {                                              \
    void operator()(Program&& program, const auto&... arguments) const { \
      BRISK_ON_DEVICE(program.name(arguments...));                       \
    }                                                                    \
  };                                                                     \
  static const bool Program##_##name##_enrolled = enrol(                 \
      file, #name, variant,                                              \
      {Launcher<Program##_##name, nativeSubGroups, decltype(&Program::name)>::submit, BRISK_ID(Program##_##name)});
