#include "formats/trr.hpp"

#include <algorithm>
#include <span>

#include "formats/xdr_writer.hpp"

namespace brisk {

std::string encodeTrrFrame(const State& state, TrrContent content) {
  constexpr std::int32_t kMagic = 1993;
  constexpr std::string_view kVersion = "GMX_trn_file";
  using Array = std::span<const AtomVector>;
  const std::array arrays{content.positions ? Array(state.positions) : Array(),
                          content.velocities ? Array(state.velocities) : Array(),
                          content.forces ? Array(state.forces) : Array()};

  XdrWriter xdr;
  xdr.int32(kMagic);
  xdr.int32(kVersion.size() + 1);
  xdr.string(kVersion);
  // The size in bytes of each block. Of the first seven only the third, the box, is still in use.
  for (const int size : {0, 0, 9 * 4, 0, 0, 0, 0}) xdr.int32(size);
  for (const Array array : arrays) xdr.int32(static_cast<std::int32_t>(array.size_bytes()));
  xdr.int32(static_cast<std::int32_t>(std::ranges::max(arrays, {}, &Array::size).size()));
  xdr.int32(static_cast<std::int32_t>(state.step));  // The format keeps the low 32 bits.
  xdr.int32(0);                                      // Number of energies.
  xdr.float32(state.time);
  xdr.float32(0);  // Lambda.
  xdr.matrix(state.box);
  for (const Array array : arrays) xdr.vectors(array);
  return xdr.take();
}

}  // namespace brisk
