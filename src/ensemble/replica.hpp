#pragma once

#include "brisk/ensemble.hpp"
#include "ensemble/member.hpp"
#include "ensemble/swaps.hpp"

namespace brisk {

/// A run that goes in step with the others, and swaps configurations with them. It evaluates theirs with its own force
/// field, so the inputs may differ in any potential.
class Replica final : public Member {
 public:
  Replica(Meeting& meeting, int index, std::filesystem::path folder, const ExchangeOptions& options)
      : Member(meeting, index, std::move(folder)), options_(options) {}

  std::optional<std::int64_t> agreeOnCheckpoint(std::optional<std::int64_t> step) override;
  std::string join(const System& system, std::int64_t firstStep) override;
  void shareOptions(Device& device, DynamicsOptions& options) override;
  Wishes agreeOnWishes(Wishes own) override;
  std::string meet(Crew& crew) override;
  std::int64_t agreeOnLastStep(std::int64_t first, std::int64_t last) override;
  std::string part() override { return swaps_.value().statistics(); }

 private:
  ExchangeOptions options_;
  const System* system_ = nullptr;
  std::vector<double> temperatures_;  // Of all.
  std::optional<Swaps> swaps_;
};

}  // namespace brisk
