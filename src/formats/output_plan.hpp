#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/cpt.hpp"
#include "model/enum_table.hpp"

namespace brisk {

/// The files that grow during a run.
enum class Stream { kLog, kEdr, kXtc, kTrr, kPullPositions, kPullForces, kLambdas, kCount };

struct OutputPaths {
  EnumTable<Stream, std::filesystem::path> streams;
  std::filesystem::path structure{};   ///< A .gro or .pdb file; may be empty if no final state will be given.
  std::filesystem::path checkpoint{};  ///< Likewise.
  bool pullTablesHaveSuffix = false;   ///< As in RunFiles.
};

struct OutputOptions {
  /// Whether to continue the files of a checkpoint, or to start files named `.partNNNN`. If not set, they are continued
  /// where that is possible.
  std::optional<bool> append;
  bool numberCheckpoints = false;
  bool plotHeads = true;           ///< Tables start with their titles and legends.
  std::filesystem::path folder{};  ///< Checkpoints name files from here, if it is given.
};

/// Where each file of a run goes.
struct OutputPlan {
  struct Destination {
    std::filesystem::path path;
    std::optional<std::int64_t> keptBytes;  ///< Set if the file is continued.
  };

  EnumTable<Stream, std::optional<Destination>> streams;
  std::filesystem::path structure;
  int part = 1;
  std::vector<std::string> notes;  ///< For the user.

  [[nodiscard]] bool continues(Stream stream) const { return streams[stream] && streams[stream]->keptBytes; }
};

/// Plans the streams that are `due`, and those that the checkpoint has, if there is one. Files are recognised by their
/// contents, so they may have been renamed. Throws an Error if a file cannot be written or continued; changes nothing.
[[nodiscard]] OutputPlan planOutput(const OutputPaths& paths, const EnumTable<Stream, bool>& due,
                                    std::optional<bool> append, const Checkpoint* start, std::size_t energyTerms);

}  // namespace brisk
