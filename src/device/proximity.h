// For device code: which of 8 sets of 8 spheres a point lies in. A sphere is a centre with its radius in w; one with a
// negative radius holds nothing. Every lane of a sub-group tests a point of its own.
// Coordinates should count from somewhere near.
#pragma once

#include "device/dialect.h"

/// The float4s of local memory that each sub-group needs.
enum { kProximityScratch = 40 };

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

// On tensor cores, |p|^2 - 2 p.c + |c|^2 - radius^2 is found as products of 16 points by 8 spheres. Every number is
// split into two halves, which together keep 22 bits, and lengths count in 16 nm to stay in their range. Lane 4 g + t
// holds term t (x, y, z, or the squares) for the spheres of set g, and for the points of lanes 4 g to 4 g + 3.

struct Targets {
  uint first[8], second[8];
};

DEVICE uint packHalves(float low, float high) {
  uint packed;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
  return packed;
}
DEVICE float leadingBits(float x) { return bitsFloat(floatBits(x) & 0xFFFFE000); }
static constexpr uint kTwoOnes = 0x3C003C00;

DEVICE Targets makeTargets(const float4* spheres, int lane) {
  Targets targets;
  const int term = lane % 4;
  UNROLL for (int i = 0; i < 8; ++i) {
    const float4 s = spheres[lane / 4 * 8 + i];
    const float squares = s.w < 0 ? 6e4F : mulAdd(-s.w, s.w, inner(xyz(s), xyz(s))) * 0x1p-8F;
    const float value = term == 3 ? squares : s.w < 0 ? 0 : -0x1p-3F * (term == 0 ? s.x : term == 1 ? s.y : s.z);
    const float high = leadingBits(value), low = value - high;
    targets.first[i] = term == 3 ? kTwoOnes : packHalves(high, high);
    targets.second[i] = packHalves(term == 3 ? high : low, low);
  }
  return targets;
}

DEVICE uint nearSets(const Targets* targets, int lane, float3 point, float4* scratch) {
  const float3 p = 0x1p-4F * point;
  float* terms = (float*)scratch;
  __syncwarp();
  terms[lane] = p.x;
  terms[40 + lane] = p.y;
  terms[80 + lane] = p.z;
  terms[120 + lane] = inner(p, p);
  __syncwarp();
  const float4 four = scratch[lane % 4 * 10 + lane / 4];
  const float values[4] = {four.x, four.y, four.z, four.w};
  uint first[4], second[4], signs[4] = {0, 0, 0, 0};
  UNROLL for (int k = 0; k < 4; ++k) {
    first[k] = packHalves(leadingBits(values[k]), values[k] - leadingBits(values[k]));
    second[k] = lane % 4 == 3 ? kTwoOnes : first[k];
  }
  // Results are single precision, since the squares cancel. Point k's for sets 2 t and 2 t + 1 come to this lane.
  uint oddSigns[4] = {0, 0, 0, 0};
  UNROLL for (int i = 0; i < 8; ++i) {
    UNROLL for (int k = 0; k < 4; k += 2) {
      float d[4];
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
          "{%10, %10, %10, %10};"
          : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
          : "r"(first[k]), "r"(first[k + 1]), "r"(second[k]), "r"(second[k + 1]), "r"(targets->first[i]),
            "r"(targets->second[i]), "f"(0.0F));
      signs[k] |= floatBits(d[0]);
      oddSigns[k] |= floatBits(d[1]);
      signs[k + 1] |= floatBits(d[2]);
      oddSigns[k + 1] |= floatBits(d[3]);
    }
  }
  const auto topBytes = [](const uint* words) {
    return __byte_perm(__byte_perm(words[0], words[1], 0x73), __byte_perm(words[2], words[3], 0x73), 0x5410) &
           0x80808080;
  };
  uint bytes = (topBytes(signs) >> 7 | topBytes(oddSigns) >> 6) << 2 * (lane % 4);
  bytes |= __shfl_xor_sync(~0U, bytes, 1);
  bytes |= __shfl_xor_sync(~0U, bytes, 2);
  return bytes >> 8 * (lane % 4) & 0xFF;
}

#else

STRUCT(Targets) { LOCAL const float4* spheres; };

DEVICE Targets makeTargets(LOCAL const float4* spheres, int lane) {
  const Targets targets = {spheres};
  return targets;
}

DEVICE uint nearSets(const Targets* targets, int lane, float3 point, LOCAL float4* scratch) {
  uint sets = 0;
  UNROLL for (int i = 0; i < 64; ++i) {
    const float4 sphere = targets->spheres[i];
    const float3 d = point - xyz(sphere);
    sets |= inner(d, d) < sphere.w * fabs(sphere.w) ? 1U << i / 8 : 0;
  }
  return sets;
}

#endif
