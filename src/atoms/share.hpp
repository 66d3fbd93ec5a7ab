#pragma once

#include <algorithm>

#include "atoms/atoms.hpp"

namespace brisk {

/// The rows of a table that fall to this rank: each goes with its key atom. A rank that runs alone has them all.
template <class Row>
class Share {
 public:
  Share() = default;
  /// `keyOf` is given an element of `rows`.
  template <class KeyOf>
  Share(Device& device, const Atoms& atoms, const std::vector<Row>& rows, KeyOf keyOf, int role = kernels::kOwned)
      : total_(static_cast<int>(rows.size())) {
    static_assert(sizeof(Row) % sizeof(int) == 0);
    Selection& table = *selection_;
    table.role = role;
    table.rowWords = sizeof(Row) / sizeof(int);
    table.count = total_;
    const bool shared = atoms.sharing() != nullptr && !rows.empty();
    Buffer<int>& words = shared ? table.all : table.chosen;
    words.resize(device, rows.size() * table.rowWords);
    words.write({reinterpret_cast<const int*>(rows.data()), words.size()});
    if (!shared) return;
    std::vector<int> keys(rows.size());
    std::ranges::transform(rows, keys.begin(), keyOf);
    table.keys = {device, keys};
    atoms.sharing()->keepUp(atoms.slots(), selection_);
  }

  /// These two hold until the next sort.
  [[nodiscard]] View<Row> rows() const { return selection_->chosen.template as<Row>(); }
  [[nodiscard]] int count() const { return selection_->count; }
  /// Over all ranks.
  [[nodiscard]] int total() const { return total_; }

 private:
  std::shared_ptr<Selection> selection_ = std::make_shared<Selection>();
  int total_ = 0;
};

}  // namespace brisk
