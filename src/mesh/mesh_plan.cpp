#include "mesh/mesh_plan.hpp"

#include <cmath>
#include <format>
#include <optional>

#include "mesh/mesh_forces.hpp"
#include "model/constants.h"
#include "model/text.hpp"
#include "pairs/pair_forces.hpp"
#include "physics/pair_potential.hpp"

namespace brisk {
namespace {

constexpr int kOrder = 5;  // Order 4 needs over three times the points, and order 6 nearly twice the spreading.
constexpr int kConvergedOrder = 8;
constexpr double kConvergedPointsPerCutoff = 9;

struct Errors {
  double force = 0;     ///< RMS, kJ/mol/nm
  double energy = 0;    ///< kJ/mol per atom
  double pressure = 0;  ///< The worst diagonal element, bar.
};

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

class Planner {
 public:
  Planner(Device& device, Atoms& atoms, PairLists& lists, const System& system, const Matrix& box)
      : device_(device), atoms_(atoms), lists_(lists), system_(system), box_(box) {}

  [[nodiscard]] std::array<int, 3> sizeFor(double spacing, int order) const {
    std::array<int, 3> size{};
    for (int d = 0; d < 3; ++d) size.at(d) = std::max(2 * order, static_cast<int>(std::ceil(length(d) / spacing)));
    return transformable(device_.info(), size);
  }

  [[nodiscard]] MeshPlan polynomialPlan(int degree, double spacing) const {
    const std::array<int, 3> size = sizeFor(spacing, kOrder);
    const double cellEdge = std::cbrt(length(0) * length(1) * length(2) / size[0] / size[1] / size[2]);
    return {Split::polynomial(cutoff(), degree, kOrder, cellEdge), {size, kOrder, MeshGrid::Influence::kOptimal}};
  }

  /// What suits most systems.
  [[nodiscard]] MeshPlan firstGuess() const { return polynomialPlan(4, cutoff() / 4); }

  [[nodiscard]] double cutoff() const { return system_.parameters.electrostatics.cutoff; }

  /// An erfc split whose cut-off and mesh both leave errors far below those of the input's.
  [[nodiscard]] MeshPlan convergedPlan(const MeshPlan& given) const {
    std::array<int, 3> size = sizeFor(cutoff() / kConvergedPointsPerCutoff, kConvergedOrder);
    if (given.grid.order > 4)
      size = sizeFor(std::min(cutoff() / kConvergedPointsPerCutoff, length(0) / given.grid.size[0]) * 0.8,
                     kConvergedOrder);
    const double tolerance = std::clamp(system_.parameters.electrostatics.ewaldTolerance / 50, 1e-9, 2e-7);
    return {Split::gaussian(cutoff(), tolerance), {size, kConvergedOrder, MeshGrid::Influence::kOptimal}};
  }

  /// The Coulomb forces of one plan, ready to run. Its kernels start to compile when it is made.
  struct Trial {
    Trial(Planner& planner, const MeshPlan& plan)
        : mesh(planner.device_, planner.atoms_, plan.grid, potentialOf(plan.split), planner.box_),
          pairs(planner.device_, planner.atoms_, planner.lists_,
                makeCoulombModel(plan.split, planner.system_.parameters.electrostatics.modifier)) {
      pairs.plan();
    }
    MeshForces mesh;
    PairForces pairs;
  };

  struct Result {
    std::vector<AtomVector> forces;
    std::vector<double> sums;
  };

  [[nodiscard]] Result run(Trial& trial) {
    StageTimers timers(device_, false);
    trial.pairs.plan();
    device_.order(Queue::kMesh, Queue::kMain);
    trial.mesh.enqueue(chargesOf(system_), true, true, timers);
    trial.pairs.enqueue(true, true, true);
    device_.order(Queue::kMain, Queue::kMesh);
    if (Sharing* sharing = atoms_.sharing()) sharing->returnForces(atoms_.slots());
    atoms_.saveForces();
    atoms_.clearForces();
    return {atoms_.downloadForces(), atoms_.takeSums()};
  }

