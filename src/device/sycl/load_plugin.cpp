#include <dlfcn.h>

#include <filesystem>

#include "device/kernel_source.hpp"
#include "device/sycl/plugin.hpp"
#include "model/error.hpp"

namespace brisk {

// The plug-in is never closed: SYCL runtimes shut down only with the process.
std::vector<Offer> syclOffers() {
  constexpr const char* kFile = "libbrisk_sycl.so";
  std::error_code ignored;
  const std::filesystem::path beside = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / kFile;
  void* plugin = dlopen(std::filesystem::exists(beside, ignored) ? beside.c_str() : kFile, RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    throw Error("SYCL: the plug-in, which 'make sycl' builds, did not load ({}).", dlerror());
  }
  const auto entry = reinterpret_cast<decltype(&briskSyclOffers)>(dlsym(plugin, "briskSyclOffers"));
  std::vector<Offer> offers;
  if (entry == nullptr || !entry(embeddedDigest().c_str(), &offers)) {
    throw Error("SYCL: {} is from another version of Brisk. 'make sycl' builds it anew.", kFile);
  }
  if (offers.empty())
    throw Error("SYCL: the runtime found no device. Its libraries may be missing from LD_LIBRARY_PATH.");
  return offers;
}

}  // namespace brisk
