#include "mesh/mesh_plan.hpp"

#include <cmath>
#include <format>
#include <optional>

#include "mesh/mesh_trials.hpp"
#include "model/text.hpp"
#include "physics/pair_potential.hpp"

namespace brisk {
namespace {

constexpr int kOrder = 5;  // Order 4 needs over three times the points, and order 6 nearly twice the spreading.
constexpr int kConvergedOrder = 8;
constexpr double kConvergedPointsPerCutoff = 9;

/// In nm, and as a share of the input's. A shorter split ends among a liquid's shells of neighbours, where its errors
/// no longer average out in the pressure.
constexpr double kShortestCutoff = 0.75;

bool suitsFft(int size) {
  for (const int factor : {2, 3, 5, 7}) {
    while (size % factor == 0) size /= factor;
  }
  return size == 1;
}

std::array<int, 3> transformable(const DeviceInfo& device, std::array<int, 3> size) {
  if (MeshForces::isSmall(device, size)) return size;
  for (int& points : size) points = sizeForFft(points);
  return size;
}

double points(const MeshGrid& grid) { return 1.0 * grid.size[0] * grid.size[1] * grid.size[2]; }

double shareWithoutLennardJones(const Topology& topology, const CompactTypes& types) {
  double count = 0;
  for (const MoleculeBlock& block : topology.blocks) {
    for (const Atom& atom : topology.typeOf(block).atoms) {
      if (types.ofTopologyType[atom.type] == 0) count += block.moleculeCount;
    }
  }
  return count / topology.atomCount;
}

class Planner {
 public:
  Planner(Device& device, Atoms& atoms, PairLists& lists, const System& system, const Matrix& box)
      : device_(device), atoms_(atoms), lists_(lists), system_(system), box_(box) {}

  /// What suits most systems.
  [[nodiscard]] MeshPlan firstGuess() const { return polynomialPlan(cutoff_, 4, sizeFor(cutoff_ / 4, kOrder)); }
  [[nodiscard]] MeshTrial trialOf(const MeshPlan& plan) const { return {device_, atoms_, lists_, system_, box_, plan}; }

  [[nodiscard]] MeshPlan choose() {
    MeshPlan given = givenMeshPlan(system_.parameters);
    const MeshErrors first = measureFirst(given);
    given.error = given.allowedError = allowed_.force;
    const std::optional<MeshPlan> full = atFullCutoff(first, points(given.grid));
    // A GPU's pairs are too cheap to gain. Soft cores change the potential out to the input's cut-off.
    if (!full || device_.info().runsGroups || system_.parameters.freeEnergy.enabled) return full.value_or(given);
    return shortened(*full);
  }

 private:
  [[nodiscard]] double length(int d) const { return std::hypot(box_.at(d)[0], box_.at(d)[1], box_.at(d)[2]); }

  [[nodiscard]] std::array<int, 3> sizeFor(double spacing, int order) const {
    std::array<int, 3> size{};
    for (int d = 0; d < 3; ++d) size.at(d) = std::max(2 * order, static_cast<int>(std::ceil(length(d) / spacing)));
    return transformable(device_.info(), size);
  }

  [[nodiscard]] double spacingOf(const MeshGrid& grid) const {
    return std::cbrt(length(0) * length(1) * length(2) / grid.size[0] / grid.size[1] / grid.size[2]);
  }

  [[nodiscard]] MeshPlan polynomialPlan(double cutoff, int degree, std::array<int, 3> size) const {
    const MeshGrid grid{size, kOrder, MeshGrid::Influence::kOptimal};
    return {Split::polynomial(cutoff, degree, kOrder, spacingOf(grid)), grid};
  }

  /// An erfc split whose cut-off and mesh both leave errors far below those of the input's.
  [[nodiscard]] MeshPlan convergedPlan(const MeshPlan& given) const {
    double spacing = cutoff_ / kConvergedPointsPerCutoff;
    if (given.grid.order > 4) spacing = std::min(spacing, length(0) / given.grid.size[0]) * 0.8;
    const double tolerance = std::clamp(system_.parameters.electrostatics.ewaldTolerance / 50, 1e-9, 2e-7);
    return {Split::gaussian(cutoff_, tolerance),
            {sizeFor(spacing, kConvergedOrder), kConvergedOrder, MeshGrid::Influence::kOptimal}};
  }

