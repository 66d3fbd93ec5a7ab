#include "engine/evaluator.hpp"
#include "engine/support.hpp"
#include "formats/energy_terms.hpp"
#include "library/arguments.hpp"
#include "library/hardware.hpp"

namespace brisk {
namespace {

/// The fastest hydrogen of a large system moves half of this in about five steps of 2 fs.
constexpr double kListMargin = 0.16;

/// The system as a rerun, less what is not of this part and is neither the pair kernel's nor the mesh's work.
System atRest(System system, ForcePart part) {
  RunParameters& parameters = system.parameters;
  requireArgument(part == ForcePart::kAll || !parameters.freeEnergy.enabled,
                  "part cannot be the pairs or the mesh alone in a model with free energy.");
  parameters.becomeRerun();
  if (part == ForcePart::kPairs) {
    parameters.electrostatics.slabCorrection = false;
    parameters.electrostatics.surfaceDielectric = 0;
  }
  if (part == ForcePart::kMesh) parameters.lennardJones.dispersionCorrection = DispersionCorrection::kNone;
  requireSupported(system);
  return system;
}

/// Of the columns of an energy file, those that add up to the potential.
std::vector<EnergyTerm> potentialTerms(const System& system) {
  const EnergyTerms columns(system);
  std::vector<EnergyTerm> terms(columns.all().begin(),
                                std::ranges::find(columns.all(), "Potential", &EnergyTerm::name));
  std::erase_if(terms, [](const EnergyTerm& term) { return term.name.ends_with("(nm)"); });
  return terms;
}

}  // namespace

struct ForceCalculator::Parts {
  Parts(const System& given, const EngineOptions& options, ForcePart part)
      : system(atRest(given, part)),
        device(deviceFor(options)),
        evaluator(*device, system,
                  {.tuneMesh = options.tuneMesh && part == ForcePart::kAll,
                   .timeStages = options.timeStages,
                   .listMargin = kListMargin,
                   .halves = {.pairs = part != ForcePart::kMesh, .mesh = part != ForcePart::kPairs}}) {}

  void load() {
    if (const std::optional<int> atom = evaluator.load(box)) refusePosition(*atom);
  }

  System system;
  std::unique_ptr<Device> device;
  Evaluator evaluator;
  Matrix box = system.state.box;
  std::vector<EnergyTerm> terms = potentialTerms(system);
};

ForceCalculator::ForceCalculator(const Model& model, const EngineOptions& options, ForcePart part) {
  requireArgument(part != ForcePart::kMesh || model.ewaldSplit(), "part cannot be the mesh, as the model has none.");
  parts_ = std::make_unique<Parts>(*(part == ForcePart::kAll ? model : model.nonbonded()).system_, options, part);
  parts_->evaluator.writePositions(parts_->system.state.positions);
  parts_->load();
  parts_->evaluator.timers().reset();
}
ForceCalculator::ForceCalculator(ForceCalculator&&) noexcept = default;
ForceCalculator& ForceCalculator::operator=(ForceCalculator&&) noexcept = default;
ForceCalculator::~ForceCalculator() = default;

void ForceCalculator::setBox(const Matrix3& box) {
  requireUsableBox(box, parts_->system.parameters);
  parts_->box = box;
}

void ForceCalculator::compute(std::span<const Float3> positions, std::span<Float3> forces, Energies* energies) {
  requireOnePerAtom("positions", positions.size(), parts_->system.topology.atomCount);
  requireOnePerAtom("forces", forces.size(), parts_->system.topology.atomCount);
  parts_->evaluator.writePositions(positions);
  computeOnDevice(energies);
  parts_->evaluator.readForces(forces);
}

void* ForceCalculator::devicePositions() { return parts_->evaluator.positions().handle(); }
void* ForceCalculator::deviceForces() { return parts_->evaluator.forces().handle(); }

void ForceCalculator::computeOnDevice(Energies* energies) {
  parts_->load();
  const Observables found = parts_->evaluator.evaluate(parts_->system.state.step, energies != nullptr);
  if (energies == nullptr) return;
  *energies = {found.potential.total(), {}, found.virial};
  for (const EnergyTerm& term : parts_->terms) energies->terms[term.name] = term.value(found);
}

std::string ForceCalculator::device() const { return parts_->device->info().title(); }
StageTimings ForceCalculator::timings() const { return timingsOf(parts_->evaluator.timers()); }

}  // namespace brisk
