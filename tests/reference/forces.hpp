#pragma once

#include <functional>
#include <vector>

#include "model/observables.hpp"
#include "model/system.hpp"

// Energies, forces and virials in double precision, by the plainest method there is. Nothing here shares code with the
// engine. The dispersion correction stands apart, and constraints exert no force.

namespace brisk::reference {

/// 1 / (4 pi epsilon_0), in kJ/mol nm / e^2.
inline constexpr double kCoulombConstant = 138.93545764438198;

/// A system with its positions and box in double precision, so that a test can displace or strain them finely.
/// Atoms may be in any periodic image. The system must outlive this.
struct Configuration {
  Configuration(const System& system) : Configuration(system, system.state) {}
  Configuration(const System& system, const State& state);

  const Topology& topology;
  const RunParameters& parameters;
  Matrix box;
  std::vector<Vector> positions;
};

struct Result {
  explicit Result(std::size_t atomCount) : forces(atomCount) {}

  /// Adds a force and its virial. Positions may count from any origin that all atoms of an interaction share.
  void addForce(int atom, const Vector& position, const Vector& force);

  PotentialEnergy energy;
  std::vector<Vector> forces;
  Matrix virial{};  ///< -(sum of r F) / 2, which is half the derivative of the energy by the strain.
};

[[nodiscard]] Result operator+(Result sum, const Result& other);

/// Everything: lennardJones + coulomb + listed.
[[nodiscard]] Result evaluate(const Configuration& configuration);

/// A potential and its derivative by the distance.
struct Radial {
  double energy = 0;
  double slope = 0;
};

/// With the settings' modifier, within the cut-off.
[[nodiscard]] Radial lennardJonesPair(const LennardJonesSettings& settings, const LennardJones& pair, double r);
[[nodiscard]] Result lennardJones(const Configuration& configuration);

/// What the system's dispersion correction adds to the energy and to each diagonal element of the virial.
struct Tail {
  double energy = 0;
  double virial = 0;
};
[[nodiscard]] Tail dispersionTail(const System& system);

/// By the system's method: a plain cut-off, a reaction field, or for mesh methods the converged Ewald sum. Of that sum,
/// only the total of the two Coulomb energies has a meaning.
[[nodiscard]] Result coulomb(const Configuration& configuration);

/// The two halves of the system's own Ewald split, at erfc(beta cutoff) = ewald-rtol. The first ends at the cut-off, is
/// shifted, and has the exclusion and self terms. The second is converged, and has the net-charge term.
[[nodiscard]] Result ewaldShortRange(const Configuration& configuration);
[[nodiscard]] Result ewaldReciprocal(const Configuration& configuration);

/// The converged Ewald sum less its pairs, for a split whose mesh carries this potential within the cut-off and all of
/// 1/r beyond it.
[[nodiscard]] Result meshShare(const Configuration& configuration,
                               const std::function<Radial(double r)>& meshPotential);

/// Bonds, angles and dihedrals that are neither tabulated nor mapped, their restraints, and 1-4 pairs.
/// Throws on any other term that has an energy.
[[nodiscard]] Result listed(const Configuration& configuration);

/// The RMS difference between the forces and the reference's, over the RMS of the reference's.
[[nodiscard]] double relativeForceError(const std::vector<AtomVector>& forces, const Result& reference);

}  // namespace brisk::reference
