// The dialect's 32-wide sub-groups in OpenCL C: the device's own where it has them, or else emulated.
#pragma once

#if defined(NVIDIA_ARCH) || defined(KHRONOS_SUB_GROUPS) || defined(INTEL_SUB_GROUPS)

typedef int SubGroup;
#define DECLARE_SUB_GROUP const SubGroup subGroup = 0
DEVICE void reconverge(SubGroup unused) {}

#if defined(NVIDIA_ARCH)

DEVICE float exchange(SubGroup unused, float x, int laneMask) {
  float other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(other) : "f"(x), "r"(laneMask));
  return other;
}
DEVICE uint vote(SubGroup unused, bool yes) {
  uint votes;
  __asm__ volatile("{ .reg .pred yes; setp.ne.u32 yes, %1, 0; vote.sync.ballot.b32 %0, yes, 0xffffffff; }"
                   : "=r"(votes)
                   : "r"((uint)yes));
  return votes;
}

#elif defined(KHRONOS_SUB_GROUPS)

// A wider sub-group, such as a wavefront of 64, holds several of ours. Neither function needs all of them to call it.
DEVICE float exchange(SubGroup unused, float x, int laneMask) { return sub_group_shuffle_xor(x, (uint)laneMask); }
DEVICE uint vote(SubGroup unused, bool yes) {
  const uint4 votes = sub_group_ballot(yes);
  const uint part = get_max_sub_group_size() > 32 ? get_sub_group_local_id() / 32 : 0;
  return part == 0 ? votes.x : part == 1 ? votes.y : part == 2 ? votes.z : votes.w;
}

#else

#pragma OPENCL EXTENSION cl_intel_subgroups : enable
DEVICE float exchange(SubGroup unused, float x, int laneMask) { return intel_sub_group_shuffle_xor(x, (uint)laneMask); }
DEVICE uint vote(SubGroup unused, bool yes) { return sub_group_reduce_add((uint)yes << get_sub_group_local_id()); }

#endif
#else

// Through local memory and barriers, so a kernel that uses sub-groups runs in work-groups of 32.
typedef volatile __local uint* SubGroup;
#define DECLARE_SUB_GROUP __local uint subGroup[32]

/// Ends a loop body whose last statement only some lanes run. PoCL 3 otherwise treats all lanes as the first.
DEVICE void reconverge(SubGroup scratch) { barrier(CLK_LOCAL_MEM_FENCE); }
DEVICE float exchange(SubGroup scratch, float x, int laneMask) {
  scratch[get_local_id(0)] = as_uint(x);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float other = as_float(scratch[get_local_id(0) ^ laneMask]);
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}
DEVICE uint vote(SubGroup scratch, bool yes) {
  scratch[get_local_id(0)] = (uint)yes << get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= scratch[lane];
  barrier(CLK_LOCAL_MEM_FENCE);
  return votes;
}

#endif
