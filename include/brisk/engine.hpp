#pragma once

#include <functional>
#include <map>
#include <span>

#include "brisk/model.hpp"

// An object of these classes serves one call at a time.

namespace brisk {

struct EngineOptions {
  std::string backend{};    ///< As the command's -backend, or empty for the best.
  int gpu = -1;             ///< As its -gpu_id, or -1 for the first that fits.
  int threads = 0;          ///< Of the CPU backend; 0 leaves the choice to OpenMP.
  bool tuneMesh = true;     ///< Choose the Ewald split and mesh for speed, at the model's accuracy.
  bool timeStages = false;  ///< Stages then take turns, which is slower.
};

struct StageTiming {
  std::int64_t calls = 0;
  double seconds = 0;
};
using StageTimings = std::map<std::string, StageTiming>;

struct Energies {
  double potential = 0;
  std::map<std::string, double> terms;  ///< By their names in an energy file. They add up to the potential.
  Matrix3 virial{};                     ///< -(sum of r F) / 2
};

/// Which of a model's forces are wanted. The last two add up to those of Model::nonbonded, and are divided by
/// Model::ewaldSplit whatever EngineOptions::tuneMesh says.
enum class ForcePart {
  kAll,
  kPairs,  ///< Within the cut-off, with the exclusion and self terms and the dispersion correction.
  kMesh,   ///< The reciprocal sum over all atoms, with the net-charge term and any dipole correction.
};

/// The forces of given positions. It misses no pair, however far the atoms have moved since the last call.
class ForceCalculator {
 public:
  /// Plans for the model's starting state, whose box it keeps until setBox.
  explicit ForceCalculator(const Model& model, const EngineOptions& options = {}, ForcePart part = ForcePart::kAll);
  ForceCalculator(ForceCalculator&&) noexcept;
  ForceCalculator& operator=(ForceCalculator&&) noexcept;
  ~ForceCalculator();

  void setBox(const Matrix3& box);
  /// Overwrites the forces, and the energies if they are given. It is faster without them.
  void compute(std::span<const Float3> positions, std::span<Float3> forces, Energies* energies = nullptr);

  /// Arrays of one Float3 for each atom, which stay in place: a cl_mem with OpenCL, and otherwise an address.
  [[nodiscard]] void* devicePositions();
  [[nodiscard]] void* deviceForces();
  /// As compute, on those arrays. The positions must be complete before the call, and the forces are after it.
  void computeOnDevice(Energies* energies = nullptr);

  /// The backend's name, a colon, and the device's.
  [[nodiscard]] std::string device() const;
  /// Of all calls so far. Empty without EngineOptions::timeStages.
  [[nodiscard]] StageTimings timings() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The columns of an energy file by name, with "Step" and "Time".
using EnergyTable = std::map<std::string, std::vector<double>>;

/// Dynamics with the model's integrator, constraints and coupling. It writes no file.
class Simulation {
 public:
  explicit Simulation(const Model& model, const EngineOptions& options = {});
  Simulation(Simulation&&) noexcept;
  Simulation& operator=(Simulation&&) noexcept;
  ~Simulation();

  /// Does `count` steps, or fewer if `wantsStop`, which it asks several times a second, says so. The result has a row
  /// for each step that is a multiple of the model's energy interval. After a failure, only setState lets it go on.
  EnergyTable step(std::int64_t count, const std::function<bool()>& wantsStop = {});

  /// The start of the next step. Each atom is in the box spanned by the box vectors, so molecules may be broken.
  [[nodiscard]] SimulationState state() const;
  /// Starts again from this state, with new plans, and with thermostat and barostat at rest.
  void setState(const SimulationState& state);

  /// As those of ForceCalculator. The timings start again with setState.
  [[nodiscard]] std::string device() const;
  [[nodiscard]] StageTimings timings() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace brisk
