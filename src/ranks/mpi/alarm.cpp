#include "ranks/mpi/alarm.hpp"

#include <cstdio>
#include <thread>

namespace brisk {
namespace {

/// A rank that is about to fail for the same cause gets this long to do so, and to give its own account.
constexpr std::chrono::milliseconds kGrace(200);
constexpr std::chrono::minutes kPatience(5);

}  // namespace

Alarm::Alarm(MPI_Comm group) {
  MPI_Comm_dup(group, &channel_);
  MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, channel_, &listening_);
}

Alarm::~Alarm() {
  if (listening_ != MPI_REQUEST_NULL) MPI_Cancel(&listening_);
  MPI_Wait(&listening_, MPI_STATUS_IGNORE);
  // The alarms of further ranks may still be on their way, and must not reach a later communicator.
  if (!raised_) MPI_Comm_free(&channel_);
}

void Alarm::raise() noexcept {
  if (raised_) return;
  int count = 0;
  MPI_Comm_size(channel_, &count);
  for (int peer = 0; peer < count && !heard_; ++peer) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, peer, 0, channel_, &request);
    MPI_Request_free(&request);
  }
  giveUp();
}

bool Alarm::isRaised() noexcept {
  if (!raised_ && !heard_) {
    int arrived = 0;
    MPI_Test(&listening_, &arrived, MPI_STATUS_IGNORE);
    if (arrived != 0) heard_ = Clock::now();
  }
  if (!raised_ && heard_ && Clock::now() - *heard_ > kGrace) giveUp();
  return raised_;
}

// After the first wait no rank starts anything. After the second, every receive is complete or cancelled, so the sends
// that remain will never be read. A collective cannot be cancelled, and keeps memory of its own.
void Alarm::giveUp() noexcept {
  raised_ = true;
  awaitAll();
  for (Requests* requests : open_) {
    for (std::size_t n = 0; n < requests->receives; ++n) {
      if (requests->all[n] != MPI_REQUEST_NULL) MPI_Cancel(&requests->all[n]);
    }
    MPI_Waitall(static_cast<int>(requests->receives), requests->all.data(), MPI_STATUSES_IGNORE);
  }
  awaitAll();
  for (Requests* requests : open_) {
    for (MPI_Request& request : requests->all) {
      if (request != MPI_REQUEST_NULL && !requests->isCollective) MPI_Request_free(&request);
    }
  }
}

void Alarm::awaitAll() noexcept {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(channel_, &request);
  const Clock::time_point start = Clock::now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    if (Clock::now() - start < kPatience) continue;
    std::fputs("\nFatal error:\nOne rank has failed, and another does not answer.\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

}  // namespace brisk
