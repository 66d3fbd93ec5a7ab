#include "model/plugin.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "model/error.hpp"

namespace brisk {

// It is never closed: the runtimes behind plug-ins shut down only with the process.
void* symbolOfPlugin(const char* file, const char* symbol, std::string_view title) {
  std::error_code ignored;
  const std::filesystem::path beside = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / file;
  void* plugin = dlopen(std::filesystem::exists(beside, ignored) ? beside.c_str() : file, RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (plugin == nullptr) throw Error("{} did not load ({}).", title, dlerror());
  return dlsym(plugin, symbol);
}

}  // namespace brisk
