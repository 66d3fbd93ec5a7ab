#pragma once

#include "atoms/sharing.hpp"
#include "device/kernel.hpp"
#include "domain/selections.kernel.h"

namespace brisk {

/// Keeps the chosen rows of tables in step with the atoms' roles.
class Selections {
 public:
  explicit Selections(Device& device) : device_(device) {}

  void add(const Slots& slots, const std::shared_ptr<Selection>& selection);
  void followSort(const Slots& slots);

 private:
  void choose(const Slots& slots, Selection& selection);

  Device& device_;
  std::vector<std::weak_ptr<Selection>> selections_;
  Buffer<int> starts_;
  BRISK_KERNEL("domain/selections.kernel.h", countRows);
  BRISK_KERNEL("domain/selections.kernel.h", pickRows);
};

}  // namespace brisk
