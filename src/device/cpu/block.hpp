// What block forms work with (see BRISK_BLOCK_KERNEL). They keep each quantity as an array over the block's items and
// call the kernels' own functions in plain loops over those, which the compiler runs across the lanes.
// This is read once for each instruction set; see device/cpu/simd.hpp.
#if defined(BRISK_BLOCK_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BRISK_BLOCK_HPP
#undef BRISK_BLOCK_HPP
#else
#define BRISK_BLOCK_HPP
#endif

#include "device/cpu/simd.hpp"
#include "device/device.hpp"

HWY_BEFORE_NAMESPACE();
namespace brisk::kernels::HWY_NAMESPACE {

struct alignas(64) Float3Block {
  DEVICE float3 operator[](int n) const { return {x[n], y[n], z[n]}; }
  DEVICE void set(int n, float3 v) {
    x[n] = v.x;
    y[n] = v.y;
    z[n] = v.z;
  }

  float x[kBlockItems], y[kBlockItems], z[kBlockItems];
};

/// Of int4 or float4.
template <class Record>
struct alignas(64) RecordBlock {
  using Number = decltype(Record::x);

  DEVICE Record operator[](int n) const { return {x[n], y[n], z[n], w[n]}; }
  DEVICE void set(int n, Record v) {
    x[n] = v.x;
    y[n] = v.y;
    z[n] = v.z;
    w[n] = v.w;
  }

  /// `place(n)` gives the address of item n's record.
  template <class Place>
  DEVICE void load(Place place) {
    const hn::Rebind<Number, FloatTag> tag;
    for (int first = 0; first < kBlockItems; first += kWidth) {
      const Records r = loadRecords([&](int lane) HWY_ATTR { return place(first + lane); });
      hn::Store(hn::BitCast(tag, r.x), tag, x + first);
      hn::Store(hn::BitCast(tag, r.y), tag, y + first);
      hn::Store(hn::BitCast(tag, r.z), tag, z + first);
      hn::Store(hn::BitCast(tag, r.w), tag, w + first);
    }
  }

  template <class Place>
  DEVICE void store(Place place) const {
    const hn::Rebind<Number, FloatTag> tag;
    for (int first = 0; first < kBlockItems; first += kWidth) {
      const auto at = [&](const Number* from) HWY_ATTR { return hn::BitCast(kFloats, hn::Load(tag, from + first)); };
      storeRecords({at(x), at(y), at(z), at(w)}, [&](int lane) HWY_ATTR { return place(first + lane); });
    }
  }

  Number x[kBlockItems], y[kBlockItems], z[kBlockItems], w[kBlockItems];
};

}  // namespace brisk::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
