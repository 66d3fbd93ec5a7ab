#include "engine/support.hpp"

#include <cmath>
#include <format>

#include "alchemy/perturbed_terms.hpp"
#include "applied/field_forces.hpp"
#include "applied/pull_forces.hpp"
#include "bonded/bonded_terms.hpp"
#include "model/error.hpp"
#include "model/perturbation.hpp"
#include "model/schedule.hpp"
#include "model/text.hpp"
#include "motion/constraint_graph.hpp"
#include "pairs/list_layout.h"
#include "physics/spline.h"

namespace brisk {
namespace {

/// Slots outnumber atoms, and a stage entry has 26 bits for one.
constexpr int kMostAtoms = 50'000'000;
constexpr int kMostTypes = 4096;
constexpr int kMostChainLinks = 100;
constexpr double kMostMeshPoints = 1e9;

class Refusals {
 public:
  void add(bool unsupported, std::string_view what) {
    if (unsupported) names_.emplace_back(what);
  }
  template <class Choice>
  void allow(std::string_view option, Choice choice, std::initializer_list<Choice> supported) {
    add(!std::ranges::contains(supported, choice), std::format("{} = {}", option, name(choice)));
  }
  void raise() const {
    if (!names_.empty()) throw Error("Brisk cannot run this input. It does not support:\n  {}", joined(names_, "\n  "));
  }

