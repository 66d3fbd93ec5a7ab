#include "engine/minimisation.hpp"

#include <cmath>
#include <format>

#include "engine/landscape.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

using Point = Landscape::Point;

/// The force sums end at 2^44 kJ/mol/nm. Beyond that the potential is weakened by this, as often as needed.
constexpr double kWeakening = 0x1p24;
constexpr double kMostWeakening = 0x1p72;
/// A weakened force below this fits the sums without the last weakening.
constexpr double kWeakForce = 0x1p16;
/// Moves shorter than this, in nm, change the energy by less than its rounding.
constexpr double kShortestReach = 1e-6;

/// Divides the energies of pairs of atoms by a factor. The other terms are lost in the rounding of a clash that needs
/// this, and are left out.
void weaken(System& system, double factor) {
  Topology& topology = system.topology;
  for (LennardJones& pair : topology.lennardJones) pair = {pair.c6 / factor, pair.c12 / factor};
  system.parameters.electrostatics.dielectric *= factor;
  system.parameters.electrostatics.reactionFieldDielectric *= factor;
  system.parameters.electrostatics.surfaceDielectric *= factor;
  system.parameters.pulling = {};
  system.parameters.electricField = {};
  const std::vector<TermParameters> original = topology.termParameters;
  const auto reduce = [&](Interactions& interactions) {
    for (const Term term : allOf<Term>()) {
      if (term != Term::kPair && term != Term::kChargedPair) {
        if (term < Term::kConstraint) interactions[term] = {};
        continue;
      }
      const std::size_t c6 = term == Term::kPair ? 0 : 3;
      for (const int index : interactions[term].parameters) {
        for (const std::size_t k : {c6, c6 + 1}) {
          topology.termParameters[index].a.at(k) = original[index].a.at(k) / factor;
          topology.termParameters[index].b.at(k) = original[index].b.at(k) / factor;
        }
      }
    }
  };
  for (MoleculeType& type : topology.moleculeTypes) reduce(type.interactions);
  reduce(topology.intermolecular);
}

/// Undoes that for what is reported.
Observables strengthened(Observables o, double factor) {
  PotentialEnergy& e = o.potential;
  for (double* energy : {&e.listed[Term::kPair], &e.pairCoulomb, &e.lennardJones, &e.dispersionCorrection, &e.coulomb,
                         &e.coulombReciprocal, &e.lennardJonesReciprocal}) {
    *energy *= factor;
  }
  for (double& derivative : o.derivatives.values) derivative *= factor;
  for (GroupPairEnergy& pair : o.groupPairs) {
    pair = {pair.coulomb * factor, pair.lennardJones * factor, pair.pairCoulomb * factor,
            pair.pairLennardJones * factor};
  }
  for (Matrix* tensor : {&o.virial, &o.pressure}) {
    for (Vector& row : *tensor) row = {row[0] * factor, row[1] * factor, row[2] * factor};
  }
  return o;
}

class Descent {
 public:
  Descent(Device& device, const System& system, const MinimisationListener& listener)
      : device_(device),
        system_(system),
        parameters_(system.parameters),
        listener_(listener),
        reach_(parameters_.minimiser.stepSize) {}

  MinimisationResult run() {
    startFrom(system_.state, parameters_.constraints.continuation);
    report(true);
    const Integrator method = parameters_.integrator;
    while (!converged() && step_ != parameters_.stepCount && reach_ >= kShortestReach) {
      ++step_;
      const bool lower = method == Integrator::kSteepestDescent || weakening_ > 1 ? steepestStep()
                         : method == Integrator::kLbfgs                           ? quasiNewtonStep()
                                                                                  : conjugateStep();
      if (lower && weakening_ > 1 && base_.products.largestForce2 < kWeakForce * kWeakForce) {
        weakening_ /= kWeakening;
        startFrom(landscape_->base(), true);
      }
      report(lower);
    }
    using enum MinimisationSummary::End;
    const auto end = converged() ? kConverged : step_ == parameters_.stepCount ? kOutOfSteps : kOutOfPrecision;
    State last = frame(step_ + 1);
    sendFrame(last, true, parameters_.output.forces > 0);
    return {std::move(last),
            {end, step_ + 1, weakening_ * base_.energy(), largestForce(), base_.products.atom,
             weakening_ * std::sqrt(base_.products.ff / system_.topology.atomCount)}};
  }

 private:
  [[nodiscard]] double largestForce() const { return weakening_ * std::sqrt(base_.products.largestForce2); }
  [[nodiscard]] bool converged() const {
    return largestForce() < parameters_.minimiser.forceTolerance || base_.products.ff == 0;
  }

  void startFrom(const State& state, bool constrained) {
    for (; weakening_ <= kMostWeakening; weakening_ *= kWeakening) {
      landscape_.reset();
      current_ = system_;
      current_.state = state;
      current_.parameters.constraints.continuation = constrained;
      if (weakening_ > 1) weaken(current_, weakening_);
      landscape_.emplace(device_, current_);
      if (const std::optional<Point> point = landscape_->evaluate()) {
        accept(*point);
        turn(0);
        return;
      }
    }
    throw Error("A force in the starting structure is not finite. Look for atoms that lie on top of each other.");
  }

