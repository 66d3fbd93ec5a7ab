#include "model/plugin.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "model/error.hpp"

namespace brisk {
namespace {

std::filesystem::path placeOf(const char* file) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&placeOf), &own);
  const fs::path library = fs::path(own.dli_fname != nullptr ? own.dli_fname : "").parent_path();
  for (const fs::path& folder : {program, program / "../lib/brisk", library / "../lib/brisk"}) {
    if (folder.is_absolute() && exists(folder / file, ignored)) return folder / file;
  }
  return file;
}

}  // namespace

// It is never closed: the runtimes behind plug-ins shut down only with the process.
void* symbolOfPlugin(const char* file, const char* symbol, std::string_view title) {
  void* plugin = dlopen(placeOf(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (plugin == nullptr) throw Error("{} did not load ({}).", title, dlerror());
  return dlsym(plugin, symbol);
}

}  // namespace brisk
