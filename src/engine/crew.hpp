#pragma once

#include <filesystem>

#include "engine/dynamics.hpp"
#include "ranks/shared_wish.hpp"

namespace brisk {

/// The ranks of a run, as rank 0 sees them. That rank alone has the files, the clock and the companions, and decides
/// all. The others are in `followOrders`, where those that compute repeat each of its calls of Dynamics.
class Crew {
 public:
  /// What the others make their system and their start from.
  struct Sources {
    std::filesystem::path input, checkpoint;
  };
  struct Order;

  explicit Crew(Ranks& ranks);

  /// Returns once the ranks that will compute have the system and a device of the same kind as this one. The text says
  /// how many these are. It is empty for a rank that is alone.
  [[nodiscard]] std::string enlist(const System& system, const Sources& sources, const DeviceInfo& device);
  /// A line for each rank that computes, if they are several.
  [[nodiscard]] const std::string& roster() const { return roster_; }
  /// Whether one of the others has been asked to stop.
  [[nodiscard]] bool wantsStop() { return stop_.isHeard(); }

  /// As `startDynamics`.
  void start(Device& device, System& system, const Schedule& schedule, DynamicsOptions options,
             const DynamicsListener& listener, const RunState* from,
             const std::function<void(const std::string&)>& announce);
  [[nodiscard]] const Dynamics& dynamics() const { return *dynamics_; }
  [[nodiscard]] StageTimers& timers() { return dynamics_->timers(); }

  /// These are the calls of Dynamics, of its timers and of its schedule. Rank 0's schedule is the caller's to stop.
  void advance(std::int64_t limit);
  [[nodiscard]] RunState runState();
  [[nodiscard]] State lastState();
  [[nodiscard]] Microstate withdraw();
  [[nodiscard]] double energyOf(const Microstate& configuration);
  void adopt(Microstate configuration, double warming);
  void resetTimers();
  void stopAt(std::int64_t step);

  /// Lets the others return.
  void dismiss();

 private:
  void give(Order order, int ranks);
  void give(const Order& order);

  Ranks& ranks_;
  SharedWish stop_;
  std::unique_ptr<Ranks> computing_;
  std::string roster_;
  std::unique_ptr<Dynamics> dynamics_;
};

/// The whole run, for a rank other than 0. `wantsStop` may be empty.
void followOrders(Ranks& ranks, const DeviceRequest& hardware, const std::function<bool()>& wantsStop);

}  // namespace brisk
