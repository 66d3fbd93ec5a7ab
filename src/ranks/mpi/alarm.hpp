#pragma once

#include <mpi.h>

#include <chrono>
#include <optional>
#include <set>
#include <vector>

namespace brisk {

/// What a transfer has asked of MPI. The receives come first.
struct Requests {
  std::vector<MPI_Request> all;
  std::size_t receives = 0;
  bool isCollective = false;
};

/// MPI can only abort a job, which leaves no time to close files. With this, one rank can make the others of a group
/// give up their transfers, so that each may free its memory, and MPI stays sound for other groups.
class Alarm {
 public:
  /// Collective.
  explicit Alarm(MPI_Comm group);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  /// Returns once all ranks have given up.
  void raise() noexcept;
  /// Listens for other ranks. If it returns true, all have given up.
  [[nodiscard]] bool isRaised() noexcept;
  [[nodiscard]] bool wasRaised() const { return raised_; }

  void watch(Requests& requests) { open_.insert(&requests); }
  void forget(Requests& requests) { open_.erase(&requests); }

 private:
  using Clock = std::chrono::steady_clock;

  void giveUp() noexcept;
  void awaitAll() noexcept;

  MPI_Comm channel_ = MPI_COMM_NULL;
  MPI_Request listening_ = MPI_REQUEST_NULL;
  std::optional<Clock::time_point> heard_;
  bool raised_ = false;
  std::set<Requests*> open_;
};

}  // namespace brisk
