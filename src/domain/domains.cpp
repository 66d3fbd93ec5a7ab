#include "domain/domains.hpp"

#include <format>

#include "domain/halo.hpp"
#include "domain/migration.hpp"
#include "domain/selections.hpp"

namespace brisk {
namespace {

class Domain final : public Sharing {
 public:
  Domain(Device& device, const System& system, Ranks& ranks)
      : ranks_(ranks),
        courier_(device, ranks),
        migration_(device, courier_, system),
        halo_(device, courier_),
        selections_(device) {
    device.insistOnOverlap();
  }

  [[nodiscard]] Ranks& ranks() const override { return ranks_; }
  [[nodiscard]] bool startsWith(int atom) const override { return migration_.startsWith(atom); }
  void tie(int key, int atom) override { migration_.tie(key, atom); }
  void keepUp(const Slots& slots, const std::shared_ptr<Selection>& selection) override {
    selections_.add(slots, selection);
  }

  void deal(Slots& slots, double reach, const AtomState& own, AtomState& held) override {
    migration_.deal(slots, reach, own, held);
  }
  void followSort(Slots& slots) override {
    migration_.followSort(slots);
    selections_.followSort(slots);
  }
  void planHalo(const Slots& slots) override { halo_.plan(slots, migration_.owners()); }

  void sendPositions(const Slots& slots) override { halo_.sendPositions(slots); }
  void receivePositions(const Slots& slots) override { halo_.receivePositions(slots); }
  void returnForces(const Slots& slots) override { halo_.returnForces(slots); }

  [[nodiscard]] std::string describe(const Slots& slots) override {
    std::array most{slots.ownCount, migration_.heldAtoms(), halo_.borrowedAtoms()};
    ranks_.maximum(most);
    return std::format(
        "Domains: a rank owns up to {} atoms, holds {}, and borrows {} at each step; the most work is {:.1f}% above "
        "the mean.",
        most[0], most[1], most[2], 100 * (migration_.imbalance() - 1));
  }

  void sum(Buffer<int>& values) override { courier_.sum(values); }
  void sum(Buffer<kernels::int64>& values) override {
    std::vector<kernels::int64> few = values.read();
    ranks_.sum(few);
    values.write(few);
  }

 private:
  Ranks& ranks_;
  Courier courier_;
  Migration migration_;
  Halo halo_;
  Selections selections_;
};

}  // namespace

int domainsFor(const System& system, int ranks) {
  constexpr int kFewestAtoms = 300;
  if (ranks == 1) return 1;
  const kernels::Grid grid = gridFor(system.state, localDensity(system.state));
  return std::clamp(std::min(system.topology.atomCount / kFewestAtoms, grid.columnsX * grid.columnsY), 1, ranks);
}

std::unique_ptr<Sharing> decompose(Device& device, const System& system, Ranks* ranks) {
  if (ranks == nullptr || ranks->count() == 1) return nullptr;
  return std::make_unique<Domain>(device, system, *ranks);
}

}  // namespace brisk
