#pragma once

#include "device/backends.hpp"

// The plug-in's entry. It adds its devices only if it was built from the kernels that have this embeddedDigest(), and
// returns whether it was.
extern "C" [[gnu::visibility("default")]] bool briskSyclOffers(const char* digest, std::vector<brisk::Offer>* offers);
