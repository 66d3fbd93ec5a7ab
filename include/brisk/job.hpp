#pragma once

#include <functional>

// For a program that sets RunOptions::overRanks. The job is the processes that an MPI launcher has started, or else
// this one alone.

namespace brisk {

struct JobPlace {
  int rank = 0, count = 1;

  /// This process's part of a total. The first ranks get what is left over.
  [[nodiscard]] int shareOf(int total) const;
};

/// By the environment alone.
[[nodiscard]] JobPlace placeInJob();

/// Joins the other processes, as the first run would. Throws a std::runtime_error that says why if it cannot.
JobPlace joinJob();

/// All processes call this. If `work` throws on one, all throw a std::runtime_error with that message.
void onWholeJob(const std::function<void()>& work);

}  // namespace brisk
