#include "bonded/bonded_terms.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "atoms/atoms.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

using Values = TermParameters::Values;
using Numbers = std::vector<double>;

constexpr double kDegree = std::numbers::pi / 180;
/// In nm. A longer bond is a restraint, whose nearest periodic image may take a search.
constexpr double kLongestPlainBond = 1.5;
constexpr double kEndless = 1e9;
static_assert(static_cast<int>(Term::kConstraint) <= kernels::kSumGroups - kernels::kSumListed);

/// What a conversion may need besides the parameters.
struct Context {
  double charges;          ///< The product of the charges of the first two atoms.
  double coulombConstant;  ///< Over the dielectric constant.
  const Topology* topology;
};

Numbers periodicSeries(const Values& p, const Context& /*context*/) {
  constexpr int kMostMultiplicity = 64;
  const double phase = std::copysign(1.0, p[2]) * p[0] * kDegree;
  if (std::abs(p[2]) > kMostMultiplicity) throw Error("A dihedral has a multiplicity above {}.", kMostMultiplicity);
  const auto n = static_cast<std::size_t>(std::abs(p[2]));
  Numbers series(2 * n + 2);
  series[0] = p[1];
  series[2 * n] += p[1] * std::cos(phase);
  if (n > 0) series[2 * n + 1] = p[1] * std::sin(phase);
  return series;
}

/// The powers of cos(phi - 180) as multiple angles.
Numbers cosinePowerSeries(const Values& c, const Context& /*context*/) {
  return {c[0] + c[2] / 2 + 3 * c[4] / 8,
          0,
          -(c[1] + 3 * c[3] / 4 + 5 * c[5] / 8),
          0,
          (c[2] + c[4]) / 2,
          0,
          -(c[3] / 4 + 5 * c[5] / 16),
          0,
          c[4] / 8,
          0,
          -c[5] / 16,
          0};
}

template <int Count>
Numbers leading(const Values& p, const Context& /*context*/) {
  return {p.begin(), p.begin() + Count};
}

/// The same, with the first from degrees to radians.
template <int Count>
Numbers angleFirst(const Values& p, const Context& context) {
  Numbers numbers = leading<Count>(p, context);
  numbers[0] *= kDegree;
  return numbers;
}

Numbers restricted(const Values& p, const Context& /*context*/) { return {std::cos(p[0] * kDegree), p[1], 1}; }

/// The grid as one of its two dihedrals sees it.
template <bool Front>
Numbers correctionGrid(const Values& p, const Context& context) {
  const CmapGrid& grid = context.topology->cmapGrids.at(static_cast<std::size_t>(p[0]));
  const double cell = 360.0 / grid.size;
  Numbers numbers{static_cast<double>(grid.size), 0, 0, 0};
  for (int own = 0; own < grid.size; ++own) {
    for (int other = 0; other < grid.size; ++other) {
      const CmapGrid::Point& point = grid.points[Front ? own * grid.size + other : other * grid.size + own];
      numbers.insert(numbers.end(), {point.energy, cell * (Front ? point.byPhi : point.byPsi),
                                     cell * (Front ? point.byPsi : point.byPhi), cell * cell * point.byPhiAndPsi});
    }
  }
  return numbers;
}

/// How a term maps onto one of the kernel's formulas.
struct Rule {
  Term term;
  int formula;
  Numbers (*convert)(const Values&, const Context&);
  Term energy = term;  ///< What it counts towards.
};

/// The slowest come first, so that they start first.
constexpr std::array kRules{
    Rule{Term::kCmap, kernels::kMapFront, correctionGrid<true>},
    Rule{Term::kBendingTorsion, kernels::kBendingTorsion,
         [](const Values& p, const Context&) { return Numbers{p[0], p[1], 0, 0, p[2], p[3], p[4], p[5]}; }},
    Rule{Term::kRestrictedDihedral, kernels::kRestrictedDihedral, restricted},
    Rule{Term::kAngleRestraint, kernels::kAngleRestraint, angleFirst<3>},
    Rule{Term::kAngleRestraintZ, kernels::kAngleRestraintZ, angleFirst<3>},
    Rule{Term::kQuarticAngle, kernels::kQuarticAngle,
         [](const Values& p, const Context&) { return Numbers{p[0] * kDegree, p[1], 0, 0, p[2], p[3], p[4], p[5]}; }},
    Rule{Term::kBondAngleCross, kernels::kBondAngleCross, leading<4>},
    Rule{Term::kBondBondCross, kernels::kBondBondCross, leading<3>},
    Rule{Term::kLinearAngle, kernels::kLinearAngle, leading<2>},
    Rule{Term::kMorseBond, kernels::kMorseBond, leading<3>},
    Rule{Term::kCubicBond, kernels::kCubicBond, leading<3>},
    Rule{Term::kFeneBond, kernels::kFeneBond, leading<2>},
    Rule{Term::kRestraintBond, kernels::kRestraintBond, leading<4>},
    Rule{Term::kBond, kernels::kHarmonicBond, leading<2>},
    Rule{Term::kHarmonicPotential, kernels::kHarmonicBond, leading<2>},
    Rule{Term::kGromosBond, kernels::kGromosBond, leading<2>},
    Rule{Term::kAngle, kernels::kHarmonicAngle, angleFirst<2>},
    Rule{Term::kUreyBradley, kernels::kHarmonicAngle, angleFirst<4>},
    Rule{Term::kGromosAngle, kernels::kCosineAngle, leading<2>},
    Rule{Term::kRestrictedAngle, kernels::kCosineAngle, restricted},
    Rule{Term::kProperDihedral, kernels::kFourierDihedral, periodicSeries},
    Rule{Term::kPeriodicImproper, kernels::kFourierDihedral, periodicSeries},
    Rule{Term::kRyckaertBellemans, kernels::kFourierDihedral, cosinePowerSeries},
    Rule{Term::kFourierDihedral, kernels::kFourierDihedral, cosinePowerSeries},
    Rule{Term::kImproperDihedral, kernels::kHarmonicDihedral,
         [](const Values& p, const Context&) {
           return Numbers{std::cos(p[0] * kDegree), std::sin(p[0] * kDegree), p[1]};
         }},
    Rule{Term::kDihedralRestraint, kernels::kHarmonicDihedral,
         [](const Values& p, const Context&) {
           return Numbers{std::cos(p[0] * kDegree), std::sin(p[0] * kDegree), p[2], p[1] * kDegree};
         }},
    Rule{Term::kPair, kernels::kListedPair,
         [](const Values& p, const Context& c) {
           return Numbers{p[0], p[1], c.coulombConstant * c.charges * c.topology->pairChargeScale};
         }},
    Rule{Term::kChargedPair, kernels::kListedPair,
         [](const Values& p, const Context& c) { return Numbers{p[3], p[4], c.coulombConstant * p[0] * p[1] * p[2]}; },
         Term::kPair},
};

