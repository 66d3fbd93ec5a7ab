#pragma once

#include <algorithm>
#include <chrono>

#include "engine/companions.hpp"
#include "ensemble/meeting.hpp"

namespace brisk {

/// One of several independent runs. They wait for each other only before their first steps.
class Member : public Companions {
 public:
  using Clock = std::chrono::steady_clock;
  /// All steps. Those after a reset of the clock would not do: members reach that at very different times.
  struct Effort {
    Clock::time_point start, end;
    double picoseconds = 0;
  };

  Member(Meeting& meeting, int index, std::filesystem::path folder)
      : meeting_(meeting), index_(index), folder_(std::move(folder)) {}

  [[nodiscard]] std::filesystem::path folder() const override { return folder_; }
  [[nodiscard]] bool speaksForAll() const override { return index_ == 0; }
  [[nodiscard]] bool tellsItsEnd() const override { return false; }

  std::string join(const System& system, std::int64_t /*firstStep*/) override {
    allIntegrate_ = !std::ranges::contains(*gather(system.parameters.minimises() ? 1 : 0), 1);
    return {};
  }
  /// Planning frees memory, which on a GPU waits for all the steps that the others have queued.
  void awaitStart() override {
    try {
      if (allIntegrate_) gather(0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another has failed, so this run will be asked to stop
    }
    start_ = Clock::now();
  }
  void noteEnd(double picoseconds) override { effort_ = {start_, Clock::now(), picoseconds}; }

  /// Nothing unless dynamics has ended well.
  [[nodiscard]] const std::optional<Effort>& effort() const { return effort_; }

 protected:
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int count() const { return meeting_.size(); }
  template <class Value>
  std::shared_ptr<const std::vector<Value>> gather(Value value, const Meeting::Need& needs = {}) {
    return meeting_.gather(index_, std::move(value), needs);
  }

 private:
  Meeting& meeting_;
  int index_;
  std::filesystem::path folder_;
  bool allIntegrate_ = true;
  Clock::time_point start_;
  std::optional<Effort> effort_;
};

}  // namespace brisk