  void accept(const Point& point) {
    landscape_->accept();
    base_ = point;
  }

  void turn(double share) {
    base_.products = landscape_->turn(share);
    isSteepest_ = share == 0;
  }

  /// Moves the atom that goes farthest by `reach_`.
  std::optional<Point> tryReach() { return landscape_->tryMove(reach_ / std::sqrt(base_.products.largestDirection2)); }

  bool steepestStep() {
    const std::optional<Point> trial = tryReach();
    const bool lower = trial && trial->energy() < base_.energy();
    reach_ *= lower ? 1.2 : 0.5;
    if (lower) {
      accept(*trial);
      turn(0);
    }
    return lower;
  }

  /// Follows the direction until only a share of the slope is left, aiming by secants of the slope. Returns whether it
  /// moved. If not, the next direction is the steepest.
  bool searchLine(double slopeLeft) {
    constexpr double kEnergyNoise = 1e-6;
    constexpr int kMostTrials = 20;
    const double firstSlope = base_.products.fd, firstReach = reach_;
    double travelled = 0;
    for (int trials = 0; trials < kMostTrials && reach_ >= kShortestReach; ++trials) {
      const std::optional<Point> trial = tryReach();
      if (!trial) {
        reach_ /= 4;
        continue;
      }
      const double before = base_.products.fd, after = trial->products.fd, rise = trial->energy() - base_.energy();
      const bool flat = std::abs(after) <= slopeLeft * firstSlope;
      const bool level = rise < kEnergyNoise * std::abs(base_.energy());
      if (!level || (!flat && after < 0)) {
        reach_ *= after < 0 ? std::max(before / (before - after), 0.1) : 0.5;
        continue;
      }
      accept(*trial);
      travelled += reach_;
      if (flat) break;
      reach_ *= after < before ? std::min(after / (before - after), 2.0) : 2.0;
    }
    if (travelled == 0) {
      if (!isSteepest_) reach_ = firstReach;
      turn(0);
      return false;
    }
    reach_ = travelled;
    return true;
  }

  /// Polak and Ribiere's directions, with a return to the steepest where they fail and at the input's interval.
  bool conjugateStep() {
    const double earlierSquares = base_.products.ff;
    if (!searchLine(0.25)) return false;
    const int interval = parameters_.minimiser.steepestDescentInterval;
    const bool restart = interval > 0 && step_ % interval == 0;
    turn(restart ? 0 : std::max((base_.products.ff - base_.products.fe) / earlierSquares, 0.0));
    if (base_.products.fd <= 0) turn(0);
    return true;
  }

  /// An L-BFGS direction has the length of the move that it proposes, so the first trial is nearly always taken.
  bool quasiNewtonStep() {
    if (!searchLine(0.9)) return false;
    const Minimiser& settings = parameters_.minimiser;
    base_.products =
        landscape_->turnByCurvature(reach_ / std::sqrt(base_.products.largestDirection2), settings.corrections);
    isSteepest_ = false;
    reach_ = std::min(std::sqrt(base_.products.largestDirection2), std::max(settings.stepSize, 2 * reach_));
    if (base_.products.fd <= 0) turn(0);
    return true;
  }

  [[nodiscard]] State frame(std::int64_t step) const {
    State state = landscape_->base();
    state.step = step;
    state.time = static_cast<double>(step);
    for (AtomVector& force : state.forces) {
      for (float& component : force) component = static_cast<float>(component * weakening_);
    }
    return state;
  }

  void sendFrame(State state, bool positions, bool forces) const {
    if (!positions) state.positions.clear();
    if (!forces) state.forces.clear();
    listener_.frame(std::move(state));
  }

  void report(bool lower) {
    if (listener_.progress) {
      listener_.progress(std::format("Step={:5}, Dmax= {:6.1e} nm, Epot= {:12.5e} Fmax= {:11.5e}, atom= {}", step_,
                                     reach_, weakening_ * base_.energy(), largestForce(), base_.products.atom + 1));
    }
    if (!lower) return;
    Observables observables = strengthened(base_.observables, weakening_);
    observables.step = step_;
    observables.time = static_cast<double>(step_);
    listener_.energies(observables);

    // Steepest descent counts the steps that it accepts towards the output intervals.
    const std::int64_t count = parameters_.integrator == Integrator::kSteepestDescent ? ++accepted_ : step_;
    const auto isDue = [&](int interval) { return interval > 0 && count % interval == 0; };
    const bool positions = isDue(parameters_.output.positions), forces = isDue(parameters_.output.forces);
    if (positions || forces) sendFrame(frame(step_), positions, forces);
  }

  Device& device_;
  const System& system_;
  const RunParameters& parameters_;
  const MinimisationListener& listener_;
  System current_;
  std::optional<Landscape> landscape_;
  double weakening_ = 1;
  Point base_;
  bool isSteepest_ = true;
  double reach_;
  std::int64_t step_ = 0, accepted_ = 0;
};

}  // namespace

MinimisationResult minimise(Device& device, const System& system, const MinimisationListener& listener) {
  return Descent(device, system, listener).run();
}

}  // namespace brisk
