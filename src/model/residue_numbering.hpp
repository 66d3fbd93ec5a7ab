#pragma once

#include <algorithm>

#include "model/topology.hpp"

namespace brisk {

/// The residue numbers of structure files. Molecules of one residue, such as water and ions, are numbered on from the
/// highest residue of the others. A system of a single molecule keeps its numbers.
class ResidueNumbering {
 public:
  explicit ResidueNumbering(const Topology& topology)
      : keepsAll_(topology.blocks.size() == 1 && topology.blocks[0].moleculeCount == 1) {
    for (const MoleculeType& type : topology.moleculeTypes) {
      if (isRenumbered(type)) continue;
      for (const Residue& residue : type.residues) latest_ = std::max(latest_, residue.number);
    }
  }

  /// To be called for every molecule, in order.
  void startMolecule(const MoleculeType& type) {
    if (isRenumbered(type)) latest_ = latest_ % 100000 + 1;
  }
  [[nodiscard]] int numberOf(const MoleculeType& type, const Atom& atom) const {
    return isRenumbered(type) ? latest_ : type.residues[atom.residue].number;
  }

 private:
  [[nodiscard]] bool isRenumbered(const MoleculeType& type) const { return !keepsAll_ && type.residues.size() == 1; }

  bool keepsAll_;
  int latest_ = 0;
};

}  // namespace brisk
