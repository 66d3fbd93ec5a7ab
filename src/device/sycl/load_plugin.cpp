#include "device/kernel_source.hpp"
#include "device/sycl/plugin.hpp"
#include "model/error.hpp"
#include "model/plugin.hpp"

namespace brisk {

std::vector<Offer> syclOffers() {
  constexpr const char* kFile = "libbrisk_sycl.so";
  const auto entry = reinterpret_cast<decltype(&briskSyclOffers)>(
      symbolOfPlugin(kFile, "briskSyclOffers", "SYCL: the plug-in, which 'make sycl' builds,"));
  std::vector<Offer> offers;
  if (entry == nullptr || !entry(embeddedDigest().c_str(), &offers)) {
    throw Error("SYCL: {} is from another version of Brisk. 'make sycl' builds it anew.", kFile);
  }
  if (offers.empty())
    throw Error("SYCL: the runtime found no device. Its libraries may be missing from LD_LIBRARY_PATH.");
  return offers;
}

}  // namespace brisk
