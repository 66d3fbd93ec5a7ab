#include "formats/tpr_input.hpp"

namespace brisk::tpr {
namespace {

void readStates(Input& input, FreeEnergy& freeEnergy) {
  freeEnergy.states.resize(input.count(sizeof(Lambdas)));
  if (freeEnergy.states.empty()) {
    freeEnergy.separateDerivative[LambdaComponent::kRemaining] = freeEnergy.initialLambda >= 0;
    return;
  }
  for (const LambdaComponent component : allOf<LambdaComponent>()) {
    for (Lambdas& state : freeEnergy.states) state[component] = input.float64();
    for (bool& separate : freeEnergy.separateDerivative.values) separate = input.flag();  // Repeated each time.
  }
}

void skipSimulatedTempering(Input& input, std::size_t stateCount) {
  if (!input.noteFeature(input.flag(), "simulated tempering")) return;
  input.skipInts(1);
  input.skipReals(2 + stateCount);
}

void skipExpandedEnsemble(Input& input, std::size_t stateCount) {
  if (!input.noteFeature(input.flag(), "expanded ensemble")) return;
  input.skipInts(14);
  input.skipReals(6 + stateCount * (input.since(Format::kLambdaCounts) ? 3 : 1));
  input.skipFlags(stateCount > 0 && input.before(Format::kLambdaCounts) ? 3 : 2);
}

}  // namespace

FreeEnergy readFreeEnergy(Input& input) {
  FreeEnergy freeEnergy;
  freeEnergy.enabled = input.choice("free-energy", {false, true, true, true, true});
  freeEnergy.initialState = input.int32();
  freeEnergy.initialLambda = input.float64();
  freeEnergy.lambdaPerStep = input.float64();
  readStates(input, freeEnergy);

  SoftCore& softCore = freeEnergy.softCore;
  softCore.alpha = input.real();
  softCore.lambdaPower = input.int32();
  input.noteFeature(input.real() != 6 && freeEnergy.enabled, "sc-r-power other than 6");
  softCore.sigma = input.real();
  softCore.appliesToCoulomb = input.flag();
  freeEnergy.outputInterval = input.interval();
  freeEnergy.separateFile = input.choice("separate-dhdl-file", {true, false});
  freeEnergy.writeDerivatives = input.choice("dhdl-derivatives", {true, false});
  freeEnergy.histogramSize = input.int32();
  freeEnergy.histogramSpacing = input.float64();
  using enum PrintedEnergy;  // The last is "yes".
  freeEnergy.printedEnergy = input.choice("dhdl-print-energy", {kNone, kTotal, kPotential, kTotal});
  if (input.since(Format::kGapsys)) {
    softCore.function = input.choice<SoftCoreFunction>("sc-function");
    softCore.gapsysLennardJonesScale = input.real();
    softCore.gapsysCoulombScale = input.real();
    softCore.gapsysSigma = input.real();
  }
  freeEnergy.neighbours = input.int32();

  skipSimulatedTempering(input, freeEnergy.states.size());
  skipExpandedEnsemble(input, freeEnergy.states.size());
  if (!freeEnergy.enabled) return {};
  if (freeEnergy.initialState != -1)
    checkedIndex(freeEnergy.initialState, std::ssize(freeEnergy.states), "lambda state");
  require(freeEnergy.initialState >= 0 || freeEnergy.initialLambda >= 0, "it has no initial lambda");
  return freeEnergy;
}

}  // namespace brisk::tpr
