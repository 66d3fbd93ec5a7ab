#include "formats/lambda_tables.hpp"

#include <format>

#include "formats/xvg.hpp"
#include "model/perturbation.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace brisk {
namespace {

// In the escape codes of Grace, which the analysis tools look for.
constexpr std::string_view kLambda = R"(\xl\f{})", kDerivative = R"(dH/d\xl\f{})", kDifference = R"(\xD\f{}H)";

/// "coul-lambda" for coul-lambdas.
std::string_view singular(LambdaComponent component) { return name(component).substr(0, name(component).size() - 1); }

template <class Value>
std::string formatTuple(std::format_string<const std::type_identity_t<Value>&> format,
                        const std::vector<Value>& values) {
  const std::string text = joined(values, ", ", format);
  return values.size() > 1 ? '(' + text + ')' : text;
}

double constantTemperature(const RunParameters& parameters) {
  const TemperatureCoupling& coupling = parameters.temperatureCoupling;
  return coupling.ensemble == EnsembleTemperature::kConstant ? coupling.ensembleTemperature : 0;
}

}  // namespace

LambdaTable::LambdaTable(const RunParameters& parameters)
    : parameters_(parameters), settings_(parameters.freeEnergy), initial_(lambdasAt(settings_, 0)) {
  for (const LambdaComponent component : allOf<LambdaComponent>()) {
    if (settings_.separateDerivative[component]) components_.push_back(component);
  }
  const bool hasState = settings_.initialLambda < 0;
  if (settings_.printedEnergy != PrintedEnergy::kNone && (hasState || settings_.separateFile)) {
    columns_.push_back({Kind::kEnergy});
  }
  for (int n = 0; settings_.writeDerivatives && n < std::ssize(components_); ++n)
    columns_.push_back({Kind::kDerivative, n});
  for (int n = 0; n < std::ssize(foreignStates(settings_)); ++n) columns_.push_back({Kind::kDifference, n});
  if (hasState && parameters.pressureCoupling.barostat != Barostat::kNone) columns_.push_back({Kind::kVolumeWork});
}

std::vector<double> LambdaTable::reported(const Lambdas& lambdas) const {
  std::vector<double> values(components_.size());
  std::ranges::transform(components_, values.begin(), [&](LambdaComponent component) { return lambdas[component]; });
  return values;
}

double LambdaTable::valueOf(Column column, const Observables& o) const {
  if (column.kind == Kind::kDifference) return o.energyDifferences.at(column.index);
  if (column.kind == Kind::kDerivative) return reportedDerivative(settings_, o.derivatives, components_[column.index]);
  if (column.kind == Kind::kVolumeWork) {
    return trace(parameters_.pressureCoupling.referencePressure) / 3 / kBarPerEnergyDensity * volume(o.box);
  }
  // Readers of the energy file take it for the total.
  const bool potential = settings_.printedEnergy == PrintedEnergy::kPotential && settings_.separateFile;
  return o.potential.total() + (potential ? 0 : trace(o.kinetic));
}

std::string LambdaTable::legendOf(Column column) const {
  if (column.kind == Kind::kVolumeWork) return "pV (kJ/mol)";
  if (column.kind == Kind::kEnergy) {
    return settings_.printedEnergy == PrintedEnergy::kPotential ? "Potential Energy (kJ/mol)" : "Total Energy (kJ/mol)";
  }
  if (column.kind == Kind::kDifference) {
    return std::format("{} {} {}{}", kDifference, kLambda, hasPlainLambda() ? "" : "to ",
                       formatTuple("{:.4f}", reported(foreignStates(settings_)[column.index])));
  }
  const LambdaComponent component = components_[column.index];
  if (hasPlainLambda()) return std::format("{} {} {:.4f}", kDerivative, kLambda, settings_.initialLambda);
  return std::format("{} {} = {:.4f}", kDerivative, singular(component), initial_[component]);
}

std::string LambdaTable::subtitle() const {
  const bool constant = parameters_.temperatureCoupling.ensemble == EnsembleTemperature::kConstant;
  std::string text = constant ? std::format("T = {:g} (K) ", constantTemperature(parameters_)) : "";
  if (settings_.grows()) return text;
  if (hasPlainLambda()) return std::format("{}{} = {:.4f}", text, kLambda, settings_.initialLambda);
  std::vector<std::string_view> names(components_.size());
  std::ranges::transform(components_, names.begin(), singular);
  return std::format("{}{} state {}: {} = {}", text, kLambda, settings_.initialState, formatTuple("{}", names),
                     formatTuple("{:.4f}", reported(initial_)));
}

std::string LambdaTable::formatHead() const {
  const std::string title =
      settings_.states.empty() ? std::string(kDerivative) : std::format("{} and {}", kDerivative, kDifference);
  std::vector<std::string> legends(columns_.size());
  std::ranges::transform(columns_, legends.begin(), [&](Column column) { return legendOf(column); });
  return formatPlotHead(title, std::format(R"({} (kJ/mol [{}]\S-1\N))", title, kLambda)) +
         std::format("@ subtitle \"{}\"\n", subtitle()) + (settings_.states.empty() ? "" : formatLegends(legends));
}

std::string LambdaTable::formatRow(const Observables& observables) const {
  std::string text = std::format("{:.4f}", observables.time);
  for (const Column column : columns_) text += std::format(" {:#.8g}", valueOf(column, observables));
  return text + '\n';
}

LambdaSamples LambdaTable::noSamples() const {
  return {0, std::vector<std::vector<float>>(settings_.separateFile ? 0 : columns_.size())};
}

void LambdaTable::addRow(const Observables& observables, LambdaSamples& samples) const {
  for (std::size_t n = 0; n < columns_.size(); ++n) {
    if (samples.columns[n].empty()) samples.firstTime = observables.time;
    samples.columns[n].push_back(static_cast<float>(valueOf(columns_[n], observables)));
  }
}

// A first block describes the run, and each of the others holds a column.
std::vector<EdrBlock> LambdaTable::blocksOf(const LambdaSamples& samples) const {
  constexpr int kDescription = 4, kColumn = 6;
  if (samples.columns.empty() || samples.columns.front().empty()) return {};
  const int interval = settings_.outputInterval;
  std::vector<double> run{constantTemperature(parameters_), samples.firstTime, interval * parameters_.timeStep,
                          settings_.initialLambda, interval * settings_.lambdaPerStep};
  std::vector<EdrBlock> blocks{{kDescription, {run}}};
  if (settings_.initialLambda < 0) {
    std::ranges::copy(reported(initial_), std::back_inserter(run));
    std::vector<int> state{settings_.initialState, static_cast<int>(components_.size())};
    for (const LambdaComponent component : components_) state.push_back(static_cast<int>(component));
    blocks.front().arrays = {run, state};
  }
  for (std::size_t n = 0; n < columns_.size(); ++n) {
    const auto [kind, index] = columns_[n];
    std::vector<double> lambdas;
    if (kind == Kind::kDifference) lambdas = reported(foreignStates(settings_)[index]);
    if (kind == Kind::kDerivative) lambdas = {settings_.initialLambda};
    const std::vector<int> content{static_cast<int>(kind), kind == Kind::kDerivative ? index : 0};
    blocks.push_back({kColumn, {content, lambdas, samples.columns.at(n)}});
  }
  return blocks;
}

}  // namespace brisk
