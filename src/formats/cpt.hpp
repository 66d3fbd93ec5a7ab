#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "formats/lambda_tables.hpp"
#include "formats/output_file.hpp"
#include "model/run_state.hpp"
#include "model/system.hpp"

// A checkpoint has GROMACS's layout. Brisk's own are followed by a block with the exact state, which GROMACS ignores.

namespace brisk {

/// The sums behind the averages, one for each energy term. They are empty if there was no sample.
struct EnergyHistory {
  std::int64_t stepsSinceFrame = 0, samplesSinceFrame = 0;
  std::vector<double> sumsSinceFrame, squaredDeviationsSinceFrame;
  std::int64_t steps = 0, samples = 0;  ///< Of the whole run.
  std::vector<double> sums;
  LambdaSamples lambdaRows{};
};

/// A run at the start of a step, with the output of all steps before it.
struct Checkpoint {
  RunState run;
  int part = 1;
  EnergyHistory energies;
  std::vector<FileMark> files;  ///< The log comes first.
  bool doublePrecision = false;
};

/// `version` is Brisk's.
[[nodiscard]] std::string encodeCpt(const Checkpoint& checkpoint, const System& system, std::string_view version);

/// Reads a checkpoint of Brisk or of GROMACS 2019 to 2026. Throws an Error that names the file and says what to do if
/// it is damaged or not of this system.
[[nodiscard]] Checkpoint readCpt(const std::filesystem::path& path, const System& system);
/// The same for the contents of a file.
[[nodiscard]] Checkpoint parseCpt(std::span<const std::byte> bytes, const System& system);

/// The name under which the checkpoint before the latest is kept.
[[nodiscard]] inline std::filesystem::path previousCheckpoint(const std::filesystem::path& latest) {
  return withEnding(latest, "_prev.cpt");
}

}  // namespace brisk