/// Converts lists of interactions, storing equal parameters once.
class Converter {
 public:
  Converter(const System& system, BondedTerms& terms)
      : topology_(system.topology), scale_(chargeScale(system.parameters.electrostatics)), terms_(terms) {}

  /// Appends a list once for each of `copies` molecules, which are `stride` atoms apart.
  template <class ChargeOf>
  void append(const Rule& rule, const InteractionList& list, int firstAtom, int copies, int stride, ChargeOf chargeOf) {
    std::vector<std::pair<std::span<const int>, kernels::Interaction>> converted;
    const auto add = [&](std::span<const int> atoms, int formula, Numbers numbers) {
      converted.emplace_back(
          atoms, kernels::Interaction{static_cast<kernels::ushort>(formula), static_cast<kernels::ushort>(rule.energy),
                                      store(std::move(numbers))});
      if (formula >= kernels::kFirstRareFormula) terms_.rareFormulas |= 1 << formula;
    };
    for (std::size_t i = 0; i < list.size();) {
      const std::span<const int> atoms = list.atomsOf(i);
      const Context context{chargeOf(atoms[0]) * chargeOf(atoms[1]), scale_ * scale_, &topology_};
      const auto next = [&] { return rule.convert(topology_.termParameters[list.parameters[i++]].a, context); };
      Numbers numbers = next();
      if (rule.formula == kernels::kFourierDihedral) {
        // The terms of one dihedral become one series.
        while (i < list.size() && std::ranges::equal(list.atomsOf(i), atoms)) {
          const Numbers more = next();
          numbers.resize(std::max(numbers.size(), more.size()));
          for (std::size_t k = 0; k < more.size(); ++k) numbers[k] += more[k];
        }
        if (std::ranges::all_of(numbers, [](double number) { return number == 0; })) continue;
        numbers[1] = static_cast<double>(numbers.size()) / 2 - 1;
      }
      if (rule.formula == kernels::kHarmonicBond && numbers[0] > kLongestPlainBond) {
        add(atoms, kernels::kRestraintBond, {numbers[0], numbers[0], kEndless, numbers[1]});
        continue;
      }
      add(atoms.first(std::min<std::size_t>(atoms.size(), 4)), rule.formula, std::move(numbers));
      if (rule.formula == kernels::kMapFront) {
        add(atoms.last(4), kernels::kMapBack,
            correctionGrid<false>(topology_.termParameters[list.parameters[i - 1]].a, context));
      }
    }
    for (int copy = 0; copy < copies; ++copy) {
      for (const auto& [atoms, interaction] : converted) {
        std::array global{-1, -1, -1, -1};
        for (std::size_t k = 0; k < atoms.size(); ++k) global.at(k) = firstAtom + copy * stride + atoms[k];
        terms_.atoms.push_back({global[0], global[1], global[2], global[3]});
        terms_.interactions.push_back(interaction);
      }
    }
  }

 private:
  int store(Numbers numbers) {
    numbers.resize((numbers.size() + 3) / 4 * 4);
    const auto [entry, isNew] = known_.try_emplace(numbers, terms_.parameters.size());
    for (std::size_t k = 0; isNew && k < numbers.size(); k += 4) {
      terms_.parameters.push_back(kernels::vec4(numbers[k], numbers[k + 1], numbers[k + 2], numbers[k + 3]));
    }
    return entry->second;
  }

  const Topology& topology_;
  double scale_;
  BondedTerms& terms_;
  std::map<Numbers, int> known_;
};

}  // namespace

bool isSupportedBondedTerm(Term term) {
  return term == Term::kConnection || term == Term::kPositionRestraint || term == Term::kFlatBottomedRestraint ||
         term == Term::kDistanceRestraint || std::ranges::contains(kRules, term, &Rule::term);
}

BondedTerms::BondedTerms(const System& system) {
  const Topology& topology = system.topology;
  Converter converter(system, *this);
  for (const Rule& rule : kRules) {
    for (const MoleculeBlock& block : topology.blocks) {
      const MoleculeType& type = topology.typeOf(block);
      converter.append(rule, type.interactions[rule.term], block.firstAtom, block.moleculeCount, type.atomCount(),
                       [&](int atom) { return type.atoms[atom].charge; });
    }
    converter.append(rule, topology.intermolecular[rule.term], 0, 1, 0,
                     [&](int atom) { return topology.atom(atom).charge; });
  }
}

}  // namespace brisk
