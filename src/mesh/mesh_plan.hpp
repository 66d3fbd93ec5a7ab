#pragma once

#include <array>
#include <string>

#include "pairs/pair_lists.hpp"
#include "physics/split.hpp"

namespace brisk {

struct MeshGrid {
  /// How the influence function undoes the splines: to interpolate exactly at the mesh points, as smooth PME does,
  /// or to minimise the error from aliasing, as P3M does.
  enum class Influence { kInterpolating, kOptimal };

  std::array<int, 3> size{};
  int order = 4;
  Influence influence = Influence::kInterpolating;
};

/// The PME of the charges.
struct MeshPlan {
  Split split;
  MeshGrid grid;
  /// RMS force errors on the system, in kJ/mol/nm, of this plan and of the input's own. 0 if not measured.
  double error = 0;
  double allowedError = 0;

  [[nodiscard]] std::string describe() const;
};

/// A plan and the box that it was made for. Other boxes get its split and its mesh spacing.
struct KeptSplit {
  MeshPlan plan;
  Matrix box;

  [[nodiscard]] MeshPlan planFor(const DeviceInfo& device, const Matrix& other) const;
};

/// The least size from this one on that has no prime factor above 7.
[[nodiscard]] int sizeForFft(int size);

/// The PME that the input file asks for.
[[nodiscard]] MeshPlan givenMeshPlan(const RunParameters& parameters);

/// Starts to compile the kernels that chooseMeshPlan will run, and those of its most likely choice.
void anticipateMeshPlan(Device& device, Atoms& atoms, PairLists& lists, const System& system, const Matrix& box);

/// The cheapest polynomial split and mesh whose errors, measured on the atoms as they now are against converged
/// Ewald sums, are no larger than those of the given plan. If there is none, that plan. The split may end before
/// the input's cut-off. The lists need a new plan afterwards.
[[nodiscard]] MeshPlan chooseMeshPlan(Device& device, Atoms& atoms, PairLists& lists, const System& system,
                                      const Matrix& box);

}  // namespace brisk
