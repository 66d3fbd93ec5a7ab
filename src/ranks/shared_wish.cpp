#include "ranks/shared_wish.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace brisk {

SharedWish::SharedWish(Ranks& ranks, int listeners, int tag)
    : ranks_(ranks), listeners_(listeners), tag_(tag), answers_(ranks.rank() < listeners ? ranks.count() - 1 : 0) {
  int peer = ranks.rank();
  for (Answer& answer : answers_) {
    peer = (peer + 1) % ranks.count();
    answer.arrival = ranks.start({}, std::array{Ranks::Message{peer, &answer.isWish, sizeof answer.isWish}}, tag);
  }
}

bool SharedWish::isHeard() {
  return std::ranges::any_of(answers_, [](Answer& answer) { return answer.arrival->isComplete() && answer.isWish; });
}

void SharedWish::close() {
  answer(false);
  for (const Answer& answer : answers_) answer.arrival->waitIdly();
}

void SharedWish::answer(bool isWish) {
  if (std::exchange(answered_, true)) return;
  std::vector<Ranks::Message> sends;
  for (int peer = 0; peer < listeners_; ++peer) {
    if (peer != ranks_.rank()) sends.push_back({peer, &isWish, sizeof isWish});
  }
  ranks_.start(sends, {}, tag_)->wait();
}

}  // namespace brisk
