#pragma once

#include "device/device.hpp"

namespace brisk {

/// A device that a backend has found.
struct Offer {
  DeviceInfo info;
  std::function<std::unique_ptr<Device>()> open;
  bool hasWideAtomics = true;
};

[[nodiscard]] std::unique_ptr<Device> openCpuDevice(int threads);

// Each of these throws an Error that says why the backend is not available.
[[nodiscard]] std::vector<Offer> cudaOffers();
[[nodiscard]] std::vector<Offer> openClOffers();
[[nodiscard]] std::vector<Offer> syclOffers();

/// Opens the offer that the request asks for, or throws an Error that says why none fits.
[[nodiscard]] std::unique_ptr<Device> openOffer(const std::vector<Offer>& offers, const DeviceRequest& request);

struct BackendSurvey {
  std::string backend;
  std::vector<std::string> devices;  ///< Described for the user, in the order of their numbers. The CPU has none.
  std::string firstChoice;           ///< The name of the device that a plain request gets,
  std::string obstacle;              ///< or else why there is none.
};

/// In order of preference. No GPU is opened.
[[nodiscard]] std::vector<BackendSurvey> surveyBackends();

}  // namespace brisk
