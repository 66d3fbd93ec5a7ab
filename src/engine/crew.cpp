#include "engine/crew.hpp"

#include <format>
#include <thread>

#include "domain/domains.hpp"
#include "engine/blow_up.hpp"
#include "engine/fields.hpp"
#include "engine/restart.hpp"
#include "formats/cpt.hpp"
#include "formats/input_file.hpp"
#include "formats/tpr.hpp"

namespace brisk {

struct Crew::Order {
  enum class Kind {
    kEnlist,
    kStart,
    kAdvance,
    kRunState,
    kLastState,
    kWithdraw,
    kEnergyOf,
    kAdopt,
    kResetTimers,
    kStopAt,
    kDismiss
  };
  Kind kind = Kind::kDismiss;
  std::int64_t number = 0;  ///< A step, or the count of the ranks that compute.
};

namespace {

using OrderKind = Crew::Order::Kind;
constexpr int kOrderTag = 0, kStopTag = 1;

/// Only rank 0 needs to see the files, so it sends their bytes.
struct Briefing {
  std::vector<std::byte> input, checkpoint;
  std::int64_t stepCount = 0;
  std::string backend;
  bool isGpu = false;

  friend auto fieldsOf(Briefing& b) { return std::tie(b.input, b.checkpoint, b.stepCount, b.backend, b.isGpu); }
};

template <class Value>
Value fromRankZero(Ranks& ranks, const Value& value = {}) {
  std::vector<std::byte> bytes;
  if (ranks.rank() == 0) pack(value, bytes);
  ranks.broadcast(bytes);
  std::span<const std::byte> rest = bytes;
  return unpack<Value>(rest);
}

std::unique_ptr<Ranks> firstRanks(Ranks& ranks, std::int64_t count) {
  return ranks.split(ranks.rank() < count ? 0 : -1);
}

/// On rank 0. This waits for all devices to be open.
std::string rosterOf(Ranks& computing, const DeviceInfo& device) {
  // Each rank makes the plans by itself, and they follow from these.
  const std::array<std::size_t, 4> own{device.localBytes, device.unitLocalBytes,
                                       static_cast<std::size_t>(device.groupThreads),
                                       static_cast<std::size_t>(device.subGroupThreads)};
  if (fromRankZero(computing, own) != own) {
    throw Error(
        "{} has other limits on work-groups and local memory than rank 0's device. Give all ranks one kind of device, "
        "with -gpu_id.",
        device.name);
  }
  const std::string line = std::format("\n  Rank {}: {}", computing.rank(), device.title());
  const std::vector<char> lines = computing.gather<char>(line, false);
  return std::format("Devices:{}", std::string_view(lines.data(), lines.size()));
}

class Follower {
 public:
  Follower(Ranks& ranks, DeviceRequest hardware, const std::function<bool()>& wantsStop)
      : ranks_(ranks), hardware_(std::move(hardware)), wantsStop_(wantsStop) {}

  void follow() {
    for (Crew::Order order = awaitOrder(); order.kind != OrderKind::kDismiss; order = awaitOrder()) {
      try {
        obey(order);
      } catch (const BlowUp&) {  // NOLINT(bugprone-empty-catch): rank 0 has its account, and will abandon the group
      }
    }
    stop_.close();
  }