  [[nodiscard]] Errors errorsOf(const Result& found, const Result& exact) const {
    Errors errors;
    for (std::size_t atom = 0; atom < exact.forces.size(); ++atom) {
      for (int d = 0; d < 3; ++d) errors.force += std::pow(found.forces[atom].at(d) - exact.forces[atom].at(d), 2);
    }
    errors.force = std::sqrt(errors.force / atoms_.count());
    const auto off = [&](int sum) { return found.sums[sum] - exact.sums[sum]; };
    errors.energy = std::abs(off(kernels::kSumMesh) + off(kernels::kSumCoulomb)) / atoms_.count();
    errors.pressure = 2 * BRISK_BAR / volume(box_) * std::max({std::abs(off(0)), std::abs(off(2)), std::abs(off(5))});
    return errors;
  }

 private:
  [[nodiscard]] double length(int d) const { return std::hypot(box_.at(d)[0], box_.at(d)[1], box_.at(d)[2]); }

  Device& device_;
  Atoms& atoms_;
  PairLists& lists_;
  const System& system_;
  Matrix box_;
};

double points(const MeshPlan& plan) { return 1.0 * plan.grid.size[0] * plan.grid.size[1] * plan.grid.size[2]; }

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
  Planner planner(device, atoms, lists, system, box);
  MeshPlan plan = planner.firstGuess();
  PairForces(device, atoms, lists, makePairModel(system.parameters, plan.split)).plan();
  for (const int order : {kConvergedOrder, system.parameters.mesh.order, kOrder}) {
    plan.grid = {{2 * order, 2 * order, 2 * order}, order};
    const Planner::Trial trial(planner, plan);
  }
}

MeshPlan chooseMeshPlan(Device& device, Atoms& atoms, PairLists& lists, const System& system, const Matrix& box) {
  MeshPlan given = givenMeshPlan(system.parameters);
  Planner planner(device, atoms, lists, system, box);
  std::optional<MeshPlan> plan = planner.firstGuess();
  std::optional<Planner::Trial> converged, own, trial;
  converged.emplace(planner, planner.convergedPlan(given));
  own.emplace(planner, given);
  trial.emplace(planner, *plan);
  lists.plan(planner.cutoff(), planner.cutoff());
  const Planner::Result exact = planner.run(*converged);
  const Errors allowed = planner.errorsOf(planner.run(*own), exact);
  converged.reset();
  own.reset();
  given.error = given.allowedError = allowed.force;
  // Errors of one configuration fluctuate: by a few per cent in the force, and through zero in energy and pressure.
  const double forceLimit = 0.97 * allowed.force;
  const auto holds = [&](const Errors& errors) {
    return errors.force <= forceLimit && errors.energy <= allowed.energy + 2e-4 &&
           errors.pressure <= allowed.pressure + std::min(300 / std::sqrt(atoms.count()), 4.0);
  };

  // The cheapest plan that is expected to hold, if the error is `scale` times the split's expected one. A degree more
  // costs a twentieth of the pair forces, which buys about 0.15 mesh points an atom, or 0.5 on a CPU.
  const auto cheapest = [&](double scale) {
    const auto cost = [&](const MeshPlan& option) {
      return points(option) + (device.info().isGpu ? 0.15 : 0.5) * atoms.count() * option.split.degree();
    };
    std::optional<MeshPlan> best;
    for (int degree = 3; degree <= 8; ++degree) {
      const auto planAt = [&](int step) {
        return planner.polynomialPlan(degree, planner.cutoff() / (2 + 0.05 * step));
      };
      int fails = -1, passes = 128;
      while (passes - fails > 1) {
        const int middle = (fails + passes) / 2;
        (scale * planAt(middle).split.expectedError() <= forceLimit ? passes : fails) = middle;
      }
      if (passes == 128) continue;
      MeshPlan option = planAt(passes);
      if (best && cost(option) > cost(*best)) break;
      best = std::move(option);
    }
    return best;
  };

  // Each measurement corrects the scale.
  std::optional<MeshPlan> accepted;
  double caution = 1;
  for (int attempt = 0; attempt < 6 && plan && points(*plan) <= points(given); ++attempt) {
    if (attempt > 0) trial.emplace(planner, *plan);
    const Errors errors = planner.errorsOf(planner.run(*trial), exact);
    if (holds(errors)) {
      accepted = plan;
      accepted->error = errors.force;
      accepted->allowedError = allowed.force;
      if (attempt > 0) break;
    } else if (errors.force <= forceLimit) {
      caution *= 1.15 * forceLimit / errors.force;
    }
    plan = cheapest(caution * errors.force / plan->split.expectedError());
    if (accepted && plan && plan->grid.size == accepted->grid.size && plan->split.degree() == accepted->split.degree())
      break;
  }
  return accepted.value_or(given);
}

}  // namespace brisk
