#pragma once

#include <vector>

#include "atoms/slots.hpp"
#include "mesh/solve.kernel.h"
#include "ranks/ranks.hpp"

namespace brisk {

/// Shares the transforms of a mesh in host memory among ranks. Each takes some planes of constant x, and then the lines
/// along x for some y. All have arrays for the whole mesh, but use only some of its *rows*, which run along z.
class MeshSlabs final : public Transform {
 public:
  /// The arguments must outlive this.
  MeshSlabs(Ranks& ranks, const kernels::MeshShape& shape, PlanewiseTransform& transform, Buffer<int>& charges,
            Buffer<float>& potential, Buffer<kernels::float2>& spectrum);

  [[nodiscard]] kernels::Span planes() const { return spanOf(shape_.x, ranks_.rank()); }
  [[nodiscard]] kernels::Span lines() const { return spanOf(shape_.y, ranks_.rank()); }

  /// Moves the charges that its groups have spread to the ranks that have their planes.
  void collect(const Slots& slots);
  /// From this rank's planes to its lines.
  void forward() override;
  /// From its lines to the rows that its groups touched.
  void inverse() override;

 private:
  /// For each rank. A row's number is x times the mesh's size along y, plus y.
  using Rows = std::vector<std::vector<int>>;
  enum class Arrival { kReplaces, kAdds };

  [[nodiscard]] kernels::Span spanOf(int size, int rank) const;
  void findTouchedRows(const Slots& slots);
  /// What is added elsewhere is cleared here.
  void move(void* mesh, std::size_t rowWords, const Rows& sent, const Rows& received, Arrival arrival);

  Ranks& ranks_;
  const kernels::MeshShape& shape_;
  PlanewiseTransform& transform_;
  void *charges_, *potential_, *spectrum_;
  Rows inOwnPlanes_, inOwnLines_;  // The rows of the spectrum that are also in the lines, or planes, of each rank.
  Rows touched_, touchedByOthers_;
  std::vector<kernels::uint> outgoing_, incoming_;
};

}  // namespace brisk
