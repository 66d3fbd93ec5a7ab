#pragma once

#include <random>
#include <vector>

#include "model/topology.hpp"

// The kinds of molecule in a random system. The functions that make a type add its parameters to the topology.

namespace brisk::reference {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(engine_); }
  int integer(int first, int last) { return std::uniform_int_distribution(first, last)(engine_); }
  Vector gaussian() { return {normal_(engine_), normal_(engine_), normal_(engine_)}; }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

/// Rows of the Lennard-Jones matrix.
enum AtomType { kWaterOxygen, kWaterHydrogen, kCation, kAnion, kCarbon, kChainHydrogen, kAtomTypeCount };

/// The positions of a molecule's atoms.
using Shape = std::vector<Vector>;

[[nodiscard]] MoleculeType makeIon(AtomType type);

[[nodiscard]] MoleculeType makeWater(Topology& topology);
[[nodiscard]] Shape waterShape();

/// CH3-CH2-CH-C-CH-CH3, with random parameters. The topology must have its Lennard-Jones matrix already.
[[nodiscard]] MoleculeType makeChain(Topology& topology, bool constrainHydrogens, Random& random);
/// A random, roughly extended conformation.
[[nodiscard]] Shape chainShape(Random& random);

}  // namespace brisk::reference
