// The kernel dialect for SYCL 2020. See device/dialect.h. A file of kernels becomes the body of a class, whose base in
// plugin/thread.hpp has the dialect's functions. That is how every function reaches the work-item and the constants.
#pragma once

#define DEVICE_CODE 1
#define BEGIN_KERNELS
#define END_KERNELS
#define DEVICE [[gnu::always_inline]]
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
#define NO_UNROLL _Pragma("unroll 1")
#if CPU_DEVICE  // Code for all lanes is long enough there, and unrolled it takes ten times as long to compile.
#define UNROLL NO_UNROLL
#define UNROLL_BY_4 NO_UNROLL
#define UNROLL_BY_8 NO_UNROLL
#else
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define UNROLL_BY_8 _Pragma("unroll 8")
#endif
#define CHOOSE(condition, a, b) choose(condition, a, b)
#define STRUCT(name) struct name
#define WIDE_STRUCT(name) struct alignas(16) name
#define ITEM_KERNEL(name, ...) DEVICE void name(const int itemCount, __VA_ARGS__)
#define BEGIN_ITEM              \
  const int item = itemIndex(); \
  if (item >= itemCount) return
#define GROUP_KERNEL(name, ...) DEVICE void name(int, __VA_ARGS__)
#define BEGIN_GROUP                                                 \
  const int group = groupIndex(), thread = threadIndex();           \
  [[maybe_unused]] float4* const localMemory = kernelLocalMemory(); \
  [[maybe_unused]] const SubGroup subGroup = {GROUP_SIZE == kLanes}
