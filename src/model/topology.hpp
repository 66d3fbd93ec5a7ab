#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/enum_table.hpp"
#include "model/state.hpp"
#include "model/term.hpp"

namespace brisk {

enum class ParticleKind { kAtom, kNucleus, kShell, kBond, kVirtualSite, kCount };

struct Atom {
  double mass = 0;
  double charge = 0;
  int type = 0;  ///< Row of the Lennard-Jones matrix.
  double massB = 0;
  double chargeB = 0;
  int typeB = 0;
  ParticleKind kind = ParticleKind::kAtom;
  int residue = 0;  ///< Index into MoleculeType::residues.
  int atomicNumber = 0;
  std::string name;
};

struct Residue {
  std::string name;
  int number = 0;  ///< As in the topology file.
};

/// Interactions of one Term.
struct InteractionList {
  std::vector<int> parameters;  ///< For each interaction, an index into Topology::termParameters.
  std::vector<int> atoms;       ///< For each interaction, info(term).atomCount atoms.

  [[nodiscard]] std::size_t size() const { return parameters.size(); }
  [[nodiscard]] bool empty() const { return parameters.empty(); }
  [[nodiscard]] std::span<const int> atomsOf(std::size_t interaction) const {
    const std::size_t width = atoms.size() / parameters.size();
    return {atoms.data() + interaction * width, width};
  }
};

using Interactions = EnumTable<Term, InteractionList>;

/// For each atom of a molecule, the atoms with which it has no non-bonded interaction. A pair is listed from both
/// sides, and an atom normally lists itself.
struct Exclusions {
  std::vector<int> starts;  ///< One more than there are atoms.
  std::vector<int> atoms;

  [[nodiscard]] std::span<const int> of(int atom) const {
    return {atoms.data() + starts[atom], atoms.data() + starts[atom + 1]};
  }
};

/// Atom indices within a molecule type count from its first atom.
struct MoleculeType {
  std::string name;
  std::vector<Atom> atoms;
  std::vector<Residue> residues;
  Exclusions exclusions;
  Interactions interactions;

  [[nodiscard]] int atomCount() const { return static_cast<int>(atoms.size()); }
};

/// Consecutive molecules of one type.
struct MoleculeBlock {
  int type = 0;
  int moleculeCount = 0;
  int firstAtom = 0;
  /// One for each atom of the block if the type has position restraints, else empty. They are fractions of the box
  /// with ReferenceScaling::kAll, and relative to PressureCoupling::restraintCentres with kCentreOfMass.
  std::vector<AtomVector> restraintPositions;
  std::vector<AtomVector> restraintPositionsB;  ///< Of the same size.
};

/// V = c12 / r^12 - c6 / r^6.
struct LennardJones {
  double c6 = 0;
  double c12 = 0;
};

/// An energy correction on a periodic grid of two dihedrals, each from -180 degrees.
struct CmapGrid {
  struct Point {
    double energy = 0;
    double byPhi = 0;  ///< Derivatives are per degree.
    double byPsi = 0;
    double byPhiAndPsi = 0;
  };
  int size = 0;
  std::vector<Point> points;  ///< At phi * size + psi.
};

enum class GroupKind { kTemperature, kEnergy, kFreeze, kCentreOfMass, kCompressedOutput, kAcceleration, kCount };

/// A division of the atoms into at most 256 groups. Atoms that the user left out form a last group, "rest";
/// with kCentreOfMass they may instead have the index count(), and their motion is not removed. Only group 0 of
/// kCompressedOutput is written.
struct AtomGroups {
  std::vector<std::string> names;
  std::vector<std::uint8_t> indices;  ///< By global atom index; empty if all atoms are in group 0.

  [[nodiscard]] int count() const { return static_cast<int>(names.size()); }
  [[nodiscard]] int of(int atom) const { return indices.empty() ? 0 : indices[atom]; }
};

/// Where a global atom index points.
struct AtomLocation {
  int block = 0;
  int molecule = 0;  ///< Within the block.
  int atom = 0;      ///< Within the molecule.
};

/// What the system consists of. Each kind of molecule is stored once, so the size hardly depends on the atom count.
struct Topology {
  std::string name;
  int atomCount = 0;
  std::vector<MoleculeType> moleculeTypes;
  std::vector<MoleculeBlock> blocks;
  Interactions intermolecular;  ///< With global atom indices.
  std::vector<TermParameters> termParameters;
  int typeCount = 0;
  std::vector<LennardJones> lennardJones;  ///< typeCount by typeCount.
  double pairChargeScale = 1;              ///< fudgeQQ.
  std::vector<CmapGrid> cmapGrids;
  EnumTable<GroupKind, AtomGroups> groups;

  [[nodiscard]] const MoleculeType& typeOf(const MoleculeBlock& block) const { return moleculeTypes[block.type]; }
  [[nodiscard]] const LennardJones& pair(int typeI, int typeJ) const {
    return lennardJones[static_cast<std::size_t>(typeI) * typeCount + typeJ];
  }
  [[nodiscard]] bool hasEnergyGroups() const { return groups[GroupKind::kEnergy].count() > 1; }
  /// Searches the blocks. To visit all atoms, use forEachAtom.
  [[nodiscard]] AtomLocation locate(int globalAtom) const;
  [[nodiscard]] const Atom& atom(int globalAtom) const;
  [[nodiscard]] std::int64_t interactionCount(Term term) const;

  /// Calls visit(const MoleculeType&, int firstAtom) for every molecule, in order.
  template <class Visit>
  void forEachMolecule(Visit&& visit) const {
    for (const MoleculeBlock& block : blocks) {
      const MoleculeType& type = typeOf(block);
      for (int i = 0; i < block.moleculeCount; ++i) visit(type, block.firstAtom + i * type.atomCount());
    }
  }

  /// Calls visit(int globalAtom, const Atom&) for every atom, in order.
  template <class Visit>
  void forEachAtom(Visit&& visit) const {
    forEachMolecule([&](const MoleculeType& type, int firstAtom) {
      for (int i = 0; i < type.atomCount(); ++i) visit(firstAtom + i, type.atoms[i]);
    });
  }

  /// Calls visit(std::span<const int> globalAtoms, int parameterIndex) for every interaction of a term, the
  /// intermolecular ones last.
  template <class Visit>
  void forEachInteraction(Term term, Visit&& visit) const {
    const auto visitList = [&](const InteractionList& list, int firstAtom) {
      std::array<int, kMostAtomsInTerm> global{};
      for (std::size_t i = 0; i < list.size(); ++i) {
        const std::span<const int> local = list.atomsOf(i);
        for (std::size_t k = 0; k < local.size(); ++k) global[k] = firstAtom + local[k];
        visit(std::span<const int>(global.data(), local.size()), list.parameters[i]);
      }
    };
    for (const MoleculeBlock& block : blocks) {
      const MoleculeType& type = typeOf(block);
      if (type.interactions[term].empty()) continue;
      for (int i = 0; i < block.moleculeCount; ++i) {
        visitList(type.interactions[term], block.firstAtom + i * type.atomCount());
      }
    }
    visitList(intermolecular[term], 0);
  }
};

}  // namespace brisk