 private:
  Crew::Order awaitOrder() {
    Crew::Order order;
    const auto arrival = ranks_.start({}, std::array{Ranks::Message{0, &order, sizeof order}}, kOrderTag);
    while (true) {
      if (wantsStop_ && wantsStop_()) stop_.make();
      if (dynamics_) arrival->wait();
      if (arrival->isComplete()) return order;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  void obey(const Crew::Order& order) {
    switch (order.kind) {
      case OrderKind::kEnlist:
        return enlist(order.number);
      case OrderKind::kStart:
        return start();
      case OrderKind::kAdvance:
        return dynamics_->advance(order.number);
      case OrderKind::kRunState:
        return static_cast<void>(dynamics_->runState());
      case OrderKind::kLastState:
        return static_cast<void>(dynamics_->lastState());
      case OrderKind::kWithdraw:
        return static_cast<void>(dynamics_->withdraw());
      case OrderKind::kEnergyOf:
        return static_cast<void>(dynamics_->energyOf({}));
      case OrderKind::kAdopt:
        return dynamics_->adopt({}, 0);
      case OrderKind::kResetTimers:
        return dynamics_->timers().reset();
      case OrderKind::kStopAt:
        return schedule_->stopAt(order.number);
      case OrderKind::kDismiss:
        return;
    }
  }

  void enlist(std::int64_t count) {
    computing_ = firstRanks(ranks_, count);
    if (!computing_) return;
    const auto briefing = fromRankZero<Briefing>(*computing_);
    system_ = parseTpr(briefing.input);
    system_.parameters.stepCount = briefing.stepCount;
    schedule_.emplace(system_.parameters);
    if (!briefing.checkpoint.empty()) {
      from_ = parseCpt(briefing.checkpoint, system_).run;
      schedule_->resumeAt(from_->atoms.step);
    }
    hardware_.backend = briefing.backend;
    hardware_.kind = briefing.isGpu ? DeviceRequest::Kind::kGpu : DeviceRequest::Kind::kCpu;
    device_ = openDevice(hardware_);
    static_cast<void>(rosterOf(*computing_, device_->info()));
  }

  void start() {
    auto options = fromRankZero<DynamicsOptions>(*computing_);
    options.ranks = computing_.get();
    dynamics_ =
        startDynamics(*device_, system_, *schedule_, options, {}, from_ ? &*from_ : nullptr, [](const std::string&) {});
    from_.reset();
  }

  Ranks& ranks_;
  DeviceRequest hardware_;
  const std::function<bool()>& wantsStop_;
  SharedWish stop_{ranks_, 1, kStopTag};
  std::unique_ptr<Ranks> computing_;
  System system_;
  std::optional<Schedule> schedule_;
  std::optional<RunState> from_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Dynamics> dynamics_;
};

}  // namespace

Crew::Crew(Ranks& ranks) : ranks_(ranks), stop_(ranks, 1, kStopTag) {}

std::string Crew::enlist(const System& system, const Sources& sources, const DeviceInfo& device) {
  const int all = ranks_.count();
  if (all == 1) return {};
  const RunParameters& parameters = system.parameters;
  if (parameters.minimises() || parameters.reruns) {
    return std::format("A {} computes on 1 of the {} ranks.", parameters.reruns ? "rerun" : "minimisation", all);
  }
  const int count = domainsFor(system, all);
  if (count > 1) {
    give({OrderKind::kEnlist, count}, all);
    computing_ = firstRanks(ranks_, count);
    const auto bytesOf = [](const std::filesystem::path& path) {
      return path.empty() ? std::vector<std::byte>() : readBytes(path, [](std::span<const std::byte>) {});
    };
    static_cast<void>(fromRankZero(*computing_, Briefing{bytesOf(sources.input), bytesOf(sources.checkpoint),
                                                         parameters.stepCount, device.backend, device.isGpu}));
    roster_ = rosterOf(*computing_, device);
  }
  if (count == all) return std::format("The run computes on {} ranks.", all);
  return std::format("The run computes on {} of the {} ranks: the system cannot be split further.", count, all);
}

void Crew::start(Device& device, System& system, const Schedule& schedule, DynamicsOptions options,
                 const DynamicsListener& listener, const RunState* from,
                 const std::function<void(const std::string&)>& announce) {
  give({OrderKind::kStart});
  if (computing_) static_cast<void>(fromRankZero(*computing_, options));
  options.ranks = computing_.get();
  dynamics_ = startDynamics(device, system, schedule, options, listener, from, announce);
}

void Crew::advance(std::int64_t limit) {
  give({OrderKind::kAdvance, limit});
  dynamics_->advance(limit);
}

RunState Crew::runState() {
  give({OrderKind::kRunState});
  return dynamics_->runState();
}

State Crew::lastState() {
  give({OrderKind::kLastState});
  return dynamics_->lastState();
}

Microstate Crew::withdraw() {
  give({OrderKind::kWithdraw});
  return dynamics_->withdraw();
}

double Crew::energyOf(const Microstate& configuration) {
  give({OrderKind::kEnergyOf});
  return dynamics_->energyOf(configuration);
}

void Crew::adopt(Microstate configuration, double warming) {
  give({OrderKind::kAdopt});
  dynamics_->adopt(std::move(configuration), warming);
}

void Crew::resetTimers() {
  give({OrderKind::kResetTimers});
  dynamics_->timers().reset();
}

void Crew::stopAt(std::int64_t step) { give({OrderKind::kStopAt, step}); }

void Crew::dismiss() {
  give({OrderKind::kDismiss}, ranks_.count());
  stop_.close();
}

void Crew::give(Order order, int ranks) {
  std::vector<Ranks::Message> sends;
  for (int peer = 1; peer < ranks; ++peer) sends.push_back({peer, &order, sizeof order});
  ranks_.start(sends, {}, kOrderTag)->wait();
}

void Crew::give(const Order& order) {
  if (computing_) give(order, computing_->count());
}

void followOrders(Ranks& ranks, const DeviceRequest& hardware, const std::function<bool()>& wantsStop) {
  try {
    Follower(ranks, hardware, wantsStop).follow();
  } catch (const Abandoned&) {
    throw;
  } catch (const std::exception& error) {
    throw Error("On rank {}: {}", ranks.rank(), messageFor(error));
  }
}

}  // namespace brisk
