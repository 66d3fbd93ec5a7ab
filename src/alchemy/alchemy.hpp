#pragma once

#include <optional>

#include "alchemy/motion.kernel.h"
#include "alchemy/perturbed_mesh.hpp"
#include "alchemy/perturbed_pairs.hpp"
#include "alchemy/perturbed_terms.hpp"
#include "alchemy/responses.kernel.h"
#include "model/observables.hpp"
#include "model/schedule.hpp"
#include "physics/pair_potential.hpp"

namespace brisk {

/// All that depends on lambda: its forces, and its derivatives and energy differences.
class Alchemy {
 public:
  /// At most this many steps follow one setStep, and at most kMostRecords are recorded between two calls of `complete`.
  static constexpr int kMostSteps = 200, kMostRecords = 1000;

  /// The system must outlive this.
  Alchemy(Device& device, Atoms& atoms, const PairLists& lists, const System& system);

  /// Null if no perturbed atom has a charge on a mesh.
  [[nodiscard]] PerturbedMesh* mesh() { return mesh_ ? &*mesh_ : nullptr; }
  /// To be queued after every sort.
  void followSort();
  /// These three follow the lists' own.
  void plan(const kernels::PairModel& model);
  bool grow(std::span<const int> status);
  void search(StageTimers& timers);

  /// Sets the step that offsets count from. In slow growth, this is a transfer.
  void setStep(std::int64_t step);
  /// Says what the next calls are for.
  void beginStep(int stepOffset, bool measure, bool energies, bool foreign);
  /// Queues all forces but the mesh's on the bonded queue.
  void enqueue(StageTimers& timers);
  /// In slow growth, queues this step's masses, and the lengths that the constraints have at its end.
  void growMotion(const Buffer<kernels::Link>& links);
  /// To be queued on either side of the update. At a step with energies, they measure and record.
  void beforeUpdate();
  void endStep();

  /// Adds the latest records, one for each of these, to what the coupling has reported. They need their steps.
  void complete(std::span<Observables> reports);
  /// In place of the three above, for forces that no update follows.
  void completeAtRest(Observables& report);

 private:
  void measureKinetic(float share);
  void record();
  void writeLambdas(std::int64_t step);
  void complete(Observables& report, const double* record) const;

  Device& device_;
  const FreeEnergy& settings_;
  Schedule schedule_;
  std::span<const Lambdas> foreign_;
  LambdaState state_;
  std::optional<PerturbedPairs> pairs_;
  std::optional<PerturbedMesh> mesh_;
  PerturbedTerms terms_;
  DispersionTail tailChange_;
  bool growsLinks_, hasFullSteps_;
  Share<kernels::PerturbedMass> masses_;
  Buffer<double> totals_, records_;
  Buffer<int> recordCounts_;

  BRISK_KERNEL("alchemy/motion.kernel.h", sumKineticSlope);
  BRISK_KERNEL("alchemy/motion.kernel.h", growMasses);
  BRISK_KERNEL("alchemy/motion.kernel.h", growLinks);
  BRISK_KERNEL("alchemy/responses.kernel.h", addTailVirial);
  BRISK_KERNEL("alchemy/responses.kernel.h", recordResponses);
};

}  // namespace brisk
