#pragma once

#include <array>
#include <optional>
#include <vector>

#include "atoms/layout.h"
#include "model/system.hpp"

namespace brisk {

/// The value and the first three derivatives of a pair potential, just inside its cut-off. Signs do not matter.
using CutoffDerivatives = std::array<double, 4>;

/// Upper estimates of the harm done by pairs that are inside the cut-off but not in the list.
struct MissedPairs {
  double drift = 0;     ///< kJ/mol/ps per atom.
  double pressure = 0;  ///< The Lennard-Jones part, in bar, averaged over the life of a list.
};

/// Chooses pair list radii. The model is that of the GROMACS reference manual ("Energy drift and pair-list
/// buffering"): atoms fly freely at thermal speeds through a structureless medium, and errors never cancel. A list
/// holds an atom j for a cluster of atoms if j is within the radius of any of them. Where the Coulomb cut-off is the
/// shorter one, so is the radius for charges, by as much.
class BufferModel {
 public:
  /// `coulomb` is per unit of f qi qj / epsilon-r, so a plain cut-off has the first derivative 1 / rc^2.
  /// A split may end before the input's Coulomb cut-off.
  BufferModel(const System& system, const State& state, const CutoffDerivatives& coulomb,
              std::optional<double> splitCutoff = {});

  /// The smallest radius at which a list that serves `steps` steps, and is built at the first of them, stays within
  /// the pressure tolerance and `share` times the drift tolerance. It is at least the longer cut-off, and may be too
  /// long for the box.
  [[nodiscard]] double radius(int steps, double temperature, double share = 1,
                              int clusterSize = kernels::kClusterSize) const;

  [[nodiscard]] MissedPairs missed(double radius, int steps, double temperature) const;

  /// Atoms per nm^3 around the average atom, which empty space does not lower.
  [[nodiscard]] double density() const { return density_; }

  /// How an atom flies: with a centre of mass, and around it on the arm of a constraint. Each direction of either
  /// velocity has the variance kT times the inverse mass.
  struct Motion {
    double inverseMass = 0;
    double inverseRotatingMass = 0;
    double arm = 0;
  };

 private:
  /// One function of distance, and how strongly it acts between the kinds of Motion.
  struct Potential {
    double cutoff = 0;
    CutoffDerivatives derivatives{};
    bool isLennardJones = false;
    std::vector<double> strengths;  ///< For each two kinds, the sum of |coefficient| over their pairs, over N^2.
  };

  /// The error from all pairs that start in each of a row of shells outside the cut-off, if none of them is listed.
  struct Shells {
    double width = 0;
    double weight = 0;  ///< Of this age, in the mean over the life of a list.
    std::vector<MissedPairs> coulomb, lennardJones;
  };

  [[nodiscard]] Shells shellsAtAge(double age, double temperature) const;
  [[nodiscard]] std::vector<Shells> shellsOverLife(int steps, double temperature) const;
  [[nodiscard]] MissedPairs beyond(double radius, const std::vector<Shells>& life, int clusterSize) const;

  PairListSettings settings_;
  double timeStep_;
  double coulombCutoff_;
  double cutoff_;  // The longer one.
  double density_;
  std::vector<Motion> motions_;
  std::vector<Potential> potentials_;
};

}  // namespace brisk
