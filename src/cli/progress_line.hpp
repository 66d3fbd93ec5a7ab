#pragma once

#include <chrono>
#include <cmath>
#include <cstdio>
#include <format>
#include <string>

#include "brisk/simulation.hpp"

namespace brisk {

/// Shows a run on standard error: as a bar that it redraws on a terminal, and elsewhere as a plain line now and then.
class ProgressLine {
 public:
  explicit ProgressLine(bool terminal) : terminal_(terminal) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { leaveBar(); }

  void show(const Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (!progress.ended && now - shown_ < std::chrono::milliseconds(terminal_ ? 200 : 10'000)) return;
    shown_ = now;
    std::string text = std::format("step {}", progress.stepsDone);
    if (progress.steps >= 0) text += std::format(" of {}, {} left", progress.steps, duration(progress.secondsLeft));
    text += std::format(", {:.1f} ns/day", progress.nanosecondsPerDay);
    if (!terminal_) return say(text);
    // Lines do not wrap meanwhile, or a narrow terminal would scroll.
    std::fputs(std::format("\r\033[K\033[?7l{}{}\033[?7h", bar(progress), text).c_str(), stderr);
    inBar_ = true;
  }

  /// A run goes on if its messages cannot be written.
  void say(const std::string& text) {
    leaveBar();
    std::fputs((text + '\n').c_str(), stderr);
  }

 private:
  void leaveBar() {
    if (inBar_) std::fputc('\n', stderr);
    inBar_ = false;
  }

  static std::string bar(const Progress& progress) {
    constexpr int kWidth = 16;
    if (progress.steps <= 0) return "";
    const double share = static_cast<double>(progress.stepsDone) / static_cast<double>(progress.steps);
    return std::format("[{:<{}}] {:3.0f}% ", std::string(static_cast<int>(share * kWidth), '#'), kWidth,
                       std::floor(100 * share));
  }

  static std::string duration(double seconds) {
    if (seconds < 120) return std::format("{:.0f} s", seconds);
    if (seconds < 2 * 3600) return std::format("{:.0f} min", seconds / 60);
    return seconds < 2 * 86400 ? std::format("{:.1f} h", seconds / 3600) : std::format("{:.1f} days", seconds / 86400);
  }

  bool terminal_;
  bool inBar_ = false;
  std::chrono::steady_clock::time_point shown_;
};

}  // namespace brisk
