#pragma once

#include <span>
#include <vector>

#include "atoms/share.hpp"
#include "motion/sites.kernel.h"

namespace brisk {

/// A topology's virtual sites in the kernels' form.
struct SiteList {
  SiteList() = default;
  explicit SiteList(const Topology& topology);

  [[nodiscard]] std::span<const kernels::Parent> parentsOf(const kernels::Site& site) const {
    return std::span(parents).subspan(site.firstParent, site.parents);
  }

  std::vector<kernels::Site> sites;
  std::vector<kernels::Parent> parents;
};

/// Spreads and rebuilds the sites that are not carried: a carried site is linear, and the update kernels treat it
/// along with its parents. A system whose sites are all carried has no launch here, except for output.
class VirtualSites {
 public:
  /// `carried` is by site.
  VirtualSites(Device& device, Atoms& atoms, SiteList list, const std::vector<bool>& carried);

  /// These two leave out the carried sites.
  void spreadForces(bool measure);
  void place();

  void placeAll();
  void setVelocities();
  /// Completes forces that were saved before the update, which is when carried sites give up theirs.
  void spreadCarried(std::span<AtomVector> forces) const;

 private:
  void build(int firstLevel, bool positions, bool velocities);

  Device& device_;
  Atoms& atoms_;
  SiteList carried_;
  /// Level 0 holds the carried sites. The parents of any other are atoms, or sites of lower levels.
  std::vector<Share<kernels::Site>> levels_;
  Buffer<kernels::Parent> parents_;
  BRISK_KERNEL("motion/sites.kernel.h", buildSites);
  BRISK_KERNEL("motion/sites.kernel.h", spreadSites);
};

}  // namespace brisk
