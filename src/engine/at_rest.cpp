#include "engine/at_rest.hpp"

namespace brisk {

std::optional<Observables> AtRest::evaluate(std::int64_t step, Work work,
                                            const std::function<void(const Work&)>& useForces) const {
  coupling.setClock(step);
  Alchemy* alchemy = forces.alchemy();
  if (alchemy != nullptr) alchemy->setStep(step);
  kernels::CouplingTask record{};
  record.summed = record.fullStep = record.record = 1;
  const auto enqueue = [&] {
    const bool all = work.energies;
    if (work.search) forces.search();
    forces.enqueue({.prune = true, .newBox = work.newBox, .measure = all, .energies = all, .foreign = all}, &applied);
    if (useForces) useForces(work);
    atoms.clearForces();
    if (all) coupling.enqueue(record);
  };
  for (;; work.search = true) {
    replays ? device.replay({reinterpret_cast<const char*>(&work), sizeof work}, enqueue) : enqueue();
    Observables observables;
    if (work.energies) {
      observables = std::move(coupling.takeRecords(1).front());
      observables.step = step;
      if (alchemy != nullptr) alchemy->completeAtRest(observables);
    }
    const std::vector<int> found = atoms.status();
    const bool redo = forces.adapt(found);
    if (!redo && found[kernels::kNeededWideForces] < 2) return observables;
    atoms.slots().status.clear();
    if (!redo) return std::nullopt;
    device.forgetReplays();
  }
}

}  // namespace brisk
