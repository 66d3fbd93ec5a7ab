#pragma once

#include "atoms/sharing.hpp"
#include "model/system.hpp"

namespace brisk {

/// How many of these ranks the system is large enough to be split among.
[[nodiscard]] int domainsFor(const System& system, int ranks);

/// This rank's part in a spatial decomposition, or null if it is alone. The device and the ranks must outlive it.
[[nodiscard]] std::unique_ptr<Sharing> decompose(Device& device, const System& system, Ranks* ranks);

}  // namespace brisk
