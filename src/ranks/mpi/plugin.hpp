#pragma once

#include "ranks/ranks.hpp"

// The plug-in's entry. It returns a new group of all the job's ranks, or null if it was built from a ranks.hpp with
// another digest. If it has to start MPI, that ends with the group.
extern "C" [[gnu::visibility("default")]] brisk::Ranks* briskJoinMpi(const char* digest);
