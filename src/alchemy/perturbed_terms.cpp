#include "alchemy/perturbed_terms.hpp"

#include <limits>
#include <numbers>

#include "alchemy/perturbed_pairs.hpp"
#include "bonded/restraints.hpp"
#include "model/perturbation.hpp"

namespace brisk {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): the formulas, components and sums.
using Values = TermParameters::Values;

/// How a term maps onto one of the kernel's formulas.
struct Rule {
  Term term;
  int formula;
  int angles = 0;  ///< How many of its first parameters are in degrees.
  int component = kBondedLambda;
};

constexpr std::array kRules{
    Rule{Term::kBond, kChangingBond},
    Rule{Term::kHarmonicPotential, kChangingBond},
    Rule{Term::kGromosBond, kChangingGromosBond},
    Rule{Term::kMorseBond, kChangingMorseBond},
    Rule{Term::kRestraintBond, kChangingRestraintBond, 0, kRestraintLambda},
    Rule{Term::kAngle, kChangingAngle, 1},
    Rule{Term::kUreyBradley, kChangingAngle, 1},
    Rule{Term::kGromosAngle, kChangingCosineAngle},
    Rule{Term::kLinearAngle, kChangingLinearAngle},
    Rule{Term::kProperDihedral, kChangingPeriodicDihedral, 1},
    Rule{Term::kPeriodicImproper, kChangingPeriodicDihedral, 1},
    Rule{Term::kRyckaertBellemans, kChangingCosinePowers},
    Rule{Term::kFourierDihedral, kChangingCosinePowers},
    Rule{Term::kImproperDihedral, kChangingHarmonicDihedral, 1},
    Rule{Term::kDihedralRestraint, kChangingHarmonicDihedral, 2, kRestraintLambda},
    Rule{Term::kAngleRestraint, kChangingAngleRestraint, 1, kRestraintLambda},
    Rule{Term::kAngleRestraintZ, kChangingAngleRestraintZ, 1, kRestraintLambda},
    Rule{Term::kPair, kChangingPair},
    Rule{Term::kNonbondedPair, kFixedPair},
};

/// Whether PerturbedTerms takes an interaction. atomAt(int) gives the Atom for an entry of `atoms`.
template <class AtomAt>
bool isTaken(const System& system, Term term, std::span<const int> atoms, int parameters, AtomAt atomAt) {
  const FreeEnergy& settings = system.parameters.freeEnergy;
  if (term == Term::kNonbondedPair || isPerturbed(settings, system.topology.termParameters[parameters])) return true;
  return term == Term::kPair && (isPerturbed(settings, atomAt(atoms[0])) || isPerturbed(settings, atomAt(atoms[1])));
}

/// If one position restraint depends on lambda, PerturbedTerms takes them all.
bool takesRestraints(const System& system) {
  const PressureCoupling& coupling = system.parameters.pressureCoupling;
  const auto moves = [](const auto& a, const auto& b) { return !b.empty() && a != b; };
  return perturbs(system, Term::kPositionRestraint) || moves(coupling.restraintCentres, coupling.restraintCentresB) ||
         std::ranges::any_of(system.topology.blocks, [&](const MoleculeBlock& block) {
           return moves(block.restraintPositions, block.restraintPositionsB);
         });
}

/// One state's parameters in the kernel's form. `charges` is the product of the first two atoms' in that state.
void convert(const System& system, const Rule& rule, Values p, double charges, float4* to) {
  const double coulombConstant = std::pow(chargeScale(system.parameters.electrostatics), 2);
  for (int k = 0; k < rule.angles; ++k) p.at(k) *= std::numbers::pi / 180;
  if (rule.term == Term::kImproperDihedral) p = {p[0], 0, p[1]};
  if (rule.term == Term::kPair) p = {coulombConstant * charges * system.topology.pairChargeScale, 6 * p[0], 12 * p[1]};
  if (rule.term == Term::kNonbondedPair) p = {coulombConstant * p[0] * p[1], 6 * p[2], 12 * p[3]};
  to[0] = vec4(p[0], p[1], p[2], p[3]);
  to[1] = vec4(p[4], p[5], 0, 0);
}

