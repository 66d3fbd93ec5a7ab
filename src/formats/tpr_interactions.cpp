#include <optional>

#include "formats/tpr_input.hpp"

namespace brisk::tpr {
namespace {

/// One of the numbered functions of a tpr file. Those without a term are non-bonded, or only name an energy.
///
/// The layout has a character for each stored parameter, which names its slot in TermParameters:
/// a to f: a real for both states; A to F: a real for state B; 0 to 5: an integer for both states;
/// `.`: a real that is not used; `#`: an integer that is not used.
struct Function {
  std::optional<Term> term = {};
  std::string_view layout = {};
  Format introduced = Format::kOldest;
  Format changed = Format::kOldest;  ///< Older files have the old layout.
  std::string_view oldLayout = {};
};

constexpr Function kEnergyOnly{};
constexpr Function kImplicitSolvent{.changed = Format::kNoImplicitSolvent, .oldLayout = "....."};
constexpr int kLennardJonesFunction = 37;
constexpr int kBuckinghamFunction = 38;
/// The functions after those of the table are totals, such as the pressure.
constexpr int kTotalsCount = 16;

using enum Term;
constexpr auto kFunctions = std::to_array<Function>({
    {kBond, "abAB"},
    {kGromosBond, "abAB"},
    {kMorseBond, "abcABC"},
    {kCubicBond, "abc"},
    {kConnection, ""},
    {kHarmonicPotential, "abAB"},
    {kFeneBond, "ab"},
    {kTabulatedBond, "a1A"},
    {kTabulatedPotential, "a1A"},
    {kRestraintBond, "abcdABCD"},
    {kAngle, "abAB"},
    {kGromosAngle, "abAB"},
    {.term = kRestrictedAngle, .layout = "abAB", .changed = Format::kRestrictedStateB, .oldLayout = "ab"},
    {kLinearAngle, "abAB"},
    {kBondBondCross, "abc"},
    {kBondAngleCross, "abcd"},
    {kUreyBradley, "abcdABCD"},
    {kQuarticAngle, "abcdef"},
    {kTabulatedAngle, "a1A"},
    {kProperDihedral, "abAB2"},
    {kRyckaertBellemans, "abcdefABCDEF"},
    {.term = kRestrictedDihedral, .layout = "abAB", .changed = Format::kRestrictedStateB, .oldLayout = "ab"},
    {.term = kBendingTorsion, .layout = "abcdefABCDEF", .changed = Format::kRestrictedStateB, .oldLayout = "abcdef"},
    {kFourierDihedral, "abcdefABCDEF"},
    {kImproperDihedral, "abAB"},
    {kPeriodicImproper, "abAB2"},
    {kTabulatedDihedral, "a1A"},
    {kCmap, "0#"},
    kImplicitSolvent,
    kImplicitSolvent,
    kImplicitSolvent,
    kEnergyOnly,
    kEnergyOnly,
    {kPair, "abAB"},
    kEnergyOnly,
    {kChargedPair, "abcde"},
    {kNonbondedPair, "abcd"},
    {.layout = "ab"},   // Lennard-Jones
    {.layout = "..."},  // Buckingham
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    kEnergyOnly,
    {kPolarization, "a"},
    {kWaterPolarization, "abcdef"},
    {.term = kTholePolarization, .layout = "abc", .changed = Format::kShortThole, .oldLayout = "abc."},
    {kAnharmonicPolarization, "abc"},
    {kPositionRestraint, "...abc...ABC"},
    {kFlatBottomedRestraint, "0...bc"},
    {kDistanceRestraint, "01cdef"},
    kEnergyOnly,
    {kOrientationRestraint, "012def"},
    kEnergyOnly,
    {kAngleRestraint, "abAB2"},
    {kAngleRestraintZ, "abAB2"},
    {kDihedralRestraint, "abcABC"},
    kEnergyOnly,
    {kConstraint, "aA"},
    {kConstraintWithoutBond, "aA"},
    {kSettle, "ab"},
    {kVirtualSite1, "", Format::kVirtualSite1},
    {kVirtualSite2, "a"},
    {kVirtualSite2Distance, "a", Format::kVirtualSite2Distance},
    {kVirtualSite3, "ab"},
    {kVirtualSite3Distance, "ab"},
    {kVirtualSite3Angle, "ab"},
    {kVirtualSite3OutOfPlane, "abc"},
    {kVirtualSite4Distance, "abc"},
    {kVirtualSite4Normal, "abc"},
    {kVirtualSiteWeightedMean, "0b"},
    kEnergyOnly,
    {.introduced = Format::kModuleData},
    kEnergyOnly,
    {.introduced = Format::kNeuralPotential},
});
static_assert(kFunctions[kLennardJonesFunction].layout == "ab" && kFunctions[kBuckinghamFunction].layout == "...");

/// A file numbers only the functions that its format knows. Returns their places in kFunctions.
std::vector<int> knownFunctions(const Input& input) {
  std::vector<int> known;
  for (int i = 0; i < std::ssize(kFunctions); ++i) {
    if (input.since(kFunctions[i].introduced)) known.push_back(i);
  }
  return known;
}

TermParameters readValues(Input& input, const Function& function) {
  TermParameters values;
  for (const char code : input.before(function.changed) ? function.oldLayout : function.layout) {
    if (code == '.') {
      input.skipReals(1);
    } else if (code == '#') {
      input.skipInts(1);
    } else if (code >= 'a') {
      values.a[code - 'a'] = values.b[code - 'a'] = input.real();
    } else if (code >= 'A') {
      values.b[code - 'A'] = input.real();
    } else {
      values.a[code - '0'] = values.b[code - '0'] = input.int32();
    }
  }
  return values;
}

}  // namespace

InteractionReader::InteractionReader(Input& input, Topology& topology) : input_(input) {
  topology.typeCount = input.count();
  const std::vector<int> known = knownFunctions(input);
  entries_.resize(input.count(4));
  for (Entry& entry : entries_) entry.function = known[input.index(std::ssize(known), "function")];
  input.noteFeature(std::abs(input.float64() - 12) > 1e-5, "a Lennard-Jones repulsion power other than 12");
  topology.pairChargeScale = input.real();

  // The table starts with the matrix of non-bonded parameters.
  const std::int64_t matrixSize = std::int64_t{topology.typeCount} * topology.typeCount;
  require(matrixSize > 0 && matrixSize <= std::ssize(entries_), "its table of atom types is incomplete");
  const bool buckingham = input.noteFeature(entries_[0].function == kBuckinghamFunction, "the Buckingham potential");
  topology.termParameters.emplace_back();  // Serves the connections, which have no parameters.
  for (std::int64_t i = 0; i < std::ssize(entries_); ++i) {
    Entry& entry = entries_[i];
    const TermParameters values = readValues(input, kFunctions[entry.function]);
    if (i < matrixSize) {
      require(entry.function == (buckingham ? kBuckinghamFunction : kLennardJonesFunction),
              "its table of atom types holds other parameters");
      topology.lennardJones.push_back({values.a[0], values.a[1]});
    } else {
      entry.parameters = static_cast<int>(topology.termParameters.size());
      topology.termParameters.push_back(values);
    }
  }
}

Interactions InteractionReader::readLists(int atomCount) {
  Interactions interactions;
  for (const int function : knownFunctions(input_)) {
    if (const std::optional<Term> term = kFunctions[function].term) {
      interactions[*term] = readList(function, *term, atomCount);
    } else {
      const int size = input_.count(4);
      require(size == 0 || input_.before(kFunctions[function].changed), "it lists interactions of no known kind");
      input_.skipInts(size);
    }
  }
  for (int i = 0; i < kTotalsCount; ++i) require(input_.int32() == 0, "it lists interactions of no known kind");
  return interactions;
}

InteractionList InteractionReader::readList(int function, Term term, int atomCount) {
  const int width = info(term).atomCount;
  const int size = input_.count(4);
  require(size % (1 + width) == 0, "a list of interactions is incomplete");
  InteractionList list;
  for (int i = 0; i < size; i += 1 + width) {
    if (term == kConnection) {
      input_.skipInts(1);  // Need not be an entry of the table.
      list.parameters.push_back(0);
    } else {
      const Entry& entry = entries_[input_.index(std::ssize(entries_), "parameter set")];
      require(entry.function == function, "an interaction has the parameters of another kind");
      list.parameters.push_back(entry.parameters);
    }
    for (int k = 0; k < width; ++k) list.atoms.push_back(input_.index(atomCount, "atom"));
  }
  return list;
}

}  // namespace brisk::tpr
