#include "formats/energy_terms.hpp"

#include <gtest/gtest.h>

#include <map>

#include "reference/random_system.hpp"

namespace brisk {
namespace {

constexpr std::string_view kTensors =
    "Vir-XX,Vir-XY,Vir-XZ,Vir-YX,Vir-YY,Vir-YZ,Vir-ZX,Vir-ZY,Vir-ZZ,"
    "Pres-XX,Pres-XY,Pres-XZ,Pres-YX,Pres-YY,Pres-YZ,Pres-ZX,Pres-ZY,Pres-ZZ,#Surf*SurfTen,";

std::string namesOf(const System& system) {
  const EnergyTerms terms(system);
  std::string names;
  for (const EnergyTerm& term : terms.all()) names += term.name + ',';
  return names;
}

/// With two temperature groups of 100 and 300 degrees of freedom, at 1000 bar.
System coupled(System system) {
  system.topology.groups[GroupKind::kTemperature].names = {"A", "B"};
  TemperatureCoupling& temperature = system.parameters.temperatureCoupling;
  temperature.thermostat = Thermostat::kVelocityRescale;
  temperature.groups.resize(2);
  temperature.groups[0].degreesOfFreedom = 100;
  temperature.groups[1].degreesOfFreedom = 300;
  system.parameters.pressureCoupling.barostat = Barostat::kCellRescale;
  system.parameters.pressureCoupling.referencePressure = {{{1000, 0, 0}, {0, 1000, 0}, {0, 0, 1000}}};
  system.parameters.lennardJones.dispersionCorrection = DispersionCorrection::kEnergyAndPressure;
  return system;
}

TEST(EnergyTerms, OfUncoupledWaterAreFew) {
  EXPECT_EQ(namesOf(reference::randomSystem({.chains = 0, .electrostatics = CoulombMethod::kReactionField})),
            "LJ (SR),Coulomb (SR),Potential,Kinetic En.,Total Energy,Temperature,Pressure," + std::string(kTensors) +
                "T-System,");
}

TEST(EnergyTerms, OfACoupledSoluteAreInTheOrderOfGromacs) {
  EXPECT_EQ(namesOf(coupled(reference::randomSystem({}))),
            "Bond,Angle,Proper Dih.,Ryckaert-Bell.,Improper Dih.,Per. Imp. Dih.,LJ-14,Coulomb-14,LJ (SR),Disper. corr.,"
            "Coulomb (SR),Coul. recip.,Potential,Kinetic En.,Total Energy,Conserved En.,Temperature,Pres. DC,Pressure,"
            "Constr. rmsd,Box-X,Box-Y,Box-Z,Volume,Density,pV,Enthalpy," +
                std::string(kTensors) + "T-A,T-B,Lamb-A,Lamb-B,");
}

TEST(EnergyTerms, DeriveTheirValuesFromTheObservables) {
  Observables observables;
  observables.box = {{{2, 0, 0}, {1, 3, 0}, {1, 1, 5}}};
  observables.potential.lennardJones = 100;
  observables.potential.coulomb = -1000;
  observables.potential.coulombReciprocal = 20;
  observables.potential.dispersionCorrection = -5;
  observables.kinetic = {{{10, 1, 1}, {1, 20, 1}, {1, 1, 30}}};
  observables.pressure = {{{10, 7, 0}, {0, 30, 0}, {0, 0, 80}}};
  observables.temperatures = {200, 300};
  observables.thermostatScaling = {1.25, 0.75};
  observables.couplingEnergy = 25;

  const EnergyTerms terms(coupled(reference::randomSystem({.waters = 100, .ionPairs = 0, .chains = 0})));
  const std::vector<double> values = terms.evaluate(observables);
  std::map<std::string, double> value;
  for (std::size_t i = 0; i < values.size(); ++i) value[terms.all()[i].name] = values[i];
  const std::map<std::string, double> expected{
      {"Potential", -885},  {"Kinetic En.", 60},    {"Total Energy", -825}, {"Conserved En.", -800},
      {"Temperature", 275}, {"Pressure", 40},       {"Box-Y", 3},           {"Volume", 30},
      {"Density", 99.7176}, {"pV", 1806.6422},      {"Enthalpy", 981.6422}, {"Pres-XY", 7},
      {"Pres-YX", 0},       {"#Surf*SurfTen", 300}, {"T-B", 300},           {"Lamb-A", 1.25}};
  for (const auto& [name, number] : expected) EXPECT_NEAR(value.at(name), number, 1e-3) << name;
}

}  // namespace
}  // namespace brisk
