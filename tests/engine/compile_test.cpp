// Run-time compilation: the cache, and every kernel with NVRTC.

#include <cstring>
#include <map>
#include <set>

#include "device/cuda/cuda_libraries.hpp"
#include "device/kernel_source.hpp"
#include "engine/fixture.hpp"
#include "engine/force_field.hpp"
#include "support/files.hpp"

namespace brisk::test {
namespace {

namespace fs = std::filesystem;

class KernelCache : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* value = std::getenv(kVariable)) earlier_ = value;
    moveTo(folder_.path());
  }
  void TearDown() override { earlier_ ? setenv(kVariable, earlier_->c_str(), 1) : unsetenv(kVariable); }
  static void moveTo(const fs::path& path) { setenv(kVariable, path.c_str(), 1); }

  /// Returns whether it had to be compiled.
  static bool compiles(const std::string& key) {
    const std::string binary = std::string("\0\r\n\xff", 4) + key;
    bool compiled = false;
    EXPECT_EQ(cachedBinary(key, [&] { return compiled = true, std::string(binary); }), binary);
    return compiled;
  }

  ScratchFolder folder_;

 private:
  static constexpr const char* kVariable = "XDG_CACHE_HOME";
  std::optional<std::string> earlier_;
};

TEST_F(KernelCache, CompilesEachKeyOnce) {
  EXPECT_TRUE(compiles("one"));
  EXPECT_TRUE(compiles("two"));
  EXPECT_FALSE(compiles("one"));
  EXPECT_FALSE(compiles("two"));
}

TEST_F(KernelCache, ReplacesADamagedEntry) {
  ASSERT_TRUE(compiles("key"));
  const fs::path entry = *fs::directory_iterator(folder_ / "brisk");
  const std::string whole = readFile(entry), cut = whole.substr(0, whole.size() - 1);
  for (const std::string& damaged : {std::string(), whole.substr(0, 5), cut, cut + "?", whole + "?"}) {
    std::ofstream(entry, std::ios::binary) << damaged;
    EXPECT_TRUE(compiles("key"));
    EXPECT_FALSE(compiles("key"));
  }
}

// Permissions would not stop root, but a file in the folder's place stops anyone.
TEST_F(KernelCache, DoesWithoutAFolderThatCannotBeWritten) {
  std::ofstream(folder_ / "file") << "in the way";
  moveTo(folder_ / "file");
  EXPECT_TRUE(compiles("key"));
  EXPECT_TRUE(compiles("key"));
}

/// Looks like an H100 and compiles for one, but runs nothing. The engine itself thus chooses the constants.
class CompilingDevice final : public Device {
 public:
  CompilingDevice() {
    info_ = openDevice({.backend = "cpu"})->info();
    info_.isGpu = info_.runsGroups = true;
    info_.backend = "cuda";
    info_.groupThreads = info_.subGroupThreads = 1024;
    info_.localBytes = info_.unitLocalBytes = 232'448;
    info_.computeUnits = 132;
  }

  [[nodiscard]] const std::set<std::string>& files() const { return files_; }

  /// Compiles the last kernel that had this constant again, with another value.
  void compileWith(const std::string& constant, int value) {
    KernelSpec spec = lastWith_.at(constant);
    for (auto& [name, given] : spec.constants) given = name == constant ? value : given;
    compile(spec);
  }

  const std::string& compile(const KernelSpec& spec) {
    files_.insert(spec.file);
    const auto [entry, isNew] = binaries_.try_emplace(programText(spec));
    if (isNew) entry->second = compiler_.compile(entry->first, 90);
    return entry->second;
  }

  std::unique_ptr<LoadedKernel> load(const KernelSpec& spec) override {
    EXPECT_TRUE(compile(spec).contains(".text." + spec.name + '\0')) << spec.name;
    for (const auto& [name, value] : spec.constants) lastWith_[name] = spec;
    return std::make_unique<Idle>();
  }

