// The public C++ interface as briskmd._core. The package's Python layer gives arrays the types and shapes asked for
// here.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "brisk/engine.hpp"
#include "brisk/simulation.hpp"

namespace brisk {
namespace {

namespace nb = nanobind;

template <class Number>
using Rows = nb::ndarray<Number, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;

std::span<const Float3> rowsOf(const Rows<const float>& array) {
  return {reinterpret_cast<const Float3*>(array.data()), array.shape(0)};
}

std::vector<Float3> copyOf(const Rows<const float>& array) {
  const std::span<const Float3> rows = rowsOf(array);
  return {rows.begin(), rows.end()};
}

auto arrayOf(std::vector<Float3>& rows) {
  return nb::ndarray<nb::numpy, float>(rows.data(), {rows.size(), 3}).cast(nb::rv_policy::copy);
}

/// Lets other Python threads run during a call, and keeps them, and signal handlers, out of the object meanwhile.
template <class Engine>
class Guarded {
 public:
  explicit Guarded(Engine engine) : engine_(std::move(engine)) {}

  template <class Call>
  auto operator()(Call call) {
    if (busy_) throw std::runtime_error("This object is in the middle of another call.");
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> lock(&busy_, [](bool* busy) { *busy = false; });
    const nb::gil_scoped_release release;
    return call(engine_);
  }

 private:
  Engine engine_;
  bool busy_ = false;  // Under the GIL.
};

/// The engine's constructor takes `Further` after its options.
template <class Engine, class... Further>
nb::class_<Guarded<Engine>> bindEngine(nb::module_& module, const char* name) {
  return nb::class_<Guarded<Engine>>(module, name)
      .def("__init__",
           [](Guarded<Engine>* self, const Model& model, const std::string& backend, int gpu, int threads,
              bool tuneMesh, bool timeStages, Further... further) {
             const nb::gil_scoped_release release;
             new (self) Guarded<Engine>(Engine(model, {backend, gpu, threads, tuneMesh, timeStages}, further...));
           })
      .def("device", [](Guarded<Engine>& self) { return self(std::mem_fn(&Engine::device)); })
      .def("timings", [](Guarded<Engine>& self) {
        std::map<std::string, std::tuple<std::int64_t, double>> timings;
        for (const auto& [stage, timing] : self(std::mem_fn(&Engine::timings))) {
          timings[stage] = {timing.calls, timing.seconds};
        }
        return timings;
      });
}

void bindData(nb::module_& module) {
  nb::class_<SimulationState>(module, "State")
      .def("__init__",
           [](SimulationState* self, std::int64_t step, const Matrix3& box, const Rows<const float>& positions,
              const Rows<const float>& velocities) {
             new (self) SimulationState{step, box, copyOf(positions), copyOf(velocities)};
           })
      .def_ro("step", &SimulationState::step)
      .def_ro("box", &SimulationState::box)
      .def("positions", [](SimulationState& self) { return arrayOf(self.positions); })
      .def("velocities", [](SimulationState& self) { return arrayOf(self.velocities); });

  nb::class_<TermArrays>(module, "Terms").def(nb::init<std::string, std::vector<int>, std::vector<double>>());

  nb::class_<ModelArrays>(module, "Arrays")
      .def("__init__",
           [](ModelArrays* self, const SimulationState& start) {
             new (self) ModelArrays();
             std::tie(self->box, self->positions, self->velocities) =
                 std::tie(start.box, start.positions, start.velocities);
           })
      .def_rw("masses", &ModelArrays::masses)
      .def_rw("charges", &ModelArrays::charges)
      .def_rw("types", &ModelArrays::types)
      .def_rw("c6", &ModelArrays::c6)
      .def_rw("c12", &ModelArrays::c12)
      .def_rw("exclusions", &ModelArrays::exclusions)
      .def_rw("terms", &ModelArrays::terms)
      .def_rw("pair_charge_scale", &ModelArrays::pairChargeScale)
      .def_rw("cutoff", &ModelArrays::cutoff)
      .def_rw("electrostatics", &ModelArrays::electrostatics)
      .def_rw("ewald_tolerance", &ModelArrays::ewaldTolerance)
      .def_rw("mesh_spacing", &ModelArrays::meshSpacing)
      .def_rw("dispersion_correction", &ModelArrays::dispersionCorrection)
      .def_rw("time_step", &ModelArrays::timeStep)
      .def_rw("temperature", &ModelArrays::temperature, nb::arg().none())
      .def_rw("coupling_time", &ModelArrays::couplingTime)
      .def_rw("seed", &ModelArrays::seed);

  nb::class_<Model>(module, "Model")
      .def_static("from_tpr", &Model::fromTpr, nb::call_guard<nb::gil_scoped_release>())
      .def_static("from_arrays", &Model::fromArrays, nb::call_guard<nb::gil_scoped_release>())
      .def("atom_count", &Model::atomCount)
      .def("masses", &Model::masses)
      .def("charges", &Model::charges)
      .def("nonbonded", &Model::nonbonded)
      .def("start", &Model::start)
      .def("ewald_split", [](const Model& self) {
        const std::optional<EwaldSplit> s = self.ewaldSplit();
        return s ? std::optional(std::tuple{s->cutoff, s->beta, s->dispersionBeta, s->meshSize, s->order})
                 : std::nullopt;
      });
}

void bindCalculator(nb::module_& module) {
  using Self = Guarded<ForceCalculator>;
  static constexpr auto kCompute = [](Self& self, const Rows<const float>& positions, const Rows<float>& forces,
                                      Energies* energies) {
    self([&](ForceCalculator& calculator) {
      calculator.compute(rowsOf(positions), {reinterpret_cast<Float3*>(forces.data()), forces.shape(0)}, energies);
    });
  };
  nb::enum_<ForcePart>(module, "Part")
      .value("all", ForcePart::kAll)
      .value("pairs", ForcePart::kPairs)
      .value("mesh", ForcePart::kMesh);
  bindEngine<ForceCalculator, ForcePart>(module, "ForceCalculator")
      .def("set_box",
           [](Self& self, const Matrix3& box) { self([&](ForceCalculator& calculator) { calculator.setBox(box); }); })
      .def("forces", [](Self& self, const Rows<const float>& positions,
                        const Rows<float>& forces) { kCompute(self, positions, forces, nullptr); })
      .def("evaluate", [](Self& self, const Rows<const float>& positions, const Rows<float>& forces) {
        Energies energies;
        kCompute(self, positions, forces, &energies);
        return std::tuple{energies.potential, std::move(energies.terms), energies.virial};
      });
}

/// Runs Python's signal handlers, and passes on what they raise.
bool raiseSignals() {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return false;
}

void bindSimulation(nb::module_& module) {
  using Self = Guarded<Simulation>;
  bindEngine<Simulation>(module, "Simulation")
      .def("step",
           [](Self& self, std::int64_t count) {
             return self([&](Simulation& simulation) { return simulation.step(count, raiseSignals); });
           })
      .def("state", [](Self& self) { return self(std::mem_fn(&Simulation::state)); })
      .def("set_state", [](Self& self, const SimulationState& state) {
        self([&](Simulation& simulation) { simulation.setState(state); });
      });
}

}  // namespace
}  // namespace brisk

NB_MODULE(_core, module) {
  module.def("version", brisk::version);
  brisk::bindData(module);
  brisk::bindCalculator(module);
  brisk::bindSimulation(module);
}
