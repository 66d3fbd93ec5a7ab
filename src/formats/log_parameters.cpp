#include "formats/log_parameters.hpp"

#include <format>
#include <limits>
#include <type_traits>

namespace brisk {
namespace {

template <class Value>
void add(std::string& text, std::string_view key, Value value) {
  if constexpr (std::is_enum_v<Value>) {
    add(text, key, name(value));
  } else if constexpr (std::is_floating_point_v<Value>) {
    add(text, key, std::format("{:g}", value));
  } else {
    text += std::format("   {:<30} = {}\n", key, value);
  }
}

void addMatrix(std::string& text, std::string_view key, const Matrix& matrix) {
  text += std::format("   {} (3x3):\n", key);
  for (int i = 0; i < 3; ++i) {
    const Vector& row = matrix[i];
    text += std::format("      {}[{:5}]={{{:12.5e}, {:12.5e}, {:12.5e}}}\n", key, i, row[0], row[1], row[2]);
  }
}

void addRunControl(std::string& text, const RunParameters& parameters) {
  add(text, "integrator", parameters.integrator);
  add(text, "tinit", parameters.timeOrigin);
  add(text, "dt", parameters.timeStep);
  add(text, "nsteps", parameters.stepCount);
  add(text, "init-step", parameters.firstStep);
  add(text, "simulation-part", parameters.simulationPart);
  add(text, "comm-mode", parameters.motionRemoval.mode);
  add(text, "nstcomm", parameters.motionRemoval.interval);
  add(text, "ld-seed", parameters.seed);
  add(text, "nstxout", parameters.output.positions);
  add(text, "nstvout", parameters.output.velocities);
  add(text, "nstfout", parameters.output.forces);
  add(text, "nstlog", parameters.output.log);
  add(text, "nstcalcenergy", parameters.output.energyCalculation);
  add(text, "nstenergy", parameters.output.energy);
  add(text, "nstxout-compressed", parameters.output.compressedPositions);
  add(text, "compressed-x-precision", parameters.output.compressedPrecision);
}

double dielectricConstant(double setting) { return setting == 0 ? std::numeric_limits<double>::infinity() : setting; }

void addInteractions(std::string& text, const RunParameters& parameters) {
  add(text, "cutoff-scheme", "Verlet");
  add(text, "nstlist", parameters.pairList.interval);
  add(text, "pbc", parameters.periodicity);
  add(text, "periodic-molecules", parameters.periodicMolecules);
  add(text, "verlet-buffer-tolerance", parameters.pairList.driftTolerance);
  add(text, "verlet-buffer-pressure-tolerance", parameters.pairList.pressureTolerance);
  add(text, "rlist", parameters.pairList.radius);
  add(text, "coulombtype", parameters.electrostatics.method);
  add(text, "coulomb-modifier", parameters.electrostatics.modifier);
  add(text, "rcoulomb", parameters.electrostatics.cutoff);
  add(text, "epsilon-r", dielectricConstant(parameters.electrostatics.dielectric));
  add(text, "epsilon-rf", dielectricConstant(parameters.electrostatics.reactionFieldDielectric));
  add(text, "vdw-type", parameters.lennardJones.method);
  add(text, "vdw-modifier", parameters.lennardJones.modifier);
  add(text, "rvdw-switch", parameters.lennardJones.switchRadius);
  add(text, "rvdw", parameters.lennardJones.cutoff);
  add(text, "DispCorr", parameters.lennardJones.dispersionCorrection);
  add(text, "fourierspacing", parameters.mesh.spacing);
  add(text, "fourier-nx", parameters.mesh.size[0]);
  add(text, "fourier-ny", parameters.mesh.size[1]);
  add(text, "fourier-nz", parameters.mesh.size[2]);
  add(text, "pme-order", parameters.mesh.order);
  add(text, "ewald-rtol", parameters.electrostatics.ewaldTolerance);
}

void addCoupling(std::string& text, const TemperatureCoupling& temperature, const PressureCoupling& pressure) {
  add(text, "ensemble-temperature-setting", temperature.ensemble);
  if (temperature.ensemble == EnsembleTemperature::kConstant) {
    add(text, "ensemble-temperature", temperature.ensembleTemperature);
  }
  add(text, "tcoupl", temperature.thermostat);
  add(text, "nsttcouple", temperature.interval);
  add(text, "pcoupl", pressure.barostat);
  if (pressure.barostat == Barostat::kNone) return;
  add(text, "pcoupltype", pressure.geometry);
  add(text, "nstpcouple", pressure.interval);
  add(text, "tau-p", pressure.couplingTime);
  addMatrix(text, "compressibility", pressure.compressibility);
  addMatrix(text, "ref-p", pressure.referencePressure);
}

void addConstraints(std::string& text, const ConstraintSettings& constraints) {
  add(text, "constraint-algorithm", constraints.algorithm);
  add(text, "continuation", constraints.continuation);
  add(text, "lincs-order", constraints.lincsOrder);
  add(text, "lincs-iter", constraints.lincsIterations);
}

void addGroups(std::string& text, const std::vector<TemperatureGroup>& groups) {
  const auto addRow = [&](std::string_view key, double TemperatureGroup::* value) {
    text += std::format("   {}:", key);
    for (const TemperatureGroup& group : groups) text += std::format("  {:10g}", group.*value);
    text += '\n';
  };
  text += "grpopts:\n";
  addRow("nrdf", &TemperatureGroup::degreesOfFreedom);
  addRow("ref-t", &TemperatureGroup::referenceTemperature);
  addRow("tau-t", &TemperatureGroup::couplingTime);
}

}  // namespace

std::string formatInputParameters(const RunParameters& parameters) {
  std::string text = "Input Parameters:\n";
  addRunControl(text, parameters);
  addInteractions(text, parameters);
  addCoupling(text, parameters.temperatureCoupling, parameters.pressureCoupling);
  addConstraints(text, parameters.constraints);
  addGroups(text, parameters.temperatureCoupling.groups);
  return text;
}

}  // namespace brisk