 private:
  std::vector<std::string> names_;
};

void checkForces(const RunParameters& p, Refusals& refusals) {
  const Electrostatics& coulomb = p.electrostatics;
  refusals.allow("pbc", p.periodicity, {Periodicity::kXyz});
  refusals.allow("coulombtype", coulomb.method,
                 {CoulombMethod::kCutoff, CoulombMethod::kReactionField, CoulombMethod::kPme});
  refusals.allow("coulomb-modifier", coulomb.modifier, {Modifier::kNone, Modifier::kPotentialShift});
  if (p.lennardJones.hasMesh()) {
    refusals.allow("LJ-PME with vdw-modifier", p.lennardJones.modifier, {Modifier::kNone, Modifier::kPotentialShift});
    refusals.add(p.lennardJones.ewaldTolerance < 1e-7, "ewald-rtol-lj below 1e-7");
  }
  refusals.add(p.lennardJones.cutoff > coulomb.cutoff, "rvdw longer than rcoulomb");
  if (coulomb.method == CoulombMethod::kPme) {
    refusals.add(coulomb.ewaldTolerance < 1e-9 || coulomb.ewaldTolerance > 0.1, "ewald-rtol outside 1e-9 to 0.1");
  }
  if (coulomb.method == CoulombMethod::kPme || p.lennardJones.hasMesh()) {
    const auto [x, y, z] = p.mesh.size;
    refusals.add(p.mesh.order < kernels::kLeastOrder || p.mesh.order > kernels::kMostOrder,
                 std::format("pme-order = {}", p.mesh.order));
    refusals.add(std::min({x, y, z}) < p.mesh.order || 1.0 * x * y * z > kMostMeshPoints,
                 std::format("a PME mesh of {} x {} x {}", x, y, z));
  }
}

void checkPulling(const Pulling& pulling, Refusals& refusals) {
  if (pulling.coordinates.empty()) return;
  for (std::size_t n = 0; n < pulling.coordinates.size(); ++n) {
    const PullCoordinate& coordinate = pulling.coordinates[n];
    refusals.add(!isSupported(coordinate.potential),
                 std::format("pull-coord{}-type = {}", n + 1, name(coordinate.potential)));
    refusals.add(!isSupported(coordinate.geometry),
                 std::format("pull-coord{}-geometry = {}", n + 1, name(coordinate.geometry)));
  }
  for (std::size_t g = 0; g < pulling.groups.size(); ++g) {
    const PullGroup& group = pulling.groups[g];
    refusals.add(group.atoms.size() > 1 && group.referenceAtom < 0, std::format("pull-group{}-pbcatom = -1", g));
  }
  refusals.add(pulling.averagePositions, "pull-xout-average");
  refusals.add(pulling.averageForces, "pull-fout-average");
}

void checkMotion(const RunParameters& p, Refusals& refusals) {
  refusals.allow("integrator", p.integrator,
                 {Integrator::kLeapFrog, Integrator::kStochastic, Integrator::kVelocityVerlet,
                  Integrator::kSteepestDescent, Integrator::kConjugateGradient, Integrator::kLbfgs});
  if (p.minimises() || p.reruns) return;
  refusals.allow("tcoupl", p.temperatureCoupling.thermostat,
                 {Thermostat::kNone, Thermostat::kVelocityRescale, Thermostat::kBerendsen, Thermostat::kNoseHoover});
  const Barostat barostat = p.pressureCoupling.barostat;
  refusals.allow("pcoupl", barostat,
                 {Barostat::kNone, Barostat::kCellRescale, Barostat::kBerendsen, Barostat::kParrinelloRahman});
  refusals.add(barostat == Barostat::kCellRescale && p.pressureCoupling.geometry == PressureGeometry::kAnisotropic,
               "pcoupltype = anisotropic with pcoupl = C-rescale");
  refusals.add(p.chainLinks() > kMostChainLinks, std::format("nh-chain-length above {}", kMostChainLinks));
  refusals.allow("comm-mode", p.motionRemoval.mode,
                 {MotionRemovalMode::kNone, MotionRemovalMode::kLinear, MotionRemovalMode::kAngular});
}

void checkDistanceRestraints(const System& system, Refusals& refusals) {
  if (system.topology.interactionCount(Term::kDistanceRestraint) == 0) return;
  const DistanceRestraints& settings = system.parameters.distanceRestraints;
  refusals.add(settings.mode == DistanceRestraintMode::kEnsemble, "disre = ensemble");
  refusals.add(settings.averagingTime != 0 && !system.parameters.minimises(), "disre-tau");
}

bool hasFlexibleConstraints(const Topology& topology) {
  bool found = false;
  for (const Term term : {Term::kConstraint, Term::kConstraintWithoutBond}) {
    topology.forEachInteraction(term, [&](std::span<const int>, int parameters) {
      found = found || topology.termParameters[parameters].a[0] == 0;
    });
  }
  return found;
}

void checkLambdas(const RunParameters& p, Refusals& refusals) {
  const FreeEnergy& settings = p.freeEnergy;
  const auto isOutside = [](double lambda) { return !(lambda >= 0 && lambda <= 1); };
  const auto hasOutside = [&](const Lambdas& state) { return std::ranges::any_of(state.values, isOutside); };
  refusals.add(settings.initialLambda > 1 || std::ranges::any_of(settings.states, hasOutside),
               "a lambda outside 0 to 1");
  // Slow growth that passes between states, or downwards, stops at the end by definition.
  constexpr double kRoundedEnd = 1.001;
  refusals.add(
      settings.grows() && settings.states.empty() && progressAt(settings, Schedule(p).lastStep()) > kRoundedEnd,
      "a delta-lambda that takes lambda beyond 1");
  refusals.add(settings.grows() && p.minimises(), "delta-lambda with a minimiser");
  refusals.add(foreignStates(settings).size() > kernels::kMostForeignStates,
               std::format("more than {} foreign lambda states", int{kernels::kMostForeignStates}));
  refusals.add(!settings.separateFile && settings.histogramSize > 0, "dh-hist-size");
}

void checkFreeEnergy(const System& system, Refusals& refusals) {
  const RunParameters& p = system.parameters;
  if (!p.freeEnergy.enabled) return;
  checkLambdas(p, refusals);
  refusals.add(p.lennardJones.hasMesh() && hasPerturbedAtoms(system), "LJ-PME with perturbed atoms");
  refusals.add(FieldForces::areNeeded(p) && perturbs(system, &Atom::charge, &Atom::chargeB),
               "perturbed charges with an electric field or a dipole correction");
  for (const Term term : allOf<Term>()) {
    refusals.add(!canBePerturbed(term) && perturbs(system, term), std::format("perturbed {}", info(term).name));
  }
  refusals.add(p.reruns && (perturbs(system, &Atom::mass, &Atom::massB) || perturbsConstraints(system)),
               "a rerun with perturbed masses or constraints");
  if (!p.freeEnergy.grows()) return;
  const auto changesMass = [&](int atom) {
    return system.topology.atom(atom).mass != system.topology.atom(atom).massB;
  };
  const auto changesWeights = [&](const PullGroup& group) { return std::ranges::any_of(group.atoms, changesMass); };
  const auto stiffens = [](const PullCoordinate& pull) { return pull.forceConstantB != pull.forceConstant; };
  refusals.add(std::ranges::any_of(p.pulling.groups, changesWeights),
               "delta-lambda with perturbed masses in a pull group");
  refusals.add(std::ranges::any_of(p.pulling.coordinates, stiffens), "delta-lambda with pull-coord-kB");
}

void checkTopology(const Topology& topology, bool freeEnergy, Refusals& refusals) {
  refusals.add(topology.atomCount == 0, "a system without atoms");
  refusals.add(topology.atomCount > kMostAtoms, std::format("more than {} atoms", kMostAtoms));
  refusals.add(topology.typeCount > kMostTypes, std::format("more than {} atom types", kMostTypes));
  refusals.add(topology.groups[GroupKind::kEnergy].count() > kernels::kMostEnergyGroups,
               std::format("more than {} energy groups", int{kernels::kMostEnergyGroups}));
  refusals.add(hasFlexibleConstraints(topology), "flexible constraints, of length 0");
  for (const Term term : allOf<Term>()) {
    const bool supported = isConstraint(term) || isVirtualSite(term) || isSupportedBondedTerm(term) ||
                           (freeEnergy && canBePerturbed(term));
    refusals.add(!supported && topology.interactionCount(term) > 0, info(term).name);
  }
  for (int index = 0; index < std::ssize(topology.moleculeTypes); ++index) {
    if (!std::ranges::contains(topology.blocks, index, &MoleculeBlock::type)) continue;
    const MoleculeType& type = topology.moleculeTypes[index];
    refusals.add(std::ranges::any_of(type.atoms, [](const Atom& atom) { return atom.kind == ParticleKind::kShell; }),
                 std::format("shell particles, in molecule {}", type.name));
  }
}

}  // namespace

void requireSupported(const System& system) {
  Refusals refusals;
  for (const std::string& feature : system.parameters.otherFeatures) refusals.add(true, feature);
  checkForces(system.parameters, refusals);
  checkPulling(system.parameters.pulling, refusals);
  checkMotion(system.parameters, refusals);
  checkTopology(system.topology, system.parameters.freeEnergy.enabled, refusals);
  checkFreeEnergy(system, refusals);
  checkDistanceRestraints(system, refusals);
  refusals.add(system.state.positions.empty(), "an input without coordinates");
  refusals.raise();
  requireRoomForCutoff(system.parameters, system.state.box);
}

void requireRoomForCutoff(const RunParameters& parameters, const Matrix& box) {
  const auto length = [&](int d) { return std::hypot(box.at(d)[0], box.at(d)[1], box.at(d)[2]); };
  const double cutoff = parameters.electrostatics.cutoff;
  const double longest =
      std::min({length(0) / 2, length(1) / 2, length(2) / 2, box[1][1] - std::abs(box[2][1]), box[2][2]});
  if (!(cutoff < longest)) {
    throw Error("The box ({:.3f} x {:.3f} x {:.3f} nm) is too small for the cut-off of {:.3f} nm.", box[0][0],
                box[1][1], box[2][2], cutoff);
  }
  // A box is folded back from a half, unless position restraints follow it. The lists reach only so many images.
  constexpr double kMostShear = 0.75;
  if (std::max(std::abs(box[1][0]), std::abs(box[2][0])) > kMostShear * box[0][0] ||
      std::abs(box[2][1]) > kMostShear * box[1][1]) {
    throw Error("The box is sheared by more than {} of its side. A liquid needs a shear compressibility of 0.",
                kMostShear);
  }
}

}  // namespace brisk
