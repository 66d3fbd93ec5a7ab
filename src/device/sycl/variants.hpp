#pragma once

#include <map>

#include "device/device.hpp"
#include "device/kernel_outline.hpp"

// SYCL compiles ahead of time, so a kernel's constants cannot be macros of any value. Most become specialisation
// constants. For those that the preprocessor tests or that size an array, a file is compiled in several variants.

namespace brisk::sycl_backend {

inline constexpr int kMostConstants = 16;
/// The work-group of a kernel that uses a device's own sub-groups. Emulated ones have 32 threads.
inline constexpr int kSubGroupThreads = 128;

struct Variant {
  std::map<std::string, int> compiled;
  Names specialised;  ///< Their values are passed in this order.
  Names absent;
  bool nativeSubGroups = false;
};

/// A file of kernels with its includes, for the body of a class.
[[nodiscard]] std::string classText(std::string_view file);
/// Found from the text. Throws an Error that names any constant whose values must be listed and are not.
[[nodiscard]] std::vector<Variant> variantsOf(std::string_view text);

struct Choice {
  int variant = 0;
  std::array<int, kMostConstants> values{};
  auto operator<=>(const Choice&) const = default;
};
/// Throws an Error if no variant has the kernel's constants.
[[nodiscard]] Choice choose(const std::vector<Variant>& variants, const KernelSpec& spec, bool isGpu);

}  // namespace brisk::sycl_backend
