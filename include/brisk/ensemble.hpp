#pragma once

#include "brisk/simulation.hpp"

namespace brisk {

struct ExchangeOptions {
  int interval = 0;                  ///< In steps. With 0, the simulations are independent.
  int trials = 0;                    ///< Swaps of random pairs to try each time. With 0, neighbours take turns.
  std::optional<std::int64_t> seed;  ///< If not set, that of the first input.
};

struct Ensemble {
  std::vector<std::filesystem::path> folders;
  ExchangeOptions exchange{};
};

/// Runs a simulation in each folder, all at once on one device or its share of the threads. The names of `files` count
/// from each folder. The observer is called from several threads, one at a time, and its progress is that of the whole.
/// Over ranks, each has a share of the folders, or each folder a share of the ranks, and the progress is that of rank
/// 0's. If one simulation fails, all end, and the first failure is thrown.
RunEnd runEnsemble(const Ensemble& ensemble, const RunFiles& files, const RunOptions& options,
                   const RunObserver& observer = {});

}  // namespace brisk
