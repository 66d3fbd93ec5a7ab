#include "engine/at_rest.hpp"

namespace brisk {

std::optional<Observables> AtRest::evaluate(std::int64_t step, bool newBox,
                                            const std::function<void()>& useForces) const {
  coupling.setClock(step);
  Alchemy* alchemy = forces.alchemy();
  if (alchemy != nullptr) alchemy->setStep(step);
  const ForceWork work{.prune = true, .newBox = newBox, .measure = true, .energies = true, .foreign = true};
  kernels::CouplingTask record{};
  record.summed = record.fullStep = record.record = 1;
  Buffer<int>& status = atoms.slots().status;
  while (true) {
    forces.search();
    applied.enqueueBeside(0, true, [&] { forces.enqueue(work); });
    if (useForces) useForces();
    atoms.clearForces();
    coupling.enqueue(record);
    Observables observables = std::move(coupling.takeRecords(1).front());
    observables.step = step;
    if (alchemy != nullptr) alchemy->completeAtRest(observables);
    const std::vector<int> found = status.read();
    const bool redo = forces.adapt(found);
    if (!redo && found[kernels::kNeededWideForces] < 2) return observables;
    status.clear();
    if (!redo) return std::nullopt;
    device.forgetReplays();
  }
}

}  // namespace brisk
