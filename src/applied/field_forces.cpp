#include "applied/field_forces.hpp"

#include <cmath>

namespace brisk {
namespace {

constexpr double kEnergyPerElectronVolt = 96.48533212331;  // kJ/mol

}  // namespace

bool FieldForces::areNeeded(const RunParameters& parameters) {
  return parameters.electrostatics.correctsSlab() ||
         std::ranges::any_of(parameters.electricField, [](const ElectricField& field) { return field.amplitude != 0; });
}

FieldForces::FieldForces(Device& device, Atoms& atoms, const System& system, const Buffer<kernels::int64>& clock)
    : device_(device),
      atoms_(atoms),
      clock_(clock),
      moments_(device, kernels::kMoments * kernels::kDipoleStripes),
      field_(device, 1) {
  const RunParameters& parameters = system.parameters;
  for (int d = 0; d < 3; ++d) {
    const ElectricField& field = parameters.electricField.at(d);
    const bool pulsed = field.width > 0;
    settings_.pulses[d] = {kEnergyPerElectronVolt * field.amplitude, field.frequency, pulsed ? field.peakTime : 0,
                           pulsed ? 0.5 / (field.width * field.width) : 0};
  }
  settings_.timeOrigin = parameters.timeOrigin;
  settings_.timeStep = parameters.timeStep;
  if (parameters.electrostatics.correctsSlab()) {
    settings_.slabConstant = 2 * BRISK_PI * std::pow(chargeScale(parameters.electrostatics), 2);
  }
  std::vector<float> charges;
  system.topology.forEachAtom([&](int, const Atom& atom) {
    charges.push_back(static_cast<float>(atom.charge));
    settings_.netCharge += atom.charge;
  });
  charges_ = {device, charges};
}

void FieldForces::enqueue(int stepOffset, bool measure) {
  const Slots& s = atoms_.slots();
  const int count = atoms_.count();
  if (settings_.slabConstant != 0) {
    sumDipole_(Queue::kBonded, (count + kernels::kDipoleRun - 1) / kernels::kDipoleRun, count, s.cell, charges_,
               s.slotOf, s.positions, moments_);
  }
  findField_(Queue::kBonded, 1, settings_, stepOffset, measure, clock_, s.cell, moments_, field_, s.sums);
  applyField_(Queue::kBonded, count, s.forceLayout, s.cell, field_, charges_, s.slotOf, s.positions, s.forces,
              s.status);
}

}  // namespace brisk
