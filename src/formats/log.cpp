#include "formats/log.hpp"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <format>
#include <thread>

#include "formats/energy_terms.hpp"
#include "formats/log_parameters.hpp"

namespace brisk {
namespace {

/// A table in columns of 15 characters, then an empty line; nothing if no term belongs to it. A tensor has three
/// columns and no names.
std::string formatTable(LogTable table, const EnergyTerms& terms, std::span<const double> values) {
  const bool isTensor = table == LogTable::kVirial || table == LogTable::kPressure;
  int columns = 5;
  if (isTensor) columns = 3;
  if (table == LogTable::kTemperatures) columns = 4;

  std::string text;
  std::string names;
  std::string numbers;
  const auto endRow = [&] {
    if (!numbers.empty()) text += (isTensor ? "" : names + '\n') + numbers + '\n';
    names.clear();
    numbers.clear();
  };
  int count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const EnergyTerm& term = terms.all()[i];
    if (term.table != table) continue;
    names += std::format("{:>15}", term.unit == "bar" ? term.name + " (bar)" : term.name);
    numbers += std::format("{:15.5e}", values[i]);
    if (++count % columns == 0) endRow();
  }
  endRow();
  return text.empty() ? text : text + '\n';
}

std::string formatEnergyTable(const EnergyTerms& terms, std::span<const double> values) {
  return "   Energies (kJ/mol)\n" + formatTable(LogTable::kEnergies, terms, values);
}

/// A row for each two energy groups, whose terms have names such as "LJ-SR:Protein-SOL".
std::string formatGroupPairs(const EnergyTerms& terms, std::span<const double> values) {
  std::string head = "  Epot (kJ/mol)";
  std::string rows;
  int rowCount = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (terms.all()[i].table != LogTable::kGroupPairs) continue;
    const std::string& name = terms.all()[i].name;
    const std::size_t colon = name.find(':');
    if (name.starts_with("Coul-SR")) {
      rows += std::format("\n{:>15}", name.substr(colon + 1));
      ++rowCount;
    }
    if (rowCount == 1) head += std::format("{:>15}", name.substr(0, colon));
    rows += std::format("{:15.5e}", values[i]);
  }
  return rows.empty() ? rows : head + rows + "\n\n";
}

double ratioOrZero(double numerator, double denominator) { return denominator > 0 ? numerator / denominator : 0; }

}  // namespace

std::string formatNow() {
  const std::time_t time = std::time(nullptr);
  std::tm local{};
  localtime_r(&time, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a %b %e %H:%M:%S %Y", &local)};
}

std::string versionForGromacs(std::string_view version) { return std::format("2026.3-brisk-{}", version); }

std::string formatLogHead(const Invocation& invocation, const RunParameters& parameters, bool appends) {
  std::error_code ignored;
  return std::format(
      "{4}Brisk {0}, reading and writing the files of GROMACS 2026\n\n"
      "Working dir:  {1}\n"
      "Command line:\n  {2}\n\n"
      "GROMACS version:     {5}\n"
      "Precision:           mixed\n\n"
      "Running on 1 node with total {3} cores, {3} processing units\n\n"
      "{6}",
      invocation.version, std::filesystem::current_path(ignored).string(), invocation.commandLine,
      std::max(1U, std::thread::hardware_concurrency()),
      appends ? "Restarting from checkpoint, appending to previous log file.\n\n" : "",
      versionForGromacs(invocation.version), appends ? "" : formatInputParameters(parameters) + '\n');
}

std::string formatLogNote(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  return std::format("{}\n\n", text);
}

std::string formatLogStart() { return std::format("Started mdrun on rank 0 {}\n\n", formatNow()); }

std::string formatLogEnergies(std::int64_t step, double time, const EnergyTerms& terms,
                              std::span<const double> values) {
  return std::format("{:>15}{:>15}\n{:15}{:15.5f}\n\n", "Step", "Time", step, time) + formatEnergyTable(terms, values);
}

std::string formatLogCheckpoint(std::int64_t step) {
  return std::format("Writing checkpoint, step {} at {}\n\n", step, formatNow());
}

std::string formatLogAverages(std::int64_t steps, const EnergyTerms& terms, const EnergySums& sums) {
  if (sums.count() == 0) return "There are no averages: no step of this run is a multiple of nstcalcenergy.\n\n";
  const std::vector<double> means = sums.means();
  const auto titled = [&](std::string_view title, LogTable table) {
    const std::string rows = formatTable(table, terms, means);
    return rows.empty() ? rows : std::format("   {}\n{}", title, rows);
  };
  return std::format(
      "\t<======  ###############  ==>\n"
      "\t<====  A V E R A G E S  ====>\n"
      "\t<==  ###############  ======>\n\n"
      "\tStatistics over {} steps using {} frames\n\n"
      "{}{}{}{}{}{}",
      steps, sums.count(), formatEnergyTable(terms, means), formatTable(LogTable::kBox, terms, means),
      titled("Total Virial (kJ/mol)", LogTable::kVirial), titled("Pressure (bar)", LogTable::kPressure),
      formatGroupPairs(terms, means), formatTable(LogTable::kTemperatures, terms, means));
}

std::string formatPerformance(const RunTiming& timing, double timeStep, int atomCount) {
  const double stepsPerSecond = ratioOrZero(static_cast<double>(timing.steps), timing.wallSeconds);
  const double nanosecondsPerDay = stepsPerSecond * timeStep / 1000 * 86400;
  return std::format(
      "               Core t (s)   Wall t (s)        (%)\n"
      "       Time: {:12.3f} {:12.3f} {:10.1f}\n"
      "                 (ns/day)    (hour/ns)    (ms/step)  (Matom*steps/s)\n"
      "Performance: {:12.3f} {:12.3f} {:12.3f} {:16.3f}\n",
      timing.coreSeconds, timing.wallSeconds, 100 * ratioOrZero(timing.coreSeconds, timing.wallSeconds),
      nanosecondsPerDay, ratioOrZero(24, nanosecondsPerDay), ratioOrZero(1000, stepsPerSecond),
      stepsPerSecond * atomCount / 1e6);
}

std::string formatMinimisation(const MinimisationSummary& summary, const RunParameters& parameters) {
  using enum MinimisationSummary::End;
  const double tolerance = parameters.minimiser.forceTolerance;
  const std::string outcome =
      summary.end == kConverged ? std::format("converged to Fmax < {:g} in {} steps", tolerance, summary.steps)
      : summary.end == kOutOfSteps
          ? std::format("did not converge to Fmax < {:g} in {} steps.", tolerance, summary.steps)
          : std::format("converged to machine precision in {} steps,\nbut did not reach the requested Fmax < {:g}.",
                        summary.steps, tolerance);
  return std::format(
      "{} {}\n"
      "Potential Energy  = {:14.7e}\n"
      "Maximum force     = {:14.7e} on atom {}\n"
      "Norm of force     = {:14.7e}\n",
      parameters.integrator == Integrator::kSteepestDescent ? "Steepest Descents"
      : parameters.integrator == Integrator::kLbfgs         ? "Low-Memory BFGS Minimizer"
                                                            : "Polak-Ribiere Conjugate Gradients",
      outcome, summary.energy, summary.largestForce, summary.atom + 1, summary.rmsForce);
}

std::string formatLogEnd() { return std::format("Finished mdrun on rank 0 {}\n\n", formatNow()); }

}  // namespace brisk
