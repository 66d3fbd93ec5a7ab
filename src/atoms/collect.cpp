// How Atoms brings state, forces, sums and the status out of the slots, and together from all ranks.

#include <algorithm>

#include "atoms/atoms.hpp"

namespace brisk {
namespace {

using Queue::kMain;

AtomVector xyzOf(kernels::float4 v) { return {v.x, v.y, v.z}; }

}  // namespace

/// Converts the values of an AtomState's atoms, and puts those of all ranks into the topology's order.
template <class Value, class Convert>
auto Atoms::byAtom(const Buffer<Value>& values, const Buffer<int>& atoms, int count, For whom, Convert convert) const {
  using Converted = std::invoke_result_t<Convert, Value>;
  std::vector<Converted> own(count);
  std::ranges::transform(values.read(count), own.begin(), convert);
  if (!sharing_) return own;
  Ranks& ranks = sharing_->ranks();
  const std::vector<int> names = ranks.gather<int>(atoms.read(count), whom == For::kAllRanks);
  own = ranks.gather<Converted>(own, whom == For::kAllRanks);
  std::vector<Converted> all(own.size());
  for (std::size_t n = 0; n < own.size(); ++n) all[names[n]] = own[n];
  return all;
}

void Atoms::download(const AtomState& from, State& to, bool positions, bool velocities, For whom) const {
  const auto inNanometres = [&box = to.box](kernels::int4 position) {
    const auto fraction = [](int fixed) {
      return (fixed & kernels::kFractionMask) / static_cast<double>(1 << kernels::kFractionBits);
    };
    const double x = fraction(position.x), y = fraction(position.y), z = fraction(position.z);
    return AtomVector{static_cast<float>(x * box[0][0] + y * box[1][0] + z * box[2][0]),
                      static_cast<float>(y * box[1][1] + z * box[2][1]), static_cast<float>(z * box[2][2])};
  };
  if (positions) to.positions = byAtom(from.positions, from.atoms, from.count, whom, inNanometres);
  if (velocities) to.velocities = byAtom(from.velocities, from.atoms, from.count, whom, xyzOf);
}

std::vector<FixedPosition> Atoms::downloadFixed(const AtomState& from, For whom) const {
  return byAtom(from.positions, from.atoms, from.count, whom,
                [](kernels::int4 p) { return FixedPosition{p.x, p.y, p.z}; });
}

void Atoms::saveForces() {
  collectForces_(kMain, slots_.ownCount, slots_.forceLayout, ownSlots(), slots_.forces, atomVectors_);
  if (sharing_) lookUp_(kMain, slots_.ownCount, ownSlots(), slots_.atomOf, tickets_);
}

std::vector<AtomVector> Atoms::downloadForces(For whom) const {
  return byAtom(atomVectors_, tickets_, slots_.ownCount, whom, xyzOf);
}

void Atoms::clearForces() { clearForces_(kMain, slots_.count, slots_.forceLayout, slots_.forces); }

std::vector<double> Atoms::takeSums() {
  Buffer<double> totals(device_, kernels::kSumCapacity);
  foldSums(slots_.sums, totals);
  return totals.read();
}

void Atoms::foldSums(const Buffer<kernels::int64>& sums, Buffer<double>& totals, bool keep) {
  const int count = static_cast<int>(totals.size());
  if (!sharing_) return foldSums_(kMain, count, keep, sums, totals);
  units_.reserve(device_, count);
  foldUnits_(kMain, count, keep, sums, units_);
  std::vector<kernels::int64> units = units_.read(count);
  sharing_->ranks().sum(units);
  std::vector<double> values(count);
  std::ranges::transform(units, values.begin(), [](auto total) { return static_cast<double>(total) / SUM_UNITS; });
  totals.write(values);
}

std::vector<int> Atoms::status() {
  std::vector<int> status = slots_.status.read();
  if (!sharing_) return status;
  sharing_->ranks().maximum(status);
  slots_.status.write(status);
  return status;
}

}  // namespace brisk
