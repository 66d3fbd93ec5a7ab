#include "ranks/ranks.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <thread>

#include "model/error.hpp"

namespace brisk {

void Ranks::Transfer::waitIdly() {
  using std::chrono::microseconds;
  for (microseconds nap(20); !isComplete(); nap = std::min(nap * 5 / 4, microseconds(5000)))
    std::this_thread::sleep_for(nap);
}

// Down a binomial tree: the rank at a distance d from the root hears from the one at d less its highest bit.
void Ranks::broadcastBytes(Message fromRoot) {
  const int distance = (rank() - fromRoot.peer + count()) % count();
  const auto at = [&](int away) { return Message{(fromRoot.peer + away) % count(), fromRoot.data, fromRoot.bytes}; };
  int bit = 1;
  while (bit <= distance) bit *= 2;
  if (distance > 0) start({}, std::array{at(distance - bit / 2)}, kTags)->wait();
  std::vector<Message> sends;
  for (; distance + bit < count(); bit *= 2) sends.push_back(at(distance + bit));
  start(sends, {}, kTags)->wait();
}

void Ranks::awaitAllIdly() {
  std::array nothing{0};
  startSum(nothing)->waitIdly();
}

void Ranks::together(const std::function<void(Ranks&)>& work) {
  const std::unique_ptr<Ranks> group = enclose();
  std::optional<std::string> failure;
  try {
    work(*group);
    group->awaitAllIdly();
  } catch (const Abandoned&) {
    group->abandon();
  } catch (const std::exception& error) {
    failure = messageFor(error);
    group->abandon();
  }
  // Ranks that were abandoned may take long to wind up their own work.
  awaitAllIdly();
  std::array verdict{failure ? count() - rank() : 0, group->isAbandoned() ? 1 : 0};
  maximum(verdict);
  if (verdict[1] == 0) return;
  if (verdict[0] == 0) throw Abandoned();
  std::string message = failure.value_or("");
  broadcast(message, count() - verdict[0]);
  throw Error("{}", message);
}

}  // namespace brisk
