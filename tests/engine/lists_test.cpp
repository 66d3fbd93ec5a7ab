// The sort and both pair lists.

#include <map>
#include <set>

#include "engine/fixture.hpp"
#include "engine/force_field.hpp"
#include "reference/molecules.hpp"

namespace brisk::test {
namespace {

using kernels::kGroupSize;
using reference::norm;
using reference::toDouble;

class Lists : public BackendTest {};
ON_EVERY_BACKEND(Lists);

constexpr double kFractionUnit = 1 << kernels::kFractionBits;

/// Ordinary, hardly larger than two cut-offs, rectangular, sparse, a clump in a large box, and one atom.
std::vector<System> boxes(std::uint64_t seed) {
  constexpr CoulombMethod kPlain = CoulombMethod::kCutoff;
  std::vector<System> systems{
      nonbondedSystem({.seed = seed, .waters = 260, .boxLength = 2.8, .scattered = true, .electrostatics = kPlain}),
      nonbondedSystem({.seed = seed, .waters = 45, .chains = 2, .boxLength = 1.81, .electrostatics = kPlain}),
      nonbondedSystem({.seed = seed, .triclinic = false, .electrostatics = kPlain}),
      nonbondedSystem({.seed = seed, .waters = 50, .boxLength = 9, .electrostatics = kPlain}),
      nonbondedSystem({.seed = seed, .electrostatics = kPlain}),
      nonbondedSystem({.seed = seed, .waters = 0, .ionPairs = 0, .netCharge = 1, .chains = 0})};
  State& clump = systems[4].state;
  for (AtomVector& position : clump.positions) position = reference::toFloat(toDouble(position) - Vector{1, 1, 1});
  for (Vector& vector : clump.box) vector = 8 * vector;
  return systems;
}

Vector lengthOf(const kernels::int4& position, const Matrix& box) {
  return reference::combine(box, {position.x / kFractionUnit, position.y / kFractionUnit, position.z / kFractionUnit});
}

/// A status that asks for more than any tile can hold, so that stages are dealt out over more tiles.
std::vector<int> hugeStage() {
  std::vector<int> status(kernels::kStatusCount);
  status[kernels::kNeededStage] = 1 << 17;
  return status;
}

/// Repeats the action until all lists had room.
void untilItFits(Buffer<int>& status, const std::function<void()>& action,
                 const std::function<bool(const std::vector<int>&)>& grow) {
  do {
    status.clear();
    action();
  } while (grow(status.read()));
}

void checkSort(const System& system, Slots& slots) {
  const std::vector<int> atomOf = slots.atomOf.read(), slotOf = slots.slotOf.read();
  const auto positions = slots.positions.read();
  const auto velocities = slots.velocities.read();
  const reference::Lattice lattice(system.state.box);
  ASSERT_EQ(std::ranges::count_if(atomOf, [](int atom) { return atom >= 0; }), system.topology.atomCount);
  for (int atom = 0; atom < system.topology.atomCount; ++atom) {
    const int slot = slotOf[atom];
    ASSERT_EQ(atomOf.at(slot), atom);
    ASSERT_TRUE(slot % kGroupSize == 0 || atomOf[slot - 1] >= 0) << "a group has a gap";
    ASSERT_EQ(velocities[slot].x, system.state.velocities[atom][0]);
    const Vector moved = lengthOf(positions[slot], system.state.box) - toDouble(system.state.positions[atom]);
    ASSERT_LT(norm(lattice.nearestImage(moved)), 1e-7);
  }
}

/// Two atoms, the lower first, and the box vectors between the first's slot and the listed image of the second's.
using PairImage = std::array<int, 5>;

/// Every pair of the outer list, and whether it is marked as excluded.
std::multimap<PairImage, bool> listedPairs(const Slots& slots, const ListArrays& arrays) {
  const kernels::ListShape& shape = arrays.shape;
  const std::vector<int> atomOf = slots.atomOf.read();
  const auto tiles = arrays.tiles[Locality::kAll].read();
  const auto stages = arrays.stages.read();
  const auto exclusions = arrays.exclusionBits.read();
  std::multimap<PairImage, bool> pairs;
  for (int t = 0; t < arrays.tileCount; ++t) {
    for (int k = t % shape.tilesPerGroup == 0 ? 0 : kGroupSize; k < tiles[t].count; ++k) {
      const kernels::uint entry = stages[t * shape.stage + k];
      const int j = atomOf.at(entry & kernels::kSlotMask);
      const auto shift = [&](int d) { return static_cast<int>(entry >> (30 - 2 * d)); };
      for (int own = 0; own < std::min<int>(k, kGroupSize); ++own) {
        const int i = atomOf[t / shape.tilesPerGroup * kGroupSize + own];
        if (i < 0 || j < 0) continue;
        const bool excluded = k < tiles[t].specialEnd && (exclusions[t * shape.specials + k] >> own & 1) != 0;
        const PairImage forth{i, j, shift(0) & 3, shift(1) & 3, shift(2) & 3};
        const PairImage back{j, i, -shift(0) & 3, -shift(1) & 3, -shift(2) & 3};
        pairs.emplace(std::min(forth, back), excluded);
      }
    }
  }
  return pairs;
}

void checkOuterList(const System& system, const Slots& slots, const ListArrays& arrays, double radius) {
  std::set<std::pair<int, int>> exclusions;
  system.topology.forEachMolecule([&](const MoleculeType& type, int first) {
    for (int i = 0; i < type.atomCount(); ++i) {
      for (const int j : type.exclusions.of(i)) exclusions.emplace(first + i, first + j);
    }
  });
  const std::vector<kernels::int4> slotPositions = slots.positions.read();
  std::vector<Vector> x;
  for (const int slot : slots.slotOf.read()) x.push_back(lengthOf(slotPositions[slot], system.state.box));

  const std::multimap<PairImage, bool> listed = listedPairs(slots, arrays);
  const reference::Lattice lattice(system.state.box);
  int missing = 0, repeated = 0, wronglyMarked = 0, excludedPairs = 0;
  for (int i = 0; i < std::ssize(x); ++i) {
    for (int j = i + 1; j < std::ssize(x); ++j) {
      const Vector between = x[j] - x[i];
      // The search is in single precision, in boxes of up to 24 nm.
      lattice.forEachImage(between, radius - 1e-5, [&](const Vector& image) {
        const auto shift = [&](int d) {
          return static_cast<int>(std::lround(reference::dot(lattice.reciprocal()[d], image - between))) & 3;
        };
        const auto [first, end] = listed.equal_range({i, j, shift(0), shift(1), shift(2)});
        const bool excluded = exclusions.contains({i, j}) && norm(image) < norm(lattice.nearestImage(between)) + 1e-9;
        excludedPairs += excluded;
        missing += first == end;
        repeated += std::distance(first, end) > 1;
        wronglyMarked += first != end && first->second != excluded;
      });
    }
  }
  EXPECT_EQ(missing, 0);
  EXPECT_EQ(repeated, 0);
  EXPECT_EQ(wronglyMarked, 0);
  EXPECT_EQ(std::ranges::count_if(listed, [](const auto& pair) { return pair.second; }), excludedPairs);
}

TEST_P(Lists, OuterListHasEveryPairOnceWithItsExclusionBit) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    for (const System& system : boxes(seed)) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << system.topology.atomCount << " atoms in "
                                      << volume(system.state.box) << " nm^3");
      const double radius = 0.85 + 0.1 * static_cast<double>(seed);
      Atoms atoms(device(), system);
      ASSERT_NO_FATAL_FAILURE(checkSort(system, atoms.slots()));
      PairLists lists(device(), system.topology, atoms);
      lists.plan(radius, radius);
      // Each seed has more tiles to a group than the one before.
      for (std::uint64_t n = 1; n < seed; ++n) lists.grow(hugeStage());
      untilItFits(
          atoms.slots().status, [&] { lists.search(); }, [&](const auto& status) { return lists.grow(status); });
      EXPECT_GE(lists.arrays().shape.tilesPerGroup, seed);
      checkOuterList(system, atoms.slots(), lists.arrays(), radius);
    }
  }
}

