#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/system.hpp"

namespace brisk {

/// All that replicas must have in common, for a swap by potential energies to keep each one's ensemble.
class Likeness {
 public:
  Likeness() = default;
  /// Throws an Error if the system cannot be a replica at all.
  Likeness(const System& system, std::int64_t firstStep);

  /// Throws an Error that names every difference.
  void requireLike(const Likeness& first) const;

  friend auto fieldsOf(Likeness& likeness) { return std::tie(likeness.traits_); }

 private:
  struct Trait {
    std::string name;
    std::vector<double> values;

    bool operator==(const Trait&) const = default;
    friend auto fieldsOf(Trait& trait) { return std::tie(trait.name, trait.values); }
  };

  [[nodiscard]] std::vector<double>& valuesOf(std::string_view name);
  template <class... Values>
  void add(std::string_view name, Values... values) {
    (valuesOf(name).push_back(static_cast<double>(values)), ...);
  }
  void addMatrix(std::string_view name, const Matrix& matrix);
  void addAtoms(const System& system);
  void addCoupling(const System& system);

  std::vector<Trait> traits_;
};

}  // namespace brisk
