#pragma once

#include <string_view>

namespace brisk {

enum class Integrator {
  kLeapFrog,
  kSteepestDescent,
  kConjugateGradient,
  kBrownian,
  kNormalModes,
  kLbfgs,
  kParticleInsertion,
  kCavityInsertion,
  kStochastic,
  kVelocityVerlet,
  kVelocityVerletAveraged,
  kMimic,
  kCount
};

enum class Periodicity { kXyz, kNone, kXy, kScrew, kCount };

/// A plain cut-off is a reaction field with a dielectric constant of 1.
enum class CoulombMethod { kCutoff, kReactionField, kPme, kEwald, kP3m, kCount };

enum class LennardJonesMethod { kCutoff, kPme, kCount };

/// How a pair potential is brought to zero at its cut-off.
enum class Modifier { kNone, kPotentialShift, kPotentialSwitch, kForceSwitch, kCount };

enum class CombinationRule { kGeometric, kLorentzBerthelot, kCount };

/// The "all" forms also correct the repulsion.
enum class DispersionCorrection { kNone, kEnergyAndPressure, kEnergy, kAllEnergyAndPressure, kAllEnergy, kCount };

enum class Thermostat { kNone, kBerendsen, kNoseHoover, kAndersen, kAndersenMassive, kVelocityRescale, kCount };

enum class Annealing { kNone, kSingle, kPeriodic, kCount };

enum class EnsembleTemperature { kNotAvailable, kConstant, kVariable, kCount };

enum class Barostat { kNone, kBerendsen, kParrinelloRahman, kMttk, kCellRescale, kCount };

enum class PressureGeometry { kIsotropic, kSemiIsotropic, kAnisotropic, kSurfaceTension, kCount };

/// How the references of position restraints follow the box.
enum class ReferenceScaling { kNone, kAll, kCentreOfMass, kCount };

enum class ConstraintAlgorithm { kLincs, kShake, kCount };

enum class MotionRemovalMode { kLinear, kAngular, kNone, kLinearAccelerationCorrection, kCount };

/// kRemaining is fep-lambdas: all that has no path of its own.
enum class LambdaComponent { kRemaining, kMass, kCoulomb, kLennardJones, kBonded, kRestraint, kTemperature, kCount };

enum class SoftCoreFunction { kBeutler, kGapsys, kCount };

/// The energy that is written beside dH/dlambda.
enum class PrintedEnergy { kNone, kTotal, kPotential, kCount };

/// kFlatBottom is zero below the reference, kFlatBottomHigh above it.
enum class PullPotential { kUmbrella, kConstraint, kConstantForce, kFlatBottom, kFlatBottomHigh, kExternal, kCount };

enum class PullGeometry {
  kDistance,
  kDirection,
  kCylinder,
  kDirectionPeriodic,
  kDirectionRelative,
  kAngle,
  kDihedral,
  kAngleAxis,
  kTransformation,
  kCount
};

enum class DistanceRestraintMode { kNone, kSimple, kEnsemble, kCount };

/// Each choice as an mdp file spells it.
[[nodiscard]] std::string_view name(Integrator choice);
[[nodiscard]] std::string_view name(Periodicity choice);
[[nodiscard]] std::string_view name(CoulombMethod choice);
[[nodiscard]] std::string_view name(LennardJonesMethod choice);
[[nodiscard]] std::string_view name(Modifier choice);
[[nodiscard]] std::string_view name(CombinationRule choice);
[[nodiscard]] std::string_view name(DispersionCorrection choice);
[[nodiscard]] std::string_view name(Thermostat choice);
[[nodiscard]] std::string_view name(Annealing choice);
[[nodiscard]] std::string_view name(EnsembleTemperature choice);
[[nodiscard]] std::string_view name(Barostat choice);
[[nodiscard]] std::string_view name(PressureGeometry choice);
[[nodiscard]] std::string_view name(ReferenceScaling choice);
[[nodiscard]] std::string_view name(ConstraintAlgorithm choice);
[[nodiscard]] std::string_view name(MotionRemovalMode choice);
[[nodiscard]] std::string_view name(LambdaComponent choice);
[[nodiscard]] std::string_view name(SoftCoreFunction choice);
[[nodiscard]] std::string_view name(PrintedEnergy choice);
[[nodiscard]] std::string_view name(PullPotential choice);
[[nodiscard]] std::string_view name(PullGeometry choice);
[[nodiscard]] std::string_view name(DistanceRestraintMode choice);

}  // namespace brisk