TEST_P(Lists, SortTakesAtomsOnTheFacesOfTheBoxAndOnEachOther) {
  System system = nonbondedSystem({.waters = 0, .ionPairs = 60, .chains = 0});
  reference::Random random(1);
  for (AtomVector& position : system.state.positions) {
    const auto half = [&] { return random.integer(-1, 2) / 2.0; };
    position = reference::toFloat(reference::combine(system.state.box, {half(), half(), half()}));
  }
  Atoms atoms(device(), system);
  atoms.sort();
  ASSERT_NO_FATAL_FAILURE(checkSort(system, atoms.slots()));
  PairLists lists(device(), system.topology, atoms);
  lists.plan(1.5, 1.5);
  checkOuterList(system, atoms.slots(), lists.arrays(), 1.5);
}

/// Moves each atom by `distance` in a random direction, on the device and in the configuration.
void shake(Slots& slots, reference::Configuration& configuration, double distance, reference::Random& random) {
  const reference::Lattice lattice(configuration.box);
  std::vector<kernels::int4> positions = slots.positions.read();
  const std::vector<int> slotOf = slots.slotOf.read();
  for (std::size_t atom = 0; atom < slotOf.size(); ++atom) {
    const Vector move = distance * reference::unit(random.gaussian());
    const auto by = [&](int d) {
      return static_cast<int>(reference::dot(lattice.reciprocal()[d], move) * kFractionUnit);
    };
    kernels::int4& p = positions[slotOf[atom]];
    p = {kernels::wrappingAdd(p.x, by(0)), kernels::wrappingAdd(p.y, by(1)), kernels::wrappingAdd(p.z, by(2)), p.w};
    configuration.positions[atom] = lengthOf(p, configuration.box);
  }
  slots.positions.write(positions);
}

