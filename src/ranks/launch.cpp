#include "ranks/launch.hpp"

#include <cstdlib>
#include <format>

#include "model/error.hpp"
#include "model/plugin.hpp"
#include "ranks/mpi/plugin.hpp"

namespace brisk {
namespace {

std::unique_ptr<Ranks> joinLaunched() {
  const int count = launchedPlace().count;
  if (count == 1) return oneRank();
  constexpr const char* kFile = "libbrisk_mpi.so";
  const auto entry = reinterpret_cast<decltype(&briskJoinMpi)>(symbolOfPlugin(
      kFile, "briskJoinMpi",
      std::format("A run on {} ranks needs Open MPI, and the plug-in that is built with it. That", count)));
  std::unique_ptr<Ranks> ranks(entry == nullptr ? nullptr : entry(BRISK_RANKS_DIGEST));
  if (!ranks) throw Error("{} is from another version of Brisk.", kFile);
  if (ranks->count() != count) {
    throw Error("The launcher has started {} ranks, and MPI finds {}. Use Open MPI's mpirun, or srun --mpi=pmix.",
                count, ranks->count());
  }
  return ranks;
}

}  // namespace

Ranks::Place launchedPlace() {
  // Open MPI's mpirun, srun with PMIx, and launchers that speak the older PMI.
  for (const auto& [rankName, countName] : {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                            {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
                                            {"PMI_RANK", "PMI_SIZE"}}) {
    const char *rank = std::getenv(rankName), *count = std::getenv(countName);
    if (rank == nullptr || count == nullptr) continue;
    const auto number = [](const char* text) { return static_cast<int>(std::strtol(text, nullptr, 10)); };
    return number(count) > 1 ? Ranks::Place{number(rank), number(count)} : Ranks::Place{};
  }
  return {};
}

Ranks& launchedRanks() {
  static const std::unique_ptr<Ranks> ranks = joinLaunched();
  return *ranks;
}

}  // namespace brisk
