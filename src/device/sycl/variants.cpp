#include "device/sycl/variants.hpp"

#include <algorithm>
#include <format>
#include <regex>

#include "device/kernel_source.hpp"
#include "model/error.hpp"

namespace brisk::sycl_backend {
namespace {

constexpr const char* kAdvice = "List its values in src/device/sycl/variants.cpp.";

/// For constants that size an array or an enumerator, or that an #if tests for more than 0 and 1.
std::vector<int> listedValues(std::string_view constant) {
  static const std::map<std::string_view, std::vector<int>> kValues{
      {"ORDER", {3, 4, 5, 6, 7, 8, 9, 10, 11, 12}},
  };
  return kValues.contains(constant) ? kValues.at(constant) : std::vector<int>();
}

/// The part of a line that must be constant: an enumeration, or an array's declarator.
std::string constantPartOf(const std::string& line) {
  static const std::regex kPattern(R"(^ *(enum .*|(const )?(?!return |else )\w+ \w+\[[^=;]*))");
  std::smatch match;
  return std::regex_search(line, match, kPattern, std::regex_constants::match_continuous) ? match.str() : "";
}

/// How a text uses its constants: the names in capitals that it does not define, or defines only by default.
struct Uses {
  explicit Uses(std::string_view text) {
    Names defined;
    std::string earlier;
    for (const std::string& line : linesOf(text)) {
      const std::vector<std::string> names = identifiersIn(line);
      if (line.starts_with("#define ") && (earlier != "#ifndef " + names[1] || names[1].starts_with("FILE_"))) {
        defined.insert(names[1]);
      }
      all.insert_range(names);
      if (line.starts_with("#if") || line.starts_with("#elif")) {
        (line.contains("def") ? optional : switches).insert_range(names);
      }
      for (const std::string& name : identifiersIn(constantPartOf(line))) shaping.insert(name);
      earlier = line;
    }
    subGroups = all.contains("vote") || all.contains("exchange");
    std::erase_if(all, [&](const std::string& name) {
      return defined.contains(name) || name.size() < 2 || name[0] == '_' || std::ranges::any_of(name, ::islower);
    });
  }

  Names all;
  Names optional, switches, shaping;  ///< In an #ifdef, in an #if, and where C++ needs a constant.
  bool subGroups = false;
};

}  // namespace

std::string classText(std::string_view file) { return "#define BRISK_SYCL\n" + expandedText(file, "sycl"); }

std::vector<Variant> variantsOf(std::string_view text) {
  const Uses uses(text);
  std::vector<Variant> variants(1);
  for (const std::string& name : uses.all) {
    if (name == "CPU_DEVICE" && !uses.subGroups) continue;  // Other kernels gain too little from a second variant.
    const bool setsLanes = name == "GROUP_SIZE" && uses.subGroups;
    std::vector<int> values = setsLanes ? std::vector{32, kSubGroupThreads} : listedValues(name);
    if (values.empty() && uses.switches.contains(name)) values = {0, 1};
    if (values.empty() && uses.shaping.contains(name)) {
      throw Error("SYCL: the constant {} is needed at compile time. {}", name, kAdvice);
    }
    std::vector<Variant> more;
    for (const Variant& variant : variants) {
      if (uses.optional.contains(name)) more.emplace_back(variant).absent.insert(name);
      if (values.empty()) more.emplace_back(variant).specialised.insert(name);
      for (const int value : values) {
        more.emplace_back(variant).compiled[name] = value;
        if (setsLanes) more.back().nativeSubGroups = value == kSubGroupThreads;
      }
    }
    variants = std::move(more);
  }
  if (std::ssize(variants.back().specialised) > kMostConstants) {
    throw Error("SYCL: a kernel has more than {} constants.", kMostConstants);
  }
  return variants;
}

Choice choose(const std::vector<Variant>& variants, const KernelSpec& spec, bool isGpu) {
  std::map<std::string, int> given(spec.constants.begin(), spec.constants.end());
  given["CPU_DEVICE"] = isGpu ? 0 : 1;
  given["GROUP_SIZE"] = spec.groupSize;
  const auto isGiven = [&](const std::string& name) { return given.contains(name); };
  for (int index = 0; index < std::ssize(variants); ++index) {
    const Variant& variant = variants[index];
    if (std::ranges::includes(given, variant.compiled) && std::ranges::all_of(variant.specialised, isGiven) &&
        std::ranges::none_of(variant.absent, isGiven)) {
      Choice choice{.variant = index};
      std::ranges::transform(variant.specialised, choice.values.begin(),
                             [&](const std::string& name) { return given[name]; });
      return choice;
    }
  }
  std::string constants;
  for (const auto& [name, value] : given) constants += std::format(" {}={}", name, value);
  throw Error("SYCL: {} is not compiled for one of these constants:{}. {}", spec.name, constants, kAdvice);
}

}  // namespace brisk::sycl_backend
