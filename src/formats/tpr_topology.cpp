#include <algorithm>
#include <optional>

#include "formats/tpr_input.hpp"

namespace brisk::tpr {
namespace {

/// The table of strings to which all names in a topology refer.
class Names {
 public:
  explicit Names(Input& input) : input_(input), names_(input.count(8)) {
    constexpr std::size_t kLongestName = 4096;  // The longest line that grompp reads.
    for (std::string_view& name : names_) {
      name = input.text();
      require(name.size() <= kLongestName, "a name is too long");
    }
  }

  std::string read() { return std::string(names_[input_.index(std::ssize(names_), "name")]); }

 private:
  Input& input_;
  std::vector<std::string_view> names_;
};

Atom readAtom(Input& input, int typeCount, int residueCount) {
  Atom atom;
  atom.mass = input.real();
  atom.charge = input.real();
  atom.massB = input.real();
  atom.chargeB = input.real();
  require(atom.mass >= 0 && atom.massB >= 0, "an atom has a negative mass");
  atom.type = checkedIndex(input.uint16(), typeCount, "atom type");
  atom.typeB = checkedIndex(input.uint16(), typeCount, "atom type");
  atom.kind = input.choice<ParticleKind>("particle kind");
  atom.residue = input.index(residueCount, "residue");
  atom.atomicNumber = input.int32();
  return atom;
}

Exclusions readExclusions(Input& input, int atomCount) {
  require(input.int32() == atomCount, "a molecule's exclusions do not match its atoms");
  const int size = input.count(4);
  Exclusions exclusions{input.ints(atomCount + 1), input.ints(size)};
  require(
      exclusions.starts.front() == 0 && exclusions.starts.back() == size && std::ranges::is_sorted(exclusions.starts),
      "a molecule's exclusions are out of order");
  for (const int atom : exclusions.atoms) checkedIndex(atom, atomCount, "excluded atom");
  return exclusions;
}

MoleculeType readMoleculeType(Input& input, Names& names, InteractionReader& interactions, int typeCount) {
  constexpr std::size_t kLeastAtomBytes = 44;
  constexpr std::size_t kLeastResidueBytes = 9;
  MoleculeType type;
  type.name = names.read();
  type.atoms.resize(input.count(kLeastAtomBytes));
  type.residues.resize(input.count(kLeastResidueBytes));
  for (Atom& atom : type.atoms) atom = readAtom(input, typeCount, static_cast<int>(type.residues.size()));
  for (Atom& atom : type.atoms) atom.name = names.read();
  input.skipInts(2 * type.atoms.size());  // The names of the atom types, in both states.
  for (Residue& residue : type.residues) {
    residue.name = names.read();
    residue.number = input.int32();
    input.uint8();  // Insertion code.
  }
  type.interactions = interactions.readLists(type.atomCount());
  input.skipInts(input.count(4) + std::uint64_t{1});  // Charge groups.
  type.exclusions = readExclusions(input, type.atomCount());
  return type;
}

bool hasPositionRestraints(const Interactions& interactions) {
  return !interactions[Term::kPositionRestraint].empty() || !interactions[Term::kFlatBottomedRestraint].empty();
}

/// Appends a block and adds its atoms to the count.
void readBlock(Input& input, Topology& topology) {
  MoleculeBlock block;
  block.type = input.index(std::ssize(topology.moleculeTypes), "molecule type");
  block.moleculeCount = input.count();
  block.firstAtom = topology.atomCount;
  const MoleculeType& type = topology.typeOf(block);
  input.skipInts(1);  // Atoms per molecule.
  const std::int64_t size = std::int64_t{block.moleculeCount} * type.atomCount();
  require(size <= std::numeric_limits<int>::max() - topology.atomCount, "it has too many atoms");
  require(block.moleculeCount == 0 || size > 0, "a molecule has no atoms");
  topology.atomCount += static_cast<int>(size);

  std::vector<AtomVector> positions = input.atomVectors(input.count());
  std::vector<AtomVector> positionsB = input.atomVectors(input.count());
  if (hasPositionRestraints(type.interactions)) {
    if (positionsB.empty()) positionsB = positions;
    require(std::ssize(positions) == size && std::ssize(positionsB) == size, "position restraints lack references");
    block.restraintPositions = std::move(positions);
    block.restraintPositionsB = std::move(positionsB);
  }
  topology.blocks.push_back(std::move(block));
}

void skipAtomTypes(Input& input) {
  const std::uint64_t count = input.count();
  input.skipInts(count);                                                     // Atomic numbers.
  if (input.before(Format::kNoImplicitSolvent)) input.skipReals(5 * count);  // Born radii and the like.
}

std::vector<CmapGrid> readCmapGrids(Input& input) {
  const int count = input.count(16);
  const int size = input.int32();
  if (count == 0) return {};
  require(size > 0, "a CMAP grid is empty");
  std::vector<CmapGrid> grids(count);
  for (CmapGrid& grid : grids) {
    const std::int64_t pointCount = std::int64_t{size} * size;
    input.requireRoom(pointCount, 16);
    grid.size = size;
    grid.points.resize(pointCount);
    for (CmapGrid::Point& point : grid.points) point = {input.real(), input.real(), input.real(), input.real()};
  }
  return grids;
}

EnumTable<GroupKind, AtomGroups> readGroups(Input& input, Names& names, int atomCount) {
  // The others are for the user, orientation restraints and quantum regions.
  using enum GroupKind;
  constexpr std::array<std::optional<GroupKind>, 10> kKinds{
      kTemperature, kEnergy, kAcceleration, kFreeze, {}, {}, kCentreOfMass, kCompressedOutput, {}, {}};
  constexpr int kMostGroups = 256;

  std::array<std::vector<int>, kKinds.size()> nameIndices;
  for (std::vector<int>& indices : nameIndices) indices = input.ints(input.count());
  std::vector<std::string> groupNames(input.count(4));
  for (std::string& name : groupNames) name = names.read();

  EnumTable<GroupKind, AtomGroups> all;
  for (std::size_t k = 0; k < kKinds.size(); ++k) {
    AtomGroups groups;
    groups.indices.resize(input.count());
    for (std::uint8_t& index : groups.indices) index = input.uint8();
    if (!kKinds[k] || (kKinds[k] == kAcceleration && nameIndices[k].empty())) continue;
    require(!nameIndices[k].empty() && std::ssize(nameIndices[k]) <= kMostGroups, "its number of groups is impossible");
    for (const int index : nameIndices[k]) {
      groups.names.push_back(groupNames[checkedIndex(index, std::ssize(groupNames), "group name")]);
    }
    if (!groups.indices.empty()) {
      require(std::ssize(groups.indices) == atomCount, "its groups do not match its atoms");
      checkedIndex(std::ranges::max(groups.indices), groups.count() + (kKinds[k] == kCentreOfMass ? 1 : 0), "group");
    }
    all[*kKinds[k]] = std::move(groups);
  }
  return all;
}

/// Some parameters are indices or lengths themselves.
void checkParameters(const Topology& topology, const Interactions& interactions) {
  const auto first = [&](int parameters) { return static_cast<int>(topology.termParameters[parameters].a[0]); };
  for (const int parameters : interactions[Term::kCmap].parameters) {
    checkedIndex(first(parameters), std::ssize(topology.cmapGrids), "CMAP grid");
  }
  for (const int parameters : interactions[Term::kFlatBottomedRestraint].parameters) {
    const auto shape = static_cast<FlatBottomShape>(first(parameters));
    require(shape >= FlatBottomShape::kSphere && shape <= FlatBottomShape::kCylinderZ,
            "a restraint has no known shape");
  }
  const InteractionList& means = interactions[Term::kVirtualSiteWeightedMean];
  for (std::size_t i = 0; i < means.size();) {
    const int length = first(means.parameters[i]);
    require(length > 0 && i + length <= means.size(), "a virtual site lacks some of its atoms");
    i += length;
  }
}

}  // namespace

Topology readTopology(Input& input) {
  Topology topology;
  Names names(input);
  topology.name = names.read();
  InteractionReader interactions(input, topology);
  for (int left = input.count(); left > 0; --left) {
    topology.moleculeTypes.push_back(readMoleculeType(input, names, interactions, topology.typeCount));
  }
  for (int left = input.count(); left > 0; --left) readBlock(input, topology);
  require(input.int32() == topology.atomCount, "its molecules do not add up to its number of atoms");
  if (input.flag()) topology.intermolecular = interactions.readLists(topology.atomCount);
  require(!hasPositionRestraints(topology.intermolecular), "a position restraint belongs to no molecule");
  if (input.before(Format::kNoAtomTypes)) skipAtomTypes(input);
  topology.cmapGrids = readCmapGrids(input);
  topology.groups = readGroups(input, names, topology.atomCount);
  if (input.since(Format::kExclusionGroup)) {
    const std::int64_t excluded = input.int64();
    input.noteFeature(excluded != 0, "intermolecular exclusions");
    input.skipInts(excluded);
  }
  for (const MoleculeType& type : topology.moleculeTypes) checkParameters(topology, type.interactions);
  checkParameters(topology, topology.intermolecular);
  return topology;
}

}  // namespace brisk::tpr