  void* allocate(std::size_t bytes) override { return std::calloc(bytes, 1); }
  void release(void* handle) noexcept override { std::free(handle); }
  void write(void* handle, const void* from, std::size_t bytes) override { std::memcpy(handle, from, bytes); }
  void read(void* handle, void* to, std::size_t bytes) override { std::memcpy(to, handle, bytes); }
  std::unique_ptr<Transform> planTransform(std::array<int, 3> /*size*/, void* /*real*/, void* /*spectrum*/) override {
    return std::make_unique<Idle>();
  }
  void order(Queue /*waiter*/, Queue /*awaited*/) override {}
  std::unique_ptr<Event> mark(Queue /*queue*/) override { return nullptr; }
  void finish() override {}

 private:
  struct Idle final : LoadedKernel, Transform {
    void launch(Queue /*queue*/, int /*count*/, std::size_t /*localBytes*/,
                std::span<const Argument> /*arguments*/) override {}
    void forward() override {}
    void inverse() override {}
  };

  cuda::Compiler compiler_;
  std::map<std::string, std::string> binaries_;
  std::map<std::string, KernelSpec> lastWith_;
  std::set<std::string> files_;
};

void queueForces(Device& device, const System& system, bool wide, bool measure) {
  StageTimers timers(device, false);
  Atoms atoms(device, system);
  ForceField forces(device, atoms, system, false, timers);
  forces.plan(system.state, 300);
  std::vector<int> status(kernels::kStatusCount);
  status[kernels::kNeededWideForces] = wide;
  forces.adapt(status);
  forces.enqueue({.prune = true, .newBox = true, .measure = measure});
}

// Each kind of electrostatics, Lennard-Jones modifier and sum appears at least once, as do the extreme spline orders.
TEST(Nvrtc, CompilesEveryKernelFileAndEachKindOfFlavour) {
  if (const std::string absent = errorOf([] { cuda::Compiler(); }); !absent.empty()) {
    ASSERT_EQ(std::getenv("BRISK_TEST_REQUIRE_NVRTC"), nullptr) << absent;
    GTEST_SKIP() << absent;
  }
  CompilingDevice device;
  System system = reference::randomSystem({.waters = 20});
  RunParameters& parameters = system.parameters;
  parameters.stepCount = 2;
  EXPECT_TRUE(contains(simulate(device, system, {.tuneMesh = true}).notes, "polynomial"));

  parameters.mesh = {.size = {140, 24, 24}, .order = 3};
  parameters.lennardJones = {.modifier = Modifier::kForceSwitch, .switchRadius = 0.6, .cutoff = 0.8};
  queueForces(device, system, true, true);
  parameters.mesh.order = 12;
  parameters.lennardJones = {.modifier = Modifier::kPotentialSwitch, .switchRadius = 0.6, .cutoff = 0.9};
  queueForces(device, system, false, true);
  parameters.electrostatics.method = CoulombMethod::kReactionField;
  parameters.freeEnergy = {.enabled = true, .initialLambda = 0.5};
  system.topology.moleculeTypes[0].atoms[0].chargeB = 0;
  queueForces(device, system, true, false);
  device.compileWith("LOCAL_TABLE", 0);
  device.compileWith("DISPERSION_MESH", 1);
  device.compileWith("RARE_FORMULAS", -1);
  device.compileWith("UPDATE_FEATURES", -1);
  device.compile({.file = "motion/networks.kernel.h", .constants = {{"UPDATE_FEATURES", -1}, {"WHOLE_NETWORKS", 1}}});

  for (const EmbeddedFile& file : embeddedFiles()) {
    if (!file.path.ends_with(".kernel.h") || device.files().contains(std::string(file.path))) continue;
    // This fails for a file that needs constants. A system above must then use it.
    EXPECT_EQ(errorOf([&] { device.compile({.file = std::string(file.path)}); }), "") << file.path;
  }
}

}  // namespace
}  // namespace brisk::test
