#include "model/validation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace brisk {
namespace {

bool isValidMesh(const RunParameters& run) {
  const CoulombMethod method = run.electrostatics.method;
  const bool coulomb = method == CoulombMethod::kPme || method == CoulombMethod::kP3m;
  const bool lennardJones = run.lennardJones.hasMesh();
  if (!coulomb && !lennardJones) return true;
  const auto isFraction = [](double tolerance) { return tolerance > 0 && tolerance < 1; };
  double pointCount = 1;
  for (const int size : run.mesh.size) pointCount *= std::max(size, 0);
  return pointCount > 0 && pointCount <= std::numeric_limits<int>::max() && run.mesh.order >= 3 &&
         run.mesh.order <= 12 && (!coulomb || isFraction(run.electrostatics.ewaldTolerance)) &&
         (!lennardJones || isFraction(run.lennardJones.ewaldTolerance));
}

bool takesTimeSteps(Integrator integrator) {
  using enum Integrator;
  return integrator == kLeapFrog || integrator == kStochastic || integrator == kBrownian ||
         integrator == kVelocityVerlet || integrator == kVelocityVerletAveraged;
}

}  // namespace

bool isValidBox(const Matrix& box, Periodicity periodicity) {
  if (periodicity == Periodicity::kNone) return true;
  const bool triangular = box[0][1] == 0 && box[0][2] == 0 && box[1][2] == 0;
  return triangular && box[0][0] > 0 && box[1][1] > 0 && (box[2][2] > 0 || periodicity == Periodicity::kXy);
}

std::optional<std::string_view> findFault(const System& system) {
  const RunParameters& run = system.parameters;
  const TemperatureCoupling& temperature = run.temperatureCoupling;
  const PressureCoupling& pressure = run.pressureCoupling;
  const bool dynamics = takesTimeSteps(run.integrator);
  constexpr std::int64_t kStepLimit = std::int64_t{1} << 62;  // Sums of two step numbers do not overflow.
  const std::pair<bool, std::string_view> conditions[] = {
      {system.topology.atomCount > 0, "there are no atoms"},
      {isValidBox(system.state.box, run.periodicity), "the box is flat or not lower triangular"},
      {run.firstStep > -kStepLimit && run.firstStep < kStepLimit && std::isfinite(system.state.time),
       "the first step is out of range"},
      {!dynamics || run.timeStep > 0, "the time step is not positive"},
      {run.electrostatics.cutoff >= 0 && run.lennardJones.cutoff >= 0, "a cut-off is negative"},
      {run.electrostatics.dielectric >= 0, "the dielectric constant is negative"},
      {run.pairList.interval >= 0, "the pair list's interval is negative"},
      {isValidMesh(run), "the mesh's size, order or tolerance is out of range"},
      {!dynamics || temperature.thermostat == Thermostat::kNone || temperature.interval > 0,
       "the thermostat has no interval"},
      {!dynamics || pressure.barostat == Barostat::kNone || (pressure.interval > 0 && pressure.couplingTime > 0),
       "the barostat has no interval or coupling time"},
  };
  for (const auto& [holds, fault] : conditions) {
    if (!holds) return fault;
  }
  return std::nullopt;
}

}  // namespace brisk
