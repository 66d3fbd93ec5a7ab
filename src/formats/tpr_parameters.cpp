#include <algorithm>
#include <format>

#include "formats/tpr_input.hpp"

namespace brisk::tpr {
namespace {

bool anyNonZero(const std::vector<double>& values) {
  return std::ranges::any_of(values, [](double value) { return value != 0; });
}

Integrator readIntegrator(Input& input) {
  using enum Integrator;
  const Integrator integrator =
      input.choice("integrator", {kLeapFrog, kSteepestDescent, kConjugateGradient, kBrownian, kCount, kNormalModes,
                                  kLbfgs, kParticleInsertion, kCavityInsertion, kStochastic, kVelocityVerlet,
                                  kVelocityVerletAveraged, kMimic});
  return input.noteFeature(integrator == kCount, "integrator = sd2") ? kStochastic : integrator;
}

void readSteps(Input& input, RunParameters& run) {
  run.integrator = readIntegrator(input);
  run.stepCount = std::max<std::int64_t>(input.int64(), -1);
  run.firstStep = input.int64();
  run.simulationPart = input.int32();
  skipMultipleTimeSteps(input);
  if (input.since(Format::kMassRepartitioning)) input.skipReals(1);  // The masses include it.
  if (input.since(Format::kEnsembleTemperature)) {
    run.temperatureCoupling.ensemble = input.choice<EnsembleTemperature>("ensemble temperature setting");
    run.temperatureCoupling.ensembleTemperature = input.real();
  }
  run.output.energyCalculation = std::max(input.int32(), 0);
  if (input.index(2, "cut-off scheme") == 1) {
    throw Error(
        "it uses the group cut-off scheme, which GROMACS dropped in 2020. Set cutoff-scheme = Verlet in the mdp file "
        "(in vacuum, also pbc = xyz with a large box) and run gmx grompp again");
  }
  input.skipInts(1);  // ns-type
  run.pairList.interval = input.int32();
  input.skipInts(1);   // ndelta
  input.skipReals(1);  // rtpi
  run.motionRemoval.interval = input.interval();
  run.motionRemoval.mode = input.choice<MotionRemovalMode>("comm-mode");
  run.minimiser.steepestDescentInterval = input.interval();
  run.minimiser.corrections = input.int32();
  run.output.log = input.interval();
  run.output.positions = input.interval();
  run.output.velocities = input.interval();
  run.output.forces = input.interval();
  run.output.energy = input.interval();
  run.output.compressedPositions = input.interval();
  run.timeOrigin = input.float64();
  run.timeStep = input.float64();
  run.output.compressedPrecision = input.real();
}

CoulombMethod readCoulombMethod(Input& input) {
  struct Meaning {
    CoulombMethod method;
    const char* otherName = nullptr;
  };
  using enum CoulombMethod;
  const auto meaning = input.choice<Meaning>("coulombtype", {{kCutoff},
                                                             {kReactionField},
                                                             {kReactionField, "Generalized-Reaction-Field"},
                                                             {kPme},
                                                             {kEwald},
                                                             {kP3m},
                                                             {kCutoff, "Poisson"},
                                                             {kCutoff, "Switch"},
                                                             {kCutoff, "Shift"},
                                                             {kCutoff, "User"},
                                                             {kCutoff, "Generalized-Born"},
                                                             {kReactionField, "Reaction-Field-nec"},
                                                             {kCutoff, "Encad-shift"},
                                                             {kPme, "PME-User"},
                                                             {kPme, "PME-Switch"},
                                                             {kPme, "PME-User-Switch"},
                                                             {kReactionField},  // With epsilon-rf = 0.
                                                             {kCutoff, "FMM"}});
  if (meaning.otherName != nullptr) input.noteFeature(true, std::format("coulombtype = {}", meaning.otherName));
  return meaning.method;
}

LennardJonesMethod readLennardJonesMethod(Input& input) {
  const std::string_view type =
      input.choice<std::string_view>("vdwtype", {"Cut-off", "Switch", "Shift", "User", "Encad-shift", "PME"});
  input.noteFeature(type != "Cut-off" && type != "PME", std::format("vdwtype = {}", type));
  return type == "PME" ? LennardJonesMethod::kPme : LennardJonesMethod::kCutoff;
}

Modifier readModifier(Input& input) {
  // The first is Potential-shift-Verlet, and the fifth Exact-cutoff, which every cut-off is with Verlet lists.
  using enum Modifier;
  return input.choice("modifier", {kPotentialShift, kPotentialShift, kNone, kPotentialSwitch, kNone, kForceSwitch});
}

void readNonbonded(Input& input, RunParameters& run) {
  run.pairList.driftTolerance = input.real();
  if (input.since(Format::kPressureTolerance)) run.pairList.pressureTolerance = input.real();
  run.pairList.radius = input.real();
  if (input.before(Format::kNoTwinRange)) input.skipReals(1);  // rlistlong
  input.skipInts(1);                                           // nstcalclr

  Electrostatics& coulomb = run.electrostatics;
  LennardJonesSettings& lennardJones = run.lennardJones;
  coulomb.method = readCoulombMethod(input);
  coulomb.modifier = readModifier(input);
  input.skipReals(1);  // rcoulomb-switch
  coulomb.cutoff = input.real();
  lennardJones.method = readLennardJonesMethod(input);
  lennardJones.modifier = readModifier(input);
  lennardJones.switchRadius = input.real();
  lennardJones.cutoff = input.real();
  lennardJones.dispersionCorrection = input.choice<DispersionCorrection>("dispersion correction");
  coulomb.dielectric = input.real();
  coulomb.reactionFieldDielectric = input.real();
  input.skipReals(1);  // table-extension
  skipImplicitSolvent(input);

  run.mesh.spacing = input.real();
  for (int& size : run.mesh.size) size = input.int32();
  run.mesh.order = input.int32();
  coulomb.ewaldTolerance = input.real();
  lennardJones.ewaldTolerance = input.real();
  coulomb.slabCorrection = input.choice("ewald-geometry", {false, true});
  coulomb.surfaceDielectric = input.real();
  lennardJones.meshRule = input.choice<CombinationRule>("combination rule");
}

void readThermostat(Input& input, TemperatureCoupling& coupling) {
  using enum Thermostat;  // The fourth is "yes".
  coupling.thermostat = input.choice(
      "thermostat", {kNone, kBerendsen, kNoseHoover, kBerendsen, kAndersen, kAndersenMassive, kVelocityRescale});
  coupling.printChainVariables = input.flag();
  coupling.interval = input.int32();
}

void readBarostat(Input& input, PressureCoupling& coupling) {
  using enum Barostat;  // The fourth is "isotropic".
  coupling.barostat = input.choice("barostat", {kNone, kBerendsen, kParrinelloRahman, kBerendsen, kMttk, kCellRescale});
  coupling.geometry = input.choice<PressureGeometry>("pcoupltype");
  coupling.interval = input.int32();
  coupling.couplingTime = input.real();
  coupling.referencePressure = input.matrix();
  coupling.compressibility = input.matrix();
  coupling.referenceScaling = input.choice<ReferenceScaling>("refcoord-scaling");
  const int centreCount = input.since(Format::kManyRestraintCentres) ? input.count(24) : 1;
  for (int i = 0; i < centreCount; ++i) coupling.restraintCentres.push_back(input.vector());
  for (int i = 0; i < centreCount; ++i) coupling.restraintCentresB.push_back(input.vector());
}

/// Makes the centres one for each group of centre-of-mass removal, and one for the atoms in none.
void spreadRestraintCentres(const Input& input, const Topology& topology, PressureCoupling& coupling) {
  const bool used = coupling.referenceScaling == ReferenceScaling::kCentreOfMass;
  const int count = used ? topology.groups[GroupKind::kCentreOfMass].count() + 1 : 0;
  for (std::vector<Vector>* centres : {&coupling.restraintCentres, &coupling.restraintCentresB}) {
    const Vector filler = input.before(Format::kManyRestraintCentres) ? centres->front() : Vector{};
    centres->resize(count, filler);
  }
}

void readDistanceRestraints(Input& input, DistanceRestraints& restraints) {
  restraints.mode = input.choice<DistanceRestraintMode>("disre");
  restraints.equalWeighting = input.choice("disre-weighting", {false, true});
  restraints.mixed = input.flag();
  restraints.forceConstant = input.real();
  restraints.averagingTime = input.real();
  restraints.outputInterval = input.interval();
  input.skipReals(2);  // Orientation restraints: force constant, time and output interval.
  input.skipInts(1);
}

void readSolvers(Input& input, RunParameters& run) {
  run.minimiser.stepSize = input.real();
  run.minimiser.forceTolerance = input.real();
  input.skipFlags(1);  // shake-sor
  input.skipInts(1);   // niter
  input.skipReals(1);  // fcstep
  run.constraints.algorithm = input.choice<ConstraintAlgorithm>("constraint algorithm");
  run.constraints.lincsOrder = input.int32();
  run.constraints.lincsWarningAngle = input.real();
  run.constraints.lincsIterations = input.int32();
  input.skipReals(1);  // bd-fric
}

void readAnnealing(Input& input, std::vector<TemperatureGroup>& groups) {
  for (TemperatureGroup& group : groups) group.annealing = input.choice<Annealing>("annealing");
  const std::vector<int> pointCounts = input.ints(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (const double time : input.reals(pointCounts[i])) groups[i].annealingPoints.push_back({time, 0});
    for (AnnealingPoint& point : groups[i].annealingPoints) point.temperature = input.real();
    require(groups[i].annealing == Annealing::kNone || pointCounts[i] > 0, "an annealing schedule is empty");
  }
}

void readGroupSettings(Input& input, const Topology& topology, RunParameters& run) {
  const auto groupCount = [&](GroupKind kind) {
    require(input.int32() == topology.groups[kind].count(), "its settings do not match its groups");
    return topology.groups[kind].count();
  };
  std::vector<TemperatureGroup>& groups = run.temperatureCoupling.groups;
  groups.resize(groupCount(GroupKind::kTemperature));
  run.temperatureCoupling.chainLength = input.int32();
  const bool hasAcceleration = input.before(Format::kNoAcceleration) || input.since(Format::kAccelerationAgain);
  run.accelerations.resize(hasAcceleration ? groupCount(GroupKind::kAcceleration) : 0);
  run.frozenDimensions.resize(groupCount(GroupKind::kFreeze));
  const int energyGroupCount = groupCount(GroupKind::kEnergy);

  for (TemperatureGroup& group : groups) group.degreesOfFreedom = input.real();
  for (TemperatureGroup& group : groups) group.referenceTemperature = input.real();
  for (TemperatureGroup& group : groups) group.couplingTime = input.real();
  for (std::array<bool, 3>& frozen : run.frozenDimensions) frozen = input.dimensions();
  for (Vector& acceleration : run.accelerations) acceleration = input.vector();
  int pairFlags = 0;
  for (const int flags : input.ints(energyGroupCount * energyGroupCount)) pairFlags |= flags;
  input.noteFeature((pairFlags & 1) != 0, "energy group exclusions (energygrp-excl)");
  input.noteFeature((pairFlags & 2) != 0, "energy group tables (energygrp-table)");
  readAnnealing(input, groups);
}

/// Older files leave it to the program, which takes the first group's temperature.
void deriveEnsembleTemperature(RunParameters& run) {
  TemperatureCoupling& coupling = run.temperatureCoupling;
  const auto anneals = [](const TemperatureGroup& group) { return group.annealing != Annealing::kNone; };
  if (std::ranges::any_of(coupling.groups, anneals)) {
    coupling.ensemble = EnsembleTemperature::kVariable;
  } else if (coupling.thermostat != Thermostat::kNone || run.integrator == Integrator::kStochastic ||
             run.integrator == Integrator::kBrownian) {
    coupling.ensemble = EnsembleTemperature::kConstant;
    coupling.ensembleTemperature = coupling.groups.front().referenceTemperature;
  }
}

}  // namespace

void readParameters(Input& input, const Topology& topology, RunParameters& run) {
  run.periodicity = input.choice<Periodicity>("periodicity");
  run.periodicMolecules = input.flag();
  readSteps(input, run);
  readNonbonded(input, run);
  run.constraints.continuation = input.flag();
  readThermostat(input, run.temperatureCoupling);
  readBarostat(input, run.pressureCoupling);
  spreadRestraintCentres(input, topology, run.pressureCoupling);
  run.constraints.shakeTolerance = input.real();
  run.freeEnergy = readFreeEnergy(input);
  readDistanceRestraints(input, run.distanceRestraints);
  readSolvers(input, run);
  run.seed = input.int64();
  input.noteFeature(anyNonZero(input.reals(9)), "box deformation (deform)");
  input.noteFeature(input.real() != 0, "cosine acceleration (cos-acceleration)");
  input.skipInts(4);  // userint1 to 4 and userreal1 to 4, which GROMACS does not use either.
  input.skipReals(4);
  skipAdress(input);
  if (input.flag()) run.pulling = readPulling(input, topology.atomCount);
  skipAwh(input);
  skipRotation(input);
  skipInteractiveDynamics(input);
  readGroupSettings(input, topology, run);
  skipWalls(input);
  if (input.before(Format::kModuleSettings)) run.electricField = readCosineField(input);
  skipIonSwapping(input);
  skipQuantumRegions(input);
  if (input.since(Format::kModuleSettings)) run.electricField = readModuleSettings(input);
  if (input.since(Format::kModuleData)) skipModuleData(input);
  if (input.before(Format::kEnsembleTemperature)) deriveEnsembleTemperature(run);
}

}  // namespace brisk::tpr
