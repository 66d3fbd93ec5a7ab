#include "device/device.hpp"

#include <algorithm>
#include <format>

#include "device/backends.hpp"
#include "device/host_assistance.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

using Kind = DeviceRequest::Kind;

struct Backend {
  const char* name;
  std::vector<Offer> (*offers)();
};
/// In order of preference.
constexpr std::array kBackends{Backend{"cuda", cudaOffers}, Backend{"opencl", openClOffers},
                               Backend{"sycl", syclOffers}};

/// Devices are numbered in this order.
std::vector<Offer> gpusFirst(std::vector<Offer> offers) {
  std::ranges::stable_partition(offers, [](const Offer& offer) { return offer.info.isGpu; });
  return offers;
}

/// Why a device cannot be used, or nothing.
std::string_view objectionTo(const Offer& offer, Kind kind) {
  if (kind == (offer.info.isGpu ? Kind::kCpu : Kind::kGpu)) return offer.info.isGpu ? "is a GPU" : "is not a GPU";
  if (!offer.hasWideAtomics) return "has no 64-bit atomic operations";
  return offer.info.groupThreads < 64 ? "has no work-groups of 64 threads" : "";
}

std::string describe(const Offer& offer) {
  const DeviceInfo& info = offer.info;
  if (const std::string_view objection = objectionTo(offer, Kind::kAny); !objection.empty()) {
    return std::format("{}: cannot be used, since it {}", info.name, objection);
  }
  return std::format("{}: {}, {} compute units, {} kB of local memory, {} sub-groups{}", info.name,
                     info.isGpu ? "GPU" : "CPU", info.computeUnits, (info.localBytes + 512) / 1024,
                     info.subGroupThreads > 32 ? "native" : "emulated", info.hasDouble ? "" : ", no double precision");
}

Offer chooseOffer(std::vector<Offer> offers, const DeviceRequest& request) {
  offers = gpusFirst(std::move(offers));
  std::vector<Offer> fitting;
  std::string reasons;
  for (int index = 0; index < std::ssize(offers); ++index) {
    if (request.index >= 0 && index != request.index) continue;
    const Offer& offer = offers[index];
    const std::string_view objection = objectionTo(offer, request.kind);
    if (objection.empty() && (fitting.empty() || fitting.front().info.isGpu == offer.info.isGpu))
      fitting.push_back(offer);
    reasons += std::format(" Device {} ({}) {}.", index, offer.info.name, objection);
  }
  if (!fitting.empty()) return fitting[request.turn % fitting.size()];
  if (reasons.empty()) {
    throw Error("The {} backend has no device {}: 'brisk devices' lists them.", request.backend,
                std::max(request.index, 0));
  }
  throw Error("The {} backend has no suitable device.{}", request.backend, reasons);
}

}  // namespace

std::unique_ptr<Device> openOffer(const std::vector<Offer>& offers, const DeviceRequest& request) {
  const Offer offer = chooseOffer(offers, request);
  return offer.info.hasDouble ? offer.open() : assistedByHost(offer.open());
}

std::unique_ptr<Device> openDevice(const DeviceRequest& request) {
  if (request.backend == "cpu" || (request.backend.empty() && request.kind == Kind::kCpu)) {
    if (request.kind == Kind::kGpu) throw Error("The CPU backend does not run on a GPU.");
    return openCpuDevice(request.threads);
  }
  if (request.backend == "cuda" && request.kind == Kind::kCpu) throw Error("The CUDA backend does not run on a CPU.");
  if (!request.backend.empty()) {
    const auto backend = std::ranges::find(kBackends, request.backend, &Backend::name);
    if (backend != kBackends.end()) return openOffer(backend->offers(), request);
    throw Error("There is no backend '{}': choose cpu, cuda, opencl or sycl.", request.backend);
  }

  // Numbers count within the first backend that has a GPU, so that one too large does not lead to another backend.
  std::string reasons;
  bool foundGpu = false;
  for (const Backend& backend : kBackends) {
    if (foundGpu && request.index >= 0) break;
    try {
      const std::vector<Offer> offers = backend.offers();
      foundGpu = std::ranges::any_of(offers, [](const Offer& offer) { return offer.info.isGpu; });
      return openOffer(offers,
                       {.kind = Kind::kGpu, .backend = backend.name, .index = request.index, .turn = request.turn});
    } catch (const Error& error) {
      reasons += std::format("\n  {}", error.what());
    }
  }
  if (request.kind == Kind::kGpu || request.index >= 0) {
    throw Error("A GPU was asked for, but none can be used:{}", reasons);
  }
  return openCpuDevice(request.threads);
}

std::vector<BackendSurvey> surveyBackends() {
  std::vector<BackendSurvey> surveys;
  for (const Backend& backend : kBackends) {
    BackendSurvey& survey = surveys.emplace_back();
    survey.backend = backend.name;
    try {
      const std::vector<Offer> offers = gpusFirst(backend.offers());
      for (const Offer& offer : offers) survey.devices.push_back(describe(offer));
      survey.firstChoice = chooseOffer(offers, {.backend = backend.name}).info.name;
    } catch (const Error& error) {
      survey.obstacle = error.what();
    }
  }
  surveys.push_back({"cpu", {}, openCpuDevice(0)->info().name, {}});
  return surveys;
}

}  // namespace brisk
