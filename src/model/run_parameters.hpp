#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/choices.hpp"
#include "model/enum_table.hpp"
#include "model/state.hpp"

// Units are nm, ps, K, bar and kJ/mol. Intervals are in steps, and 0 means never. Comments name the mdp option where
// it is not obvious.

namespace brisk {

struct OutputIntervals {
  int log = 0;
  int energy = 0;
  int energyCalculation = 0;  ///< nstcalcenergy
  int positions = 0;
  int velocities = 0;
  int forces = 0;
  int compressedPositions = 0;
  double compressedPrecision = 1000;  ///< Per nm.
};

struct PairListSettings {
  int interval = 10;
  double radius = 1;
  double driftTolerance = 0.005;  ///< kJ/mol/ps per atom; -1 if the user chose the radius.
  double pressureTolerance = -1;  ///< Not positive if there is none.
};

struct Electrostatics {
  CoulombMethod method = CoulombMethod::kCutoff;
  Modifier modifier = Modifier::kPotentialShift;
  double cutoff = 1;
  double dielectric = 1;               ///< epsilon-r; 0 means infinity.
  double reactionFieldDielectric = 0;  ///< epsilon-rf; 0 means infinity.
  double ewaldTolerance = 1e-5;        ///< erfc(beta * cutoff).
  bool slabCorrection = false;         ///< ewald-geometry = 3dc
  double surfaceDielectric = 0;        ///< 0 means no dipole correction.

  [[nodiscard]] bool correctsSlab() const { return slabCorrection && method == CoulombMethod::kPme; }
  [[nodiscard]] bool correctsDipole() const {
    return (slabCorrection || surfaceDielectric != 0) && method == CoulombMethod::kPme;
  }
};

struct LennardJonesSettings {
  LennardJonesMethod method = LennardJonesMethod::kCutoff;
  Modifier modifier = Modifier::kPotentialShift;
  double switchRadius = 0;
  double cutoff = 1;
  DispersionCorrection dispersionCorrection = DispersionCorrection::kNone;
  double ewaldTolerance = 1e-3;
  CombinationRule meshRule = CombinationRule::kGeometric;

  [[nodiscard]] bool hasMesh() const { return method == LennardJonesMethod::kPme; }
};

/// The mesh of both Coulomb and LJ-PME.
struct MeshSettings {
  std::array<int, 3> size{};
  int order = 4;
  double spacing = 0.12;
};

struct AnnealingPoint {
  double time = 0;
  double temperature = 0;
};

struct TemperatureGroup {
  double degreesOfFreedom = 0;
  double couplingTime = 0;  ///< Negative if the group is not coupled.
  double referenceTemperature = 0;
  Annealing annealing = Annealing::kNone;
  std::vector<AnnealingPoint> annealingPoints;
};

struct TemperatureCoupling {
  Thermostat thermostat = Thermostat::kNone;
  int interval = 0;  ///< May be -1 without a thermostat.
  int chainLength = 1;
  bool printChainVariables = false;
  EnsembleTemperature ensemble = EnsembleTemperature::kNotAvailable;
  double ensembleTemperature = -1;       ///< Valid with EnsembleTemperature::kConstant.
  std::vector<TemperatureGroup> groups;  ///< One for each group of GroupKind::kTemperature.
};

struct PressureCoupling {
  Barostat barostat = Barostat::kNone;
  PressureGeometry geometry = PressureGeometry::kIsotropic;
  int interval = 0;  ///< May be -1 without a barostat.
  double couplingTime = 0;
  Matrix referencePressure{};
  Matrix compressibility{};
  Matrix relativeBox{};  ///< The box over its xx element, for the elements whose ratio the barostat preserves.
  Matrix boxVelocity{};  ///< At the first step.
  ReferenceScaling referenceScaling = ReferenceScaling::kNone;
  /// With ReferenceScaling::kCentreOfMass, the centres of the restrained atoms as fractions of the box, for each
  /// index that GroupKind::kCentreOfMass can give an atom.
  std::vector<Vector> restraintCentres;
  std::vector<Vector> restraintCentresB;
};

struct ConstraintSettings {
  ConstraintAlgorithm algorithm = ConstraintAlgorithm::kLincs;
  bool continuation = false;  ///< The starting state is used as it is, not constrained first.
  int lincsOrder = 4;
  int lincsIterations = 1;
  double lincsWarningAngle = 30;  ///< Degrees.
  double shakeTolerance = 1e-4;
};

/// Removal of centre-of-mass motion.
struct MotionRemoval {
  MotionRemovalMode mode = MotionRemovalMode::kNone;
  int interval = 0;
};

struct Minimiser {
  double stepSize = 0.01;
  double forceTolerance = 10;
  int steepestDescentInterval = 1000;  ///< nstcgsteep
  int corrections = 10;                ///< nbfgscorr
};

struct SoftCore {
  SoftCoreFunction function = SoftCoreFunction::kBeutler;
  double alpha = 0;
  int lambdaPower = 1;
  double sigma = 0.3;
  bool appliesToCoulomb = false;
  double gapsysLennardJonesScale = 0.85;
  double gapsysCoulombScale = 0.3;
  double gapsysSigma = 0.3;
};

using Lambdas = EnumTable<LambdaComponent, double>;

struct FreeEnergy {
  bool enabled = false;
  int initialState = -1;      ///< Index into `states`, or -1.
  double initialLambda = -1;  ///< If not negative, the value of every component; it overrides initialState.
  double lambdaPerStep = 0;
  std::vector<Lambdas> states;
  EnumTable<LambdaComponent, bool> separateDerivative;  ///< Whether a component's dH/dlambda is reported by itself.
  int neighbours = 1;  ///< Energy differences go to this many states on each side; -1 means to all.
  SoftCore softCore;
  int outputInterval = 0;    ///< nstdhdl
  bool separateFile = true;  ///< An xvg file, not the energy file.
  bool writeDerivatives = true;
  PrintedEnergy printedEnergy = PrintedEnergy::kNone;
  int histogramSize = 0;
  double histogramSpacing = 0.1;