std::vector<PerturbedTerm> termsOf(const System& system) {
  const Topology& topology = system.topology;
  const auto atomAt = [&](int atom) -> const Atom& { return topology.atom(atom); };
  const auto energyGroupOf = [&](int atom) {
    return static_cast<short>(topology.hasEnergyGroups() ? topology.groups[GroupKind::kEnergy].of(atom) : -1);
  };
  std::vector<PerturbedTerm> terms;
  for (const Rule& rule : kRules) {
    topology.forEachInteraction(rule.term, [&](std::span<const int> atoms, int parameters) {
      if (!isTaken(system, rule.term, atoms, parameters, atomAt)) return;
      const bool shortRange = rule.term == Term::kNonbondedPair;
      PerturbedTerm term{};
      term.atoms = {atoms[0], atoms[1], atoms.size() > 2 ? atoms[2] : -1, atoms.size() > 3 ? atoms[3] : -1};
      term.formula = rule.formula;
      term.component = rule.component;
      term.energySum = static_cast<short>(shortRange ? kSumLennardJones : kSumListed + static_cast<int>(rule.term));
      term.coulombSum = shortRange ? kSumCoulomb : kSumPairCoulomb;
      term.firstGroup = energyGroupOf(atoms[0]);
      term.secondGroup = energyGroupOf(atoms[1]);
      const Atom &first = atomAt(atoms[0]), &second = atomAt(atoms[1]);
      convert(system, rule, topology.termParameters[parameters].a, first.charge * second.charge, term.a);
      convert(system, rule, topology.termParameters[parameters].b, first.chargeB * second.chargeB, term.b);
      terms.push_back(term);
    });
  }
  return terms;
}

std::vector<PerturbedRestraint> perturbedRestraintsOf(const System& system) {
  std::vector<PerturbedRestraint> restraints;
  if (!takesRestraints(system)) return restraints;
  const std::vector<Restraint> a = restraintsOf(system), b = restraintsOf(stateB(system));
  for (std::size_t n = 0; n < a.size(); ++n) {
    if (a[n].flat == 0) restraints.push_back({a[n], b[n]});
  }
  return restraints;
}

}  // namespace

bool canBePerturbed(Term term) {
  return term == Term::kPositionRestraint || term == Term::kConstraint || term == Term::kConstraintWithoutBond ||
         std::ranges::contains(kRules, term, &Rule::term);
}

System withoutPerturbedTerms(const System& system) {
  System rest{system.topology, system.parameters, {}};
  if (!system.parameters.freeEnergy.enabled) return rest;
  const bool restraints = takesRestraints(system);
  const auto thin = [&](Interactions& interactions, auto atomAt) {
    if (restraints) interactions[Term::kPositionRestraint] = {};
    for (const Rule& rule : kRules) {
      InteractionList& kept = interactions[rule.term];
      const InteractionList all = std::exchange(kept, {});
      for (std::size_t n = 0; n < all.size(); ++n) {
        const std::span<const int> atoms = all.atomsOf(n);
        if (isTaken(system, rule.term, atoms, all.parameters[n], atomAt)) continue;
        kept.parameters.push_back(all.parameters[n]);
        kept.atoms.insert(kept.atoms.end(), atoms.begin(), atoms.end());
      }
    }
  };
  for (MoleculeType& type : rest.topology.moleculeTypes) {
    thin(type.interactions, [&](int atom) -> const Atom& { return type.atoms[atom]; });
  }
  thin(rest.topology.intermolecular, [&](int atom) -> const Atom& { return system.topology.atom(atom); });
  return rest;
}

PerturbedTerms::PerturbedTerms(Device& device, LambdaState& state, const System& system)
    : device_(device),
      state_(state),
      core_(softeningOf(system.parameters)),
      restraints_(device, state.atoms, perturbedRestraintsOf(system), [](const auto& row) { return row.a.anchor.w; }) {
  const std::vector<PerturbedTerm> terms = termsOf(system);
  for (const PerturbedTerm& term : terms) state.atoms.tie(term.atoms.x, {term.atoms.y, term.atoms.z, term.atoms.w});
  terms_ = {device, state.atoms, terms, [](const auto& row) { return row.atoms.x; }};
  bare_.cutoffSquared = bare_.lennardJonesCutoffSquared = std::numeric_limits<float>::max();
}

void PerturbedTerms::enqueue() {
  state_.launch(perturbedTerms_, terms_.count(), bare_, core_, terms_.rows());
  state_.launch(perturbedRestraints_, restraints_.count(), restraints_.rows());
}

}  // namespace brisk
