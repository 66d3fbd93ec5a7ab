#include "device/kernel_source.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <sstream>

#include "model/error.hpp"

namespace brisk {
namespace {

void expand(std::string_view path, std::string_view backend, std::set<std::string>& open, std::string& text) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (!backend.empty() && folder.parent_path() == "device" && folder.filename() != backend) return;
  const auto files = embeddedFiles();
  const auto file = std::ranges::find(files, path, &EmbeddedFile::path);
  if (file == files.end()) throw Error("The kernel file {} is not part of this build.", path);
  if (!open.emplace(path).second) return;

  // A guard stands in for "#pragma once", because only the compiler knows which branches of an #if count.
  text += std::format("#ifndef FILE_{0}\n#define FILE_{0}\n", file - files.begin());
  constexpr std::string_view kInclude = "#include \"";
  std::stringstream lines{std::string(file->text)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kInclude) && line.ends_with(".h\"")) {  // Only the host reads *.hpp.
      expand(line.substr(kInclude.size(), line.find('"', kInclude.size()) - kInclude.size()), backend, open, text);
    } else if (line != "#pragma once") {
      text += line + '\n';
    }
  }
  text += "#endif\n";
  open.erase(std::string(path));
}

std::filesystem::path cacheFolder() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing in the program sets variables.
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/') {
    return std::filesystem::path(cache) / "brisk";
  }
  if (const char* home = std::getenv("HOME")) return std::filesystem::path(home) / ".cache" / "brisk";
  // NOLINTEND(concurrency-mt-unsafe)
  return {};
}

std::string digest(std::string_view bytes) { return std::format("{:016x}", std::hash<std::string_view>()(bytes)); }

/// Of the simulations in a process that need one binary, the first compiles it and the others then find it.
std::mutex& mutexOf(const std::string& name) {
  static std::mutex guard;
  static std::map<std::string, std::mutex> mutexes;
  const std::scoped_lock lock(guard);
  return mutexes[name];
}

}  // namespace

std::string embeddedDigest() {
  std::string all;
  for (const EmbeddedFile& file : embeddedFiles()) all += file.text;
  return digest(all);
}

std::string expandedText(std::string_view file, std::string_view backend) {
  std::set<std::string> open;
  std::string text;
  expand(file, backend, open, text);
  return text;
}

std::string programText(const KernelSpec& spec) {
  std::string text =
      std::format("#define GROUP_SIZE {}\n#define GROUPS_PER_UNIT {}\n", spec.groupSize, spec.groupsPerUnit);
  for (const auto& [name, value] : spec.constants) text += std::format("#define {} {}\n", name, value);
  return text + expandedText(spec.file);
}

// An entry is the digest of the binary, then the binary. It appears by renaming, so jobs can share the folder.
std::string cachedBinary(std::string_view key, const std::function<std::string()>& compile) {
  const std::filesystem::path folder = cacheFolder();
  if (folder.empty()) return compile();
  const std::string name = digest(key);
  const std::scoped_lock lock(mutexOf(name));

  std::ostringstream stored;
  stored << std::ifstream(folder / name, std::ios::binary).rdbuf();
  const std::string_view entry = stored.view();
  if (entry.size() > name.size() && entry.starts_with(digest(entry.substr(name.size())))) {
    return std::string(entry.substr(name.size()));
  }

  std::string binary = compile();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::filesystem::path draft = folder / std::format("{}.{:x}", name, std::random_device()());
  std::ofstream(draft, std::ios::binary) << digest(binary) << binary;
  std::filesystem::rename(draft, folder / name, ignored);
  return binary;
}

}  // namespace brisk
