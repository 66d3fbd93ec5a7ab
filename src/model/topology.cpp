#include "model/topology.hpp"

#include <algorithm>

namespace brisk {

AtomLocation Topology::locate(int globalAtom) const {
  // The last block that starts at or before the atom: empty blocks share their start with the next one.
  const auto block = std::ranges::upper_bound(blocks, globalAtom, {}, &MoleculeBlock::firstAtom) - 1;
  const int offset = globalAtom - block->firstAtom;
  const int size = typeOf(*block).atomCount();
  return {static_cast<int>(block - blocks.begin()), offset / size, offset % size};
}

const Atom& Topology::atom(int globalAtom) const {
  const AtomLocation location = locate(globalAtom);
  return typeOf(blocks[location.block]).atoms[location.atom];
}

std::int64_t Topology::interactionCount(Term term) const {
  std::int64_t count = std::ssize(intermolecular[term]);
  for (const MoleculeBlock& block : blocks) count += block.moleculeCount * std::ssize(typeOf(block).interactions[term]);
  return count;
}

}  // namespace brisk
