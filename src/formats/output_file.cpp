#include "formats/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <format>
#include <print>
#include <system_error>
#include <utility>
#include <vector>

#include "model/error.hpp"

namespace brisk {
namespace {

namespace fs = std::filesystem;
using Descriptor = OutputFile::Descriptor;

/// GROMACS compares this many bytes.
constexpr std::int64_t kMostDigestedBytes = 1 << 20;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
  throw Error("Cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
}

[[noreturn]] void failAsUsed(const fs::path& path) {
  throw Error("Another run is writing {}. Stop that one first, or give this one other file names.", path.string());
}

/// Devices and pipes, such as /dev/null, are written as they are: without backup, lock or mark.
bool isSpecial(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

long backupLimit() {
  const char* setting = std::getenv("GMX_MAXBACKUP");
  return setting != nullptr ? std::strtol(setting, nullptr, 10) : 99;
}

/// Where the file now at the path should go.
std::optional<fs::path> backupPath(const fs::path& path) {
  std::error_code ignored;
  const long limit = backupLimit();
  if (limit <= 0 || !fs::is_regular_file(path, ignored)) return std::nullopt;
  for (long number = 1; number <= limit; ++number) {
    fs::path backup = path.parent_path() / std::format("#{}.{}#", path.filename().string(), number);
    if (!fs::exists(fs::symlink_status(backup, ignored))) return backup;
  }
  throw Error("{} already has {} backups. Remove some, or set GMX_MAXBACKUP to a higher limit or to -1 to overwrite",
              path.string(), limit);
}

void backUp(const fs::path& path) {
  const std::optional<fs::path> backup = backupPath(path);
  if (!backup) return;
  if (::rename(path.c_str(), backup->c_str()) != 0) fail("back up", path);
  std::println(stderr, "Backed up {} to {}", path.string(), backup->string());
}

/// GROMACS takes a lock of this kind on a log that it appends to, so each program sees the other's.
struct flock wholeFileLock() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

void writeAll(const Descriptor& file, std::string_view bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number(), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      fail("write", name);
    }
  }
}

/// Network file systems may report a full disk only here. Some have no such call, and say EINVAL.
void synchronise(const Descriptor& file, const fs::path& name) {
  if (::fsync(file.number()) != 0 && errno != EINVAL) fail("write", name);
}

std::optional<Digest> digestBefore(const Descriptor& file, std::int64_t end, std::int64_t count) {
  std::vector<std::byte> bytes(count);
  if (::pread(file.number(), bytes.data(), bytes.size(), end - count) != count) return std::nullopt;
  return digestOf(bytes);
}

/// The file keeps its own name too, so that there is no moment without it.
void keepAs(const fs::path& path, const fs::path& previous) {
  std::error_code error;
  if (!fs::exists(path, error)) return;
  fs::remove(previous, error);
  fs::create_hard_link(path, previous, error);
  if (error) fs::copy_file(path, previous, error);
  if (error) fail("write", previous, error.value());
}

}  // namespace

bool FileMark::fits(const fs::path& path) const {
  std::error_code error;
  if (size < 0 || std::cmp_less(fs::file_size(path, error), size) || error) return false;
  return digestedBytes < 0 || digestBefore({path, O_RDONLY}, size, std::min(size, kMostDigestedBytes)) == digest;
}

Descriptor::Descriptor(const fs::path& path, int flags) : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

OutputFile::OutputFile(fs::path path, std::optional<std::int64_t> keptBytes)
    : path_(std::move(path)), isRegular_(!isSpecial(path_)), size_(keptBytes.value_or(0)) {
  if (!isRegular_) {
    if (file_.emplace(path_, O_WRONLY).number() < 0) fail("create", path_);
    return;
  }
  std::error_code ignored;
  if (!keptBytes && fs::exists(path_, ignored)) {
    // The lock is held while the old file is moved, so that only one of two runs that start together can move it.
    if (::access(path_.c_str(), W_OK) == 0) openLocked();
    backUp(path_);
  }
  openLocked();
  if (::ftruncate(file_->number(), size_) != 0) fail("write", path_);
}

void OutputFile::openLocked() {
  const int number = file_.emplace(path_, O_RDWR | O_CREAT | O_APPEND).number();
  if (number < 0) fail("create", path_);
  // Any other error means that the file system has no locks.
  struct flock lock = wholeFileLock();
  if (::fcntl(number, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) failAsUsed(path_);
  struct stat opened{}, named{};
  if (::fstat(number, &opened) != 0 || ::stat(path_.c_str(), &named) != 0 || opened.st_ino != named.st_ino) {
    failAsUsed(path_);
  }
}

void OutputFile::write(std::string_view bytes) {
  writeAll(*file_, bytes, path_);
  size_ += std::ssize(bytes);
}

std::optional<FileMark> OutputFile::secure() {
  if (!isRegular_) return std::nullopt;
  synchronise(*file_, path_);
  const std::int64_t count = std::min(size_, kMostDigestedBytes);
  const std::optional<Digest> digest = digestBefore(*file_, size_, count);
  if (!digest) throw Error("Something else has cut {} short while the run was writing it.", path_.string());
  return FileMark{path_.string(), size_, static_cast<std::int32_t>(count), *digest};
}

void OutputFile::checkCreatable(const fs::path& path, bool backsUp) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("create", path, EISDIR);
  checkUnused(path);
  const bool writtenInPlace = !(backsUp && backupPath(path)) && fs::exists(path, ignored);
  const fs::path changed = writtenInPlace ? path : path.parent_path() / ".";
  if (::access(changed.c_str(), W_OK) != 0) fail("create", path);
}

void OutputFile::checkUnused(const fs::path& path) {
  if (isSpecial(path)) return;
  struct flock lock = wholeFileLock();
  const Descriptor file(path, O_RDONLY);
  if (file.number() >= 0 && ::fcntl(file.number(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) failAsUsed(path);
}

void OutputFile::writeWhole(const fs::path& path, std::string_view bytes, const fs::path& previous) {
  if (isSpecial(path)) return OutputFile(path).write(bytes);
  // The name is fixed, so the next write replaces what a killed run has left.
  const fs::path draft = path.parent_path() / std::format(".{}.draft", path.filename().string());
  try {
    const Descriptor file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    if (file.number() < 0) fail("create", path);
    writeAll(file, bytes, path);
    synchronise(file, path);
    previous.empty() ? backUp(path) : keepAs(path, previous);
    if (::rename(draft.c_str(), path.c_str()) != 0) fail("create", path);
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
  const Descriptor folder(path.parent_path() / ".", O_RDONLY);
  if (folder.number() >= 0) synchronise(folder, path);
}

}  // namespace brisk
