#include "bonded/patches.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace brisk {
namespace {

using kernels::kPatchAtoms;
using kernels::kPatchSize;

std::array<int, 4> membersOf(kernels::int4 atoms) { return {atoms.x, atoms.y, atoms.z, atoms.w}; }

/// The interactions by their second atom, which is near the others. The halves of a CMAP correction stay together.
std::vector<int> orderByAtom(const BondedTerms& terms, int atomCount) {
  const int count = static_cast<int>(terms.atoms.size());
  const auto key = [&](int n) { return terms.atoms[terms.interactions[n].formula == kernels::kMapBack ? n - 1 : n].y; };
  std::vector<int> starts(atomCount + 1), order(count);
  for (int n = 0; n < count; ++n) ++starts[key(n) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int n = 0; n < count; ++n) order[starts[key(n)]++] = n;
  return order;
}

}  // namespace

Patches::Patches(BondedTerms& terms, int atomCount) {
  const std::vector<int> order = orderByAtom(terms, atomCount);
  std::vector<kernels::int4> members;
  std::vector<kernels::Interaction> interactions;
  std::vector<int> placeOf(atomCount, -1), patch, own;
  for (std::size_t next = 0; next < order.size(); ++count) {
    const auto isBack = [&] { return terms.interactions[order[next]].formula == kernels::kMapBack; };
    // Two places and eight atoms are kept free, so that a CMAP correction never straddles patches.
    while (next < order.size() && (isBack() || (patch.size() + 2 <= kPatchSize && own.size() + 8 <= kPatchAtoms))) {
      patch.push_back(order[next++]);
      for (const int atom : membersOf(terms.atoms[patch.back()])) {
        if (atom < 0 || placeOf[atom] >= 0) continue;
        placeOf[atom] = static_cast<int>(own.size());
        own.push_back(atom);
      }
    }
    // The original order is by formula, so the threads of a sub-group mostly share one.
    std::ranges::sort(patch);
    for (const int n : patch) {
      kernels::uint places = 0;
      int shift = 0;
      for (const int atom : membersOf(terms.atoms[n])) {
        places |= static_cast<kernels::uint>(atom < 0 ? 0 : placeOf[atom]) << std::exchange(shift, shift + 8);
      }
      indices.push_back(places);
      members.push_back(terms.atoms[n]);
      interactions.push_back(terms.interactions[n]);
    }
    const std::size_t end = (count + std::size_t{1}) * kPatchSize;
    indices.resize(end);
    members.resize(end, {-1, -1, -1, -1});
    interactions.resize(end);
    for (const int atom : own) placeOf[atom] = -1;
    own.resize(kPatchAtoms, -1);
    for (std::size_t k = 0; k < own.size(); k += 4) atoms.push_back({own[k], own[k + 1], own[k + 2], own[k + 3]});
    own.clear();
    patch.clear();
  }
  terms.atoms = std::move(members);
  terms.interactions = std::move(interactions);
}

}  // namespace brisk
