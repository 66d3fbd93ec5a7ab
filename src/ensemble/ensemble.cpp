#include "brisk/ensemble.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <set>
#include <thread>

#include "ensemble/replica.hpp"

namespace brisk {
namespace {

namespace fs = std::filesystem;

/// Simulations may share their inputs, but nothing else.
RunFiles filesIn(const fs::path& folder, RunFiles files) {
  for (fs::path* path : {&files.input, &files.rerunTrajectory, &files.log, &files.energies, &files.compressedTrajectory,
                         &files.trajectory, &files.finalStructure, &files.pullPositions, &files.pullForces,
                         &files.lambdaTable, &files.checkpoint, &files.startCheckpoint}) {
    if (path->is_absolute() && path != &files.input && path != &files.rerunTrajectory)
      throw Error("Every simulation would use {}. Give a name that counts from its folder.", path->string());
    if (!path->empty()) *path = folder / *path;
  }
  return files;
}

void requireSound(const Ensemble& ensemble) {
  const ExchangeOptions& exchange = ensemble.exchange;
  if (exchange.interval < 0 || exchange.trials < 0) throw Error("-replex and -nex must not be negative.");
  if (exchange.interval > 0 && ensemble.folders.size() < 2)
    throw Error("Replica exchange needs two or more folders, given with -multidir.");
  if (ensemble.folders.empty()) throw Error("An ensemble needs a folder.");
  std::set<fs::path> seen;
  for (const fs::path& folder : ensemble.folders) {
    std::error_code ignored;
    if (!is_directory(folder, ignored)) throw Error("There is no folder {}.", folder.string());
    if (!seen.insert(canonical(folder)).second) throw Error("The folder {} is given twice.", folder.string());
  }
}

/// One call of runEnsemble.
class EnsembleRun {
 public:
  EnsembleRun(const Ensemble& ensemble, const RunFiles& files, const RunOptions& options, const RunObserver& observer)
      : observer_(observer), meeting_(static_cast<int>(ensemble.folders.size())) {
    const int count = meeting_.size(), threads = options.threads > 0 ? options.threads : omp_get_max_threads();
    for (int n = 0; n < count; ++n) {
      const fs::path& folder = ensemble.folders[n];
      Seat& seat = seats_.emplace_back(Seat{filesIn(folder, files), options});
      seat.options.threads = std::max(1, threads / count + (n < threads % count ? 1 : 0));
      seat.member = ensemble.exchange.interval > 0 ? std::make_unique<Replica>(meeting_, n, folder, ensemble.exchange)
                                                   : std::make_unique<Member>(meeting_, n, folder);
    }
  }

  RunEnd perform() {
    {
      std::vector<std::jthread> threads;
      try {
        for (Seat& seat : seats_) threads.emplace_back([this, &seat] { run(seat); });
      } catch (const std::exception& error) {
        fail(fmt::format("Cannot start a thread for each of {} simulations: {}", seats_.size(), error.what()));
      }
    }
    if (failure_) throw Error("{}", *failure_);
    const RunEnd end = std::ranges::max_element(seats_, {}, &Seat::end)->end;
    if (end != RunEnd::kComplete) tell(fmt::format("{}. Each log has the step at which it ends.", reasonFor(end)));
    tellPerformance();
    return end;
  }

 private:
  struct Seat {
    RunFiles files;
    RunOptions options;
    std::unique_ptr<Member> member{};
    Progress progress{};
    RunEnd end = RunEnd::kComplete;
  };

  void run(Seat& seat) {
    const std::string name = seat.member->folder().string();
    RunObserver own{[&](const std::string& text) { tell(fmt::format("{}: {}", name, text)); },
                    {},
                    [&] {
                      const std::scoped_lock lock(mutex_);
                      return failure_ || (observer_.wantsStop && observer_.wantsStop());
                    }};
    if (observer_.progress) own.progress = [&](const Progress& progress) { show(seat, progress); };
    try {
      seat.end = runBeside(*seat.member, seat.files, seat.options, own);
    } catch (const std::exception& error) {
      fail(fmt::format("In {}: {}", name, error.what()));
    }
  }

  void fail(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = message;
    meeting_.abandon();
  }

  void tell(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (observer_.message) observer_.message(text);
  }

  /// The steps are those of the simulation with the most time left, and the speed is that of all that still run.
  void show(Seat& seat, const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    seat.progress = progress;
    Progress whole = progress;
    for (const Seat& other : seats_) {
      if (other.progress.secondsLeft > whole.secondsLeft) whole = other.progress;
    }
    whole.ended = std::ranges::all_of(seats_, [](const Seat& other) { return other.progress.ended; });
    whole.nanosecondsPerDay = 0;
    for (const Seat& other : seats_) {
      if (whole.ended || !other.progress.ended) whole.nanosecondsPerDay += other.progress.nanosecondsPerDay;
    }
    observer_.progress(whole);
  }

  /// The sum of the logs' speeds would be too high, since the last to end have had more of the device.
  void tellPerformance() {
    std::optional<Member::Effort> all;
    for (const Seat& seat : seats_) {
      const std::optional<Member::Effort>& own = seat.member->effort();
      if (!own) continue;
      all = !all ? *own
                 : Member::Effort{std::min(all->start, own->start), std::max(all->end, own->end),
                                  all->picoseconds + own->picoseconds};
    }
    if (!all) return;
    const double seconds = std::chrono::duration<double>(all->end - all->start).count();
    tell(fmt::format("Performance of all {} simulations: {:.3f} ns/day, over {:.3f} s", seats_.size(),
                     all->picoseconds * 86.4 / seconds, seconds));
  }

  const RunObserver& observer_;
  Meeting meeting_;
  std::vector<Seat> seats_;
  std::mutex mutex_;  // For the observer, the progress and the failure.
  std::optional<std::string> failure_;
};

}  // namespace

RunEnd runEnsemble(const Ensemble& ensemble, const RunFiles& files, const RunOptions& options,
                   const RunObserver& observer) {
  requireSound(ensemble);
  return EnsembleRun(ensemble, files, options, observer).perform();
}

}  // namespace brisk
