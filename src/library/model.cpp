#include "brisk/model.hpp"

#include "formats/tpr.hpp"
#include "physics/dispersion_split.hpp"
#include "physics/split.hpp"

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

int Model::atomCount() const { return system_->topology.atomCount; }
std::vector<double> Model::masses() const { return ofEachAtom(system_->topology, &Atom::mass); }
std::vector<double> Model::charges() const { return ofEachAtom(system_->topology, &Atom::charge); }

SimulationState Model::start() const {
  const State& state = system_->state;
  return {state.step, state.box, state.positions, state.velocities};
}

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

std::optional<EwaldSplit> Model::ewaldSplit() const {
  const RunParameters& parameters = system_->parameters;
  const Electrostatics& coulomb = parameters.electrostatics;
  const bool charges = coulomb.method == CoulombMethod::kPme, dispersion = parameters.lennardJones.hasMesh();
  if (!charges && !dispersion) return std::nullopt;
  return EwaldSplit{.cutoff = coulomb.cutoff,
                    .beta = charges ? Split::gaussian(coulomb.cutoff, coulomb.ewaldTolerance).beta() : 0,
                    .dispersionBeta = dispersion ? DispersionSplit(parameters.lennardJones).beta() : 0,
                    .meshSize = parameters.mesh.size,
                    .order = parameters.mesh.order};
}

}  // namespace brisk