  /// Finds the exact result, the errors that are allowed, and those of the first guess. All three compile at once.
  [[nodiscard]] MeshErrors measureFirst(const MeshPlan& given) {
    MeshTrial converged = trialOf(convergedPlan(given)), own = trialOf(given), guess = trialOf(firstGuess());
    lists_.plan(cutoff_, cutoff_);
    exact_ = converged.run();
    allowed_ = errorsOf(own.run(), exact_, box_);
    return errorsOf(guess.run(), exact_, box_);
  }

  [[nodiscard]] MeshErrors measure(const MeshPlan& plan) const { return errorsOf(trialOf(plan).run(), exact_, box_); }

  // Errors of one configuration fluctuate: by a few per cent in the force, and through zero in energy and pressure.
  [[nodiscard]] double forceLimit() const { return 0.97 * allowed_.force; }
  [[nodiscard]] bool holds(const MeshErrors& errors, double leniency = 1) const {
    return errors.force <= forceLimit() && errors.energy <= allowed_.energy + leniency * 2e-4 &&
           errors.pressure <= allowed_.pressure + leniency * std::min(300 / std::sqrt(atoms_.count()), 4.0);
  }
  [[nodiscard]] MeshPlan withErrors(MeshPlan plan, const MeshErrors& errors) const {
    plan.error = errors.force;
    plan.allowedError = allowed_.force;
    return plan;
  }

  /// In mesh points, less a constant. On a CPU an atom's pairs cost as much as 13 of them and, with their clusters and
  /// buffer, grow about as the square of the cut-off.
  [[nodiscard]] double cost(double cutoff, int degree, const MeshGrid& grid) const {
    const double longer = std::max(cutoff, system_.parameters.lennardJones.cutoff);
    const double pairs = std::lerp(longer * longer, cutoff * cutoff, chargeOnlyShare_) / (cutoff_ * cutoff_);
    return points(grid) + atoms_.count() * (device_.info().isGpu ? 0.15 * degree : 13 * pairs + 0.5 * degree);
  }
  [[nodiscard]] double cost(const MeshPlan& plan) const {
    return cost(plan.split.cutoff(), plan.split.degree(), plan.grid);
  }

  /// The cheapest plan that is expected to hold, if the error is `scale` times the split's expected one.
  [[nodiscard]] std::optional<MeshPlan> cheapest(double scale) const {
    std::optional<MeshPlan> best;
    for (int degree = 3; degree <= 8; ++degree) {
      const auto planAt = [&](int step) {
        return polynomialPlan(cutoff_, degree, sizeFor(cutoff_ / (2 + 0.05 * step), kOrder));
      };
      int fails = -1, passes = 128;
      while (passes - fails > 1) {
        const int middle = (fails + passes) / 2;
        (scale * planAt(middle).split.expectedError() <= forceLimit() ? passes : fails) = middle;
      }
      if (passes == 128) continue;
      MeshPlan option = planAt(passes);
      if (best && cost(option) > cost(*best)) break;
      best = std::move(option);
    }
    return best;
  }

  /// Starts from the errors of the first guess. Each measurement corrects the scale.
  [[nodiscard]] std::optional<MeshPlan> atFullCutoff(MeshErrors errors, double mostPoints) const {
    std::optional<MeshPlan> plan = firstGuess(), accepted;
    double caution = 1;
    for (int attempt = 0; attempt < 6 && plan && points(plan->grid) <= mostPoints; ++attempt) {
      if (attempt > 0) errors = measure(*plan);
      if (holds(errors)) {
        accepted = withErrors(*plan, errors);
        if (attempt > 0) break;
      } else if (errors.force <= forceLimit()) {
        caution *= 1.15 * forceLimit() / errors.force;
      }
      plan = cheapest(caution * errors.force / plan->split.expectedError());
      if (accepted && plan && plan->grid.size == accepted->grid.size &&
          plan->split.degree() == accepted->split.degree()) {
        break;
      }
    }
    return accepted;
  }

