#include "device/kernel_outline.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <sstream>

namespace brisk {
namespace {

/// The name that a definition gives, if one starts on this line.
std::string nameDefinedBy(std::string_view line) {
  if (line.starts_with("DEVICE ")) return identifiersIn(line.substr(0, line.find('('))).back();
  if (line.starts_with("typedef ")) return identifiersIn(line).back();
  for (const char* start : {"#define ", "STRUCT(", "WIDE_STRUCT(", "ITEM_KERNEL(", "GROUP_KERNEL("}) {
    if (line.starts_with(start)) return identifiersIn(line).at(1);
  }
  return {};
}

/// The lines of the definition with which these begin.
std::span<std::string> definitionAt(std::span<std::string> lines) {
  const bool hasBody = !lines[0].starts_with('#') && !lines[0].starts_with("typedef ");
  std::ptrdiff_t opened = 0;
  std::ptrdiff_t closed = 0;
  for (std::size_t n = 0; n < lines.size(); ++n) {
    opened += std::ranges::count(lines[n], '{');
    closed += std::ranges::count(lines[n], '}');
    if (hasBody ? opened > 0 && opened == closed : !lines[n].ends_with('\\')) return lines.first(n + 1);
  }
  return lines;
}

/// Empties the lines of whatever needs double, but for the preprocessor's, and returns the names.
Names removeDouble(std::span<std::string> lines) {
  Names needing{"double"};
  const auto mentionsOne = [&](const std::string& line) {
    return std::ranges::any_of(identifiersIn(line), [&](const std::string& name) { return needing.contains(name); });
  };
  while (!lines.empty()) {
    const std::string name = nameDefinedBy(lines[0]);
    const std::span<std::string> definition = name.empty() ? lines.first(1) : definitionAt(lines);
    lines = lines.subspan(definition.size());
    if (name.empty() || std::ranges::none_of(definition, mentionsOne)) continue;
    needing.insert(name);
    bool directive = false;
    for (std::string& line : definition) {
      directive = directive || line.starts_with('#');
      if (!directive) line.clear();
      directive = line.ends_with('\\');
    }
  }
  return needing;
}

}  // namespace

std::vector<std::string> linesOf(std::string_view text) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) lines.push_back(line.substr(0, line.find("//")));
  return lines;
}

std::vector<std::string> identifiersIn(std::string_view line) {
  const auto inWord = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string> names;
  for (const auto* at = line.begin(); (at = std::find_if(at, line.end(), inWord)) != line.end();) {
    const bool isNumber = std::isdigit(static_cast<unsigned char>(*at)) != 0;
    const auto* end = std::find_if(at, line.end(), [&](char c) { return !inWord(c) && !(isNumber && c == '.'); });
    if (!isNumber) names.emplace_back(at, end);
    at = end;
  }
  return names;
}

Names needingDouble(std::string_view text) {
  std::vector<std::string> lines = linesOf(text);
  return removeDouble(lines);
}

std::string withoutDouble(std::string_view text) {
  std::vector<std::string> lines = linesOf(text);
  removeDouble(lines);
  std::string rest;
  for (const std::string& line : lines) rest += line + '\n';
  return rest;
}

}  // namespace brisk
