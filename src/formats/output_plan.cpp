#include "formats/output_plan.hpp"

#include <algorithm>
#include <format>

#include "formats/input_file.hpp"
#include "model/error.hpp"

namespace brisk {
namespace {

namespace fs = std::filesystem;
using Destination = OutputPlan::Destination;

bool isThere(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The number of a part is followed by the extension, or by a suffix such as _pullx and then the extension.
fs::path withoutPart(const fs::path& path) {
  const std::string part = path.stem().extension().string();
  const std::size_t end = std::min(part.find_first_not_of("0123456789", 5), part.size());
  const bool numbered = end >= 9 && part.starts_with(".part") && (end == part.size() || part.find("_pull") == end);
  return numbered ? withEnding(withEnding(path, ""), part.substr(end) + path.extension().string()) : path;
}

fs::path withPart(const fs::path& path, int part, bool beforeSuffix = false) {
  const fs::path whole = withoutPart(path);
  std::string name = whole.stem().string();
  name.insert(beforeSuffix ? std::min(name.rfind('_'), name.size()) : name.size(), std::format(".part{:04}", part));
  return whole.parent_path() / (name + whole.extension().string());
}

/// Finds the files that a checkpoint vouches for.
class Continuation {
 public:
  Continuation(const Checkpoint& checkpoint, bool mustAppend, OutputPlan& plan)
      : checkpoint_(checkpoint), mustAppend_(mustAppend), plan_(plan) {}

  [[nodiscard]] std::vector<FileMark> marksLike(const fs::path& path) const {
    std::vector<FileMark> marks;
    std::ranges::copy_if(checkpoint_.files, std::back_inserter(marks),
                         [&](const FileMark& mark) { return fs::path(mark.name).extension() == path.extension(); });
    return marks;
  }

  Destination destinationOf(const fs::path& path) {
    std::vector<FileMark> marks = marksLike(path);
    std::error_code ignored;
    if (marks.empty() || fs::is_other(path, ignored)) return {path, {}};
    const auto named = std::ranges::find(marks, withoutPart(path).filename(),
                                         [](const FileMark& mark) { return withoutPart(mark.name).filename(); });
    if (named != marks.end()) marks = {FileMark(*named)};
    const bool renamed = withoutPart(marks[0].name).filename() != withoutPart(path).filename();
    const fs::path found = renamed ? path : path.parent_path() / fs::path(marks[0].name).filename();

    for (const FileMark& mark : marks) {
      // Without bytes to compare, only its name tells a file.
      for (const fs::path& candidate : {found, path}) {
        if ((mark.digestedBytes > 0 || (!renamed && candidate == found)) && mark.fits(candidate))
          return {candidate, mark.size};
      }
    }
    if (isThere(found)) {
      throw Error(
          "Cannot append to {}: it is not the file that the checkpoint describes, or it has been changed. Put the "
          "original back, or run with -noappend to start new files.",
          found.string());
    }
    if (isThere(marks[0].name)) {
      throw Error(
          "Cannot append to {}: the run has been writing {}. Name the files as before, or run with -noappend to start "
          "new ones.",
          path.string(), printable(marks[0].name, 400));
    }
    return startPart(path, "it is missing");
  }

  /// The name of the whole file stays free, so that the part cannot be taken for it or copied over it.
  Destination startPart(const fs::path& path, std::string_view reason) {
    if (mustAppend_)
      throw Error("Cannot append to {}: {}. Run without -append to start a new file.", path.string(), reason);
    const fs::path part = withPart(path, plan_.part);
    plan_.notes.push_back(std::format("Cannot append to {}: {}. The steps from {} on go to {}.", path.string(), reason,
                                      checkpoint_.run.atoms.step, part.string()));
    return {part, {}};
  }

 private:
  const Checkpoint& checkpoint_;
  bool mustAppend_;
  OutputPlan& plan_;
};

/// As in GROMACS, a run that has started parts goes on with them.
bool appendsByDefault(const Checkpoint& checkpoint) {
  return checkpoint.files.empty() || std::ranges::any_of(checkpoint.files, [](const FileMark& mark) {
           return withoutPart(mark.name) == mark.name;
         });
}

}  // namespace

OutputPlan planOutput(const OutputPaths& paths, const EnumTable<Stream, bool>& due, std::optional<bool> append,
                      const Checkpoint* start, std::size_t energyTerms) {
  OutputPlan plan;
  plan.part = start != nullptr ? start->part + 1 : 1;
  const bool inParts = !append.value_or(start == nullptr || appendsByDefault(*start));
  const auto newName = [&](const fs::path& path, bool hasSuffix) {
    return inParts && !path.empty() ? withPart(path, plan.part, hasSuffix) : path;
  };
  plan.structure = newName(paths.structure, false);
  if (start != nullptr) {
    for (const FileMark& mark : start->files) OutputFile::checkUnused(mark.name);
  }

  for (const Stream stream : allOf<Stream>()) {
    const fs::path& path = paths.streams[stream];
    std::optional<Destination>& destination = plan.streams[stream];
    if (start == nullptr || inParts) {
      const bool pulls = stream == Stream::kPullPositions || stream == Stream::kPullForces;
      if (due[stream]) destination = {newName(path, pulls && paths.pullTablesHaveSuffix), {}};
    } else {
      // A trajectory that gets no frame in this part may get one in the next, so checkpoints go on vouching for it.
      Continuation continuation(*start, append.has_value(), plan);
      const bool resting = !due[stream] && (stream == Stream::kXtc || stream == Stream::kTrr) && isThere(path) &&
                           !continuation.marksLike(path).empty();
      const std::vector<double>& sums = start->energies.sums;
      if (stream == Stream::kEdr && (start->doublePrecision || (!sums.empty() && sums.size() != energyTerms))) {
        destination = continuation.startPart(path, "it has other terms or another precision");
      } else if (due[stream] || resting) {
        destination = continuation.destinationOf(path);
      }
    }
    if (destination) OutputFile::checkCreatable(destination->path, !destination->keptBytes);
  }
  if (!plan.structure.empty()) OutputFile::checkCreatable(plan.structure);
  if (!paths.checkpoint.empty()) OutputFile::checkCreatable(paths.checkpoint, false);
  return plan;
}

}  // namespace brisk
