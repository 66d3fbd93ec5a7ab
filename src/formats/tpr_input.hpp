#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/xdr_reader.hpp"
#include "model/system.hpp"

// What the parts of the tpr reader share.

namespace brisk::tpr {

/// The format numbers at which the layout changed.
enum class Format {
  kOldest = 103,  // GROMACS 5.1
  kSwapOffsets = 104,
  kSwapGroups = 105,
  kNoAdress = 106,
  kPullGroupCount = 107,
  kNoTwinRange = 108,
  kOnePullCentreFlag = 109,
  kExternalPull = 110,  // GROMACS 2016
  kModuleSettings = 111,
  kAwh = 112,  // GROMACS 2018
  kNoImplicitSolvent = 113,
  kPullPreviousStep = 114,
  kPullAverages = 116,  // GROMACS 2019
  kModuleData = 117,
  kVirtualSite2Distance = 118,
  kPackedBody = 119,  // GROMACS 2020
  kExclusionGroup = 120,
  kVirtualSite1 = 121,
  kMultipleTimeSteps = 122,  // GROMACS 2021
  kNoAcceleration = 123,
  kPullExpression = 124,
  kGapsys = 125,
  kAccelerationAgain = 126,
  kShortThole = 127,  // GROMACS 2022
  kNoAtomTypes = 128,
  kEnsembleTemperature = 129,  // GROMACS 2023
  kAwhGrowthFactor = 130,
  kMassRepartitioning = 131,
  kAwhMetricScaling = 132,
  kPressureTolerance = 133,  // GROMACS 2024
  kRestrictedStateB = 134,
  kManyRestraintCentres = 135,
  kLambdaCounts = 136,
  kNeuralPotential = 137,  // GROMACS 2025
  kAwhHistogramTolerance = 138,
  kNewest = 138,  // GROMACS 2026
};

inline void require(bool holds, std::string_view fault) {
  if (!holds) throw DamagedFile("{}", fault);
}

inline int checkedIndex(std::int64_t value, std::int64_t size, std::string_view what) {
  if (value < 0 || value >= size) throw DamagedFile("it refers to {} {} of {}", what, value, size);
  return static_cast<int>(value);
}

/// The bytes of a tpr file of a known format.
class Input : public XdrReader {
 public:
  Input(const XdrReader& reader, Format format) : XdrReader(reader), format_(format) {}

  [[nodiscard]] bool since(Format change) const { return format_ >= change; }
  [[nodiscard]] bool before(Format change) const { return format_ < change; }

  /// In XDR, GROMACS puts the size of its buffer before each string.
  std::string_view text() {
    if (!packed()) skipInts(1);
    return string();
  }

  int index(std::int64_t size, std::string_view what) { return checkedIndex(int32(), size, what); }

  /// For an enumeration that is numbered as in the file.
  template <class Enum>
  Enum choice(std::string_view what) {
    return static_cast<Enum>(index(kCountOf<Enum>, what));
  }

  /// For any other: the meaning of each number.
  template <class Value>
  Value choice(std::string_view what, std::initializer_list<Value> meanings) {
    return meanings.begin()[index(std::ssize(meanings), what)];
  }

  /// Steps between outputs. A test for divisibility ignores the sign, and so does GROMACS.
  int interval() {
    return checkedIndex(std::abs(std::int64_t{int32()}), std::numeric_limits<int>::max(), "output interval");
  }

  std::array<bool, 3> dimensions() { return {int32() != 0, int32() != 0, int32() != 0}; }

  /// Notes a feature that the model cannot describe, if it is switched on, and returns whether it is.
  bool noteFeature(bool switchedOn, std::string_view name) {
    if (switchedOn) features_.emplace_back(name);
    return switchedOn;
  }
  [[nodiscard]] const std::vector<std::string>& features() const { return features_; }

 private:
  Format format_;
  std::vector<std::string> features_;
};

/// Reads the table of force-field parameters, then the lists of interactions that refer to it.
class InteractionReader {
 public:
  /// Fills the Lennard-Jones matrix and the term parameters of the topology.
  InteractionReader(Input& input, Topology& topology);
  [[nodiscard]] Interactions readLists(int atomCount);

 private:
  /// Where an entry of the file's table went.
  struct Entry {
    int function = 0;
    int parameters = 0;
  };

  [[nodiscard]] InteractionList readList(int function, Term term, int atomCount);

  Input& input_;
  std::vector<Entry> entries_;
};

[[nodiscard]] Topology readTopology(Input& input);
/// Leaves alone what is stored beside the box: the relative box and the box velocity.
void readParameters(Input& input, const Topology& topology, RunParameters& run);
/// Also passes over simulated tempering and expanded ensembles, which share the lambda states.
[[nodiscard]] FreeEnergy readFreeEnergy(Input& input);
[[nodiscard]] Pulling readPulling(Input& input, int atomCount);

using Path = std::vector<std::string_view>;
using Value = std::variant<double, std::string_view>;
using Visit = std::function<void(const Path&, const Value&)>;
/// Calls a function for each value of a tree of named values. The elements of an array share its path.
void readTree(Input& input, const Visit& visit);

/// The settings of GROMACS's modules, of which the model holds the electric field alone.
[[nodiscard]] std::array<ElectricField, 3> readModuleSettings(Input& input);
void skipModuleData(Input& input);
[[nodiscard]] std::array<ElectricField, 3> readCosineField(Input& input);

/// Each of these notes its feature if it is switched on, and passes over its settings.
void skipMultipleTimeSteps(Input& input);
void skipImplicitSolvent(Input& input);
void skipAdress(Input& input);
void skipAwh(Input& input);
void skipRotation(Input& input);
void skipInteractiveDynamics(Input& input);
void skipWalls(Input& input);
void skipIonSwapping(Input& input);
void skipQuantumRegions(Input& input);

}  // namespace brisk::tpr
