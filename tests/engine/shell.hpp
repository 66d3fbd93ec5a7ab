#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <format>
#include <set>

#include "engine/fixture.hpp"
#include "formats/tpr.hpp"
#include "support/files.hpp"

namespace brisk::test {

using Names = std::set<std::string>;

inline constexpr const char* kExample = "examples/peptide/md.tpr";
inline constexpr const char* kWater = "tests/data/water/water.tpr";

/// A command that has been started. It does not outlive this.
class Process {
 public:
  explicit Process(std::string line) {
    std::string shell = "/bin/sh", flag = "-c";
    const std::array<char*, 4> arguments{shell.data(), flag.data(), line.data(), nullptr};
    if (posix_spawn(&id_, shell.c_str(), nullptr, nullptr, arguments.data(), environ) != 0) {
      throw std::runtime_error("Cannot start " + line);
    }
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { end(SIGKILL); }

  [[nodiscard]] bool runs() { return !reap(WNOHANG); }
  /// Sends a signal unless it is 0, and waits. Returns the exit status, or minus the signal that ended the process.
  int end(int signal = 0) {
    if (runs()) kill(id_, signal);
    reap(0);
    return WIFEXITED(*status_) ? WEXITSTATUS(*status_) : -WTERMSIG(*status_);
  }

 private:
  bool reap(int options) {
    if (int status = 0; !status_ && waitpid(id_, &status, options) == id_) status_ = status;
    return status_.has_value();
  }

  pid_t id_ = 0;
  std::optional<int> status_;
};

/// Runs the program in a folder that has a run input as in.tpr.
class Shell {
 public:
  explicit Shell(const char* input = kWater) { std::filesystem::copy_file(sourcePath(input), work_ / "in.tpr"); }

  [[nodiscard]] static std::filesystem::path program() {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename("brisk");
  }

  /// `setting` is what the shell gets before the command: variables, or commands of its own.
  [[nodiscard]] Process start(const std::string& arguments, const std::string& setting = "") {
    return Process(std::format("unset GMX_MAXBACKUP; cd '{}' && {} exec '{}' >'{}' 2>&1 {}", work_.path().string(),
                               setting, program().string(), (capture_ / std::to_string(++commands_)).string(),
                               arguments));
  }
  int operator()(const std::string& arguments, const std::string& setting = "") {
    return start(arguments, setting).end();
  }

  /// By the latest command.
  [[nodiscard]] std::string printed() const { return readFile(capture_ / std::to_string(commands_)); }
  [[nodiscard]] std::string read(const std::string& name) const { return readFile(work_ / name); }
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return work_ / name; }
  [[nodiscard]] System system() const { return readTpr(work_ / "in.tpr"); }
  /// Without the inputs.
  [[nodiscard]] Names files() const {
    Names names;
    for (const auto& entry : std::filesystem::directory_iterator(work_.path())) {
      if (entry.path().extension() != ".tpr") names.insert(entry.path().filename());
    }
    return names;
  }

 private:
  ScratchFolder work_, capture_;
  int commands_ = 0;
};

}  // namespace brisk::test
