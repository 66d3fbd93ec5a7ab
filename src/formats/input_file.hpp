#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "model/error.hpp"

namespace brisk {

/// A whole file. `requireSignature` sees its first 16 bytes first, so that a trajectory given by mistake is not read.
/// The message of an Error does not name the file.
inline std::vector<std::byte> readBytes(const std::filesystem::path& path,
                                        void (*requireSignature)(std::span<const std::byte>)) {
  std::error_code failure;
  if (!std::filesystem::is_regular_file(path, failure))
    throw Error("{}", failure ? failure.message() : "it is not a regular file");
  // The size is that of the open file, since a run may put a newer checkpoint under the name at any moment.
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const auto size = static_cast<std::size_t>(file.tellg());
  file.seekg(0);
  std::vector<std::byte> bytes;
  const auto readUpTo = [&](std::size_t end) {
    const std::size_t start = bytes.size();
    bytes.resize(end);
    file.read(reinterpret_cast<char*>(bytes.data() + start), static_cast<std::streamsize>(end - start));
    if (!file) throw Error("{}", std::strerror(errno));
  };
  readUpTo(std::min<std::size_t>(size, 16));
  requireSignature(bytes);
  readUpTo(size);
  return bytes;
}

/// The start of a text from a file. Control characters from a damaged one must not reach the terminal.
inline std::string printable(std::string_view text, std::size_t longest = 60) {
  std::string result(text.substr(0, longest));
  std::ranges::replace_if(result, [](char c) { return c < ' ' || c > '~'; }, '?');
  return result;
}

}  // namespace brisk
