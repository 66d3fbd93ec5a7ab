#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "mesh/mesh_plan.hpp"
#include "reference/forces.hpp"
#include "reference/geometry.hpp"
#include "reference/random_system.hpp"

// What the tests that run on every backend share.

namespace brisk {
using reference::operator+;  // NOLINT(misc-unused-using-decls)
using reference::operator-;  // NOLINT(misc-unused-using-decls)
using reference::operator*;  // NOLINT(misc-unused-using-decls)
}  // namespace brisk

namespace brisk::test {

/// Those in $BRISK_TEST_BACKENDS, separated by commas, or else cpu, opencl and, if it opens, cuda.
[[nodiscard]] std::vector<std::string> backends();

struct RunControl {
  bool tuneMesh = false;
  int stepsPerCall = 1'000'000;
  Ranks* ranks = nullptr;
  std::optional<KeptSplit> split{};
};

/// All that a run reported.
struct Trajectory {
  std::vector<Observables> energies;
  std::vector<State> frames;
  State last;
  std::string notes;
};

[[nodiscard]] Trajectory simulate(Device& device, const System& system, const RunControl& control = {});

/// How far a result is from the reference's.
struct Deviation {
  double force = 0;       ///< RMS, over the RMS force.
  double worstForce = 0;  ///< Of any atom, over the RMS force.
  double energy = 0;      ///< Of the worst term, in kJ/mol per atom. A mesh counts with its pairs.
  double virial = 0;      ///< Of the worst element, in kJ/mol per atom.
};

/// What single precision allows. A position is rounded by 1e-7 nm, which changes a repulsion at 0.3 nm by 13 times
/// 3e-7 of itself. Energies and virials sum terms of some 100 kJ/mol per atom, whose constants are rounded by 1e-7.
/// A missed pair of water atoms at a plain cut-off is a thousand times these limits.
inline constexpr Deviation kRounding{.force = 1e-5, .worstForce = 1e-4, .energy = 5e-5, .virial = 1e-4};

[[nodiscard]] Deviation deviation(const reference::Result& found, const reference::Result& expected);
[[nodiscard]] testing::AssertionResult within(const Deviation& found, const Deviation& limit);

/// The forces of a frame, with the energies and the virial of its step.
[[nodiscard]] reference::Result resultOf(const std::vector<AtomVector>& forces, const Observables& observables);

[[nodiscard]] reference::Result meshAlone(Device& device, const System& system, const MeshPlan& plan);

/// The message of the Error that the action throws, or nothing if it throws none.
[[nodiscard]] std::string errorOf(const std::function<void()>& action);
[[nodiscard]] testing::AssertionResult contains(const std::string& text, const std::string& part);

/// Removes the listed interactions for which the predicate holds. Exclusions stay.
void removeTerms(System& system, const std::function<bool(Term)>& removed);
/// These two add to the first molecule type. A site, the first of its atoms, also loses its mass.
void addInteraction(System& system, Term term, const std::vector<int>& atoms, const TermParameters::Values& values);
void addSite(System& system, Term term, const std::vector<int>& atoms, const TermParameters::Values& values);
/// A random system with its exclusions, but without bonded terms and constraints.
[[nodiscard]] System nonbondedSystem(const reference::SystemRecipe& recipe);
/// One whole molecule of 16 atoms, without any interaction.
[[nodiscard]] System bareChain();

/// Velocity rescaling of the first group, and isotropic cell rescaling at 300 K.
void addThermostat(System& system, double temperature, double couplingTime, int interval);
void addBarostat(System& system, double pressure, double compressibility, double couplingTime, int interval);

class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  /// One for all tests, so that each kernel is compiled once.
  [[nodiscard]] static Device& device();
  /// OpenCL and SYCL on a CPU take seconds for each flavour of a kernel, and leave the rarer ones to the others.
  [[nodiscard]] static bool compilesSlowly() { return device().info().runsGroups && !device().info().isGpu; }

  [[nodiscard]] static Trajectory run(const System& system, const RunControl& control = {}) {
    return simulate(device(), system, control);
  }
  /// The first step of a run, with the constraints left out.
  [[nodiscard]] static reference::Result evaluate(System system, const RunControl& control = {});
};

}  // namespace brisk::test

/// Runs the tests of a class derived from BackendTest.
#define ON_EVERY_BACKEND(Suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(brisk::test::backends()), \
                           [](const auto& backend) { return backend.param; })
