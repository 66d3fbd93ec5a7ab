#include "ranks/shares.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace brisk {

int shareOfCores(Ranks& job) {
  struct Binding {
    std::array<char, 72> node;
    cpu_set_t cores;
  };
  Binding own{};
  gethostname(own.node.data(), own.node.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  std::vector<Binding> neighbours = job.gather<Binding>({&own, 1}, true);
  std::erase_if(neighbours, [&](const Binding& other) { return other.node != own.node; });
  double share = 1e-6;  // Against rounding.
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const auto mayUse = [&](const Binding& binding) { return CPU_ISSET(core, &binding.cores) != 0; };
    if (mayUse(own)) share += 1.0 / std::ranges::count_if(neighbours, mayUse);
  }
  return std::max(1, static_cast<int>(share));
}

}  // namespace brisk
