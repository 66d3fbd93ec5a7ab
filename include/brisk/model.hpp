#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Units are nm, ps, u, e, K and kJ/mol. A wrong argument throws a std::invalid_argument that names it, and any other
// failure a std::runtime_error. docs/library.md is the manual.

namespace brisk {

using Float3 = std::array<float, 3>;
/// The rows of a box are its vectors: the first along x, and the second in the xy plane.
using Matrix3 = std::array<std::array<double, 3>, 3>;

struct SimulationState {
  std::int64_t step = 0;
  Matrix3 box{};
  std::vector<Float3> positions;   ///< In any periodic image.
  std::vector<Float3> velocities;  ///< Half a step before the positions. Empty means at rest.
};

/// Interactions of one kind, such as "bond". Both arrays have a row for each.
struct TermArrays {
  std::string kind;
  std::vector<int> atoms;
  std::vector<double> parameters;
};

/// Atoms and types count from 0.
struct ModelArrays {
  Matrix3 box{};
  std::vector<Float3> positions;
  std::vector<Float3> velocities{};
  std::vector<double> masses;
  std::vector<double> charges;
  std::vector<int> types;
  std::vector<double> c6, c12;  ///< V = c12 / r^12 - c6 / r^6, in symmetric tables of types by types.
  std::vector<std::array<int, 2>> exclusions{};
  std::vector<TermArrays> terms{};
  double pairChargeScale = 1;  ///< Of the terms of kind "pair".

  double cutoff = 1;                   ///< Both potentials are shifted to zero there.
  std::string electrostatics = "pme";  ///< Or "reaction-field", with a conductor beyond the cut-off.
  double ewaldTolerance = 1e-5;        ///< erfc(beta cutoff)
  double meshSpacing = 0.12;
  bool dispersionCorrection = false;

  double timeStep = 0.002;
  std::optional<double> temperature{};  ///< Of a stochastic velocity rescaling thermostat, if one is wanted.
  double couplingTime = 1;
  std::int64_t seed = 0;
};

/// How a model's settings divide its potentials between pairs and mesh. A beta is 0 if that potential has no mesh.
struct EwaldSplit {
  double cutoff = 0;          ///< Of the Coulomb pairs.
  double beta = 0;            ///< The mesh carries erf(beta r) / r.
  double dispersionBeta = 0;  ///< It carries (1 - exp(-x^2) (1 + x^2 + x^4 / 2)) / r^6, with x = dispersionBeta r.
  std::array<int, 3> meshSize{};
  int order = 0;  ///< Of the B-splines.
};

struct System;

/// Atoms, their interactions, the settings of a run and its starting state. It never changes, and copies share it.
class Model {
 public:
  [[nodiscard]] static Model fromTpr(const std::filesystem::path& path);
  [[nodiscard]] static Model fromArrays(const ModelArrays& arrays);

  [[nodiscard]] int atomCount() const;
  [[nodiscard]] std::vector<double> masses() const;
  [[nodiscard]] std::vector<double> charges() const;
  [[nodiscard]] SimulationState start() const;
  /// Nothing if neither charges nor dispersion use a mesh.
  [[nodiscard]] std::optional<EwaldSplit> ewaldSplit() const;
  /// The same atoms with only their pair and mesh forces. Exclusions, constraints and virtual sites stay.
  [[nodiscard]] Model nonbonded() const;

 private:
  friend class ForceCalculator;
  friend class Simulation;
  explicit Model(System system);

  std::shared_ptr<const System> system_;
};

}  // namespace brisk
