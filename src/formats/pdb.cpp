#include "formats/pdb.hpp"

#include <cmath>
#include <format>
#include <numbers>

#include "formats/columns.hpp"
#include "model/residue_numbering.hpp"

namespace brisk {
namespace {

constexpr double kAngstroms = 10;  // In a nanometre.

double lengthOf(const Vector& v) { return std::hypot(v[0], v[1], v[2]); }

double degreesBetween(const Vector& a, const Vector& b) {
  return std::acos((a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) / (lengthOf(a) * lengthOf(b))) * 180 / std::numbers::pi;
}

}  // namespace

std::string formatPdb(const Topology& topology, const State& state) {
  std::string text = std::format("TITLE     {}\n", topology.name);
  if (const auto& [a, b, c] = state.box; volume(state.box) > 0) {
    text += std::format("CRYST1{:9.3f}{:9.3f}{:9.3f}{:7.2f}{:7.2f}{:7.2f} P 1           1\n", kAngstroms * lengthOf(a),
                        kAngstroms * lengthOf(b), kAngstroms * lengthOf(c), degreesBetween(b, c), degreesBetween(a, c),
                        degreesBetween(a, b));
  }
  text += "MODEL        1\n";
  ResidueNumbering numbering(topology);
  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    numbering.startMolecule(type);
    for (int i = 0; i < type.atomCount(); ++i) {
      const Atom& atom = type.atoms[i];
      const std::string& residue = type.residues[atom.residue].name;
      const auto [x, y, z] = state.positions[firstAtom + i];
      // A name of under four characters starts in the second column of its field; a residue's ends in the third.
      text +=
          std::format("ATOM  {:5} {} {} {:4}    {:8.3f}{:8.3f}{:8.3f}  1.00  0.00            \n",
                      (firstAtom + i + 1) % 100000, alignedLeft(atom.name.size() < 4 ? ' ' + atom.name : atom.name, 4),
                      residue.size() < 4 ? alignedRight(residue, 3) + ' ' : residue.substr(0, 4),
                      numbering.numberOf(type, atom) % 10000, kAngstroms * x, kAngstroms * y, kAngstroms * z);
    }
  });
  return text + "TER\nENDMDL\n";
}

}  // namespace brisk