  /// Trades pairs for mesh points, if that pays. At equal error in water, the points grow as the cut-off to the power
  /// -4, and on one mesh the error grows as its power -5.5.
  [[nodiscard]] MeshPlan shortened(const MeshPlan& full) const {
    const int degree = std::max(full.split.degree(), 4);
    const double shortest = kShortestCutoff * std::max(cutoff_, 1.0), worthwhile = 0.98 * cost(full);
    const auto rescaled = [&](double cutoff, double error) {
      return cutoff * std::pow(error / (0.92 * forceLimit()), 1 / 5.5);
    };
    MeshGrid grid = full.grid;
    double cutoff = cutoff_;
    for (int step = 0; step < 25; ++step) {
      MeshGrid finer{sizeFor(spacingOf(full.grid) / (1 + 0.02 * step), kOrder)};
      // FFTW takes half as long again for an odd size.
      for (int& size : finer.size) size = 2 * sizeForFft((size + 1) / 2);
      const double expected =
          std::max(shortest, rescaled(cutoff_, full.error) * std::pow(points(full.grid) / points(finer), 0.25));
      if (cost(expected, degree, finer) >= cost(cutoff, degree, grid)) continue;
      cutoff = expected;
      grid = finer;
    }
    MeshPlan best = full;
    for (int attempt = 0; attempt < 4 && cost(cutoff, degree, grid) < std::min(worthwhile, cost(best)); ++attempt) {
      // In whole picometres, so that the last digits of the measured errors do not reach the forces.
      const MeshPlan plan = polynomialPlan(std::round(1e3 * cutoff) / 1e3, degree, grid.size);
      const MeshErrors errors = measure(plan);
      // A short split can bias the pressure by as much as the allowance for noise, so it gets only half of that.
      const bool passes = holds(errors, 0.5);
      if (passes) best = withErrors(plan, errors);
      if (passes && errors.force > 0.8 * forceLimit()) break;
      cutoff = std::max(shortest, rescaled(cutoff, passes ? errors.force : std::max(errors.force, 1.1 * forceLimit())));
    }
    return best;
  }

  Device& device_;
  Atoms& atoms_;
  PairLists& lists_;
  const System& system_;
  Matrix box_;
  double cutoff_ = system_.parameters.electrostatics.cutoff;
  double chargeOnlyShare_ = shareWithoutLennardJones(system_.topology, atoms_.types());
  MeshTrial::Result exact_;
  MeshErrors allowed_;
};

}  // namespace

std::string MeshPlan::describe() const {
  std::string text = std::format("{}, mesh {}, order {}", split.describe(), joined(grid.size, " x "), grid.order);
  if (allowedError > 0) {
    text += std::format("; RMS force error {:.3g} kJ/mol/nm, against {:.3g} with the input's settings", error,
                        allowedError);
  }
  return text;
}

MeshPlan KeptSplit::planFor(const DeviceInfo& device, const Matrix& other) const {
  MeshPlan scaled = plan;
  for (int d = 0; d < 3; ++d) {
    int& points = scaled.grid.size.at(d);
    points = std::max(points, static_cast<int>(std::lround(points * other.at(d).at(d) / box.at(d).at(d))));
  }
  scaled.grid.size = transformable(device, scaled.grid.size);
  return scaled;
}

int sizeForFft(int size) {
  while (!suitsFft(size)) ++size;
  return size;
}

MeshPlan givenMeshPlan(const RunParameters& parameters) {
  const Electrostatics& settings = parameters.electrostatics;
  return {Split::gaussian(settings.cutoff, settings.ewaldTolerance), {parameters.mesh.size, parameters.mesh.order}};
}

void anticipateMeshPlan(Device& device, Atoms& atoms, PairLists& lists, const System& system, const Matrix& box) {
  const Planner planner(device, atoms, lists, system, box);
  MeshPlan plan = planner.firstGuess();
  PairForces(device, atoms, lists, makePairModel(system.parameters, plan.split)).plan();
  for (const int order : {kConvergedOrder, system.parameters.mesh.order, kOrder}) {
    plan.grid = {{2 * order, 2 * order, 2 * order}, order};
    const MeshTrial trial = planner.trialOf(plan);
  }
}

MeshPlan chooseMeshPlan(Device& device, Atoms& atoms, PairLists& lists, const System& system, const Matrix& box) {
  return Planner(device, atoms, lists, system, box).choose();
}

}  // namespace brisk
