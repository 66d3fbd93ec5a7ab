#include <algorithm>
#include <cstring>

#include "ranks/ranks.hpp"

namespace brisk {
namespace {

class OneRank final : public Ranks {
 public:
  OneRank() : Ranks({}, {}) {}

  std::unique_ptr<Transfer> start(std::span<const Message> sends, std::span<const Message> receives,
                                  int /*tag*/) override {
    auto receive = receives.begin();
    for (const Message& send : sends) {
      if (send.bytes == 0) continue;
      receive = std::find_if(receive, receives.end(), [](const Message& message) { return message.bytes > 0; });
      if (receive == receives.end() || receive->bytes != send.bytes)
        throw std::logic_error("A rank does not receive what it sends to itself.");
      std::memcpy((receive++)->data, send.data, send.bytes);
    }
    return std::make_unique<Complete>();
  }
  std::unique_ptr<Ranks> split(int colour) override { return colour < 0 ? nullptr : oneRank(); }
  void abandon() noexcept override { abandoned_ = true; }
  bool isAbandoned() override { return abandoned_; }

 private:
  struct Complete final : Transfer {
    bool isComplete() override { return true; }
    void wait() override {}
  };

  std::unique_ptr<Transfer> startReduction(Reduction /*reduction*/, std::span<std::byte> /*values*/) override {
    return std::make_unique<Complete>();
  }
  std::unique_ptr<Ranks> enclose() override { return oneRank(); }

  bool abandoned_ = false;
};

}  // namespace

std::unique_ptr<Ranks> oneRank() { return std::make_unique<OneRank>(); }

}  // namespace brisk
