#pragma once

#include <map>
#include <string_view>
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

 private:
  template <class... Values>
  void add(std::string_view name, Values... values) {
    (traits_[name].push_back(static_cast<double>(values)), ...);
  }
  void addMatrix(std::string_view name, const Matrix& matrix);
  void addAtoms(const System& system);
  void addCoupling(const System& system);

  std::map<std::string_view, std::vector<double>> traits_;
};

}  // namespace brisk
