// Runs over the ranks of a real launcher, for .ci/check-ranks.

#include <gtest/gtest.h>

#include <set>

#include "domain/domains.hpp"
#include "engine/same_trajectory.hpp"
#include "formats/periodic_images.hpp"
#include "formats/tpr.hpp"
#include "ranks/launch.hpp"

namespace brisk::test {
namespace {

template <class T, class Change>
void appendChangedCopy(std::vector<T>& values, Change change) {
  const std::vector<T> first = values;
  for (const T& value : first) values.push_back(change(value));
}

/// Puts a copy of the system beside it, along a box vector. Pulling and intermolecular terms stay with the first.
void doubleAlong(System& system, int axis) {
  Topology& topology = system.topology;
  RunParameters& parameters = system.parameters;
  const Vector edge = system.state.box[axis];
  const auto shifted = [&](AtomVector r) {
    for (int k = 0; k < 3; ++k) r[k] += static_cast<float>(edge[k]);
    return r;
  };
  appendChangedCopy(system.state.positions, shifted);
  appendChangedCopy(system.state.velocities, std::identity());
  for (AtomGroups& groups : topology.groups.values) appendChangedCopy(groups.indices, std::identity());

  PressureCoupling& coupling = parameters.pressureCoupling;
  const bool areFractions = coupling.referenceScaling == ReferenceScaling::kAll;
  const auto placeReferences = [&](MoleculeBlock& block, bool isCopy) {
    for (auto* references : {&block.restraintPositions, &block.restraintPositionsB}) {
      for (AtomVector& r : *references) {
        if (areFractions) r[axis] = (r[axis] + (isCopy ? 1.0F : 0.0F)) / 2;
        if (!areFractions && isCopy) r = shifted(r);
      }
    }
  };
  const std::size_t blocks = topology.blocks.size();
  appendChangedCopy(topology.blocks, [&](MoleculeBlock block) {
    block.firstAtom += topology.atomCount;
    return block;
  });
  for (std::size_t n = 0; n < 2 * blocks; ++n) placeReferences(topology.blocks[n], n >= blocks);
  for (auto* centres : {&coupling.restraintCentres, &coupling.restraintCentresB}) {
    for (Vector& centre : *centres) centre[axis] /= 2;
  }

  topology.atomCount *= 2;
  system.state.box[axis] = 2 * edge;
  parameters.mesh.size[axis] *= 2;
  for (auto& group : parameters.temperatureCoupling.groups) group.degreesOfFreedom *= 2;
}

/// Four times as large, so that it splits 8 ways. A periodic molecule cannot be copied like this.
System tiled(System system) {
  if (system.parameters.periodicMolecules) return system;
  makeMoleculesWhole(system.state, system.topology, system.parameters.periodicity);
  for (const int axis : {0, 1}) doubleAlong(system, axis);
  return system;
}

class Launched : public BackendTest {};
ON_EVERY_BACKEND(Launched);

TEST_P(Launched, TiledInputsHaveTheBitsOfOneRank) {
  const char* folder = std::getenv("BRISK_TEST_INPUTS");
  if (folder == nullptr || launchedPlace().count == 1) GTEST_SKIP() << "It needs mpirun, and BRISK_TEST_INPUTS.";
  Ranks& job = launchedRanks();
  const std::filesystem::directory_iterator entries(folder);
  for (const std::filesystem::path& input : std::set<std::filesystem::path>(begin(entries), end(entries))) {
    System system = tiled(readTpr(input));
    if (system.parameters.minimises()) continue;
    system.parameters.stepCount = system.parameters.output.forces = 20;
    system.parameters.pulling.positionInterval = system.parameters.pulling.forceInterval = 0;
    SCOPED_TRACE(input.filename());
    Trajectory alone;
    job.together([&](Ranks& all) { alone = all.rank() == 0 ? run(system) : Trajectory(); });
    for (const int wanted : {2, 3, 4, 8}) {
      SCOPED_TRACE(wanted);
      const int count = domainsFor(system, wanted);
      EXPECT_TRUE(count == wanted || system.parameters.periodicMolecules);
      job.together([&](Ranks& all) {
        const std::unique_ptr<Ranks> ranks = all.split(all.rank() < count && count <= all.count() ? 0 : -1);
        if (!ranks) return;
        const Trajectory shared = run(system, {.ranks = ranks.get()});
        if (ranks->rank() == 0) expectSameTrajectory(shared, alone);
      });
    }
  }
}

}  // namespace
}  // namespace brisk::test
