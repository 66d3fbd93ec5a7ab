#include "brisk/job.hpp"

#include "ranks/launch.hpp"
#include "ranks/shares.hpp"

namespace brisk {

int JobPlace::shareOf(int total) const { return brisk::shareOf(total, count, rank); }

JobPlace placeInJob() {
  const auto [rank, count] = launchedPlace();
  return {rank, count};
}

JobPlace joinJob() { return {launchedRanks().rank(), launchedRanks().count()}; }

void onWholeJob(const std::function<void()>& work) {
  launchedRanks().together([&](Ranks&) { work(); });
}

}  // namespace brisk
