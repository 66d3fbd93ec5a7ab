#include "reference/molecules.hpp"

#include <algorithm>

#include "reference/geometry.hpp"

namespace brisk::reference {
namespace {

constexpr double kWaterOh = 0.09572;
constexpr double kWaterHh = 0.15139;
constexpr double kCarbonBond = 0.153;
constexpr double kHydrogenBond = 0.109;
constexpr double kTetrahedral = 109.47;
/// In a chain, each carbon is followed by its hydrogens.
constexpr std::array kHydrogensOfCarbon{3, 2, 1, 0, 1, 3};

using Path = std::vector<int>;
using Neighbours = std::vector<std::vector<int>>;

Atom makeAtom(std::string name, AtomType type, double mass, double charge) {
  Atom atom;
  atom.name = std::move(name);
  atom.type = atom.typeB = type;
  atom.mass = atom.massB = mass;
  atom.charge = atom.chargeB = charge;
  return atom;
}

/// One residue, in which each atom excludes those it is paired with by `excludes`.
MoleculeType makeMolecule(const std::string& name, std::vector<Atom> atoms,
                          const std::function<bool(int, int)>& excludes) {
  MoleculeType molecule;
  molecule.name = name;
  molecule.residues.push_back({name, 1});
  molecule.atoms = std::move(atoms);
  molecule.exclusions.starts.push_back(0);
  for (int i = 0; i < molecule.atomCount(); ++i) {
    for (int j = 0; j < molecule.atomCount(); ++j) {
      if (excludes(i, j)) molecule.exclusions.atoms.push_back(j);
    }
    molecule.exclusions.starts.push_back(static_cast<int>(molecule.exclusions.atoms.size()));
  }
  return molecule;
}

bool always(int /*i*/, int /*j*/) { return true; }

void addInteraction(Topology& topology, InteractionList& list, const Path& atoms,
                    const TermParameters::Values& values) {
  list.parameters.push_back(static_cast<int>(topology.termParameters.size()));
  list.atoms.append_range(atoms);
  topology.termParameters.push_back({values, values});
}

/// Every path of so many atoms along bonds, from both of its ends.
std::vector<Path> pathsOf(const Neighbours& neighbours, int length) {
  std::vector<Path> paths(neighbours.size());
  for (int atom = 0; atom < std::ssize(paths); ++atom) paths[atom] = {atom};
  for (int i = 1; i < length; ++i) {
    std::vector<Path> longer;
    for (const Path& path : paths) {
      for (const int next : neighbours[path.back()]) {
        if (!std::ranges::contains(path, next)) longer.emplace_back(path).push_back(next);
      }
    }
    paths = longer;
  }
  return paths;
}

/// The same, from the lower end only.
std::vector<Path> distinctPathsOf(const Neighbours& neighbours, int length) {
  std::vector<Path> paths = pathsOf(neighbours, length);
  std::erase_if(paths, [](const Path& path) { return path.front() > path.back(); });
  return paths;
}

/// The point bonded to c at the tetrahedral angle, with the given dihedral a-b-c-point in degrees.
Vector attach(const Vector& a, const Vector& b, const Vector& c, double bond, double torsion) {
  const Vector along = unit(c - b);
  const Vector normal = unit(cross(b - a, along));
  const Vector across = std::cos(torsion * kDegree) * cross(normal, along) + std::sin(torsion * kDegree) * normal;
  return c + bond * (std::sin(kTetrahedral * kDegree) * across - std::cos(kTetrahedral * kDegree) * along);
}

void addDihedralsAndPairs(Topology& topology, MoleculeType& chain, const Neighbours& neighbours, Random& random) {
  const auto strength = [&] { return random.uniform(-2, 2); };
  int count = 0;
  for (const Path& path : distinctPathsOf(neighbours, 4)) {
    // In turn: Ryckaert-Bellemans, one periodic term, and two periodic terms on the same atoms.
    const int periodicTerms = count++ % 3;
    if (periodicTerms == 0) {
      addInteraction(topology, chain.interactions[Term::kRyckaertBellemans], path,
                     {strength(), strength(), strength(), strength(), strength(), strength()});
    }
    for (int i = 0; i < periodicTerms; ++i) {
      addInteraction(topology, chain.interactions[Term::kProperDihedral], path,
                     {random.uniform(-180, 180), strength(), static_cast<double>(random.integer(1, 4))});
    }
    const LennardJones& pair = topology.pair(chain.atoms[path[0]].type, chain.atoms[path[3]].type);
    addInteraction(topology, chain.interactions[Term::kPair], {path[0], path[3]}, {pair.c6 / 2, pair.c12 / 2});
  }
}

/// Each carbon with three neighbours gets both kinds.
void addImpropers(Topology& topology, MoleculeType& chain, const Neighbours& neighbours, Random& random) {
  const Shape x = chainShape(random);
  for (int atom = 0; atom < chain.atomCount(); ++atom) {
    const std::vector<int>& n = neighbours[atom];
    if (n.size() != 3) continue;
    const double built = dihedral(x[atom], x[n[0]], x[n[1]], x[n[2]]) / kDegree;
    addInteraction(topology, chain.interactions[Term::kImproperDihedral], {atom, n[0], n[1], n[2]},
                   {built + random.uniform(-8, 8), random.uniform(100, 300)});
    addInteraction(topology, chain.interactions[Term::kPeriodicImproper], {n[0], n[1], atom, n[2]},
                   {180, random.uniform(2, 6), 2});
  }
}

}  // namespace

MoleculeType makeIon(AtomType type) {
  const Atom atom = type == kCation ? makeAtom("NA", type, 22.99, 1) : makeAtom("CL", type, 35.45, -1);
  return makeMolecule(atom.name, {atom}, always);
}

MoleculeType makeWater(Topology& topology) {
  MoleculeType water =
      makeMolecule("SOL",
                   {makeAtom("OW", kWaterOxygen, 15.9994, -0.834), makeAtom("HW1", kWaterHydrogen, 1.008, 0.417),
                    makeAtom("HW2", kWaterHydrogen, 1.008, 0.417)},
                   always);
  addInteraction(topology, water.interactions[Term::kSettle], {0, 1, 2}, {kWaterOh, kWaterHh});
  return water;
}

Shape waterShape() {
  const double height = std::sqrt(kWaterOh * kWaterOh - kWaterHh * kWaterHh / 4);
  return {{0, 0, 0}, {kWaterHh / 2, height, 0}, {-kWaterHh / 2, height, 0}};
}

MoleculeType makeChain(Topology& topology, bool constrainHydrogens, Random& random) {
  std::vector<Atom> atoms;
  Neighbours neighbours;
  const auto append = [&](const Atom& atom, int bondedTo) {
    const int index = static_cast<int>(atoms.size());
    atoms.push_back(atom);
    neighbours.emplace_back();
    if (bondedTo >= 0) {
      neighbours[index].push_back(bondedTo);
      neighbours[bondedTo].push_back(index);
    }
    return index;
  };
  // Each CHn group has a charge of the sign opposite to that of the one before.
  double groupCharge = random.uniform(0.1, 0.3);
  int carbon = -1;
  for (const int hydrogens : kHydrogensOfCarbon) {
    const double hydrogenCharge = random.uniform(0.03, 0.15);
    carbon = append(makeAtom("C", kCarbon, 12.011, groupCharge - hydrogens * hydrogenCharge), carbon);
    for (int i = 0; i < hydrogens; ++i) append(makeAtom("H", kChainHydrogen, 1.008, hydrogenCharge), carbon);
    groupCharge = -groupCharge;
  }

  std::vector<std::vector<bool>> withinThreeBonds(atoms.size(), std::vector<bool>(atoms.size()));
  for (int length = 1; length <= 4; ++length) {
    for (const Path& path : pathsOf(neighbours, length)) withinThreeBonds[path.front()][path.back()] = true;
  }
  MoleculeType chain = makeMolecule("CHN", atoms, [&](int i, int j) -> bool { return withinThreeBonds[i][j]; });

  for (const Path& bond : distinctPathsOf(neighbours, 2)) {
    const bool toHydrogen = atoms[bond[1]].type == kChainHydrogen;
    const double length = toHydrogen ? kHydrogenBond : kCarbonBond;
    if (toHydrogen && constrainHydrogens) {
      addInteraction(topology, chain.interactions[Term::kConstraint], bond, {length});
    } else {
      addInteraction(topology, chain.interactions[Term::kBond], bond,
                     {length + random.uniform(-0.003, 0.003), random.uniform(2e5, 3e5)});
    }
  }
  for (const Path& path : distinctPathsOf(neighbours, 3)) {
    addInteraction(topology, chain.interactions[Term::kAngle], path,
                   {kTetrahedral + random.uniform(-5, 5), random.uniform(300, 500)});
  }
  addDihedralsAndPairs(topology, chain, neighbours, random);
  addImpropers(topology, chain, neighbours, random);
  return chain;
}

Shape chainShape(Random& random) {
  // The backbone is imagined to run through a and b before it reaches the first carbon, c.
  Vector a{-1, 1, 0};
  Vector b{-1, 0, 0};
  Vector c{0, 0, 0};
  Shape shape;
  for (const int hydrogens : kHydrogensOfCarbon) {
    const bool isFirst = shape.empty();
    const double torsion = random.uniform(150, 210);
    const Vector next = attach(a, b, c, kCarbonBond, torsion);
    const std::array sites{attach(a, b, c, kHydrogenBond, torsion + 120), attach(a, b, c, kHydrogenBond, torsion - 120),
                           c + kHydrogenBond * unit((isFirst ? b : next) - c)};
    shape.push_back(c);
    for (int i = 0; i < hydrogens; ++i) shape.push_back(sites.at(i));
    a = b;
    b = c;
    c = next;
  }
  return shape;
}

}  // namespace brisk::reference
