#pragma once

#include <vector>

#include "motion/networks.kernel.h"
#include "motion/update.kernel.h"
#include "motion/virtual_sites.hpp"

namespace brisk {

/// Divides the atoms into the units of motion/update.kernel.h and the patches of motion/networks.kernel.h, and says
/// which virtual sites those carry.
struct UpdatePlan {
  explicit UpdatePlan(const System& system);

  std::vector<kernels::Unit> units;
  std::vector<kernels::float2> siteWeights;

  std::vector<kernels::Patch> patches;
  std::vector<kernels::Patch> wholeNetworks;  ///< Those too large for local memory and too dense to be cut.
  int scratchLength = 0;                      ///< Of their global memory.
  std::vector<kernels::Member> members;
  std::vector<kernels::Link> links;
  std::vector<int> colourEnds;
  bool hasHalos = false;

  SiteList sites;
  std::vector<bool> carried;  ///< By site.
};

}  // namespace brisk
