#include "formats/gro.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <optional>
#include <utility>

#include "formats/columns.hpp"
#include "formats/input_file.hpp"
#include "model/residue_numbering.hpp"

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
      text += std::format("{:{}.{}f}", value, kValueWidth, kDecimals);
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

/// For each atom, the names of its residue and of itself.
std::vector<std::string> atomLabels(const MoleculeType& type) {
  std::vector<std::string> labels;
  labels.reserve(type.atoms.size());
  for (const Atom& atom : type.atoms) {
    labels.push_back(alignedLeft(type.residues[atom.residue].name, kLabelWidth) + alignedRight(atom.name, kLabelWidth));
  }
  return labels;
}

std::string formatBox(const Matrix& box) {
  std::string line = std::format("{:10.5f} {:9.5f} {:9.5f}", box[0][0], box[1][1], box[2][2]);
  const std::array offDiagonal{box[0][1], box[0][2], box[1][0], box[1][2], box[2][0], box[2][1]};
  if (offDiagonal != decltype(offDiagonal){}) {
    for (const double value : offDiagonal) line += std::format(" {:9.5f}", value);
  }
  return line + '\n';
}

constexpr std::string_view kBlanks = " \t\r";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// Removes the first word from a text, and returns it.
std::string_view takeWord(std::string_view& text) {
  text = trimmed(text);
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text.remove_prefix(word.size());
  return word;
}

template <class Number>
std::optional<Number> numberIn(std::string_view field) {
  field = trimmed(field);
  Number value{};
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  constexpr double kLargest = 1e18;
  const bool whole = error == std::errc() && end == field.end() && std::abs(static_cast<double>(value)) < kLargest;
  return whole ? std::optional(value) : std::nullopt;
}

template <class Number>
std::optional<Number> numberAfter(std::string_view label, std::string_view title) {
  const std::size_t place = title.rfind(label);
  if (place == std::string_view::npos) return std::nullopt;
  title.remove_prefix(place + label.size());
  return numberIn<Number>(takeWord(title));
}

[[noreturn]] void refuseLine(std::string_view line, std::string_view expected) {
  throw DamagedFile("it has '{}' in place of {}", printable(trimmed(line), 80), expected);
}

/// Empty at the end of the file. The bound on its length keeps a file of another kind from being read whole.
std::optional<std::string> readLine(FrameInput& input) {
  if (input.isAtEnd()) return std::nullopt;
  std::array<char, 4096> line;
  if (!input.stream.getline(line.data(), line.size()))
    throw DamagedFile("a line has over {} characters", line.size() - 1);
  return std::string(line.data(), input.stream.gcount() - (input.stream.eof() ? 0 : 1));
}

Matrix parseBox(std::string_view line) {
  constexpr std::array<std::pair<int, int>, 9> kOrder{
      {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 0}, {1, 2}, {2, 0}, {2, 1}}};
  Matrix box{};
  std::size_t count = 0;
  for (std::string_view rest = line; !trimmed(rest).empty(); ++count) {
    const std::optional<double> value = numberIn<double>(takeWord(rest));
    if (!value || count == kOrder.size()) refuseLine(line, "the box");
    box.at(kOrder.at(count).first).at(kOrder.at(count).second) = static_cast<float>(*value);
  }
  if (count != 3 && count != kOrder.size()) refuseLine(line, "the box");
  return box;
}

/// Fields may touch, so only their width separates them: the distance between the first line's decimal points.
void parseAtoms(const std::vector<std::string>& lines, State& state) {
  constexpr std::size_t kStart = 4 * kLabelWidth;
  const std::string_view first = lines.front();
  const std::size_t point = first.find('.', kStart), nextPoint = first.find('.', point + 1);
  if (point == std::string_view::npos || nextPoint == std::string_view::npos) refuseLine(first, "atom 1");
  const std::size_t width = nextPoint - point;
  const bool hasVelocities = !trimmed(first.substr(std::min(kStart + 3 * width, first.size()))).empty();
  for (const std::string_view line : lines) {
    const auto vectorAt = [&](std::size_t start) -> std::optional<AtomVector> {
      AtomVector vector{};
      for (float& component : vector) {
        // A line that is shifted or cut would give other numbers.
        const bool aligned =
            line.size() >= start + width && (start >= kStart + 3 * width || line[start + point - kStart] == '.');
        const std::optional<float> value = aligned ? numberIn<float>(line.substr(start, width)) : std::nullopt;
        if (!value) return std::nullopt;
        component = *value;
        start += width;
      }
      return vector;
    };
    const std::optional<AtomVector> position = point < kStart + width ? vectorAt(kStart) : std::nullopt;
    if (!position)
      refuseLine(line, std::format("atom {}, with its position from column 21 on", state.positions.size() + 1));
    state.positions.push_back(*position);
    // GROMACS's tools leave the velocities out for atoms that they add.
    if (hasVelocities) state.velocities.push_back(vectorAt(kStart + 3 * width).value_or(AtomVector{}));
  }
}

}  // namespace

PendingFrame readGroFrame(FrameInput& input) {
  // A title may be empty, so it is the line before the first that is not.
  std::optional<std::string> title = readLine(input), count = readLine(input);
  while (count && trimmed(*title).empty() && !numberIn<std::int64_t>(*count))
    title = std::exchange(count, readLine(input));
  if (!count && trimmed(title.value_or("")).empty()) return nullptr;
  const std::optional<std::int64_t> atoms = numberIn<std::int64_t>(count.value_or(""));
  if (!atoms) refuseLine(count.value_or(""), "the number of atoms");
  input.requireAtoms(*atoms);

  std::vector<std::string> lines;
  while (std::ssize(lines) <= *atoms) {
    std::optional<std::string> line = readLine(input);
    if (!line) throw DamagedFile("it ends before its box");
    lines.push_back(std::move(*line));
  }
  State state;
  state.step = numberAfter<std::int64_t>("step=", *title).value_or(input.step);
  state.time = numberAfter<double>(" t=", ' ' + *title).value_or(static_cast<double>(state.step));
  state.box = parseBox(lines.back());
  lines.pop_back();
  return [state, atomLines = std::move(lines)]() mutable {
    parseAtoms(atomLines, state);
    return state;
  };
}

std::string formatGro(const Topology& topology, const State& state) {
  constexpr std::size_t kLineLength = 4 * kLabelWidth + 6 * kValueWidth + 1;
  std::string text = std::format("{}\n{:5}\n", topology.name.empty() ? "Untitled" : topology.name, topology.atomCount);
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
