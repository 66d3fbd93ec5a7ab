#pragma once

#include <deque>
#include <filesystem>
#include <future>
#include <istream>
#include <memory>
#include <optional>

#include "model/system.hpp"

namespace brisk {

/// Reads the frames of an xtc, trr or gro file that have positions. It decodes a few ahead, on other threads.
/// No frame may ask for more memory than one of the system needs.
class TrajectoryReader {
 public:
  /// The extension gives the format. The system must outlive this.
  TrajectoryReader(const std::filesystem::path& path, const System& system);
  /// The same for the contents of a file of that name.
  TrajectoryReader(std::unique_ptr<std::istream> stream, std::filesystem::path name, const System& system);

  /// Empty after the last. Throws an Error that names the file and the frame if that is damaged or of another system,
  /// or if there is none at all.
  [[nodiscard]] std::optional<State> next();

 private:
  void readAhead();

  std::filesystem::path name_;
  const System& system_;
  std::unique_ptr<std::istream> stream_;
  std::deque<std::future<State>> ahead_;
  std::int64_t read_ = 0, taken_ = 0;
  bool ended_ = false, foundPositions_ = false;
};

}  // namespace brisk
