#include "applied/field_forces.hpp"

#include <cmath>
#include <ranges>

#include "model/placement.hpp"

namespace brisk {
namespace {

constexpr double kEnergyPerElectronVolt = 96.48533212331;  // kJ/mol

std::vector<kernels::FieldAtom> armsOf(const Topology& topology, bool wholeMolecules) {
  std::vector<kernels::FieldAtom> arms;
  for (const MoleculeBlock& block : topology.blocks) {
    const MoleculeType& type = topology.typeOf(block);
    std::vector<int> anchors(type.atoms.size(), -1);
    std::vector<double> charges(type.atoms.size());
    std::ranges::transform(type.atoms, charges.begin(), &Atom::charge);
    const std::vector<Placement> order = wholeMolecules ? placementOrder(type) : std::vector<Placement>();
    for (const auto [atom, anchor] : std::views::reverse(order)) {
      anchors[atom] = anchor;
      charges[anchor] += charges[atom];
    }
    for (int molecule = 0; molecule < block.moleculeCount; ++molecule) {
      const int first = static_cast<int>(arms.size());
      for (int i = 0; i < type.atomCount(); ++i) {
        arms.push_back({first + i, anchors[i] < 0 ? -1 : first + anchors[i], static_cast<float>(type.atoms[i].charge),
                        static_cast<float>(charges[i])});
      }
    }
  }
  return arms;
}

}  // namespace

bool FieldForces::areNeeded(const RunParameters& parameters) {
  return parameters.electrostatics.correctsDipole() ||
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

  const Electrostatics& coulomb = parameters.electrostatics;
  const auto arms = armsOf(system.topology, coulomb.correctsDipole() && !coulomb.correctsSlab());
  for (const kernels::FieldAtom& arm : arms) atoms.tie(arm.atom, {arm.anchor});
  arms_ = {device, atoms, arms, [](const auto& arm) { return arm.atom; }};
  if (!coulomb.correctsDipole()) return;
  const double constant = 2 * BRISK_PI * std::pow(chargeScale(coulomb), 2);
  if (coulomb.correctsSlab()) {
    settings_.dipoleConstants[2] = constant;
    system.topology.forEachAtom([&](int, const Atom& atom) { settings_.netCharge += atom.charge; });
  } else {
    std::ranges::fill(settings_.dipoleConstants,
                      constant * coulomb.dielectric / (2 * coulomb.surfaceDielectric + coulomb.dielectric));
  }
}

void FieldForces::enqueue(int stepOffset, bool measure) {
  const Slots& s = atoms_.slots();
  const int count = arms_.count();
  if (settings_.dipoleConstants[2] != 0) {
    sumDipole_(Queue::kBonded, (count + kernels::kDipoleRun - 1) / kernels::kDipoleRun, count, s.cell, arms_.rows(),
               s.slotOf, s.positions, moments_);
    atoms_.sumOverRanks(Queue::kBonded, moments_);
  }
  findField_(Queue::kBonded, 1, settings_, stepOffset, measure && atoms_.leads(), clock_, s.cell, moments_, field_,
             s.sums);
  applyField_(Queue::kBonded, count, s.forceLayout, s.cell, field_, arms_.rows(), s.slotOf, s.positions, s.forces,
              s.status);
}

}  // namespace brisk
