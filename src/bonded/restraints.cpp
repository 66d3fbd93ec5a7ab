#include "bonded/restraints.hpp"

#include <cmath>

#include "model/error.hpp"

namespace brisk {
namespace {

kernels::float3 axesOf(int shape) {
  using enum FlatBottomShape;
  constexpr std::array<std::pair<FlatBottomShape, kernels::float3>, 8> kAxes{{{kSphere, {1, 1, 1}},
                                                                              {kCylinder, {1, 1, 0}},
                                                                              {kCylinderZ, {1, 1, 0}},
                                                                              {kCylinderY, {1, 0, 1}},
                                                                              {kCylinderX, {0, 1, 1}},
                                                                              {kLayerX, {1, 0, 0}},
                                                                              {kLayerY, {0, 1, 0}},
                                                                              {kLayerZ, {0, 0, 1}}}};
  for (const auto& [known, axes] : kAxes) {
    if (static_cast<int>(known) == shape) return axes;
  }
  throw Error("A flat-bottomed position restraint has the unknown geometry {}.", shape);
}

kernels::Restraint referenceOf(const System& system, int atom, const AtomVector& position) {
  const PressureCoupling& coupling = system.parameters.pressureCoupling;
  Vector anchor{};
  AtomVector offset = position;
  if (coupling.referenceScaling == ReferenceScaling::kAll) {
    anchor = {position[0], position[1], position[2]};
    offset = {};
  } else if (coupling.referenceScaling == ReferenceScaling::kCentreOfMass) {
    const int group = system.topology.groups[GroupKind::kCentreOfMass].of(atom);
    if (group < std::ssize(coupling.restraintCentres)) anchor = coupling.restraintCentres[group];
  }
  const auto fixed = [](double x) {
    return static_cast<int>(std::lrint(std::ldexp(x - std::floor(x), kernels::kFractionBits)));
  };
  kernels::Restraint restraint{};
  restraint.anchor = {fixed(anchor[0]), fixed(anchor[1]), fixed(anchor[2]), atom};
  restraint.offset = {offset[0], offset[1], offset[2], 0};
  return restraint;
}

}  // namespace

std::vector<kernels::Restraint> restraintsOf(const System& system) {
  const Topology& topology = system.topology;
  std::vector<kernels::Restraint> restraints;
  for (const Term term : {Term::kPositionRestraint, Term::kFlatBottomedRestraint}) {
    topology.forEachInteraction(term, [&](std::span<const int> atoms, int parameters) {
      const MoleculeBlock& block = topology.blocks[topology.locate(atoms[0]).block];
      const TermParameters::Values& p = topology.termParameters[parameters].a;
      kernels::Restraint restraint =
          referenceOf(system, atoms[0], block.restraintPositions.at(atoms[0] - block.firstAtom));
      restraint.term = static_cast<int>(term);
      restraint.flat = term == Term::kFlatBottomedRestraint;
      if (restraint.flat != 0) restraint.offset.w = static_cast<float>(p[1]);
      restraint.constants = restraint.flat != 0 ? kernels::withW(axesOf(static_cast<int>(p[0])), p[2])
                                                : kernels::vec4(p[0], p[1], p[2], 0);
      restraints.push_back(restraint);
    });
  }
  return restraints;
}

DistanceRestraintList::DistanceRestraintList(const System& system) {
  const Topology& topology = system.topology;
  const DistanceRestraints& settings = system.parameters.distanceRestraints;
  const auto append = [&](const Interactions& interactions, int firstAtom) {
    const InteractionList& list = interactions[Term::kDistanceRestraint];
    const auto valuesOf = [&](std::size_t i) { return topology.termParameters[list.parameters[i]].a; };
    for (std::size_t i = 0; i < list.size(); ++i) {
      const auto [label, type, low, high, linear, factor] = valuesOf(i);
      if (i == 0 || label != valuesOf(i - 1)[0]) {
        restraints.push_back({static_cast<int>(pairs.size()), 0, static_cast<float>(low), static_cast<float>(high),
                              static_cast<float>(linear), static_cast<float>(factor * settings.forceConstant),
                              settings.equalWeighting && type != 2, static_cast<int>(Term::kDistanceRestraint)});
      }
      ++restraints.back().pairs;
      pairs.push_back({firstAtom + list.atomsOf(i)[0], firstAtom + list.atomsOf(i)[1]});
    }
  };
  topology.forEachMolecule([&](const MoleculeType& type, int firstAtom) { append(type.interactions, firstAtom); });
  append(topology.intermolecular, 0);
}

}  // namespace brisk
