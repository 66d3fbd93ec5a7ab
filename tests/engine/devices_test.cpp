// Devices that we lack, imitated by ones that we have, and several devices at once.

#include <future>

#include "device/backends.hpp"
#include "device/kernel_outline.hpp"
#include "device/kernel_source.hpp"
#include "device/opencl/traits.hpp"
#include "engine/measures.hpp"

namespace brisk::test {
namespace {

System coupledSystem() {
  System system = reference::randomSystem({.waters = 250, .chains = 1, .boxLength = 2.3});
  system.parameters.timeStep = 0.0005;
  system.parameters.stepCount = 8;
  system.parameters.output.forces = 8;
  system.parameters.output.energyCalculation = 2;
  addThermostat(system, 300, 0.1, 2);
  addBarostat(system, 1, 4.5e-5, 1, 4);
  return system;
}

class AlteredOpenCl : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::ranges::contains(backends(), "opencl")) GTEST_SKIP() << "OpenCL is not among the backends.";
    traits_ = opencl::findDevices().at(0);
  }

  /// The other tests hold the CPU backend to the reference. Eight steps let rounding errors grow tenfold at most.
  void expectRunLikeTheCpu() const {
    const std::unique_ptr<Device> device = openOffer({{traits_.info, [&] { return opencl::open(traits_); }}}, {});
    const System system = coupledSystem();
    const Trajectory found = simulate(*device, system), expected = simulate(*openCpuDevice(1), system);
    const auto last = [](const Trajectory& run) { return resultOf(run.frames.back().forces, run.energies.back()); };
    EXPECT_TRUE(within(deviation(last(found), last(expected)), {10 * kRounding.force, 10 * kRounding.worstForce,
                                                                10 * kRounding.energy, 10 * kRounding.virial}));
    EXPECT_NE(expected.last.box[0][0], system.state.box[0][0]);
    EXPECT_NEAR(found.last.box[0][0], expected.last.box[0][0], 1e-6);
    EXPECT_NEAR(found.energies.back().couplingEnergy, expected.energies.back().couplingEnergy, 0.01);
  }

  opencl::Traits traits_;
};

TEST_F(AlteredOpenCl, RunsWithLittleLocalMemorySmallGroupsAndNoDoublePrecision) {
  DeviceInfo& info = traits_.info;
  info.localBytes = info.unitLocalBytes = 32 * 1024 - 256;
  info.groupThreads = std::min(info.groupThreads, 256);
  info.subGroupThreads = std::min(info.subGroupThreads, 256);
  info.hasDouble = false;
  expectRunLikeTheCpu();
}

TEST_F(AlteredOpenCl, RunsWithSubGroupsOf64) {
  const std::string width = "-DKHRONOS_SUB_GROUPS -DSUB_GROUP_WIDTH=";
  const std::size_t place = traits_.options.find(width);
  if (place == std::string::npos || traits_.info.isGpu) GTEST_SKIP() << "This needs Intel's CPU runtime.";
  traits_.options.replace(place + width.size(), 2, "64");
  expectRunLikeTheCpu();
}

// The devices at hand would compile a `double` that is left over.
TEST(KernelText, CanBeRidOfDoublePrecisionWithoutLosingAGroupKernel) {
  for (const EmbeddedFile& file : embeddedFiles()) {
    if (!file.path.ends_with(".kernel.h")) continue;
    const std::string text = expandedText(file.path, "opencl");
    const auto needing = needingDouble(text);
    for (const std::string& line : linesOf(file.text)) {
      if (line.starts_with("GROUP_KERNEL(")) {
        EXPECT_FALSE(needing.contains(identifiersIn(line).at(1))) << line;
      }
    }
    bool directive = false;
    for (const std::string& line : linesOf(withoutDouble(text))) {
      directive = directive || line.starts_with('#');
      EXPECT_TRUE(directive || !std::ranges::contains(identifiersIn(line), "double")) << file.path << ": " << line;
      directive = line.ends_with('\\');
    }
  }
}

class DeviceMemory : public BackendTest {};
ON_EVERY_BACKEND(DeviceMemory);

TEST_P(DeviceMemory, RunningOutIsAnErrorThatLeavesTheDeviceSound) {
  if (GetParam() == "cpu") GTEST_SKIP() << "Its memory is the host's.";
  const std::string message = errorOf([] { const Buffer<char> terabytes(device(), std::size_t{1} << 42); });
  EXPECT_TRUE(contains(message, "too little memory") || contains(message, "no room")) << message;
  EXPECT_EQ(Buffer<int>(device(), 3).read(), std::vector<int>(3));
}

class SeveralDevices : public BackendTest {};
ON_EVERY_BACKEND(SeveralDevices);

TEST_P(SeveralDevices, RunAtOnceWithTheBitsOfOne) {
  System system = idealGas(200);
  system.parameters.electrostatics.dielectric = 80;
  system.parameters.stepCount = device().info().isGpu ? 3000 : 30;  // A GPU must get to record its steps.
  const auto runAlone = [&] { return simulate(*openDevice({.backend = GetParam(), .threads = 2}), system).last; };
  const State expected = run(system).last;
  std::array runs{std::async(std::launch::async, runAlone), std::async(std::launch::async, runAlone)};
  for (std::future<State>& found : runs) EXPECT_TRUE(found.get().positions == expected.positions);
}

}  // namespace
}  // namespace brisk::test
