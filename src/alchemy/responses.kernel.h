// The dispersion correction's share of the virial, and the records of the responses to lambda.
#pragma once

#include "alchemy/layout.h"

BEGIN_KERNELS

/// One item. `change` is that of DispersionTail::virialVolume from state A to B.
ITEM_KERNEL(addTailVirial, float change, int now, GLOBAL const LambdaPoint* RESTRICT lambdas,
            GLOBAL const Cell* RESTRICT cell, GLOBAL int64* RESTRICT sums) {
  BEGIN_ITEM;
  const float unit = (float)(1 << kFractionBits);
  const float volume = unit * cell->toLength.xx * (unit * cell->toLength.yy) * (unit * cell->toLength.zz);
  const float element = lambdas[now].of[kLennardJonesLambda] * change / volume;
  const Triangle virial = {element, 0, element, 0, 0, element};
  addTensorSum(sums, item, kSumVirial, virial);
}

/// Per response: appends it to a ring of `capacity` records. Each counts the records for itself.
ITEM_KERNEL(recordResponses, int length, int capacity, GLOBAL const double* RESTRICT totals,
            GLOBAL int* RESTRICT counts, GLOBAL double* RESTRICT records) {
  BEGIN_ITEM;
  records[counts[item]++ % capacity * length + item] =
      totals[sumOfResponse(item)] + HUGE_UNIT * totals[sumOfResponse(item) + 1];
}

END_KERNELS
