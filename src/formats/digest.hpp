#pragma once

#include <md5.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace brisk {

/// MD5, which GROMACS's checkpoints prescribe. It guards against accidents only.
using Digest = std::array<std::uint8_t, MD5_DIGEST_LENGTH>;

[[nodiscard]] inline Digest digestOf(std::span<const std::byte> bytes) {
  MD5_CTX context;
  MD5Init(&context);
  if (!bytes.empty()) MD5Update(&context, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  Digest digest{};
  MD5Final(digest.data(), &context);
  return digest;
}

}  // namespace brisk
