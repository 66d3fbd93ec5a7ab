#pragma once

#include <array>
#include <string_view>

#include "model/enum_table.hpp"

namespace brisk {

/// The kinds of listed interaction, in the order of their terms in an energy file. Each comment gives the layout of
/// the parameters, then the potential. Angles are in degrees, but force constants are per radian.
enum class Term {
  kBond,                     ///< b0, k: k (r - b0)^2 / 2
  kGromosBond,               ///< b0^2, k: k (r^2 - b0^2)^2 / 4
  kMorseBond,                ///< b0, D, beta: D (1 - exp(-beta (r - b0)))^2
  kCubicBond,                ///< b0, k, kc: k (r - b0)^2 (1 + kc (r - b0))
  kConnection,               ///< Nothing: it only joins two atoms into a molecule
  kHarmonicPotential,        ///< As kBond
  kFeneBond,                 ///< b, k: -k b^2 ln(1 - r^2 / b^2) / 2
  kTabulatedBond,            ///< k, table number
  kTabulatedPotential,       ///< As kTabulatedBond
  kRestraintBond,            ///< low, up1, up2, k: harmonic outside [low, up1], linear beyond up2
  kAngle,                    ///< theta0, k: k (theta - theta0)^2 / 2
  kGromosAngle,              ///< cos theta0, k: k (cos theta - cos theta0)^2 / 2
  kRestrictedAngle,          ///< theta0, k: k (cos theta - cos theta0)^2 / (2 sin^2 theta)
  kLinearAngle,              ///< k, a: k |xj - a xi - (1 - a) xk|^2 / 2
  kBondBondCross,            ///< r1, r2, k: k (rij - r1) (rkj - r2)
  kBondAngleCross,           ///< r1, r2, r3, k: k (rik - r3) (rij - r1 + rkj - r2)
  kUreyBradley,              ///< theta0, k, r13, kUB: an angle and a bond between its outer atoms
  kQuarticAngle,             ///< theta0, c0 to c4: sum of cn (theta - theta0)^n
  kTabulatedAngle,           ///< k, table number
  kProperDihedral,           ///< phi0, k, n: k (1 + cos(n phi - phi0))
  kRyckaertBellemans,        ///< c0 to c5: sum of cn cos^n(phi - 180)
  kRestrictedDihedral,       ///< phi0, k: k (cos phi - cos phi0)^2 / (2 sin^2 phi)
  kBendingTorsion,           ///< k, a0 to a4: k sin^3 theta1 sin^3 theta2 times the sum of an cos^n phi
  kFourierDihedral,          ///< Converted to the form of kRyckaertBellemans
  kImproperDihedral,         ///< xi0, k: k (xi - xi0)^2 / 2
  kPeriodicImproper,         ///< As kProperDihedral
  kTabulatedDihedral,        ///< k, table number
  kCmap,                     ///< Index into Topology::cmapGrids
  kPair,                     ///< c6, c12; the charges are the atoms', scaled by Topology::pairChargeScale
  kChargedPair,              ///< charge scale, qi, qj, c6, c12
  kNonbondedPair,            ///< qi, qj, c6, c12: plain Coulomb and LJ within a decoupled molecule
  kPolarization,             ///< alpha
  kWaterPolarization,        ///< alpha x, y and z, rOH, rHH, rOD
  kTholePolarization,        ///< a, alpha1, alpha2
  kAnharmonicPolarization,   ///< alpha, cut-off, k
  kPositionRestraint,        ///< kx, ky, kz; the reference is in MoleculeBlock::restraintPositions
  kFlatBottomedRestraint,    ///< FlatBottomShape, radius (negative: keeps the atom outside), k; reference as above
  kDistanceRestraint,        ///< label, type, low, up1, up2, factor on DistanceRestraints::forceConstant
  kOrientationRestraint,     ///< experiment, label, power, c, observed value, weight
  kAngleRestraint,           ///< theta0, k, n: k (1 - cos(n (theta - theta0))) between the vectors ij and kl
  kAngleRestraintZ,          ///< The same between the vector ij and the z axis
  kDihedralRestraint,        ///< phi0, half width, k
  kConstraint,               ///< length
  kConstraintWithoutBond,    ///< length
  kSettle,                   ///< O-H and H-H distance; the atoms are O, H, H
  kVirtualSite1,             ///< Nothing. The first atom of every virtual site term is the site
  kVirtualSite2,             ///< a
  kVirtualSite2Distance,     ///< distance (2fd)
  kVirtualSite3,             ///< a, b
  kVirtualSite3Distance,     ///< a, distance (3fd)
  kVirtualSite3Angle,        ///< d cos theta, d sin theta (3fad)
  kVirtualSite3OutOfPlane,   ///< a, b, c (3out)
  kVirtualSite4Distance,     ///< a, b, distance (4fd)
  kVirtualSite4Normal,       ///< a, b, distance (4fdn)
  kVirtualSiteWeightedMean,  ///< n, weight: n consecutive entries (site, atom) make one site
  kCount
};

/// The region that a flat-bottomed position restraint leaves free. kCylinder is the same as kCylinderZ.
enum class FlatBottomShape { kSphere = 1, kCylinder, kLayerX, kLayerY, kLayerZ, kCylinderX, kCylinderY, kCylinderZ };

struct TermInfo {
  std::string_view name;        ///< For messages.
  std::string_view energyName;  ///< In GROMACS's energy files; empty where there is no energy.
  int atomCount = 0;
};

inline constexpr int kMostAtomsInTerm = 5;

[[nodiscard]] const TermInfo& info(Term term);

[[nodiscard]] constexpr bool isVirtualSite(Term term) { return term >= Term::kVirtualSite1; }

/// The parameters of one interaction, laid out as its Term says and padded with zeros.
struct TermParameters {
  using Values = std::array<double, 6>;
  Values a{};
  Values b{};  ///< At lambda = 1. Equal to `a` unless the interaction is perturbed.
};

}  // namespace brisk
