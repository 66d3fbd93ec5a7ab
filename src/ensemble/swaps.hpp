#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace brisk {

/// Metropolis's rule for swaps between replicas, and its lines in the log. The random numbers follow from the seed and
/// the round, so every replica can decide by itself.
class Swaps {
 public:
  /// Element [i][j] is (U + pV) / kT of replica j's configuration under replica i's conditions.
  using Potentials = std::vector<std::vector<double>>;
  struct Outcome {
    std::vector<int> sources;  ///< For each replica, the one whose configuration it gets.
    std::string lines;
  };

  /// With no `trials`, even rounds try the pairs 1-2, 3-4 and so on, and odd rounds 0-1, 2-3 and so on.
  Swaps(int replicas, int trials, std::int64_t seed);

  /// Whether `decide` will read that element.
  [[nodiscard]] bool needs(int replica, int configuration, std::int64_t round) const;
  /// The lines are for the log of replica `reader`.
  [[nodiscard]] Outcome decide(const Potentials& u, std::int64_t round, int reader);
  /// Of all calls of `decide`.
  [[nodiscard]] std::string statistics() const;

 private:
  /// Of a replica and the one before it.
  struct Tally {
    std::int64_t attempts = 0, swaps = 0;
    double probabilities = 0;
  };

  int replicas_, trials_;
  std::int64_t seed_, rounds_ = 0;
  std::vector<Tally> tallies_;
  std::vector<int> origins_;  // Of the configuration that each replica has now.
};

}  // namespace brisk
