// Under mpirun, the tests of `Groups` use the launched ranks in place of threads.

#include <gtest/gtest.h>

#include <climits>
#include <format>
#include <numeric>

#include "model/error.hpp"
#include "ranks/launch.hpp"
#include "support/thread_ranks.hpp"

namespace brisk {
namespace {

void onEachGroup(const std::function<void(Ranks&)>& work) {
  work(launchedRanks());
  if (launchedRanks().count() > 1) return;
  for (const int count : {1, 2, 3, 7}) onRanks(count, work);
}

/// What one rank has for another. Some are empty, and some too long for MPI to buffer.
std::vector<int> parcel(int from, int to) {
  std::vector<int> values((from + 2 * to) % 3 * 20'000);
  std::ranges::iota(values, 100 * from + to);
  return values;
}

std::string failureOf(Ranks& ranks, const std::function<void(Ranks&)>& work) {
  try {
    ranks.together(work);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Groups, KeepTheOrderOfMessagesWithinATag) {
  onEachGroup([](Ranks& ranks) {
    const int own = ranks.rank(), next = (own + 1) % ranks.count(), last = (own + ranks.count() - 1) % ranks.count();
    std::array out{own, own + 10, own + 20}, in{-1, -1, -1};
    const auto at = [](int peer, int& value) { return Ranks::Message{peer, &value, sizeof value}; };
    const auto first = ranks.start(std::array{at(next, out[0]), Ranks::Message{next, nullptr, 0}, at(next, out[1])},
                                   std::array{at(last, in[0]), at(last, in[1])}, 1);
    ranks.start(std::array{at(next, out[2])}, std::array{at(last, in[2])}, 2)->wait();
    first->waitIdly();
    EXPECT_EQ(in, (std::array{last, last + 10, last + 20}));
  });
}

TEST(Groups, ReduceWithWrappingSums) {
  onEachGroup([](Ranks& ranks) {
    const int n = ranks.count(), own = ranks.rank();
    std::vector<int> narrow(50'000, own + 1), largest{-own - 1, own};
    narrow.back() = INT_MAX;
    std::vector<std::int64_t> wide{INT64_MAX, -own};
    const auto summing = ranks.startSum(narrow);
    ranks.sum(wide);
    ranks.maximum(largest);
    summing->wait();
    EXPECT_EQ(std::ranges::count(narrow, n * (n + 1) / 2), 49'999);
    EXPECT_EQ(narrow.back(), n % 2 == 0 ? -n : INT_MAX - n + 1);
    EXPECT_EQ(wide, (std::vector<std::int64_t>{n % 2 == 0 ? -n : INT64_MAX - n + 1, -n * (n - 1) / 2}));
    EXPECT_EQ(largest, (std::vector{-1, n - 1}));
  });
}

TEST(Groups, BroadcastGatherAndDeal) {
  onEachGroup([](Ranks& ranks) {
    const int own = ranks.rank();
    std::vector<int> joined;
    std::vector<std::vector<int>> toEach, fromEach;
    for (int root = 0; root < ranks.count(); ++root) {
      std::vector<int> values = parcel(own, 1);
      std::string text(own, 'x');
      double number = own;
      ranks.broadcast(values, root);
      ranks.broadcast(text, root);
      ranks.broadcast(number, root);
      EXPECT_EQ(values, parcel(root, 1));
      EXPECT_EQ(text, std::string(root, 'x'));
      EXPECT_EQ(number, root);
      joined.append_range(values);
      toEach.push_back(parcel(own, root));
      fromEach.push_back(parcel(root, own));
    }
    EXPECT_EQ(ranks.gather<int>(parcel(own, 1), true), joined);
    EXPECT_EQ(ranks.gather<int>(parcel(own, 1), false), own == 0 ? joined : std::vector<int>());
    EXPECT_EQ(ranks.deal(toEach), fromEach);
  });
}

TEST(Groups, SplitByColour) {
  onEachGroup([](Ranks& ranks) {
    const int own = ranks.rank();
    const std::unique_ptr<Ranks> part = ranks.split(own % 3 - 1);
    ASSERT_EQ(part == nullptr, own % 3 == 0);
    if (!part) return;
    std::vector<int> expected;
    for (int rank = own % 3; rank < ranks.count(); rank += 3) expected.push_back(rank);
    EXPECT_EQ(part->gather<int>({&own, 1}, true), expected);
    EXPECT_EQ(part->rank(), own / 3);
    EXPECT_EQ(part->rankOnNode(), ranks.rankOnNode());
  });
}

TEST(Groups, ShareTheFailureOfOneRankAndStaySound) {
  onEachGroup([](Ranks& ranks) {
    const int own = ranks.rank(), culprit = ranks.count() / 2;
    const auto work = [&](Ranks& group) {
      const std::unique_ptr<Ranks> part = group.split(own == 0 ? 0 : 1);
      std::vector<int> out(100'000), in(out.size()), sums(out.size());
      const auto unanswered = group.start(std::array{Ranks::messageOf(culprit, std::span(out))},
                                          std::array{Ranks::messageOf(culprit, std::span(in))}, own == culprit ? 1 : 2);
      if (own == culprit) {
        if (group.count() == 1) unanswered->wait();
        throw Error("rank {}", own);
      }
      part->startSum(sums)->wait();
      unanswered->wait();
    };
    EXPECT_EQ(failureOf(ranks, work), std::format("rank {}", culprit));
    EXPECT_EQ(failureOf(ranks, [&](Ranks&) { throw Error("rank {}", own); }), "rank 0");
    EXPECT_EQ(failureOf(ranks, [&](Ranks&) { own == culprit ? throw std::bad_alloc() : void(); }),
              "This machine has too little memory for the run.");
    EXPECT_EQ(failureOf(ranks, [&](Ranks& group) { EXPECT_EQ(group.gather<int>({&own, 1}, true)[culprit], culprit); }),
              "");
  });
}

TEST(ThreadRanks, RethrowWhatOneThrowsWhileTheOthersWait) {
  const auto work = [](Ranks& ranks) {
    int value = 0;
    if (ranks.rank() == 2) throw std::range_error("two");
    ranks.maximum({&value, 1});
  };
  EXPECT_THROW(onRanks(4, work), std::range_error);
}

}  // namespace
}  // namespace brisk
