#include "domain/migration.hpp"

#include <numeric>

#include "domain/borders.hpp"
#include "domain/bundles.hpp"

namespace brisk {
namespace {

using Queue::kMain;

template <class T>
void refill(Device& device, Buffer<T>& buffer, const std::vector<T>& values) {
  buffer.reserve(device, values.size());
  buffer.write(values);
}

}  // namespace

Migration::Migration(Device& device, Courier& courier, const System& system)
    : device_(device),
      courier_(courier),
      rank_(courier.ranks().rank()),
      atomWork_(device, atomWorkOf(system)),
      indexOf_(device, system.topology.atomCount),
      ownerOf_(device, system.topology.atomCount),
      counter_(device, 1) {
  const std::vector<int> leaders = bundleLeadersOf(system);
  leaders_ = {device, leaders};
  for (const std::int64_t leader : leaders)
    startsWith_.push_back(leader * courier.ranks().count() / std::ssize(leaders) == rank_);
  routeAtoms_.preferOrder();
  classifySlots_.preferOrder();
}

void Migration::takeNewTies() {
  if (newTies_.empty()) return;
  std::vector<kernels::Tie> ties = std::exchange(newTies_, {});
  std::ranges::copy(ties_.read(), std::back_inserter(ties));
  const auto asPair = [](kernels::Tie tie) { return std::pair(tie.key, tie.atom); };
  std::ranges::sort(ties, {}, asPair);
  ties.erase(std::ranges::unique(ties, {}, asPair).begin(), ties.end());
  ties_ = {device_, ties};
  missing_.resize(device_, ties.size());
}

// Ties hardly ever reach beyond the columns that a rank holds anyway. If one does, the atoms are simply sent again.
void Migration::deal(Slots& slots, double reach, const AtomState& own, AtomState& held) {
  takeNewTies();
  placeBorders(slots, reach, own);
  send(slots, own, {}, held);
  if (const auto requests = gatherRequests(slots); !requests.empty()) send(slots, own, requests, held);
}

void Migration::placeBorders(const Slots& slots, double reach, const AtomState& own) {
  std::vector<int> work(static_cast<std::size_t>(slots.grid.columnsX) * slots.grid.columnsY);
  refill(device_, columnWork_, work);
  columns_.reserve(device_, own.count);
  weighColumns_(kMain, own.count, slots.grid, slots.cell, own.positions, own.atoms, atomWork_, indexOf_, columns_,
                columnWork_);
  work = columnWork_.read(work.size());
  courier_.ranks().startSum(work)->wait();
  const std::vector<int> columnRanks = drawBorders(slots.grid, work, courier_.ranks().count());
  std::vector<double> loads(courier_.ranks().count());
  for (std::size_t column = 0; column < work.size(); ++column) loads[columnRanks[column]] += work[column];
  imbalance_ = std::ranges::max(loads) * courier_.ranks().count() / std::reduce(loads.begin(), loads.end());
  const Holders holders(slots.grid, slots.cell.front(), columnRanks, reach);
  refill(device_, columnRanks_, columnRanks);
  refill(device_, holderStarts_, holders.starts);
  refill(device_, holders_, holders.ranks);
}

void Migration::send(Slots& slots, const AtomState& own, const std::vector<kernels::Request>& requests,
                     AtomState& held) {
  forgetAtoms_(kMain, held.count, held.atoms, slots.slotOf, slots.roles);
  refill(device_, requests_, requests);
  const Traffic traffic = courier_.address(
      [&](bool fill, const Buffer<int>& cursors) {
        routeAtoms_(kMain, own.count + static_cast<int>(requests.size()), own.count, fill, cursors, own.positions,
                    own.velocities, own.atoms, columns_, indexOf_, leaders_, columnRanks_, holderStarts_, holders_,
                    requests_, outgoing_.positions, outgoing_.velocities, outgoing_.atoms, outgoingOwners_);
      },
      [&](const Traffic& counted) {
        outgoing_.fit(device_, counted.out.total, true);
        outgoingOwners_.reserve(device_, outgoing_.count);
        held.fit(device_, counted.in.total, true);
        heldOwners_.reserve(device_, held.count);
      });
  courier_.deliver(traffic, outgoing_.positions, held.positions);
  courier_.deliver(traffic, outgoing_.velocities, held.velocities);
  courier_.deliver(traffic, outgoing_.atoms, held.atoms);
  courier_.deliver(traffic, outgoingOwners_, heldOwners_);
  heldAtoms_ = held.count;
  noteArrivals_(kMain, held.count, rank_, held.atoms, heldOwners_, slots.slotOf, slots.roles, ownerOf_);
}

std::vector<kernels::Request> Migration::gatherRequests(const Slots& slots) {
  if (ties_.size() == 0) return {};
  counter_.clear();
  findMissing_(kMain, static_cast<int>(ties_.size()), rank_, ties_, slots.slotOf, slots.roles, missing_, counter_);
  std::vector<int> missing = missing_.read(counter_.front());
  std::ranges::sort(missing);
  std::vector<kernels::Request> requests;
  for (const int atom : missing) {
    if (requests.empty() || requests.back().atom != atom) requests.push_back({atom, rank_});
  }
  return courier_.ranks().gather<kernels::Request>(requests, true);
}

void Migration::followSort(Slots& slots) {
  slots.ownSlots.reserve(device_, slots.count);
  slots.halo.reserve(device_, slots.count);
  counter_.clear();
  classifySlots_(kMain, slots.grid.groups, rank_, slots.atomOf, slots.groupColumns, columnRanks_, slots.groupOrigins,
                 slots.roles, slots.halo, slots.ownSlots, counter_);
  markTied_(kMain, static_cast<int>(ties_.size()), rank_, ties_, slots.slotOf, slots.roles, slots.halo);
  slots.ownCount = counter_.front();
}

}  // namespace brisk
