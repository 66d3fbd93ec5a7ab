#pragma once

#include "mesh/mesh_forces.hpp"
#include "pairs/pair_forces.hpp"

namespace brisk {

/// The Coulomb forces of one plan, ready to run. Its kernels start to compile when it is made.
class MeshTrial {
 public:
  struct Result {
    std::vector<AtomVector> forces;
    std::vector<double> sums;
  };

  MeshTrial(Device& device, Atoms& atoms, const PairLists& lists, const System& system, const Matrix& box,
            const MeshPlan& plan);

  /// On the atoms as they now are. The lists must reach the split's cut-off.
  [[nodiscard]] Result run();

 private:
  Device& device_;
  Atoms& atoms_;
  MeshSources charges_;
  MeshForces mesh_;
  PairForces pairs_;
};

struct MeshErrors {
  double force = 0;     ///< RMS, kJ/mol/nm
  double energy = 0;    ///< kJ/mol per atom
  double pressure = 0;  ///< The worst diagonal element, bar.
};
[[nodiscard]] MeshErrors errorsOf(const MeshTrial::Result& found, const MeshTrial::Result& exact, const Matrix& box);

}  // namespace brisk
