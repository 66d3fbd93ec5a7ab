#include "domain/selections.hpp"

#include <numeric>

namespace brisk {

void Selections::add(const Slots& slots, const std::shared_ptr<Selection>& selection) {
  selections_.push_back(selection);
  choose(slots, *selection);
}

void Selections::followSort(const Slots& slots) {
  std::erase_if(selections_, [](const auto& selection) { return selection.expired(); });
  for (const auto& selection : selections_) choose(slots, *selection.lock());
}

void Selections::choose(const Slots& slots, Selection& selection) {
  const int rows = static_cast<int>(selection.keys.size()), runs = (rows + kernels::kRowRun - 1) / kernels::kRowRun;
  starts_.reserve(device_, runs + 1);
  countRows_(Queue::kMain, runs, rows, selection.role, selection.keys, slots.roles, starts_);
  std::vector<int> starts = starts_.read(runs);
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  starts_.write(starts);
  selection.count = starts.back();
  selection.chosen.reserve(device_, static_cast<std::size_t>(selection.count) * selection.rowWords);
  pickRows_(Queue::kMain, runs, selection.role, selection.rowWords, selection.keys, slots.roles, starts_, selection.all,
            selection.chosen);
}

}  // namespace brisk
