#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/observables.hpp"
#include "model/run_parameters.hpp"

// The pieces of a run's log, in the order in which they appear. Scripts written for GROMACS search the log for its
// labels and read numbers by column, so both are kept.

namespace brisk {

class EnergySums;
class EnergyTerms;

/// How the program was started.
struct Invocation {
  std::string version;  ///< Brisk's own.
  std::string commandLine;
};

/// The timed part of a run.
struct RunTiming {
  std::int64_t steps = 0;
  double wallSeconds = 0;
  double coreSeconds = 0;  ///< Summed over the threads.
};

/// The date and time, as GROMACS writes them.
[[nodiscard]] std::string formatNow();
/// Brisk's version after that of the GROMACS whose files it writes, for programs that look for the latter.
[[nodiscard]] std::string versionForGromacs(std::string_view version);

/// A log that is appended to already has the parameters.
[[nodiscard]] std::string formatLogHead(const Invocation& invocation, const RunParameters& parameters, bool appends);
/// Free text, followed by one empty line.
[[nodiscard]] std::string formatLogNote(std::string_view text);
[[nodiscard]] std::string formatLogStart();
[[nodiscard]] std::string formatLogEnergies(std::int64_t step, double time, const EnergyTerms& terms,
                                            std::span<const double> values);
[[nodiscard]] std::string formatLogCheckpoint(std::int64_t step);
[[nodiscard]] std::string formatLogAverages(std::int64_t steps, const EnergyTerms& terms, const EnergySums& sums);
/// The lines "Time:" and "Performance:" under their headings.
[[nodiscard]] std::string formatPerformance(const RunTiming& timing, double timeStep, int atomCount);
/// In place of the averages and the performance.
[[nodiscard]] std::string formatMinimisation(const MinimisationSummary& summary, const RunParameters& parameters);
[[nodiscard]] std::string formatLogEnd();

}  // namespace brisk
