#pragma once

#include "physics/cell.h"

BEGIN_KERNELS

/// Per element of the first of some slices, which lie back to back: adds those of the others to it.
ITEM_KERNEL(addSlices, int length, int count, GLOBAL int* RESTRICT slices) {
  BEGIN_ITEM;
  int sum = 0;
  for (int n = 0; n < count; ++n) sum = wrappingAdd(sum, slices[n * length + item]);
  slices[item] = sum;
}

END_KERNELS
