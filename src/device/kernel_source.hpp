#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "device/device.hpp"

namespace brisk {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};
/// Every *.h file under src/, as it was at build time.
[[nodiscard]] std::span<const EmbeddedFile> embeddedFiles();

/// Changes with any of them.
[[nodiscard]] std::string embeddedDigest();

/// A file with its includes expanded. Of the backends' own files, it has only those of the one that is named, if any.
[[nodiscard]] std::string expandedText(std::string_view file, std::string_view backend = {});

/// The self-contained text of the program that holds a kernel: its constants, then its file with includes expanded.
[[nodiscard]] std::string programText(const KernelSpec& spec);

/// The result of `compile`, from the disk cache if an earlier run stored it under the same key. The cache is
/// $XDG_CACHE_HOME/brisk or ~/.cache/brisk. A damaged entry is compiled again; a folder that cannot be written is left.
[[nodiscard]] std::string cachedBinary(std::string_view key, const std::function<std::string()>& compile);

}  // namespace brisk