/// Compares the pair forces with the reference's while atoms move by half of each buffer. The system is given wide
/// buffers, and no repulsion to hide a missed pair behind.
void checkInnerList(Device& device, System system, std::uint64_t seed, double rounding) {
  system.parameters.pairList.driftTolerance = 1e-6;
  for (LennardJones& pair : system.topology.lennardJones) pair.c12 *= 1e-6;
  StageTimers timers(device, false);
  Atoms atoms(device, system);
  ForceField forces(device, atoms, system, false, timers);
  forces.keepOnly({.mesh = false});
  forces.plan(system.state, 300);
  if (seed % 2 == 0) forces.adapt(hugeStage());

  const RunParameters& parameters = system.parameters;
  reference::Configuration configuration(system);
  const auto compute = [&](bool search, bool prune) {
    const auto action = [&] {
      if (search) forces.search();
      forces.enqueue({.prune = prune, .newBox = true, .measure = true});
      atoms.saveForces();
      atoms.clearForces();
    };
    untilItFits(atoms.slots().status, action, [&](const auto& status) { return forces.adapt(status); });
    const reference::Result expected =
        parameters.electrostatics.method == CoulombMethod::kPme
            ? reference::lennardJones(configuration) + reference::ewaldShortRange(configuration)
            : reference::evaluate(configuration);
    return reference::relativeForceError(atoms.downloadForces(), expected);
  };
  EXPECT_LT(compute(true, true), kRounding.force);

  const double cutoff = std::max(parameters.electrostatics.cutoff, parameters.lennardJones.cutoff);
  const ListPlan plan = forces.listPlan();
  reference::Random random(seed);
  shake(atoms.slots(), configuration, (std::min(plan.innerRadius, plan.outerRadius) - cutoff) / 2, random);
  EXPECT_LT(compute(false, false), kRounding.force);
  shake(atoms.slots(), configuration, std::max(plan.outerRadius - plan.innerRadius, 0.0) / 2, random);
  EXPECT_LT(compute(false, true), rounding);
}

// With a plain cut-off, one missed pair is far beyond rounding.
TEST_P(Lists, InnerListHoldsWhileAtomsMoveWithinItsBuffer) {
  std::vector<System> systems = boxes(4);
  systems.pop_back();
  for (std::size_t n = 0; n < systems.size(); ++n) {
    SCOPED_TRACE(testing::Message() << "box " << n);
    for (LennardJones& pair : systems[n].topology.lennardJones) pair.c6 *= 1e-3;
    // Positions are rounded in proportion to a group's size, and some of the clump's groups span a box 8 times as long.
    checkInnerList(device(), systems[n], n, (n == 4 ? 8 : 1) * kRounding.force);
  }
}

// The split leaves much of the force at its cut-off. Without charges, a missed Lennard-Jones pair shows instead.
TEST_P(Lists, ChargesHaveShorterRadiiThanLennardJones) {
  System system = nonbondedSystem({.waters = 260, .boxLength = 2.8});
  system.parameters.electrostatics.cutoff = 0.6;
  system.parameters.electrostatics.ewaldTolerance = 0.1;
  checkInnerList(device(), system, 1, kRounding.force);
  system.parameters.electrostatics.dielectric = 0;
  for (LennardJones& pair : system.topology.lennardJones) pair.c6 *= 10;
  checkInnerList(device(), system, 2, kRounding.force);
}

}  // namespace
}  // namespace brisk::test
