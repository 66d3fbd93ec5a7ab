#pragma once

#include <optional>
#include <string>

#include "alchemy/alchemy.hpp"
#include "applied/applied_forces.hpp"
#include "bonded/bonded_forces.hpp"
#include "engine/group_energies.hpp"
#include "mesh/dispersion_mesh.hpp"
#include "pairs/list_plan.hpp"
#include "pairs/pair_forces.hpp"

namespace brisk {

/// What the force terms do at one step besides adding forces.
struct ForceWork {
  bool prune = false;
  bool newBox = false;
  bool measure = false;   ///< Sum the virial.
  bool energies = false;  ///< Sum all energies too; without this, only some.
  bool foreign = false;   ///< And their differences to the foreign lambda states.
};

/// Which sides of the Ewald split are computed. Listed terms need the pairs, and free energy needs both.
struct NonbondedHalves {
  bool pairs = true;
  bool mesh = true;
};

/// Whether a vector of the box has changed so much that plans should be made again.
[[nodiscard]] bool outgrowsPlan(const Matrix& box, const Matrix& planned);

/// What a run with a tuned mesh would choose for its first state. Nothing without PME.
[[nodiscard]] std::optional<KeptSplit> chooseSplit(Device& device, const System& system);

/// All force terms, their plans, and the order and queues in which they run.
class ForceField {
 public:
  /// With `tuneMesh`, the split and the mesh are chosen for speed; otherwise they are the input's. So they are with
  /// energy groups, whose short-range Coulomb terms are read by themselves.
  ForceField(Device& device, Atoms& atoms, const System& system, bool tuneMesh, StageTimers& timers);

  /// Later plans take this split in place of choosing one.
  void keepSplit(const KeptSplit& split) { keptSplit_ = split; }
  /// To be called before the first plan.
  void keepOnly(NonbondedHalves halves) { halves_ = halves; }
  /// Plans for the atoms as they are now sorted, whose state this is. Lists hold up to this temperature.
  /// Where positions are given, as in a rerun, the outer list instead has this margin, if the box has room for it.
  void plan(const State& state, double temperature, double margin = 0);
  /// Makes room for all that a status reports. Returns whether the steps since it was cleared must be redone.
  bool adapt(std::span<const int> status);
  /// Gives the lists a room that PairLists::room reported.
  void resizeLists(std::span<const int> room);
  /// Returns to 32-bit force sums, and says whether that is a change. The forces must be clear.
  bool narrowForces();
  /// The same at every hundredth call, for evaluations at rest: one clash should not slow all later ones.
  bool narrowForcesIfDue() { return ++narrowingCalls_ % 100 == 0 && narrowForces(); }

  /// Queues a sort and a search. The next forces must prune.
  void search();
  /// Queues the forces with any applied ones, and joins all queues to the main one. The offset counts from
  /// Alchemy::setStep.
  void enqueue(const ForceWork& work, AppliedForces* applied = nullptr, int stepOffset = 0);

  /// Null without free energy.
  [[nodiscard]] Alchemy* alchemy() { return alchemy_ ? &*alchemy_ : nullptr; }
  [[nodiscard]] const ListPlan& listPlan() const { return listPlan_; }
  [[nodiscard]] const std::optional<MeshPlan>& meshPlan() const { return meshPlan_; }
  [[nodiscard]] const PairLists& lists() const { return lists_; }
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] PerturbedMesh* perturbedMesh() { return alchemy_ ? alchemy_->mesh() : nullptr; }
  void enqueuePairs(const ForceWork& work, Locality locality);
  void enqueueMeshes(const ForceWork& work);

  Device& device_;
  Atoms& atoms_;
  const System& system_;
  bool tuneMesh_;
  StageTimers& timers_;
  NonbondedHalves halves_;
  ListPlan listPlan_;
  std::optional<KeptSplit> keptSplit_;
  std::optional<MeshPlan> meshPlan_;
  PairLists lists_;
  BondedForces bonded_;
  std::optional<PairForces> pairs_;
  std::optional<Alchemy> alchemy_;
  MeshSources charges_;
  std::optional<MeshForces> mesh_;
  std::optional<DispersionMesh> dispersion_;
  std::optional<GroupEnergies> groupEnergies_;
  std::int64_t narrowingCalls_ = 0;
};

}  // namespace brisk
