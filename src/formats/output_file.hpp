#pragma once

#include <filesystem>
#include <string_view>

namespace brisk {

/// A file being written. Nothing is buffered, so whatever has been written survives a crash of the program.
/// Every failure throws an Error that names the file.
///
/// A file already at the path is renamed to `#name.N#`, with the lowest free N. The variable GMX_MAXBACKUP bounds N
/// (99 by default), and it is an error if none is free. With a bound of 0 or less the file is overwritten.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Network file systems may report a full disk only here.
  void close();

  /// Throws if a file could not be made at the path. Changes nothing.
  static void checkCreatable(const std::filesystem::path& path);
  /// Writes a whole file, or leaves none.
  static void writeWhole(const std::filesystem::path& path, std::string_view bytes);

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace brisk
