#include "applied/pull_forces.hpp"

#include <cmath>

#include "model/error.hpp"
#include "model/perturbation.hpp"

namespace brisk {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): the kernels' codes and layouts.

constexpr int kRefused = -1;
constexpr EnumTable<PullGeometry, int> kGeometries{{kPullDistance, kPullDirection, kPullCylinder,
                                                    kPullPeriodicDirection, kRefused, kPullAngle, kPullDihedral,
                                                    kPullAngleToAxis, kRefused}};
constexpr EnumTable<PullPotential, int> kPotentials{
    {kUmbrella, kRefused, kConstantForce, kFlatBelow, kFlatAbove, kRefused}};

/// The input's unit in the kernel's.
double unitOf(const PullCoordinate& coordinate) { return coordinate.isAngle() ? BRISK_PI / 180 : 1; }

PullTerm termOf(const PullCoordinate& coordinate, const FreeEnergy& freeEnergy) {
  const auto [x, y, z] = coordinate.direction;
  const double length = std::hypot(x, y, z), scale = length > 0 ? 1 / length : 0;
  PullTerm term{};
  term.axes = vec4(coordinate.dimensions[0], coordinate.dimensions[1], coordinate.dimensions[2], 0);
  term.origin = vec4(coordinate.origin[0], coordinate.origin[1], coordinate.origin[2], 0);
  term.direction = vec4(scale * x, scale * y, scale * z, 0);
  term.reference = coordinate.reference * unitOf(coordinate);
  term.rate = coordinate.rate * unitOf(coordinate);
  std::ranges::copy(coordinate.groups, term.groups);
  term.vectors = static_cast<int>(coordinate.groups.size()) / 2;
  term.geometry = kGeometries[coordinate.geometry];
  term.potential = kPotentials[coordinate.potential];
  const double stiffening = freeEnergy.enabled ? coordinate.forceConstantB - coordinate.forceConstant : 0;
  term.forceConstant =
      static_cast<float>(coordinate.forceConstant + lambdasAt(freeEnergy, 0)[LambdaComponent::kRestraint] * stiffening);
  term.stiffening = static_cast<float>(stiffening);
  return term;
}

PulledGroup append(const PullGroup& group, int index, const System& system, std::vector<PulledAtom>& pulled) {
  // A single atom needs no mass, and may be a virtual site.
  std::vector<double> weights;
  double total = 0;
  for (std::size_t k = 0; k < group.atoms.size(); ++k) {
    const double mass = startingMass(system.parameters, system.topology.atom(group.atoms[k])) *
                        (group.weights.empty() ? 1 : group.weights[k]);
    total += weights.emplace_back(group.atoms.size() == 1 ? 1 : mass);
  }
  if (!group.atoms.empty() && total == 0) throw Error("Pull group {} has no mass.", index);
  const int firstRun = static_cast<int>(pulled.size()) / kPullRun;
  for (std::size_t k = 0; k < group.atoms.size(); ++k) {
    pulled.push_back({group.atoms[k], index, static_cast<float>(weights[k] / total)});
  }
  while (pulled.size() % kPullRun != 0) pulled.push_back({group.atoms[0], index, 0});
  return {static_cast<int>(pulled.size()) / kPullRun - firstRun,
          group.atoms.size() == 1 ? group.atoms[0] : group.referenceAtom};
}

PullSettings pullSettingsOf(const RunParameters& parameters, int recordedSteps) {
  const Pulling& pulling = parameters.pulling;
  const int groups = static_cast<int>(pulling.groups.size()), terms = static_cast<int>(pulling.coordinates.size());
  return {parameters.timeOrigin,
          parameters.timeStep,
          static_cast<float>(pulling.cylinderRadius),
          groups,
          terms,
          3 * groups + kCylinderSums * terms,
          recordedSteps};
}

void check(const PullRecord& record, const PullCoordinate& coordinate, int number, std::int64_t step) {
  if (record.fault == kPullCylinderIsEmpty) {
    throw Error("At step {}, the cylinder of pull coordinate {} has no atom of its first group. Widen pull-cylinder-r.",
                step, number);
  }
  if (record.fault == kPullReachesHalfBox) {
    throw Error("At step {}, the groups of pull coordinate {} are more than 0.49 of the box apart.", step, number);
  }
  const bool bent = coordinate.geometry == PullGeometry::kAngle || coordinate.geometry == PullGeometry::kAngleAxis;
  if (((bent || coordinate.geometry == PullGeometry::kDistance) && record.reference < 0) ||
      (bent && record.reference > static_cast<float>(BRISK_PI))) {
    throw Error("At step {}, the reference of pull coordinate {} has a value that it cannot take.", step, number);
  }
}

PullFrame::Coordinate decode(const PullRecord& record, const PullCoordinate& coordinate) {
  PullFrame::Coordinate result{
      record.value / unitOf(coordinate), record.reference / unitOf(coordinate), record.force, {}, {}};
  for (std::size_t k = 0; k < coordinate.groups.size(); ++k) {
    const float* centre = record.centres[k];
    const float* vector = record.vectors[k / 2];
    result.centres.push_back({centre[0], centre[1], centre[2]});
    if (k % 2 == 0) result.vectors.push_back({vector[0], vector[1], vector[2]});
  }
  return result;
}

}  // namespace

