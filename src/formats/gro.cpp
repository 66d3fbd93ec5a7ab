#include "formats/gro.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace brisk {
namespace {

constexpr int kLabelWidth = 5;
constexpr int kValueWidth = 8;

/// Writes the digits of a number so that they end just before `end`, and returns where they start.
char* writeDigitsBefore(char* end, unsigned number) {
  do {
    *--end = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number > 0);
  return end;
}

/// The field keeps the last five digits.
void appendSerial(std::string& text, int number) {
  text.append(kLabelWidth, ' ');
  char* const end = text.data() + text.size();
  char* const start = writeDigitsBefore(end, std::abs(number % 100000));
  if (number < 0 && end - start < kLabelWidth) start[-1] = '-';
}

/// Gives the same characters as printf's "%8.*f", several times faster.
template <int kDecimals>
void appendValues(std::string& text, const AtomVector& values) {
  constexpr unsigned kScale = kDecimals == 3 ? 1000 : 10000;
  for (const float value : values) {
    const double scaled = std::abs(double{value}) * kScale;  // Exact, so ties round as they do in printf.
    if (!(scaled < 999999)) {
      text += fmt::format("{:{}.{}f}", value, kValueWidth, kDecimals);
      continue;
    }
    const auto rounded = static_cast<unsigned>(std::lrint(scaled));
    text.append(kValueWidth, ' ');
    char* const point = writeDigitsBefore(text.data() + text.size(), kScale + rounded % kScale);
    *point = '.';  // Replaces the 1 that kept the leading zeros.
    char* const start = writeDigitsBefore(point, rounded / kScale);
    if (std::signbit(value)) start[-1] = '-';
  }
}

/// Molecules of one residue, such as water and ions, are numbered on from the highest residue of the others.
/// A system of a single molecule keeps its numbers.
class ResidueNumbering {
 public:
  explicit ResidueNumbering(const Topology& topology)
      : keepsAll_(topology.blocks.size() == 1 && topology.blocks[0].moleculeCount == 1) {
    for (const MoleculeType& type : topology.moleculeTypes) {
      if (isRenumbered(type)) continue;
      for (const Residue& residue : type.residues) latest_ = std::max(latest_, residue.number);
    }
  }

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

/// For each atom, the names of its residue and of itself.
std::vector<std::string> atomLabels(const MoleculeType& type) {
  std::vector<std::string> labels;
  labels.reserve(type.atoms.size());
  for (const Atom& atom : type.atoms) {
    labels.push_back(fmt::format("{:<5.5}{:>5.5}", type.residues[atom.residue].name, atom.name));
  }
  return labels;
}

std::string formatBox(const Matrix& box) {
  std::string line = fmt::format("{:10.5f} {:9.5f} {:9.5f}", box[0][0], box[1][1], box[2][2]);
  const std::array offDiagonal{box[0][1], box[0][2], box[1][0], box[1][2], box[2][0], box[2][1]};
  if (offDiagonal != decltype(offDiagonal){}) {
    for (const double value : offDiagonal) line += fmt::format(" {:9.5f}", value);
  }
  return line + '\n';
}

}  // namespace

std::string formatGro(const Topology& topology, const State& state) {
  constexpr std::size_t kLineLength = 4 * kLabelWidth + 6 * kValueWidth + 1;
  std::string text = fmt::format("{}\n{:5}\n", topology.name.empty() ? "Untitled" : topology.name, topology.atomCount);
  text.reserve(text.size() + (state.positions.size() + 2) * kLineLength);

  std::vector<std::vector<std::string>> labelsOfType;
  labelsOfType.reserve(topology.moleculeTypes.size());
  for (const MoleculeType& type : topology.moleculeTypes) labelsOfType.push_back(atomLabels(type));

  ResidueNumbering numbering(topology);
  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) {
    const std::vector<std::string>& labels = labelsOfType[&type - topology.moleculeTypes.data()];
    numbering.startMolecule(type);
    for (int i = 0; i < type.atomCount(); ++i) {
      appendSerial(text, numbering.numberOf(type, type.atoms[i]));
      text += labels[i];
      appendSerial(text, firstAtom + i + 1);
      appendValues<3>(text, state.positions[firstAtom + i]);
      if (!state.velocities.empty()) appendValues<4>(text, state.velocities[firstAtom + i]);
      text += '\n';
    }
  });
  text += formatBox(state.box);
  return text;
}

}  // namespace brisk
