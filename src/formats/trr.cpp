#include "formats/trr.hpp"

#include <algorithm>
#include <span>

#include "formats/xdr_writer.hpp"

namespace brisk {
namespace {

constexpr std::int32_t kTrrMagic = 1993;
constexpr std::string_view kTrrVersion = "GMX_trn_file";

}  // namespace

std::string encodeTrrFrame(const State& state, TrrContent content, double lambda) {
  using Array = std::span<const AtomVector>;
  const std::array arrays{content.positions ? Array(state.positions) : Array(),
                          content.velocities ? Array(state.velocities) : Array(),
                          content.forces ? Array(state.forces) : Array()};

  XdrWriter xdr;
  xdr.int32(kTrrMagic);
  xdr.int32(kTrrVersion.size() + 1);
  xdr.string(kTrrVersion);
  // The size in bytes of each block. Of the first seven only the third, the box, is still in use.
  for (const int size : {0, 0, 9 * 4, 0, 0, 0, 0}) xdr.int32(size);
  for (const Array array : arrays) xdr.int32(static_cast<std::int32_t>(array.size_bytes()));
  xdr.int32(static_cast<std::int32_t>(std::ranges::max(arrays, {}, &Array::size).size()));
  xdr.int32(static_cast<std::int32_t>(state.step));  // The format keeps the low 32 bits.
  xdr.int32(0);                                      // Number of energies.
  xdr.float32(state.time);
  xdr.float32(lambda);
  xdr.matrix(state.box);
  for (const Array array : arrays) xdr.vectors(array);
  return xdr.take();
}

PendingFrame readTrrFrame(FrameInput& input) {
  constexpr std::size_t kHeadBytes = 12 + kTrrVersion.size() + 13 * sizeof(std::int32_t);
  const std::vector<std::byte> headBytes = input.bytes(kHeadBytes);
  XdrReader head(headBytes);
  if (head.int32() != kTrrMagic) throw DamagedFile("it does not start as a trr frame does");
  head.bytes(8 + kTrrVersion.size());
  const std::vector<int> sizes = head.ints(10);
  const int atoms = head.int32();
  const std::int64_t step = head.int32();
  input.requireAtoms(atoms);

  // The blocks are the box, two more tensors, and positions, velocities and forces. Their sizes tell the precision.
  const std::int64_t vectorReals = std::int64_t{3} * atoms;
  const std::array<std::int64_t, 10> reals{0, 0, 9, 9, 9, 0, 0, vectorReals, vectorReals, vectorReals};
  const auto fitsRealsOf = [&](int bytes) {
    return std::ranges::equal(sizes, reals,
                              [&](int size, std::int64_t count) { return size == 0 || size == bytes * count; });
  };
  const bool wide = !fitsRealsOf(4);
  if (wide && !fitsRealsOf(8)) throw DamagedFile("the sizes of its blocks do not fit its atoms");
  std::size_t total = wide ? 16 : 8;
  for (const int size : sizes) total += size;

  return [=, body = input.bytes(total)] {
    XdrReader xdr(body, XdrReader::Encoding::kXdr, wide);
    State state;
    state.step = step;
    state.time = xdr.real();
    xdr.skipReals(1);  // Lambda.
    if (sizes[2] > 0) state.box = xdr.matrix();
    xdr.bytes(sizes[3] + sizes[4]);
    if (sizes[7] > 0) state.positions = xdr.atomVectors(atoms);
    if (sizes[8] > 0) state.velocities = xdr.atomVectors(atoms);
    return state;
  };
}

}  // namespace brisk
