#include "ensemble/swaps.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <random>

#include "model/text.hpp"

namespace brisk {
namespace {

/// The standard fixes this generator's numbers, but not those of its distributions.
class Dice {
 public:
  Dice(std::int64_t seed, std::int64_t round) {
    std::seed_seq words{seed, seed >> 32, round, round >> 32};
    engine_.seed(words);
  }
  /// In [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  int below(int count) { return static_cast<int>(uniform() * count); }

 private:
  std::mt19937_64 engine_;
};

std::vector<int> inOrder(int count) {
  std::vector<int> indices(count);
  std::ranges::iota(indices, 0);
  return indices;
}

/// An infinite or undefined cost has none.
double probabilityOf(double cost) { return cost <= 0 ? 1 : cost > 0 ? std::exp(-cost) : 0; }

/// Five columns, such as "  .25" or "  1.0".
std::string probabilityColumn(double probability) {
  const std::string text = std::format("{:.2f}", probability);
  return "  " + (text.starts_with('1') ? text.substr(0, 3) : text.substr(1));
}

}  // namespace

Swaps::Swaps(int replicas, int trials, std::int64_t seed)
    : replicas_(replicas), trials_(trials), seed_(seed), tallies_(replicas), origins_(inOrder(replicas)) {}

bool Swaps::needs(int replica, int configuration, std::int64_t round) const {
  const int partner = replica + ((replica + round) % 2 == 0 ? -1 : 1);
  return trials_ > 0 || (partner >= 0 && partner < replicas_ && (configuration == replica || configuration == partner));
}

Swaps::Outcome Swaps::decide(const Potentials& u, std::int64_t round, int reader) {
  Dice dice(seed_, round);
  std::vector<int> held = inOrder(replicas_);
  const auto costOf = [&](int a, int b) { return (u[a][held[b]] - u[a][held[a]]) + (u[b][held[a]] - u[b][held[b]]); };
  const auto attempt = [&](int a, int b) {
    const bool accepted = dice.uniform() < probabilityOf(costOf(a, b));
    if (accepted) std::swap(held[a], held[b]);
    return accepted;
  };

  ++rounds_;
  std::string lines, marks = "Repl ex  0", probabilities = "Repl pr ";
  for (int upper = 1; upper < replicas_; ++upper) {
    bool swapped = false;
    if (needs(upper, upper - 1, round)) {
      const double cost = costOf(upper - 1, upper);
      if (reader == upper || reader == upper - 1)
        lines += std::format("Repl {} <-> {}  dE_term = {:10.3e} (kT)\n", upper - 1, upper, cost);
      swapped = trials_ == 0 && attempt(upper - 1, upper);
      Tally& tally = tallies_[upper];
      tally = {tally.attempts + 1, tally.swaps + (swapped ? 1 : 0), tally.probabilities + probabilityOf(cost)};
      probabilities += probabilityColumn(probabilityOf(cost));
    } else {
      probabilities += "     ";
    }
    marks += std::format(" {} {:2}", swapped ? 'x' : ' ', upper);
  }
  if (trials_ == 0) return {held, std::format("{}{}\n{}", lines, marks, probabilities)};

  for (int trial = 0; trial < trials_; ++trial) {
    const int a = dice.below(replicas_);
    attempt(a, (a + 1 + dice.below(replicas_ - 1)) % replicas_);
  }
  const std::vector<int> before = origins_;
  std::ranges::transform(held, origins_.begin(), [&](int source) { return before[source]; });
  return {held, std::format("{}Accepted Exchanges:   {}\nOrder After Exchange: {}", lines, joined(held, " "),
                            joined(origins_, " "))};
}

std::string Swaps::statistics() const {
  const std::string head = "Repl  " + joined(inOrder(replicas_), " ", "{:4}");
  std::string probabilities = "Repl    ", swaps = probabilities;
  for (int upper = 1; upper < replicas_; ++upper) {
    const Tally& tally = tallies_[upper];
    probabilities +=
        probabilityColumn(tally.probabilities / static_cast<double>(std::max<std::int64_t>(tally.attempts, 1)));
    swaps += std::format(" {:4}", tally.swaps);
  }
  const std::string text =
      std::format("Replica exchange statistics\nRepl  {} attempts\nRepl  average probabilities:\n{}\n{}", rounds_, head,
                  probabilities);
  return trials_ > 0 ? text : std::format("{}\nRepl  number of exchanges:\n{}\n{}", text, head, swaps);
}

}  // namespace brisk
