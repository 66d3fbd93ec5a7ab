// The kernel dialect for SYCL 2020. See device/dialect.h. A file of kernels becomes the body of a class, whose base in
// plugin/thread.hpp has the dialect's functions. That is how every function reaches the work-item and the constants.
#pragma once

#include "device/unrolling.h"

#define DEVICE_CODE 1
#define BEGIN_KERNELS
#define END_KERNELS
#define DEVICE [[gnu::always_inline]]
#define GLOBAL
#define LOCAL
#define RESTRICT __restrict__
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

#include "device/portable_forms.h"