bool isSupported(PullGeometry geometry) { return kGeometries[geometry] != kRefused; }
bool isSupported(PullPotential potential) { return kPotentials[potential] != kRefused; }

PullForces::PullForces(Device& device, Atoms& atoms, const System& system, const Buffer<int64>& clock,
                       int recordedSteps)
    : device_(device),
      atoms_(atoms),
      parameters_(system.parameters),
      clock_(clock),
      settings_(pullSettingsOf(parameters_, recordedSteps)),
      centres_(device, settings_.groups),
      groupForces_(device, settings_.groups),
      records_(device, static_cast<std::size_t>(recordedSteps) * settings_.terms) {
  std::vector<PulledAtom> pulled;
  std::vector<PulledGroup> groups(settings_.groups);
  for (int g = 0; g < settings_.groups; ++g) groups[g] = append(parameters_.pulling.groups[g], g, system, pulled);
  std::vector<PullTerm> terms(settings_.terms);
  std::ranges::transform(parameters_.pulling.coordinates, terms.begin(),
                         [&](const PullCoordinate& coordinate) { return termOf(coordinate, parameters_.freeEnergy); });
  for (const PulledAtom& member : pulled)
    atoms.tie(Sharing::kLeader, {member.atom, groups[member.group].referenceAtom});
  pulled_ = {device, pulled};
  groups_ = {device, groups};
  terms_ = {device, terms};
  parts_.resize(device, std::size_t{kSumStripes} * settings_.sums);
  cylinderForces_.resize(device, settings_.terms);
  for (int n = 0; n < settings_.terms; ++n) {
    if (terms[n].geometry != kPullCylinder) continue;
    const auto members = std::ranges::equal_range(pulled, terms[n].groups[0], {}, &PulledAtom::group);
    cylinders_.push_back({n, static_cast<int>(members.begin() - pulled.begin()), static_cast<int>(members.size())});
  }
}

// Where the input asks for the images nearest to the last step's centre, this step's first estimate stands in for it.
// That keeps the forces a function of the positions alone.
void PullForces::enqueue(int stepOffset, bool measure) {
  if (!atoms_.leads()) return;
  constexpr Queue kQueue = Queue::kBonded;
  const Slots& s = atoms_.slots();
  for (int refine = 0; refine < (parameters_.pulling.referenceFromPreviousStep ? 2 : 1); ++refine) {
    sumPulled_(kQueue, static_cast<int>(pulled_.size()) / kPullRun, settings_.sums, refine, s.cell, pulled_, groups_,
               centres_, s.slotOf, s.positions, parts_);
    findCentres_(kQueue, settings_.groups, settings_.sums, refine, s.cell, groups_, parts_, s.slotOf, s.positions,
                 centres_);
  }
  for (const Cylinder& c : cylinders_) {
    sumCylinder_(kQueue, c.atoms, settings_, c.term, c.firstAtom, stepOffset, clock_, s.cell, terms_, pulled_, centres_,
                 s.slotOf, s.positions, parts_);
  }
  pullGroups_(kQueue, 1, settings_, stepOffset, measure, clock_, s.cell, terms_, groups_, centres_, parts_,
              groupForces_, cylinderForces_, records_, s.sums);
  pullAtoms_(kQueue, static_cast<int>(pulled_.size()), s.forceLayout, pulled_, groupForces_, s.slotOf, s.forces,
             s.status);
  for (const Cylinder& c : cylinders_) {
    pullCylinder_(kQueue, c.atoms, settings_.cylinderRadius, c.term, c.firstAtom, s.forceLayout, s.cell,
                  cylinderForces_, pulled_, s.slotOf, s.positions, s.forces, s.status);
  }
}

std::vector<Vector> PullForces::centres() const {
  std::vector<Vector> centres;
  for (const float4& centre : centres_.read()) centres.push_back({centre.x, centre.y, centre.z});
  return centres;
}

std::vector<PullFrame> PullForces::fetch(std::int64_t first, std::int64_t last) const {
  const Pulling& pulling = parameters_.pulling;
  const std::vector<PullRecord> records = records_.read();
  std::vector<PullFrame> frames;
  for (std::int64_t step = first; step <= last; ++step) {
    const PullRecord* row = &records[recordRow(settings_, step) * settings_.terms];
    for (int n = 0; n < settings_.terms; ++n) check(row[n], pulling.coordinates[n], n + 1, step);
    if (!pulling.writesPositions(step) && !pulling.writesForces(step)) continue;
    PullFrame& frame = frames.emplace_back(PullFrame{step, parameters_.timeAt(step), {}});
    for (int n = 0; n < settings_.terms; ++n) frame.coordinates.push_back(decode(row[n], pulling.coordinates[n]));
  }
  return frames;
}

}  // namespace brisk
