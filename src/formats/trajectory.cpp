#include "formats/trajectory.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "formats/gro.hpp"
#include "formats/trr.hpp"
#include "formats/xtc.hpp"
#include "model/validation.hpp"

namespace brisk {
namespace {

/// Decoding takes about as many times longer than a GPU needs for the frame.
constexpr std::size_t kFramesAhead = 4;

constexpr std::array<std::pair<const char*, PendingFrame (*)(FrameInput&)>, 3> kFormats{
    {{".xtc", readXtcFrame}, {".trr", readTrrFrame}, {".gro", readGroFrame}}};

auto formatOf(const std::filesystem::path& name) {
  const auto* format =
      std::ranges::find_if(kFormats, [&](const auto& known) { return name.extension() == known.first; });
  if (format == kFormats.end()) {
    throw Error("Cannot read {}: a rerun takes xtc, trr or gro files. Convert it with gmx trjconv.", name.string());
  }
  return format->second;
}

std::unique_ptr<std::istream> open(const std::filesystem::path& path) {
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  file->peek();
  if (file->fail()) throw Error("Cannot read {}: {}.", path.string(), std::strerror(errno));
  return file;
}

}  // namespace

TrajectoryReader::TrajectoryReader(const std::filesystem::path& path, const System& system)
    : TrajectoryReader(open(path), path, system) {}

TrajectoryReader::TrajectoryReader(std::unique_ptr<std::istream> stream, std::filesystem::path name,
                                   const System& system)
    : name_(std::move(name)), system_(system), stream_(std::move(stream)) {}

void TrajectoryReader::readAhead() {
  const auto read = formatOf(name_);
  while (!ended_ && ahead_.size() < kFramesAhead) {
    try {
      FrameInput input{*stream_, system_.topology.atomCount, system_.parameters.firstStep + read_++};
      PendingFrame frame = input.isAtEnd() ? nullptr : read(input);
      ended_ = !frame;
      if (frame) ahead_.push_back(std::async(std::launch::async, std::move(frame)));
    } catch (const Error&) {
      // The frames before it come first.
      std::promise<State> failure;
      failure.set_exception(std::current_exception());
      ahead_.push_back(failure.get_future());
      ended_ = true;
    }
  }
}

std::optional<State> TrajectoryReader::next() {
  for (readAhead(); !ahead_.empty(); readAhead()) {
    std::future<State> pending = std::move(ahead_.front());
    ahead_.pop_front();
    ++taken_;
    try {
      State frame = pending.get();
      if (frame.positions.empty()) continue;
      if (!isValidBox(frame.box, system_.parameters.periodicity)) throw Error("it has no box that is lower triangular");
      foundPositions_ = true;
      return frame;
    } catch (const DamagedFile& damage) {
      throw Error("Frame {} of {} is truncated or damaged: {}.", taken_, name_.string(), damage.what());
    } catch (const Error& error) {
      throw Error("Cannot use frame {} of {}: {}.", taken_, name_.string(), error.what());
    }
  }
  if (!foundPositions_) throw Error("{} has no frame with positions.", name_.string());
  return std::nullopt;
}

}  // namespace brisk
