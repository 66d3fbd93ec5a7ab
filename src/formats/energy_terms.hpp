#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "model/observables.hpp"
#include "model/system.hpp"

namespace brisk {

/// The table of the log in which a term appears.
enum class LogTable { kEnergies, kBox, kVirial, kPressure, kGroupPairs, kTemperatures, kNone };

struct EnergyTerm {
  std::string name;
  std::string unit;
  LogTable table = LogTable::kNone;
  std::function<double(const Observables&)> value;
  bool averaged = true;  ///< If not, its sums stay zero, which tells readers to average the frames themselves.
};

/// The columns of a system's energy file, with the names, units and order that GROMACS 2026 gives them.
class EnergyTerms {
 public:
  explicit EnergyTerms(const System& system);

  [[nodiscard]] std::span<const EnergyTerm> all() const { return terms_; }
  /// One value for each term.
  [[nodiscard]] std::vector<double> evaluate(const Observables& observables) const;

 private:
  std::vector<EnergyTerm> terms_;
};

/// For each term, the sum of its samples and the sum of their squared deviations from their mean.
class EnergySums {
 public:
  struct Entry {
    double sum = 0;
    double squaredDeviation = 0;
  };

  explicit EnergySums(const EnergyTerms& terms);

  void add(std::span<const double> values);
  /// Takes up the sums of `count` earlier samples. `squaredDeviations` may be empty.
  void assign(std::int64_t count, std::span<const double> sums, std::span<const double> squaredDeviations);
  void clear();

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const Entry& operator[](std::size_t term) const { return entries_[term]; }
  [[nodiscard]] std::vector<double> each(double Entry::* part) const;
  [[nodiscard]] std::vector<double> means() const;

 private:
  std::vector<bool> averaged_;
  std::vector<Entry> entries_;
  std::int64_t count_ = 0;
};

}  // namespace brisk
