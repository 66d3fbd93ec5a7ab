#include "formats/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>
#include <utility>

#include "model/error.hpp"

namespace brisk {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
  throw Error("Cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
}

long backupLimit() {
  const char* setting = std::getenv("GMX_MAXBACKUP");
  return setting != nullptr ? std::strtol(setting, nullptr, 10) : 99;
}

/// Where the file now at the path should go. Devices and pipes, such as /dev/null, stay where they are.
std::optional<fs::path> backupPath(const fs::path& path) {
  std::error_code ignored;
  const long limit = backupLimit();
  if (limit <= 0 || !fs::is_regular_file(path, ignored)) return std::nullopt;
  for (long number = 1; number <= limit; ++number) {
    fs::path backup = path.parent_path() / fmt::format("#{}.{}#", path.filename().string(), number);
    if (!fs::exists(fs::symlink_status(backup, ignored))) return backup;
  }
  throw Error("{} already has {} backups. Remove some, or set GMX_MAXBACKUP to a higher limit or to -1 to overwrite",
              path.string(), limit);
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (const auto backup = backupPath(path_)) {
    std::error_code error;
    fs::rename(path_, *backup, error);
    if (error) fail("back up", path_, error.value());
    fmt::print(stderr, "Backed up {} to {}\n", path_.string(), backup->string());
  }
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail("create", path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      fail("write", path_);
    }
  }
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail("write", path_);
}

void OutputFile::checkCreatable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("create", path, EISDIR);
  const bool writtenInPlace = !backupPath(path) && fs::exists(path, ignored);
  const fs::path changed = writtenInPlace ? path : path.parent_path() / ".";
  if (::access(changed.c_str(), W_OK) != 0) fail("create", path);
}

void OutputFile::writeWhole(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  try {
    file.write(bytes);
    file.close();
  } catch (const Error&) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) fs::remove(path, ignored);
    throw;
  }
}

}  // namespace brisk
