#include "formats/pull_tables.hpp"

#include <format>

#include "formats/xvg.hpp"

namespace brisk {
namespace {

/// Calls visit(legend, value) for each column of the positions after the time.
template <class Visit>
void forEachColumn(const Pulling& pulling, const PullFrame& frame, Visit visit) {
  for (std::size_t n = 0; n < pulling.coordinates.size(); ++n) {
    const PullFrame::Coordinate& values = frame.coordinates[n];
    const auto visitAxes = [&](const std::string& stem, const Vector& vector) {
      for (int d = 0; d < 3; ++d) {
        if (pulling.coordinates[n].dimensions.at(d))
          visit(std::format("{} {}{:c}", n + 1, stem, 'X' + d), vector.at(d));
      }
    };
    visit(std::format("{}", n + 1), values.value);
    if (pulling.printReference) visit(std::format("{} ref", n + 1), values.reference);
    for (std::size_t k = 0; pulling.printComponents && k < values.vectors.size(); ++k) {
      visitAxes(values.vectors.size() == 1 ? "d" : std::format("g {}-{} d", 2 * k + 1, 2 * k + 2), values.vectors[k]);
    }
    for (std::size_t k = 0; pulling.printCentres && k < values.centres.size(); ++k) {
      visitAxes(std::format("g {} ", k + 1), values.centres[k]);
    }
  }
}

bool hasAngles(const Pulling& pulling) { return std::ranges::any_of(pulling.coordinates, &PullCoordinate::isAngle); }

/// A single column has no legend.
std::string formatHead(std::string_view title, std::string_view label, const std::vector<std::string>& legends) {
  return formatPlotHead(title, label) + (legends.size() < 2 ? "" : formatLegends(legends));
}

}  // namespace

std::string formatPullPositionHead(const Pulling& pulling) {
  PullFrame blank;
  for (const PullCoordinate& coordinate : pulling.coordinates) {
    const std::size_t groups = coordinate.groups.size();
    blank.coordinates.push_back({0, 0, 0, std::vector<Vector>(groups / 2), std::vector<Vector>(groups)});
  }
  std::vector<std::string> legends;
  forEachColumn(pulling, blank, [&](const std::string& legend, double) { legends.push_back(legend); });
  return formatHead("Pull COM", hasAngles(pulling) ? "Position (nm, deg)" : "Position (nm)", legends);
}

std::string formatPullPositions(const Pulling& pulling, const PullFrame& frame) {
  std::string text = std::format("{:.4f}", frame.time);
  forEachColumn(pulling, frame, [&](const std::string&, double value) { text += std::format("\t{:g}", value); });
  return text + '\n';
}

std::string formatPullForceHead(const Pulling& pulling) {
  std::vector<std::string> legends;
  for (std::size_t n = 1; n <= pulling.coordinates.size(); ++n) legends.push_back(std::format("{}", n));
  return formatHead("Pull force", hasAngles(pulling) ? "Force (kJ/mol/nm, kJ/mol/rad)" : "Force (kJ/mol/nm)", legends);
}

std::string formatPullForces(const PullFrame& frame) {
  std::string text = std::format("{:.4f}", frame.time);
  for (const PullFrame::Coordinate& coordinate : frame.coordinates) text += std::format("\t{:g}", coordinate.force);
  return text + '\n';
}

}  // namespace brisk
