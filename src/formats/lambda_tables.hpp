#pragma once

#include <string>
#include <vector>

#include "formats/edr.hpp"
#include "model/observables.hpp"

namespace brisk {

/// The rows that wait for the next frame of the energy file. There are no columns if rows go to a file of their own.
struct LambdaSamples {
  double firstTime = 0;
  std::vector<std::vector<float>> columns;
};

/// dH/dlambda and the energy differences to foreign states, with GROMACS's columns and legends: as the rows of an xvg
/// file, or as blocks of the energy file.
class LambdaTable {
 public:
  /// The parameters must outlive this.
  explicit LambdaTable(const RunParameters& parameters);

  [[nodiscard]] std::string formatHead() const;
  [[nodiscard]] std::string formatRow(const Observables& observables) const;

  [[nodiscard]] LambdaSamples noSamples() const;
  void addRow(const Observables& observables, LambdaSamples& samples) const;
  [[nodiscard]] std::vector<EdrBlock> blocksOf(const LambdaSamples& samples) const;

 private:
  /// The values are those of the energy file.
  enum class Kind { kDifference, kDerivative, kEnergy, kVolumeWork };
  struct Column {
    Kind kind;
    int index = 0;  ///< Of the foreign state, or into components_.
  };

  [[nodiscard]] double valueOf(Column column, const Observables& observables) const;
  [[nodiscard]] std::string legendOf(Column column) const;
  [[nodiscard]] std::string subtitle() const;
  /// The entries of the components that are reported.
  [[nodiscard]] std::vector<double> reported(const Lambdas& lambdas) const;
  /// Whether init-lambda gives one lambda for all, which has shorter legends.
  [[nodiscard]] bool hasPlainLambda() const { return settings_.initialLambda >= 0 && components_.size() == 1; }

  const RunParameters& parameters_;
  const FreeEnergy& settings_;
  Lambdas initial_;
  std::vector<LambdaComponent> components_;
  std::vector<Column> columns_;
};

}  // namespace brisk
