// Ranks over MPI. A failure of MPI itself ends the job through its default handler.

#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "model/error.hpp"
#include "ranks/mpi/alarm.hpp"
#include "ranks/mpi/plugin.hpp"

namespace brisk {
namespace {

Ranks::Place placeIn(MPI_Comm group) {
  Ranks::Place place;
  MPI_Comm_rank(group, &place.rank);
  MPI_Comm_size(group, &place.count);
  return place;
}

class MpiTransfer : public Ranks::Transfer {
 public:
  explicit MpiTransfer(Alarm& alarm) : alarm_(alarm) {
    if (alarm.wasRaised()) throw Abandoned();
    alarm.watch(requests);
  }
  MpiTransfer(const MpiTransfer&) = delete;
  MpiTransfer& operator=(const MpiTransfer&) = delete;
  ~MpiTransfer() override {
    if (!complete_) alarm_.raise();
    alarm_.forget(requests);
  }

  bool isComplete() override {
    if (complete_) return true;
    if (alarm_.wasRaised()) throw Abandoned();
    int done = 0;
    MPI_Testall(static_cast<int>(requests.all.size()), requests.all.data(), &done, MPI_STATUSES_IGNORE);
    complete_ = done != 0;
    if (complete_) deliver();
    if (!complete_ && alarm_.isRaised()) throw Abandoned();
    return complete_;
  }
  void wait() override {
    while (!isComplete()) {
    }
  }

  Requests requests;

 private:
  virtual void deliver() {}

  Alarm& alarm_;
  bool complete_ = false;
};

/// MPI works on a copy, which is left to it if the transfer is given up. Otherwise the memory serves the next.
class MpiReduction final : public MpiTransfer {
 public:
  using Memory = std::unique_ptr<std::vector<std::byte>>;

  MpiReduction(Alarm& alarm, std::span<std::byte> values, std::vector<Memory>& spare)
      : MpiTransfer(alarm), values_(values), spare_(spare) {
    requests.isCollective = true;
    if (spare.empty()) spare.push_back(std::make_unique<std::vector<std::byte>>());
    if (spare.back()->size() < 2 * values.size()) spare.back()->resize(2 * values.size());
    memory_ = spare.back().release();
    spare.pop_back();
    std::ranges::copy(values, operand());
  }

  [[nodiscard]] std::byte* operand() const { return memory_->data(); }
  [[nodiscard]] std::byte* result() const { return operand() + values_.size(); }

 private:
  void deliver() override {
    std::copy_n(result(), values_.size(), values_.begin());
    spare_.emplace_back(memory_);
  }

  std::span<std::byte> values_;
  std::vector<Memory>& spare_;
  std::vector<std::byte>* memory_;
};

class MpiRanks final : public Ranks {
 public:
  /// Owns the communicator. Without an alarm, it gets its own. `session` is held until the end.
  MpiRanks(MPI_Comm group, Place onNode, std::shared_ptr<void> session, const std::shared_ptr<Alarm>& alarm = nullptr)
      : Ranks(placeIn(group), onNode),
        session_(std::move(session)),
        group_(group),
        alarm_(alarm ? alarm : std::make_shared<Alarm>(group)) {}
  ~MpiRanks() override {
    if (!alarm_->wasRaised() && std::uncaught_exceptions() == 0) MPI_Comm_free(&group_);
  }

  // The library that is loaded decides, not the one that this was built with.
  [[nodiscard]] bool takesCudaMemory() const override {
    const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
    return query != nullptr && query() != 0;
  }

  std::unique_ptr<Transfer> start(std::span<const Message> sends, std::span<const Message> receives, int tag) override {
    auto transfer = std::make_unique<MpiTransfer>(*alarm_);
    std::vector<MPI_Request>& requests = transfer->requests.all;
    const auto post = [&](std::span<const Message> messages, auto call) {
      constexpr std::size_t kPiece = 1 << 30;  // MPI counts in int.
      for (const auto& [peer, data, bytes] : messages) {
        for (std::size_t first = 0; first < bytes; first += kPiece) {
          call(static_cast<std::byte*>(data) + first, static_cast<int>(std::min(kPiece, bytes - first)), MPI_BYTE, peer,
               tag, group_, &requests.emplace_back());
        }
      }
    };
    post(receives, MPI_Irecv);
    transfer->requests.receives = requests.size();
    post(sends, MPI_Isend);
    return transfer;
  }

  std::unique_ptr<Ranks> split(int colour) override {
    MPI_Comm part = partOf(colour < 0 ? MPI_UNDEFINED : colour);
    return part == MPI_COMM_NULL ? nullptr : std::make_unique<MpiRanks>(part, onNode(), session_, alarm_);
  }
  void abandon() noexcept override { alarm_->raise(); }
  bool isAbandoned() override { return alarm_->isRaised(); }

 private:
  std::unique_ptr<Transfer> startReduction(Reduction reduction, std::span<std::byte> values) override {
    const bool isWide = reduction == Reduction::kWideSum, isMaximum = reduction == Reduction::kMaximum;
    const std::size_t count = values.size() / (isWide ? 8 : 4);
    if (count > INT_MAX) throw Error("MPI cannot sum {} numbers at once.", count);
    auto transfer = std::make_unique<MpiReduction>(*alarm_, values, spare_);
    MPI_Iallreduce(transfer->operand(), transfer->result(), static_cast<int>(count),
                   isMaximum ? MPI_INT32_T : (isWide ? MPI_UINT64_T : MPI_UINT32_T), isMaximum ? MPI_MAX : MPI_SUM,
                   group_, &transfer->requests.all.emplace_back());
    return transfer;
  }
  std::unique_ptr<Ranks> enclose() override { return std::make_unique<MpiRanks>(partOf(0), onNode(), session_); }

  /// MPI's call hears no alarm, so it is made only once all ranks are here.
  MPI_Comm partOf(int colour) {
    int nothing = 0;
    maximum({&nothing, 1});
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(group_, colour, rank(), &part);
    return part;
  }

  std::shared_ptr<void> session_;
  MPI_Comm group_;
  std::shared_ptr<Alarm> alarm_;
  std::vector<MpiReduction::Memory> spare_;
};

}  // namespace
}  // namespace brisk

brisk::Ranks* briskJoinMpi(const char* digest) {
  if (std::strcmp(digest, BRISK_RANKS_DIGEST) != 0) return nullptr;
  int started = 0, threads = 0;
  MPI_Initialized(&started);
  std::shared_ptr<void> session;
  if (started == 0) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads);
    session = {nullptr, [](void*) { MPI_Finalize(); }};
  }
  MPI_Comm all = MPI_COMM_NULL, node = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &all);
  MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const brisk::Ranks::Place onNode = brisk::placeIn(node);
  MPI_Comm_free(&node);
  return new brisk::MpiRanks(all, onNode, session);
}
