// Dialect functions for a device that has no special instruction for them.
#pragma once

#define startCopy(to, from) (*(to) = *(from))
DEVICE void finishCopies() {}

DEVICE void addToSharedSum(GLOBAL int64* to, int64 x) { atomicAddLong(to, x); }
DEVICE void addToSharedInt(GLOBAL int* to, int x) { atomicAddInt(to, x); }
DEVICE int stripeOf(int item) { return item; }
/// As on the host, which may have to run some of the kernels.
DEVICE int stripedIndex(int stripe, int stripes, int value, int values) { return stripe * values + value; }
