#include "formats/tpr_input.hpp"

namespace brisk::tpr {
namespace {

int groupCountOf(PullGeometry geometry) {
  switch (geometry) {
    case PullGeometry::kTransformation:
      return 0;
    case PullGeometry::kDirectionRelative:
    case PullGeometry::kAngle:
      return 4;
    case PullGeometry::kDihedral:
      return 6;
    default:
      return 2;
  }
}

PullGroup readGroup(Input& input, int atomCount) {
  PullGroup group;
  group.atoms = input.ints(input.count());
  group.weights = input.reals(input.count());
  group.referenceAtom = input.int32();
  for (const int atom : group.atoms) checkedIndex(atom, atomCount, "pulled atom");
  require(group.weights.empty() || group.weights.size() == group.atoms.size(), "a pull group lacks weights");
  if (group.referenceAtom != -1) checkedIndex(group.referenceAtom, atomCount, "reference atom");
  return group;
}

PullCoordinate readCoordinate(Input& input, int groupCount) {
  PullCoordinate coordinate;
  if (input.before(Format::kPullGroupCount)) coordinate.groups = input.ints(2);
  coordinate.potential = input.choice<PullPotential>("pull type");
  if (input.since(Format::kExternalPull) && coordinate.potential == PullPotential::kExternal) input.text();
  coordinate.geometry = input.choice<PullGeometry>("pull geometry");
  const int needed = groupCountOf(coordinate.geometry);
  if (input.since(Format::kPullGroupCount)) require(input.int32() == needed, "a pull coordinate lacks groups");
  while (std::ssize(coordinate.groups) < needed) coordinate.groups.push_back(input.int32());
  for (const int group : coordinate.groups) checkedIndex(group, groupCount, "pull group");
  coordinate.dimensions = input.dimensions();
  if (input.since(Format::kPullExpression)) input.text();
  coordinate.origin = input.vector();
  coordinate.direction = input.vector();
  input.skipFlags(1);  // Whether grompp has added the starting value to the reference.
  coordinate.reference = input.real();
  coordinate.rate = input.real();
  coordinate.forceConstant = input.real();
  coordinate.forceConstantB = input.real();
  return coordinate;
}

}  // namespace

Pulling readPulling(Input& input, int atomCount) {
  Pulling pulling;
  const int groupCount = input.count();
  const int coordinateCount = input.count();
  pulling.cylinderRadius = input.real();
  pulling.constraintTolerance = input.real();
  pulling.printCentres = input.flag();
  if (input.before(Format::kOnePullCentreFlag)) pulling.printCentres |= input.flag();
  pulling.printReference = input.flag();
  pulling.printComponents = input.flag();
  pulling.positionInterval = input.interval();
  pulling.forceInterval = input.interval();
  if (input.since(Format::kPullPreviousStep)) pulling.referenceFromPreviousStep = input.flag();
  for (int i = 0; i < groupCount; ++i) pulling.groups.push_back(readGroup(input, atomCount));
  for (int i = 0; i < coordinateCount; ++i) pulling.coordinates.push_back(readCoordinate(input, groupCount));
  if (input.since(Format::kPullAverages)) {
    pulling.averagePositions = input.flag();
    pulling.averageForces = input.flag();
  }
  return pulling;
}

}  // namespace brisk::tpr
