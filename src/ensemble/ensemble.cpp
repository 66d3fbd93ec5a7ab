#include "brisk/ensemble.hpp"

#include <omp.h>

#include <format>
#include <set>
#include <thread>

#include "engine/hardware.hpp"
#include "ensemble/over_ranks.hpp"
#include "ensemble/replica.hpp"
#include "ranks/launch.hpp"
#include "ranks/shares.hpp"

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

/// For each of a total, the one of so many parts that it belongs to. Neighbours stay together.
std::vector<int> partsOf(int total, int parts) {
  std::vector<int> owners;
  for (int part = 0; part < parts; ++part) owners.insert(owners.end(), shareOf(total, parts, part), part);
  return owners;
}

/// What a rank that is the first of some simulations does in one call of runEnsemble.
class EnsembleRun {
 public:
  /// `crew` is the ranks of this one's simulations. It has several only where there is one simulation.
  EnsembleRun(Ranks& leaders, Ranks& crew, const DeviceRequest& hardware, const Ensemble& ensemble,
              const RunFiles& files, const RunOptions& options, const RunObserver& observer)
      : leaders_(leaders),
        crew_(crew),
        options_(options),
        observer_(observer),
        homes_(partsOf(static_cast<int>(ensemble.folders.size()), leaders.count())),
        meeting_(leaders, homes_) {
    const int count = static_cast<int>(std::ranges::count(homes_, leaders.rank()));
    const int threads = hardware.threads > 0 ? hardware.threads : omp_get_max_threads();
    for (int n = 0; n < meeting_.size(); ++n) {
      if (homes_[n] != leaders.rank()) continue;
      const fs::path& folder = ensemble.folders[n];
      Seat& seat = seats_.emplace_back(Seat{filesIn(folder, files), hardware});
      seat.hardware.threads = std::max(1, shareOf(threads, count, static_cast<int>(seats_.size()) - 1));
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
        fail(std::format("Cannot start a thread for each of {} simulations: {}", seats_.size(), error.what()));
      }
    }
    if (failure_) throw Error("{}", *failure_);
    std::array end{static_cast<int>(std::ranges::max_element(seats_, {}, &Seat::end)->end)};
    meeting_.close();
    leaders_.awaitAllIdly();
    leaders_.maximum(end);
    const auto latest = static_cast<RunEnd>(end[0]);
    if (latest != RunEnd::kComplete && leaders_.rank() == 0)
      tell(std::format("{}. Each log has the step at which it ends.", reasonFor(latest)));
    tellPerformance();
    return latest;
  }

 private:
  struct Seat {
    RunFiles files;
    DeviceRequest hardware;
    std::unique_ptr<Member> member{};
    Progress progress{};
    RunEnd end = RunEnd::kComplete;
  };

  void run(Seat& seat) {
    const std::string name = seat.member->folder().string();
    RunObserver own{[&](const std::string& text) { tell(std::format("{}: {}", name, text)); },
                    {},
                    [&] {
                      if (meeting_.wantsStop()) return true;
                      const std::scoped_lock lock(mutex_);
                      return observer_.wantsStop && observer_.wantsStop();
                    }};
    if (observer_.progress && leaders_.rank() == 0)
      own.progress = [&](const Progress& progress) { show(seat, progress); };
    try {
      const std::unique_ptr<Ranks> alone = oneRank();
      seat.end = runBeside(*seat.member, crew_.count() > 1 ? crew_ : *alone, seat.hardware, seat.files, options_, own);
      if (seat.end == RunEnd::kStopped) meeting_.askToStop();
    } catch (const std::exception& error) {
      fail(std::format("In {}: {}", name, error.what()));
    }
  }

  void fail(const std::string& message) {
    if (meeting_.abandon()) failure_ = message;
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
    // The clocks of nodes differ, so times count from this moment, which the ranks have in common.
    const Member::Clock::duration now = Member::Clock::now().time_since_epoch();
    std::vector<Member::Effort> efforts;
    for (const Seat& seat : seats_) {
      if (const auto& own = seat.member->effort())
        efforts.push_back({own->start - now, own->end - now, own->picoseconds});
    }
    efforts = leaders_.gather<Member::Effort>(efforts, false);
    if (efforts.empty()) return;
    Member::Effort all{efforts.front().start, efforts.front().end};
    for (const auto& [start, end, picoseconds] : efforts)
      all = {std::min(all.start, start), std::max(all.end, end), all.picoseconds + picoseconds};
    const double seconds = std::chrono::duration<double>(all.end - all.start).count();
    tell(std::format("Performance of all {} simulations: {:.3f} ns/day, over {:.3f} s", meeting_.size(),
                     all.picoseconds * 86.4 / seconds, seconds));
  }

  Ranks &leaders_, &crew_;
  const RunOptions& options_;
  const RunObserver& observer_;
  std::vector<int> homes_;
  Meeting meeting_;
  std::vector<Seat> seats_;
  std::mutex mutex_;  // For the observer and the progress.
  std::optional<std::string> failure_;
};

}  // namespace

RunEnd runEnsembleOn(Ranks& job, const Ensemble& ensemble, const RunFiles& files, const RunOptions& options,
                     const RunObserver& observer) {
  const DeviceRequest hardware = hardwareFor(options, job);
  RunEnd end = RunEnd::kComplete;
  job.together([&](Ranks& all) {
    if (all.rank() == 0) requireSound(ensemble);
    const int crews = std::clamp(static_cast<int>(ensemble.folders.size()), 1, all.count());
    const std::unique_ptr<Ranks> crew = all.split(partsOf(all.count(), crews)[all.rank()]);
    if (const std::unique_ptr<Ranks> leaders = all.split(crew->rank() == 0 ? 0 : -1)) {
      return leaders->together([&](Ranks& group) {
        end = EnsembleRun(group, *crew, hardware, ensemble, files, options, observer).perform();
      });
    }
    try {
      Companions none;
      runBeside(none, *crew, hardware, files, options, observer);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its first rank reports it, once all logs are closed
    }
  });
  job.broadcast(end);
  return end;
}

RunEnd runEnsemble(const Ensemble& ensemble, const RunFiles& files, const RunOptions& options,
                   const RunObserver& observer) {
  const std::unique_ptr<Ranks> alone = oneRank();
  return runEnsembleOn(options.overRanks ? launchedRanks() : *alone, ensemble, files, options, observer);
}

}  // namespace brisk
