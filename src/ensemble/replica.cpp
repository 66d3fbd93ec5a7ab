#include "ensemble/replica.hpp"

#include <format>

#include "engine/fields.hpp"
#include "ensemble/likeness.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace brisk {
namespace {

/// The reference, in kJ/mol/nm^3.
double pressureOf(const PressureCoupling& coupling) {
  return coupling.barostat == Barostat::kNone ? 0 : trace(coupling.referencePressure) / 3 / kBarPerEnergyDensity;
}

}  // namespace

// A run that is killed while its replicas write their checkpoints leaves some of them one checkpoint ahead.
std::optional<std::int64_t> Replica::agreeOnCheckpoint(std::optional<std::int64_t> step) {
  const auto [earliest, latest] = std::ranges::minmax(*gather(step));
  if (!step && latest) throw Error("There is no checkpoint here, and another replica has one.");
  return earliest ? earliest : step;
}

std::string Replica::join(const System& system, std::int64_t firstStep) {
  system_ = &system;
  const RunParameters& parameters = system.parameters;
  const Likeness own(system, firstStep);
  own.requireLike(gather(own, [](int /*reader*/, int author) { return author == 0; })->front());
  temperatures_ = *gather(parameters.temperatureCoupling.ensembleTemperature);
  const std::int64_t seed = gather(options_.seed.value_or(parameters.seed))->front();
  swaps_.emplace(count(), options_.trials, seed);
  return std::format(
      "Repl  There are {} replicas:\nRepl  T {}\nThis is replica {}.\nReplica exchange interval: {}\n"
      "Replica random seed: {}",
      count(), joined(temperatures_, " ", "{:6.1f}"), index(), options_.interval, seed);
}

void Replica::shareOptions(Device& device, DynamicsOptions& options) {
  options.exchangeInterval = options_.interval;
  options.split = gather(index() == 0 && options.tuneMesh ? chooseSplit(device, *system_) : std::nullopt)->front();
}

Companions::Wishes Replica::agreeOnWishes(Wishes own) {
  const auto all = gather(own);
  return {std::ranges::max(*all, {}, &Wishes::end).end, all->front().checkpoint};
}

// As in GROMACS, the exchange of a step comes after that step's output and update.
std::string Replica::meet(Crew& crew) {
  const std::int64_t step = crew.dynamics().step() - 1, round = step / options_.interval;
  if (step <= 0 || step % options_.interval != 0) return {};
  const RunParameters& parameters = system_->parameters;
  const double temperature = temperatures_[index()], pressure = pressureOf(parameters.pressureCoupling);
  const auto configurations =
      gather(crew.withdraw(), [&](int reader, int author) { return swaps_->needs(reader, author, round); });
  std::vector<double> potentials(count());
  for (int other = 0; other < count(); ++other) {
    if (!swaps_->needs(index(), other, round)) continue;
    const Microstate& configuration = configurations->at(other);
    const double work = pressure * volume(Coupling::boxIn(configuration.moment.coupling));
    potentials[other] = (crew.energyOf(configuration) + work) / (kBoltzmann * temperature);
  }
  const auto [sources, lines] = swaps_->decide(*gather(std::move(potentials)), round, index());
  const int source = sources[index()];
  crew.adopt(configurations->at(source), temperature / temperatures_[source]);
  return std::format("Replica exchange at step {} time {:.5f}\n{}", step, parameters.timeAt(step), lines);
}

std::int64_t Replica::agreeOnLastStep(std::int64_t first, std::int64_t last) {
  const std::int64_t interval = options_.interval, toExchange = (interval - first % interval) % interval;
  return std::min(std::ranges::min(*gather(last)), first + toExchange);
}

}  // namespace brisk
