// Picks the rows of a Selection, a run of them to an item.
#pragma once

#include "atoms/layout.h"

BEGIN_KERNELS

enum { kRowRun = 128 };

ITEM_KERNEL(countRows, int rows, int role, GLOBAL const int* RESTRICT keys, GLOBAL const uchar* RESTRICT roles,
            GLOBAL int* RESTRICT counts) {
  BEGIN_ITEM;
  int count = 0;
  for (int row = item * kRowRun; row < min((item + 1) * kRowRun, rows); ++row) count += (roles[keys[row]] & role) != 0;
  counts[item] = count;
}

/// `starts` has the sums of the counts before each run, and then their total.
ITEM_KERNEL(pickRows, int role, int rowWords, GLOBAL const int* RESTRICT keys, GLOBAL const uchar* RESTRICT roles,
            GLOBAL const int* RESTRICT starts, GLOBAL const int* RESTRICT all, GLOBAL int* RESTRICT chosen) {
  BEGIN_ITEM;
  for (int row = item * kRowRun, next = starts[item]; next < starts[item + 1]; ++row) {
    if ((roles[keys[row]] & role) == 0) continue;
    for (int k = 0; k < rowWords; ++k) chosen[(int64)next * rowWords + k] = all[(int64)row * rowWords + k];
    ++next;
  }
}

END_KERNELS
