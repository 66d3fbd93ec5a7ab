#pragma once

#include "engine/fixture.hpp"

namespace brisk::test {

/// To the bit.
inline void expectSameTrajectory(const Trajectory& shared, const Trajectory& alone) {
  ASSERT_EQ(shared.frames.size(), alone.frames.size());
  for (std::size_t n = 0; n < alone.frames.size(); ++n)
    ASSERT_TRUE(shared.frames[n].forces == alone.frames[n].forces) << n;
  EXPECT_TRUE(shared.last.positions == alone.last.positions && shared.last.velocities == alone.last.velocities);
  EXPECT_EQ(shared.last.box, alone.last.box);
  ASSERT_EQ(shared.energies.size(), alone.energies.size());
  for (std::size_t n = 0; n < alone.energies.size(); ++n) {
    const Observables &found = shared.energies[n], &expected = alone.energies[n];
    EXPECT_EQ(found.potential.total(), expected.potential.total());
    EXPECT_EQ(found.pressure, expected.pressure);
    EXPECT_EQ(found.derivatives.values, expected.derivatives.values);
    EXPECT_EQ(found.energyDifferences, expected.energyDifferences);
    for (std::size_t k = 0; k < expected.groupPairs.size(); ++k)
      EXPECT_EQ(found.groupPairs.at(k).pairCoulomb + found.groupPairs.at(k).coulomb,
                expected.groupPairs[k].pairCoulomb + expected.groupPairs[k].coulomb);
  }
}

}  // namespace brisk::test
