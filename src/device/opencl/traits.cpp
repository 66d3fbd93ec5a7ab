#include "device/opencl/traits.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <bit>
#include <format>
#include <mutex>

namespace brisk::opencl {
namespace {

constexpr int kLanes = 32;

class Properties {
 public:
  explicit Properties(cl_device_id device) : device_(device), extensions_(' ' + text(CL_DEVICE_EXTENSIONS) + ' ') {}

  template <class T>
  [[nodiscard]] T value(cl_device_info which) const {
    return queryValue<T>(clGetDeviceInfo, device_, which);
  }
  [[nodiscard]] std::vector<std::size_t> sizes(cl_device_info which) const {
    return queryArray<std::size_t>(clGetDeviceInfo, device_, which);
  }
  [[nodiscard]] std::string text(cl_device_info which) const { return queryText(clGetDeviceInfo, device_, which); }
  [[nodiscard]] bool has(std::string_view extension) const {
    return extensions_.contains(std::format(" {} ", extension));
  }

 private:
  cl_device_id device_;
  std::string extensions_;
};

/// As 10 major + minor, or 0 for other makers' devices.
int nvidiaArchitecture(const Properties& device) {
  if (!device.has("cl_nv_device_attribute_query") || !device.has("cl_nv_compiler_options")) return 0;
  return static_cast<int>(10 * device.value<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                          device.value<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
}

/// NVIDIA's OpenCL gives a work-group 48 kB, and has no query for what a multiprocessor holds.
std::size_t nvidiaUnitLocalBytes(int architecture) {
  const bool large = architecture == 90 || architecture / 10 == 10;
  return std::size_t{1024} * (large ? 227 : architecture == 80 ? 163 : architecture > 80 ? 99 : 63);
}

/// The options for sub-groups of 32 lanes or a multiple, by the Khronos or Intel extensions, or nothing.
std::string subGroupOptions(const Properties& device) {
  const bool canChoose = device.has("cl_intel_required_subgroup_size") &&
                         std::ranges::contains(device.sizes(CL_DEVICE_SUB_GROUP_SIZES_INTEL), kLanes);
  const std::string width = canChoose ? std::format(" -DSUB_GROUP_WIDTH={}", kLanes) : "";
  if (device.text(CL_DEVICE_VERSION).starts_with("OpenCL 3.") && device.has("cl_khr_subgroup_shuffle") &&
      device.has("cl_khr_subgroup_ballot")) {
    // Where the compiler chooses the width, the most sub-groups that a work-group can have show the narrowest.
    constexpr cl_device_info kMostSubGroups = 0x105C;  // CL_DEVICE_MAX_NUM_SUB_GROUPS, from OpenCL 2.1.
    const std::size_t most = device.value<cl_uint>(kMostSubGroups);
    if (canChoose || (most > 0 && most * kLanes <= device.value<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE))) {
      return "-cl-std=CL3.0 -DKHRONOS_SUB_GROUPS" + width;
    }
  }
  return canChoose && device.has("cl_intel_subgroups") ? "-cl-std=CL1.2 -DINTEL_SUB_GROUPS" + width : "";
}

std::string arithmeticOptions(const Properties& device, bool isGpu) {
  std::string options = isGpu ? " -cl-denorms-are-zero" : " -DCPU_DEVICE";
  // A quotient may otherwise be off by 2.5 units in the last place, with the same sign at every step.
  if ((device.value<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  // OpenCL promises nothing about native functions. On the GPUs of NVIDIA, AMD and Intel they are good to 2 units.
  constexpr std::array<cl_uint, 3> kVendors{0x10DE, 0x1002, 0x8086};
  if (isGpu && std::ranges::contains(kVendors, device.value<cl_uint>(CL_DEVICE_VENDOR_ID))) {
    options += " -DNATIVE_ROOTS";
  }
  return options;
}

Traits traitsOf(cl_platform_id platform, cl_device_id id) {
  // The emulation's scratch, and what drivers keep for themselves.
  constexpr std::size_t kReservedLocalBytes = 256;
  const Properties device(id);
  Traits traits;
  traits.platform = platform;
  traits.device = id;
  DeviceInfo& info = traits.info;
  info.backend = "opencl";
  info.name = device.text(CL_DEVICE_NAME);
  info.isGpu = (device.value<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  info.runsGroups = true;
  info.groupThreads = static_cast<int>(std::bit_floor(std::min(device.value<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                                               device.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0))));
  info.localBytes = info.unitLocalBytes = device.value<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) - kReservedLocalBytes;
  info.computeUnits = static_cast<int>(device.value<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
  info.hasDouble = device.has("cl_khr_fp64");
  traits.compiler = std::format("{}, {}, {}", queryText(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), info.name,
                                device.text(CL_DRIVER_VERSION));
  const std::string driver = queryText(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  traits.compilesLate = driver == "Portable Computing Language" || driver == "Oclgrind";

  if (const int architecture = nvidiaArchitecture(device); architecture >= 30) {
    traits.options = std::format("-cl-std=CL1.2 -DNVIDIA_ARCH={}", architecture);
    traits.unitRegisters = static_cast<int>(device.value<cl_uint>(CL_DEVICE_REGISTERS_PER_BLOCK_NV));
    info.unitLocalBytes = nvidiaUnitLocalBytes(architecture);
  } else if (!traits.compilesLate) {  // PoCL's sub-groups give wrong results unless they all take the same path.
    traits.options = subGroupOptions(device);
  }
  info.subGroupThreads = traits.options.empty() ? kLanes : info.groupThreads;
  if (traits.options.empty()) traits.options = "-cl-std=CL1.2";
  traits.options += " -w" + arithmeticOptions(device, info.isGpu);

  traits.hasWideAtomics = device.has("cl_khr_int64_base_atomics");
  return traits;
}

/// The results of a query that fails when there are none.
template <class Handle, class Query>
std::vector<Handle> listAll(Query query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  check(query(count, handles.data(), nullptr), "a query");
  return handles;
}

}  // namespace

std::vector<Traits> findDevices() {
  // While one thread starts PoCL's devices, another finds none.
  static std::mutex starting;
  const std::scoped_lock lock(starting);
  std::vector<Traits> found;
  for (cl_platform_id platform : listAll<cl_platform_id>(clGetPlatformIDs)) {
    const auto query = [&](auto... rest) { return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...); };
    for (cl_device_id device : listAll<cl_device_id>(query)) found.push_back(traitsOf(platform, device));
  }
  return found;
}

}  // namespace brisk::opencl
