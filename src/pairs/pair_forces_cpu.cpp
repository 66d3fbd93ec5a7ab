#include <cstdlib>

#include "pairs/pair_forces.kernel.h"

namespace brisk::kernels {
void pairForces(int, PairModel, PairTask, const Cell*, const int4*, const ushort*, const float2*, const int4*,
                const Tile*, const uint*, const uint64*, Row*, ushort*, int*, int64*, int*) {
  std::abort();
}
}  // namespace brisk::kernels
