#include "reference/random_system.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "reference/geometry.hpp"
#include "reference/molecules.hpp"

namespace brisk::reference {
namespace {

constexpr double kBoltzmann = 0.008314462618;  // kJ/mol/K

Matrix randomBox(const SystemRecipe& recipe, Random& random) {
  // Multiples of 2^-10 nm are exact in single precision, as a box from a file is.
  const auto exact = [](double length) { return std::trunc(length * 1024) / 1024; };
  Matrix box{};
  for (int i = 0; i < 3; ++i) {
    box[i][i] = exact(recipe.boxLength * random.uniform(1, 1.25));
    for (int j = 0; j < i && recipe.triclinic; ++j) box[i][j] = exact(box[j][j] * random.uniform(-0.5, 0.5));
  }
  return box;
}

void setLennardJones(Topology& topology, PairRule rule, Random& random) {
  constexpr std::array<double, kAtomTypeCount> kSigma{0.315, 0, 0.29, 0.36, 0.34, 0.22};
  constexpr std::array<double, kAtomTypeCount> kEpsilon{0.636, 0, 0.35, 0.45, 0.4, 0.07};
  topology.typeCount = kAtomTypeCount;
  topology.lennardJones.resize(kSigma.size() * kSigma.size());
  for (int i = 0; i < kAtomTypeCount; ++i) {
    for (int j = 0; j <= i; ++j) {
      double sigma = rule == PairRule::kGeometric ? std::sqrt(kSigma[i] * kSigma[j]) : (kSigma[i] + kSigma[j]) / 2;
      double epsilon = std::sqrt(kEpsilon[i] * kEpsilon[j]);
      if (rule == PairRule::kArbitrary) {
        sigma *= random.uniform(0.95, 1.05);
        epsilon *= random.uniform(0.7, 1.3);
      }
      const LennardJones pair{4 * epsilon * std::pow(sigma, 6), 4 * epsilon * std::pow(sigma, 12)};
      topology.lennardJones[i * kAtomTypeCount + j] = topology.lennardJones[j * kAtomTypeCount + i] = pair;
    }
  }
}

/// Drops molecules into a system one by one, trying random places and orientations until one is free.
class Packer {
 public:
  Packer(System& system, Random& random) : system_(system), random_(random), lattice_(system.state.box) {}

  void addBlock(const MoleculeType& type, int count, const std::function<Shape()>& makeShape) {
    if (count == 0) return;
    Topology& topology = system_.topology;
    MoleculeBlock& block = topology.blocks.emplace_back();
    block.type = static_cast<int>(topology.moleculeTypes.size());
    block.moleculeCount = count;
    block.firstAtom = topology.atomCount;
    topology.moleculeTypes.push_back(type);
    topology.atomCount += count * type.atomCount();
    for (int i = 0; i < count; ++i) place(type, makeShape());
  }

  [[nodiscard]] const Shape& positions() const { return positions_; }

 private:
  /// Atoms of different molecules stay the sum of their radii apart.
  static double radiusOf(const Atom& atom) { return atom.mass < 2 ? 0.06 : 0.15; }

  void place(const MoleculeType& type, const Shape& shape) {
    for (int attempt = 0; attempt < 10000; ++attempt) {
      const Shape moved = moveAtRandom(shape);
      bool fits = true;
      for (int i = 0; fits && i < type.atomCount(); ++i) fits = isFree(moved[i], radiusOf(type.atoms[i]));
      if (!fits) continue;
      positions_.append_range(moved);
      for (const Atom& atom : type.atoms) radii_.push_back(radiusOf(atom));
      return;
    }
    throw Error("The box has no room for another {}", type.name);
  }

  Shape moveAtRandom(Shape shape) {
    Matrix axes{};
    axes[0] = unit(random_.gaussian());
    axes[1] = unit(cross(axes[0], random_.gaussian()));
    axes[2] = cross(axes[0], axes[1]);
    const Vector fractions{random_.uniform(0, 1), random_.uniform(0, 1), random_.uniform(0, 1)};
    for (Vector& position : shape) position = combine(axes, position) + combine(system_.state.box, fractions);
    return shape;
  }

  [[nodiscard]] bool isFree(const Vector& position, double radius) const {
    bool overlaps = false;
    const std::function<void(const Vector&)> found = [&](const Vector&) { overlaps = true; };
    for (std::size_t i = 0; i < positions_.size() && !overlaps; ++i) {
      lattice_.forEachImage(position - positions_[i], radius + radii_[i], found);
    }
    return !overlaps;
  }

  System& system_;
  Random& random_;
  Lattice lattice_;
  Shape positions_;
  std::vector<double> radii_;
};

/// The smallest size with at most the given spacing and no prime factor above 7.
int meshSize(double length, double spacing) {
  for (int size = static_cast<int>(std::ceil(length / spacing));; ++size) {
    int rest = size;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return size;
  }
}

RunParameters makeParameters(const SystemRecipe& recipe, const Topology& topology, const Matrix& box) {
  RunParameters parameters;
  parameters.timeStep = 0.002;
  parameters.seed = static_cast<std::int64_t>(recipe.seed);
  parameters.output.energyCalculation = 100;
  parameters.pairList.radius = recipe.cutoff + 0.1;
  parameters.electrostatics.method = recipe.electrostatics;
  parameters.electrostatics.cutoff = recipe.cutoff;
  parameters.lennardJones.cutoff = recipe.cutoff;
  for (int d = 0; d < 3; ++d) parameters.mesh.size[d] = meshSize(norm(box[d]), parameters.mesh.spacing);
  parameters.frozenDimensions.resize(1);

  const auto constraints = topology.interactionCount(Term::kConstraint) + 3 * topology.interactionCount(Term::kSettle);
  TemperatureGroup& group = parameters.temperatureCoupling.groups.emplace_back();
  group.degreesOfFreedom = static_cast<double>(3 * topology.atomCount - constraints);
  group.referenceTemperature = recipe.temperature;
  return parameters;
}

}  // namespace

System randomSystem(const SystemRecipe& recipe) {
  Random random(recipe.seed);
  System system;
  Topology& topology = system.topology;
  State& state = system.state;
  state.box = randomBox(recipe, random);
  topology.name = "Random system";
  topology.pairChargeScale = 0.8333;
  for (AtomGroups& groups : topology.groups.values) groups.names = {"System"};
  setLennardJones(topology, recipe.pairRule, random);

  Packer packer(system, random);
  const auto point = [] { return Shape(1); };
  packer.addBlock(makeChain(topology, recipe.constrainHydrogens, random), recipe.chains,
                  [&] { return chainShape(random); });
  packer.addBlock(makeWater(topology), recipe.waters, waterShape);
  packer.addBlock(makeIon(kCation), recipe.ionPairs + std::max(recipe.netCharge, 0), point);
  packer.addBlock(makeIon(kAnion), recipe.ionPairs + std::max(-recipe.netCharge, 0), point);

  topology.forEachAtom([&](int index, const Atom& atom) {
    Vector image{};
    for (double& cells : image) cells = random.integer(-1, 1) * (recipe.scattered ? 1 : 0);
    state.positions.push_back(toFloat(packer.positions()[index] + combine(state.box, image)));
    state.velocities.push_back(toFloat(std::sqrt(kBoltzmann * recipe.temperature / atom.mass) * random.gaussian()));
  });
  system.parameters = makeParameters(recipe, topology, state.box);
  return system;
}

}  // namespace brisk::reference