  [[nodiscard]] bool grows() const { return lambdaPerStep != 0; }
};

struct PullGroup {
  std::vector<int> atoms;       ///< Empty for an absolute reference, as group 0 is.
  std::vector<double> weights;  ///< Factors on the masses; empty if all are 1.
  int referenceAtom = -1;       ///< The atom near which periodic images are taken; -1 means cosine weighting.
};

struct PullCoordinate {
  PullPotential potential = PullPotential::kUmbrella;
  PullGeometry geometry = PullGeometry::kDistance;
  std::vector<int> groups;  ///< Indices into Pulling::groups.
  std::array<bool, 3> dimensions{};
  Vector origin{};
  Vector direction{};
  double reference = 0;  ///< At time 0, in nm or degrees. It includes the starting value if the user asked for that.
  double rate = 0;
  double forceConstant = 0;
  double forceConstantB = 0;

  [[nodiscard]] bool isAngle() const {
    return geometry == PullGeometry::kAngle || geometry == PullGeometry::kDihedral ||
           geometry == PullGeometry::kAngleAxis;
  }
};

/// Pulling is on if there are coordinates.
struct Pulling {
  std::vector<PullGroup> groups;
  std::vector<PullCoordinate> coordinates;
  double cylinderRadius = 0;
  double constraintTolerance = 0;
  bool referenceFromPreviousStep = false;
  int positionInterval = 0;
  int forceInterval = 0;
  bool printCentres = false;
  bool printReference = false;
  bool printComponents = false;
  bool averagePositions = false;
  bool averageForces = false;

  [[nodiscard]] bool writesPositions(std::int64_t step) const {
    return positionInterval > 0 && step % positionInterval == 0;
  }
  [[nodiscard]] bool writesForces(std::int64_t step) const { return forceInterval > 0 && step % forceInterval == 0; }
};

/// E(t) = amplitude cos(frequency (t - peakTime)) exp(-(t - peakTime)^2 / (2 width^2)), in V/nm. With a width of 0,
/// E(t) = amplitude cos(frequency t).
struct ElectricField {
  double amplitude = 0;
  double frequency = 0;
  double peakTime = 0;
  double width = 0;
};

struct DistanceRestraints {
  DistanceRestraintMode mode = DistanceRestraintMode::kNone;
  bool equalWeighting = false;  ///< Otherwise conservative.
  bool mixed = false;
  double forceConstant = 0;
  double averagingTime = 0;
  int outputInterval = 0;
};

struct RunParameters {
  Integrator integrator = Integrator::kLeapFrog;
  bool reruns = false;         ///< The positions come from a trajectory, and the integrator plays no part.
  std::int64_t stepCount = 0;  ///< -1 means no limit.
  std::int64_t firstStep = 0;
  int simulationPart = 1;
  double timeOrigin = 0;  ///< The time of step 0, which need not be the first step.
  double timeStep = 0.001;
  std::int64_t seed = 0;  ///< ld-seed
  Periodicity periodicity = Periodicity::kXyz;
  bool periodicMolecules = false;

  OutputIntervals output;
  PairListSettings pairList;
  Electrostatics electrostatics;
  LennardJonesSettings lennardJones;
  MeshSettings mesh;
  TemperatureCoupling temperatureCoupling;
  PressureCoupling pressureCoupling;
  ConstraintSettings constraints;
  MotionRemoval motionRemoval;
  Minimiser minimiser;
  FreeEnergy freeEnergy;
  Pulling pulling;
  DistanceRestraints distanceRestraints;
  std::array<ElectricField, 3> electricField;         ///< Along x, y and z.
  std::vector<std::array<bool, 3>> frozenDimensions;  ///< One for each group of GroupKind::kFreeze.

  /// In nm/ps^2, one for each group of GroupKind::kAcceleration, or none.
  std::vector<Vector> accelerations;

  /// Names of the features that are switched on but that this model cannot describe. A run must refuse them.
  std::vector<std::string> otherFeatures;

  [[nodiscard]] double timeAt(std::int64_t step) const { return timeOrigin + static_cast<double>(step) * timeStep; }
  /// Nothing moves in a rerun, so how the input would move the atoms cannot stand in the way.
  void becomeRerun() {
    reruns = true;
    integrator = Integrator::kLeapFrog;
  }
  [[nodiscard]] bool minimises() const {
    return integrator == Integrator::kSteepestDescent || integrator == Integrator::kConjugateGradient ||
           integrator == Integrator::kLbfgs;
  }
  /// The links of each Nose-Hoover chain, or 0. Leap-frog has a single bath in place of a chain.
  [[nodiscard]] int chainLinks() const {
    const bool chained =
        integrator == Integrator::kVelocityVerlet && temperatureCoupling.thermostat == Thermostat::kNoseHoover;
    return chained ? std::max(temperatureCoupling.chainLength, 1) : 0;
  }
  [[nodiscard]] bool hasFrozenAtoms() const {
    return std::ranges::any_of(frozenDimensions, [](const auto& axes) { return axes[0] || axes[1] || axes[2]; });
  }
  [[nodiscard]] bool anneals() const {
    return std::ranges::any_of(temperatureCoupling.groups,
                               [](const TemperatureGroup& group) { return group.annealing != Annealing::kNone; });
  }
};

}  // namespace brisk
