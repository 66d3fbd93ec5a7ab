#pragma once

#include <span>
#include <vector>

#include "model/system.hpp"

namespace brisk {

[[nodiscard]] inline bool isConstraint(Term term) {
  return term == Term::kConstraint || term == Term::kConstraintWithoutBond || term == Term::kSettle;
}

/// A bit for each axis along which an atom is frozen.
[[nodiscard]] int frozenAxes(const System& system, int atom);
inline constexpr int kAllAxes = 7;

/// Who is constrained to whom. A constraint between two frozen atoms has nothing to do, and is left out.
class ConstraintGraph {
 public:
  struct Edge {
    int other;
    float squaredLength;
    bool water;
    float lengthA, lengthening;  ///< In state A, and from there to B.
  };

  explicit ConstraintGraph(const System& system);

  [[nodiscard]] std::span<const Edge> of(int atom) const {
    return std::span(edges_).subspan(starts_[atom], counts_[atom]);
  }
  /// Null if the two are not joined.
  [[nodiscard]] const Edge* between(int atom, int other) const;

 private:
  std::vector<int> starts_, counts_;
  std::vector<Edge> edges_;
};

}  // namespace brisk
