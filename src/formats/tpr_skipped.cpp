#include "formats/tpr_input.hpp"

// The settings of features that the model only names. Values of one type are skipped together wherever no length
// stands between them, whatever their order in the file.

namespace brisk::tpr {
namespace {

void skipAwhBias(Input& input) {
  input.skipInts(3);
  input.skipDoubles(input.since(Format::kAwhGrowthFactor) ? 4 : 3);
  if (input.since(Format::kAwhMetricScaling)) {
    input.skipFlags(1);
    input.skipDoubles(1);
  }
  const std::uint64_t dimensionCount = input.count();
  input.skipInts(1 + 2 * dimensionCount);
  input.skipFlags(1);
  input.skipDoubles((input.since(Format::kAwhHistogramTolerance) ? 1 : 0) + 7 * dimensionCount);
}

/// The first layout has four groups of atoms: ions, solvent, and two that divide the box and have a flag each.
void skipFixedSwapGroups(Input& input) {
  std::uint64_t atomCount = 0;
  for (int group = 0; group < 4; ++group) {
    atomCount += input.count();
    if (group >= 2) input.skipFlags(1);
  }
  input.skipInts(atomCount + 4);
}

void skipNamedSwapGroups(Input& input) {
  for (int left = input.count(); left > 0; --left) {
    input.text();
    input.skipInts(input.count() + std::uint64_t{2});
  }
  input.skipFlags(2);
}

}  // namespace

void skipMultipleTimeSteps(Input& input) {
  if (input.before(Format::kMultipleTimeSteps)) return;
  if (input.noteFeature(input.flag(), "multiple time stepping (mts)")) input.skipInts(std::uint64_t{2} * input.count());
}

void skipImplicitSolvent(Input& input) {
  if (input.since(Format::kNoImplicitSolvent)) return;
  input.skipInts(2);
  input.skipReals(2);
  input.noteFeature(input.int32() > 0, "implicit solvent");
  input.skipInts(1);
  input.skipReals(6);
}

void skipAdress(Input& input) {
  if (input.since(Format::kNoAdress) || !input.noteFeature(input.flag(), "adaptive resolution (adress)")) return;
  input.skipInts(3);
  input.skipReals(6);
  const std::uint64_t forceGroupCount = input.count();
  input.skipReals(1);
  const std::uint64_t energyGroupCount = input.count();
  input.skipInts(1 + forceGroupCount + energyGroupCount);
}

void skipAwh(Input& input) {
  if (input.before(Format::kAwh) || !input.noteFeature(input.flag(), "the accelerated weight histogram method (AWH)")) {
    return;
  }
  const int biasCount = input.count();
  input.skipInts(4);
  input.int64();  // Seed.
  input.skipFlags(1);
  for (int i = 0; i < biasCount; ++i) skipAwhBias(input);
}

void skipRotation(Input& input) {
  if (!input.noteFeature(input.flag(), "enforced rotation")) return;
  const int groupCount = input.count();
  input.skipInts(2);
  for (int i = 0; i < groupCount; ++i) {
    input.skipInts(2);
    const std::uint64_t atomCount = input.count();
    input.skipInts(atomCount + 2);
    input.skipReals(3 * atomCount + 12);
  }
}

void skipInteractiveDynamics(Input& input) {
  if (input.noteFeature(input.flag(), "interactive molecular dynamics (IMD-group)")) input.skipInts(input.count());
}

void skipWalls(Input& input) {
  input.noteFeature(input.int32() != 0, "walls");
  input.skipInts(3);
  input.skipReals(4);
}

void skipIonSwapping(Input& input) {
  if (!input.noteFeature(input.int32() != 0, "computational electrophysiology (swapcoords)")) return;
  if (input.since(Format::kSwapGroups)) {
    skipNamedSwapGroups(input);
  } else {
    skipFixedSwapGroups(input);
  }
  input.skipInts(2);
  input.skipReals(input.since(Format::kSwapOffsets) ? 9 : 7);
}

void skipQuantumRegions(Input& input) {
  const bool active = input.noteFeature(input.flag(), "QM/MM");
  input.skipInts(1);
  input.skipReals(1);
  const std::uint64_t regionCount = static_cast<std::uint32_t>(input.int32());
  if (!active) return;
  input.skipInts(9 * regionCount);
  input.skipFlags(regionCount);
  input.skipReals(2 * regionCount);
}

}  // namespace brisk::tpr
