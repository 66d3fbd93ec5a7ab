#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "formats/digest.hpp"

namespace brisk {

/// The path with this in place of its extension.
[[nodiscard]] inline std::filesystem::path withEnding(const std::filesystem::path& path, const std::string& ending) {
  return path.parent_path() / (path.stem().string() + ending);
}

/// How far a file had been written, and a digest of the bytes just before that point.
struct FileMark {
  std::string name;
  std::int64_t size = 0;
  std::int32_t digestedBytes = 0;  ///< -1 if there is no digest.
  Digest digest{};

  /// Whether the file at the path has these bytes there.
  [[nodiscard]] bool fits(const std::filesystem::path& path) const;
};

/// A file being written, locked against other runs. Nothing is buffered, so whatever has been written survives a crash
/// of the program. Every failure throws an Error that names the file.
///
/// A file already at the path is renamed to `#name.N#`, with the lowest free N. The variable GMX_MAXBACKUP bounds N
/// (99 by default), and it is an error if none is free. With a bound of 0 or less the file is overwritten.
class OutputFile {
 public:
  /// With `keptBytes`, the file at the path is cut to that size and continued instead.
  explicit OutputFile(std::filesystem::path path, std::optional<std::int64_t> keptBytes = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() = default;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void write(std::string_view bytes);
  /// Waits until all that was written is on the disk. Devices and pipes have no mark.
  std::optional<FileMark> secure();

  /// Throws if a file could not be made at the path, or if a run is writing the one that is there. Changes nothing.
  static void checkCreatable(const std::filesystem::path& path, bool backsUp = true);
  static void checkUnused(const std::filesystem::path& path);
  /// The file appears whole or not at all, even if the machine stops. The one that was there is backed up as above,
  /// or takes the place of `previous` if that is given.
  static void writeWhole(const std::filesystem::path& path, std::string_view bytes,
                         const std::filesystem::path& previous = {});

  /// Owns an open file, or none if opening failed.
  class Descriptor {
   public:
    Descriptor(const std::filesystem::path& path, int flags);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    [[nodiscard]] int number() const { return number_; }

   private:
    int number_;
  };

 private:
  void openLocked();

  std::filesystem::path path_;
  std::optional<Descriptor> file_;
  bool isRegular_;
  std::int64_t size_ = 0;
};

}  // namespace brisk
