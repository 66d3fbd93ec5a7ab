// Choosing among a backend's devices.

#include <gtest/gtest.h>

#include "device/backends.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

using Kind = DeviceRequest::Kind;

/// The name of the device that is opened, or the error.
std::string chosen(Kind kind, int index, int turn = 0) {
  std::string opened;
  const auto offer = [&](const char* name, bool isGpu, int threads, bool hasWideAtomics) {
    const auto open = [&opened, name] {
      opened = name;
      return openCpuDevice(1);
    };
    return Offer{{.name = name, .isGpu = isGpu, .groupThreads = threads}, open, hasWideAtomics};
  };
  const std::vector offers{offer("host", false, 256, true), offer("old", true, 256, false),
                           offer("small", true, 32, true), offer("good", true, 256, true),
                           offer("spare", true, 64, true)};
  try {
    static_cast<void>(openOffer(offers, {.kind = kind, .backend = "made-up", .index = index, .turn = turn}));
  } catch (const Error& error) {
    return error.what();
  }
  return opened;
}

TEST(DeviceChoice, TakesTheFirstUsableGpuUnlessAskedForACpu) {
  EXPECT_EQ(chosen(Kind::kAny, -1), "good");
  EXPECT_EQ(chosen(Kind::kGpu, -1), "good");
  EXPECT_EQ(chosen(Kind::kCpu, -1), "host");
}

TEST(DeviceChoice, GivesRanksTheUsableGpusInTurn) {
  EXPECT_EQ(chosen(Kind::kAny, -1, 1), "spare");
  EXPECT_EQ(chosen(Kind::kAny, -1, 2), "good");
  EXPECT_EQ(chosen(Kind::kAny, 2, 1), "good");
}

TEST(DeviceChoice, NumbersGpusFirst) {
  EXPECT_EQ(chosen(Kind::kAny, 3), "spare");
  EXPECT_EQ(chosen(Kind::kAny, 4), "host");
}

TEST(DeviceChoice, NeverTakesAnotherThanTheNumberedOne) {
  const std::string start = "The made-up backend has no ";
  EXPECT_EQ(chosen(Kind::kAny, 0), start + "suitable device. Device 0 (old) has no 64-bit atomic operations.");
  EXPECT_EQ(chosen(Kind::kAny, 1), start + "suitable device. Device 1 (small) has no work-groups of 64 threads.");
  EXPECT_EQ(chosen(Kind::kGpu, 4), start + "suitable device. Device 4 (host) is not a GPU.");
  EXPECT_EQ(chosen(Kind::kAny, 5), start + "device 5: 'brisk devices' lists them.");
}

}  // namespace
}  // namespace brisk
