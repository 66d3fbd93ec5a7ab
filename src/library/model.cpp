#include "brisk/model.hpp"

#include "formats/tpr.hpp"

namespace brisk {
namespace {

std::vector<double> ofEachAtom(const Topology& topology, double Atom::* property) {
  std::vector<double> values(topology.atomCount);
  topology.forEachAtom([&](int index, const Atom& atom) { values[index] = atom.*property; });
  return values;
}

}  // namespace

Model::Model(System system) : system_(std::make_shared<const System>(std::move(system))) {}

Model Model::fromTpr(const std::filesystem::path& path) { return Model(readTpr(path)); }

Model Model::nonbonded() const {
  System system = *system_;
  for (const Term term : allOf<Term>()) {
    if (info(term).energyName.empty()) continue;
    for (MoleculeType& type : system.topology.moleculeTypes) type.interactions[term] = {};
    system.topology.intermolecular[term] = {};
  }
  for (MoleculeBlock& block : system.topology.blocks) block.restraintPositions = block.restraintPositionsB = {};
  system.parameters.pulling = {};
  system.parameters.electricField = {};
  return Model(std::move(system));
}

int Model::atomCount() const { return system_->topology.atomCount; }
std::vector<double> Model::masses() const { return ofEachAtom(system_->topology, &Atom::mass); }
std::vector<double> Model::charges() const { return ofEachAtom(system_->topology, &Atom::charge); }

SimulationState Model::start() const {
  const State& state = system_->state;
  return {state.step, state.box, state.positions, state.velocities};
}

}  // namespace brisk
