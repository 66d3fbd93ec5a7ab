#include "mesh/mesh_slabs.hpp"

#include <cstring>

#include "physics/spline.h"

namespace brisk {

MeshSlabs::MeshSlabs(Ranks& ranks, const kernels::MeshShape& shape, PlanewiseTransform& transform, Buffer<int>& charges,
                     Buffer<float>& potential, Buffer<kernels::float2>& spectrum)
    : ranks_(ranks),
      shape_(shape),
      transform_(transform),
      charges_(charges.handle()),
      potential_(potential.handle()),
      spectrum_(spectrum.handle()),
      inOwnPlanes_(ranks.count()),
      inOwnLines_(ranks.count()),
      touched_(ranks.count()) {
  const auto list = [&](kernels::Span xs, kernels::Span ys, std::vector<int>& rows) {
    for (int x = xs.first; x < xs.first + xs.count; ++x) {
      for (int y = ys.first; y < ys.first + ys.count; ++y) rows.push_back(x * shape.y + y);
    }
  };
  for (int peer = 0; peer < ranks.count(); ++peer) {
    if (peer == ranks.rank()) continue;
    list(planes(), spanOf(shape.y, peer), inOwnPlanes_[peer]);
    list(spanOf(shape.x, peer), lines(), inOwnLines_[peer]);
  }
}

kernels::Span MeshSlabs::spanOf(int size, int rank) const {
  const int first = size * rank / ranks_.count();
  return {first, size * (rank + 1) / ranks_.count() - first};
}

// Nothing bounds how far an atom has moved since the search, so this is done at every step.
void MeshSlabs::findTouchedRows(const Slots& slots) {
  const auto* origins = static_cast<const kernels::int4*>(slots.groupOrigins.handle());
  const auto* positions = static_cast<const kernels::int4*>(slots.positions.handle());
  const int sizeX = shape_.x, sizeY = shape_.y;
  std::vector<char> corners(static_cast<std::size_t>(sizeX) * sizeY), touched(corners.size());
  for (std::size_t group = 0; std::cmp_less(group, slots.grid.groups); ++group) {
    for (const kernels::int4& position : std::span(positions + group * kernels::kGroupSize, origins[group].w)) {
      float unused = 0;
      corners[kernels::meshPoint(position.x, sizeX, &unused) * sizeY + kernels::meshPoint(position.y, sizeY, &unused)] =
          1;
    }
  }
  for (int row = 0; row < sizeX * sizeY; ++row) {
    for (int x = row / sizeY; corners[row] != 0 && x < row / sizeY + shape_.order; ++x) {
      for (int y = row % sizeY; y < row % sizeY + shape_.order; ++y)
        touched[kernels::wrapIndex(x, sizeX) * sizeY + kernels::wrapIndex(y, sizeY)] = 1;
    }
  }
  for (int peer = 0; peer < ranks_.count(); ++peer) {
    touched_[peer].clear();
    const kernels::Span xs = spanOf(sizeX, peer);
    for (int row = xs.first * sizeY; peer != ranks_.rank() && row < (xs.first + xs.count) * sizeY; ++row) {
      if (touched[row] != 0) touched_[peer].push_back(row);
    }
  }
}

void MeshSlabs::move(void* mesh, std::size_t rowWords, const Rows& sent, const Rows& received, Arrival arrival) {
  const std::size_t rowBytes = rowWords * sizeof(kernels::uint);
  const auto messagesFor = [&](const Rows& rows, std::vector<kernels::uint>& words) {
    std::size_t end = 0;
    for (const std::vector<int>& list : rows) end += list.size() * rowWords;
    words.resize(std::max(words.size(), end));
    std::vector<Ranks::Message> messages;
    for (int peer = ranks_.count() - 1; peer >= 0; --peer) {
      end -= rows[peer].size() * rowWords;
      if (!rows[peer].empty()) messages.push_back({peer, &words[end], rows[peer].size() * rowBytes});
    }
    return messages;
  };
  const auto forEachRow = [&](const Rows& rows, kernels::uint* packed, auto visit) {
    for (const std::vector<int>& list : rows) {
      for (const int row : list)
        visit(static_cast<kernels::uint*>(mesh) + row * rowWords, std::exchange(packed, packed + rowWords));
    }
  };
  const auto sends = messagesFor(sent, outgoing_), receives = messagesFor(received, incoming_);
  forEachRow(sent, outgoing_.data(), [&](kernels::uint* row, kernels::uint* packed) {
    std::memcpy(packed, row, rowBytes);
    if (arrival == Arrival::kAdds) std::memset(row, 0, rowBytes);
  });
  ranks_.start(sends, receives, 0)->wait();
  forEachRow(received, incoming_.data(), [&](kernels::uint* row, const kernels::uint* packed) {
    if (arrival == Arrival::kAdds) {
      std::transform(row, row + rowWords, packed, row, std::plus());
    } else {
      std::memcpy(row, packed, rowBytes);
    }
  });
}

void MeshSlabs::collect(const Slots& slots) {
  findTouchedRows(slots);
  touchedByOthers_ = ranks_.deal(touched_);
  move(charges_, shape_.z, touched_, touchedByOthers_, Arrival::kAdds);
}

void MeshSlabs::forward() {
  using enum PlanewiseTransform::Way;
  transform_.transformPlanes(kForward, planes().first, planes().first + planes().count);
  move(spectrum_, 2 * (shape_.z / std::size_t{2} + 1), inOwnPlanes_, inOwnLines_, Arrival::kReplaces);
  transform_.transformLines(kForward, lines().first, lines().first + lines().count);
}

void MeshSlabs::inverse() {
  using enum PlanewiseTransform::Way;
  transform_.transformLines(kInverse, lines().first, lines().first + lines().count);
  move(spectrum_, 2 * (shape_.z / std::size_t{2} + 1), inOwnLines_, inOwnPlanes_, Arrival::kReplaces);
  transform_.transformPlanes(kInverse, planes().first, planes().first + planes().count);
  move(potential_, shape_.z, touchedByOthers_, touched_, Arrival::kReplaces);
}

}  // namespace brisk
