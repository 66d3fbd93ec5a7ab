#include "model/choices.hpp"

#include "model/enum_table.hpp"

namespace brisk {
namespace {

template <class Enum, std::size_t kSize>
std::string_view pick(Enum choice, const char* const (&names)[kSize]) {
  static_assert(kSize == kCountOf<Enum>, "Every choice needs a name");
  return names[static_cast<std::size_t>(choice)];
}

}  // namespace

std::string_view name(Integrator choice) {
  return pick(choice, {"md", "steep", "cg", "bd", "nm", "l-bfgs", "tpi", "tpic", "sd", "md-vv", "md-vv-avek", "mimic"});
}

std::string_view name(Periodicity choice) { return pick(choice, {"xyz", "no", "xy", "screw"}); }

std::string_view name(CoulombMethod choice) {
  return pick(choice, {"Cut-off", "Reaction-Field", "PME", "Ewald", "P3M-AD"});
}

std::string_view name(LennardJonesMethod choice) { return pick(choice, {"Cut-off", "PME"}); }

std::string_view name(Modifier choice) {
  return pick(choice, {"None", "Potential-shift", "Potential-switch", "Force-switch"});
}

std::string_view name(CombinationRule choice) { return pick(choice, {"Geometric", "Lorentz-Berthelot"}); }

std::string_view name(DispersionCorrection choice) {
  return pick(choice, {"No", "EnerPres", "Ener", "AllEnerPres", "AllEner"});
}

std::string_view name(Thermostat choice) {
  return pick(choice, {"No", "Berendsen", "Nose-Hoover", "Andersen", "Andersen-massive", "V-rescale"});
}

std::string_view name(Annealing choice) { return pick(choice, {"No", "Single", "Periodic"}); }

std::string_view name(EnsembleTemperature choice) { return pick(choice, {"not-available", "constant", "variable"}); }

std::string_view name(Barostat choice) {
  return pick(choice, {"No", "Berendsen", "Parrinello-Rahman", "MTTK", "C-rescale"});
}

std::string_view name(PressureGeometry choice) {
  return pick(choice, {"Isotropic", "Semiisotropic", "Anisotropic", "Surface-Tension"});
}

std::string_view name(ReferenceScaling choice) { return pick(choice, {"No", "All", "COM"}); }

std::string_view name(ConstraintAlgorithm choice) { return pick(choice, {"Lincs", "Shake"}); }

std::string_view name(MotionRemovalMode choice) {
  return pick(choice, {"Linear", "Angular", "None", "Linear-acceleration-correction"});
}

std::string_view name(LambdaComponent choice) {
  return pick(choice, {"fep-lambdas", "mass-lambdas", "coul-lambdas", "vdw-lambdas", "bonded-lambdas",
                       "restraint-lambdas", "temperature-lambdas"});
}

std::string_view name(SoftCoreFunction choice) { return pick(choice, {"beutler", "gapsys"}); }

std::string_view name(PrintedEnergy choice) { return pick(choice, {"no", "total", "potential"}); }

std::string_view name(PullPotential choice) {
  return pick(choice,
              {"umbrella", "constraint", "constant-force", "flat-bottom", "flat-bottom-high", "external-potential"});
}

std::string_view name(PullGeometry choice) {
  return pick(choice, {"distance", "direction", "cylinder", "direction-periodic", "direction-relative", "angle",
                       "dihedral", "angle-axis", "transformation"});
}

std::string_view name(DistanceRestraintMode choice) { return pick(choice, {"No", "Simple", "Ensemble"}); }

}  // namespace brisk
