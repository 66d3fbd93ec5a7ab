#include "engine/blow_up.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>

#include "model/residue_numbering.hpp"

namespace brisk {
namespace {

/// In nm. Two atoms that interact come no closer than kOverlap, and the device names any one atom of a constrained
/// unit, whose others are within kUnitRadius.
constexpr double kOverlap = 0.1, kUnitRadius = 0.2;
/// In kJ/mol: a repulsion that heat never overcomes. In nm/ps: over ten times the thermal speed of hydrogen.
constexpr double kClashEnergy = 1e3, kTooFast = 40;
/// In ps. An atom of mass 1 allows about this time step, and the step grows with the root of the mass.
constexpr double kLongestStepOfHydrogen = 0.003;

struct Contact {
  int atom = -1, other = -1;
  double distance = std::numeric_limits<double>::infinity();
};

/// Looks at the atoms of a state, pair by pair.
class Inspector {
 public:
  Inspector(const System& system, const State& state)
      : topology_(system.topology), state_(state), periodic_(system.parameters.periodicity != Periodicity::kNone) {}

  /// Right for pairs that are much closer than the box is wide.
  [[nodiscard]] double distance(int a, int b) const {
    Vector r{};
    for (int d = 0; d < 3; ++d) r[d] = state_.positions[a][d] - state_.positions[b][d];
    for (int d = 2; d >= 0 && periodic_; --d) {
      const double turns = std::round(r[d] / state_.box[d][d]);
      for (int e = 0; e <= d; ++e) r[e] -= turns * state_.box[d][e];
    }
    return std::hypot(r[0], r[1], r[2]);
  }

  [[nodiscard]] std::vector<int> around(int atom, double radius) const {
    std::vector<int> atoms;
    for (int other = 0; other < topology_.atomCount; ++other) {
      if (distance(atom, other) < radius) atoms.push_back(other);
    }
    return atoms;
  }

  /// The closest overlap of an atom or of those that may be constrained to it.
  [[nodiscard]] Contact overlapNear(int atom) const {
    constexpr double kReach = 0.7;
    const std::vector<int> others = around(atom, kReach);
    Contact closest;
    for (const int member : around(atom, kUnitRadius)) {
      for (const int other : others) consider(member, other, closest);
      if (closest.distance == 0) break;
    }
    return closest;
  }

  /// Sorts the atoms by small cells and compares neighbours in that order, which finds those that nearly coincide.
  [[nodiscard]] Contact overlapAnywhere() const {
    std::vector<int> order(topology_.atomCount);
    std::ranges::iota(order, 0);
    std::ranges::sort(order, {}, [&](int atom) {
      const auto [x, y, z] = state_.positions[atom];
      return std::array{std::floor(x / kOverlap), std::floor(y / kOverlap), double{z}};
    });
    Contact closest;
    for (std::size_t n = 1; n < order.size(); ++n) consider(order[n - 1], order[n], closest);
    return closest;
  }

 private:
  [[nodiscard]] bool excludes(int a, int b) const {
    const AtomLocation place = topology_.locate(a);
    const std::span<const int> excluded = topology_.typeOf(topology_.blocks[place.block]).exclusions.of(place.atom);
    return a == b || std::ranges::contains(excluded, b - a + place.atom);
  }

  void consider(int a, int b, Contact& closest) const {
    const double r = distance(a, b);
    if (r >= closest.distance || excludes(a, b)) return;
    const double repulsion = topology_.pair(topology_.atom(a).type, topology_.atom(b).type).c12 / std::pow(r, 12);
    if (r < kOverlap || repulsion > kClashEnergy) closest = {std::min(a, b), std::max(a, b), r};
  }

  const Topology& topology_;
  const State& state_;
  bool periodic_;
};

std::string describe(const Topology& topology, const Contact& contact) {
  return std::format("{} and {} are only {:.3f} nm apart", describeAtom(topology, contact.atom),
                     describeAtom(topology, contact.other), contact.distance);
}

/// The tests go from causes that are certain to those that may be effects.
std::string likelyCause(const System& system, const State& sound, int atom) {
  const Topology& topology = system.topology;
  const Inspector atStart(system, system.state), atEnd(system, sound);
  if (const Contact contact = atStart.overlapNear(atom); contact.atom >= 0) {
    return std::format("in the starting structure, {}. Minimise the energy first.", describe(topology, contact));
  }
  double lightest = std::numeric_limits<double>::infinity();
  for (const int member : atEnd.around(atom, kUnitRadius)) {
    const AtomVector v = system.state.velocities.empty() ? AtomVector{} : system.state.velocities[member];
    const double speed = std::hypot(double{v[0]}, double{v[1]}, double{v[2]}), mass = topology.atom(member).mass;
    if (mass <= 0) continue;
    lightest = std::min(lightest, mass);
    if (speed > kTooFast) {
      return std::format("{} starts at {:.3g} nm/ps. Generate new velocities.", describeAtom(topology, member), speed);
    }
  }
  if (const double step = system.parameters.timeStep; step > kLongestStepOfHydrogen * std::sqrt(lightest)) {
    return std::format("the time step of {:g} fs is too long for atoms of mass {:.3g}. Shorten it.",
                       static_cast<float>(1000 * step), lightest);
  }
  if (const Contact contact = atEnd.overlapNear(atom); contact.atom >= 0) {
    return std::format("{}. Check their charges, Lennard-Jones parameters and exclusions, and equilibrate more gently.",
                       describe(topology, contact));
  }
  return "strain or wrong parameters near that atom. Check its bonds, constraints and restraints, minimise further, "
         "and "
         "equilibrate with a shorter time step.";
}

std::string explain(const System& system, const State& sound, const Failure& failure) {
  if (failure.kind == Failure::Kind::kBox) {
    return "the barostat would collapse the box or scale it by over a fifth.\nLikely cause: the pressure is far from "
           "ref-p, or tau-p is too short for the compressibility. Equilibrate at constant volume first.";
  }
  const int atom = failure.atom >= 0 ? failure.atom : Inspector(system, sound).overlapAnywhere().atom;
  if (atom < 0)
    return "a force is not finite.\nLikely cause: a bonded term with wrong parameters or a singular geometry.";
  const std::string name = describeAtom(system.topology, atom);
  return std::format("{}.\nLikely cause: {}",
                     failure.kind == Failure::Kind::kForce ? std::format("the force near {} is not finite", name)
                                                           : name + " moved too far to go on",
                     likelyCause(system, sound, atom));
}

}  // namespace

BlowUp::BlowUp(const System& system, State sound, const Failure& failure)
    : Error("The system is unstable. At step {}, {}", sound.step, explain(system, sound, failure)),
      sound_(std::move(sound)) {}

std::string explainFailedStart(const System& system, int atom) {
  return std::format("The starting structure cannot be made to satisfy the constraints around {}.\nLikely cause: {}",
                     describeAtom(system.topology, atom), likelyCause(system, system.state, atom));
}

std::string describeAtom(const Topology& topology, int atom) {
  ResidueNumbering numbering(topology);
  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    if (firstAtom <= atom) numbering.startMolecule(type);
  });
  const MoleculeType& type = topology.typeOf(topology.blocks[topology.locate(atom).block]);
  const Atom& found = topology.atom(atom);
  return std::format("atom {} ({} of residue {} {} in {})", atom + 1, found.name, type.residues[found.residue].name,
                     numbering.numberOf(type, found), type.name);
}

std::string describeOverlap(const System& system, const State& state) {
  const Contact contact = Inspector(system, state).overlapAnywhere();
  return contact.atom < 0 ? "" : describe(system.topology, contact);
}

}  // namespace brisk
