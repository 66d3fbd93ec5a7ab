// The update of atoms whose constraints form more than a unit. A work-group takes a patch: several small networks,
// or a part of a large one with a halo around it. It corrects one constraint after another until all hold (SHAKE),
// and those of one colour, which share no atom, at the same time. The result does not depend on the group's size.
//
// A network that cannot be cut is one patch, in global memory. Device code for those has WHOLE_NETWORKS defined.
#pragma once

#include "motion/atom_update.h"
#include "physics/site_formulas.h"

BEGIN_KERNELS

enum { kPatchMembers = 384, kPatchLinks = 448, kMostSweeps = 2000 };

/// Members are the atoms that the patch stores, and then its halo. Links are in order of colour.
STRUCT(Patch) {
  int firstMember, owned, members;
  int firstLink, links;
  int firstColour, colours;  ///< Into an array that gives, for each colour, where its links end.
  int scratch;               ///< Where its PatchMemory starts in global memory, or -1.
};

/// The parents of a carried site are consecutive members.
WIDE_STRUCT(Member) {
  int index;     ///< An atom or a slot.
  int site;      ///< Likewise, the site that it is a parent of, or -1.
  float weight;  ///< Its share in that site.
  int parents;   ///< Their number, in the first of them.
};

/// Members. The patch that owns the first one reports on their link.
STRUCT(Ends) { int first, second; };

STRUCT(Link) {
  Ends ends;
  float squaredLength;
  float lengthA, lengthening;  ///< In state A, and from there to B.
};

STRUCT(MemberState) {
  int4 position;
  float4 velocity;
};

#ifdef WHOLE_NETWORKS
#define PATCH_SPACE GLOBAL
#else
#define PATCH_SPACE LOCAL
#endif

/// What a group's threads share.
STRUCT(PatchMemory) {
  PATCH_SPACE MemberState* states;
  PATCH_SPACE float4* moves;  ///< w is the inverse mass.
  PATCH_SPACE float4* bonds;  ///< Before the step. w is what their squares lack.
  PATCH_SPACE Ends* ends;
  PATCH_SPACE float* multipliers;
  PATCH_SPACE int* lastUnsettled;  ///< The last even and the last odd sweep in which a constraint did not hold.
};

/// Its size, in elements of float4.
#define PATCH_LENGTH(members, links) (3 * (members) + (links) + (3 * (links) + 5) / 4)

DEVICE PatchMemory patchMemoryAt(PATCH_SPACE float4* start, int members, int links) {
  PatchMemory memory;
  memory.states = (PATCH_SPACE MemberState*)start;
  memory.moves = start + 2 * members;
  memory.bonds = memory.moves + members;
  memory.ends = (PATCH_SPACE Ends*)(memory.bonds + links);
  memory.multipliers = (PATCH_SPACE float*)(memory.ends + links);
  memory.lastUnsettled = (PATCH_SPACE int*)(memory.multipliers + links);
  return memory;
}

/// Per member. One that another rank owns gets -1.
ITEM_KERNEL(findMemberSlots, GLOBAL const Member* RESTRICT atoms, GLOBAL const int* RESTRICT slotOf,
            GLOBAL const uchar* RESTRICT roles, GLOBAL Member* RESTRICT slots) {
  BEGIN_ITEM;
  Member member = atoms[item];
  member.index = (roles[member.index] & kOwned) != 0 ? slotOf[member.index] : -1;
  if (member.site >= 0) member.site = slotOf[member.site];
  slots[item] = member;
}

DEVICE MemberState kickedMember(const UpdateJob* job, Member member) {
  float3 force = readForce(job->forces, job->task.forceLayout, member.index);
  float largestForce = largestMagnitude(force);
  if (has(job, kCarriedSites) && member.site >= 0) {
    const float3 onSite = readForce(job->forces, job->task.forceLayout, member.site);
    force = scaleAdd(member.weight, onSite, force);
    largestForce = greater(largestForce, largestMagnitude(onSite));
  }
  checkForceUnits(FORCE_UNITS * largestForce, job->status);
  const MemberState state = {job->positions[member.index],
                             kicked(job, member.index, job->velocities[member.index], force)};
  return state;
}

/// Per member. With halos, patches start from this copy, since their neighbours may finish before they begin.
ITEM_KERNEL(stageMembers, UPDATE_PARAMETERS, GLOBAL const Member* RESTRICT members,
            GLOBAL MemberState* RESTRICT staged) {
  BEGIN_ITEM;
  (void)cell;
  const UpdateJob job = UPDATE_ARGUMENTS;
  if (members[item].index >= 0) staged[item] = kickedMember(&job, members[item]);
}

/// Makes one constraint hold to first order. Returns whether it nearly did already.
DEVICE bool relaxLink(const PatchMemory* memory, int link, bool project) {
  const Ends ends = memory->ends[link];
  const float4 bond = memory->bonds[link], first = memory->moves[ends.first], second = memory->moves[ends.second];
  const float3 r = xyz(bond), change = xyz(first) - xyz(second);
  const float along = inner(r, change), square = inner(r, r);
  const float error = project ? -along : mulAdd(0.5F, bond.w - inner(change, change), -along);
  const float step = error * reciprocal((first.w + second.w) * (project ? square : square + along));
  memory->moves[ends.first] = withW(scaleAdd(step * first.w, r, xyz(first)), first.w);
  memory->moves[ends.second] = withW(scaleAdd(-step * second.w, r, xyz(second)), second.w);
  memory->multipliers[link] += step;
  if (!project) return fabs(error) <= 1e-6F * square;
  return fabs(error) <=
         1e-6F * largestMagnitude(r) * (largestMagnitude(xyz(first)) + largestMagnitude(xyz(second)) + 1);
}

/// Constrains the moves. Sweeps are numbered on from `*sweep`.
DEVICE bool relaxPatch(const UpdateJob* job, Patch patch, GLOBAL const int* colourEnds, const PatchMemory* memory,
                       int thread, int threads, int* sweep) {
  groupBarrier();
  const int last = *sweep + kMostSweeps;
  bool settled = !job->task.constrain;
  while (!settled && *sweep < last) {
    ++*sweep;
    for (int colour = 0, begin = 0; colour < patch.colours; ++colour) {
      const int end = colourEnds[colour];
      for (int link = begin + thread; link < end; link += threads) {
        if (!relaxLink(memory, link, projects(job))) memory->lastUnsettled[*sweep & 1] = *sweep;
      }
      begin = end;
      groupBarrier();
    }
    settled = memory->lastUnsettled[*sweep & 1] != *sweep;
  }
  return settled;
}

DEVICE float4 driftOf(const UpdateJob* job, float4 velocity) {
  return withW(job->task.drift * xyz(velocity), velocity.w);
}

DEVICE float4 solvedMove(const UpdateJob* job, int slot, float4 move) {
  return withW(allowedShift(job, slot, xyz(move)), move.w);
}

DEVICE float4 velocityOf(const UpdateJob* job, float4 velocity, float4 move) {
  return job->task.drift == 0 ? velocity : withW((1 / job->task.drift) * xyz(move), move.w);
}

DEVICE void sumLinks(const UpdateJob* job, Patch patch, GLOBAL const Link* links, const PatchMemory* memory, int thread,
                     int threads) {
  for (int k = thread; k < patch.links; k += threads) {
    const Link link = links[k];
    if (link.ends.first >= patch.owned) continue;
    const float3 bond = xyz(memory->bonds[k]);
    const Triangle zero = {0, 0, 0, 0, 0, 0};
    if (link.lengthening != 0) {
      // The work of lengthening it, against the force that it exerts.
      const float force = -2 * job->task.virialScale * memory->multipliers[k] * sqrt(inner(bond, bond));
      addSum(job->sums, k, kSumConstraintSlope, force * link.lengthening);
    }
    const float scale = armFactor(bond, link.squaredLength) * job->task.virialScale;
    addTensorSum(job->sums, k, kSumVirial, addProduct(zero, scale * memory->multipliers[k], bond, bond));
    const float3 change = xyz(memory->moves[link.ends.first]) - xyz(memory->moves[link.ends.second]);
    addConstraintError(job, k, projects(job) ? bond : bond + change, link.squaredLength);
  }
}

DEVICE void finishCarriedSite(const UpdateJob* job, GLOBAL const Member* parents, PATCH_SPACE const MemberState* states,
                              Cell box) {
  const int slot = parents->site;
  releaseForce(job, slot);
  if (!job->task.move) return;
  float3 offset = vec3(0, 0, 0);
  for (int k = 1; k < parents->parents; ++k) {
    offset = scaleAdd(parents[k].weight, separation(states[k].position, states[0].position, box.toLength), offset);
  }
  job->positions[slot] = placedSite(job->positions[slot], states[0].position, offset, box.toFraction);
}

/// All arrays but `staged` start at the patch's own entries.
DEVICE void updatePatch(const UpdateJob* job, Cell box, Patch patch, GLOBAL const Member* members,
                        GLOBAL const MemberState* staged, bool isStaged, GLOBAL const Link* links,
                        GLOBAL const int* colourEnds, const PatchMemory* memory, int thread, int threads) {
  if (thread == 0) memory->lastUnsettled[0] = memory->lastUnsettled[1] = 0;
  for (int k = thread; k < patch.members; k += threads) {
    const MemberState state = isStaged ? staged[patch.firstMember + k] : kickedMember(job, members[k]);
    memory->states[k] = state;
    memory->moves[k] = driftOf(job, state.velocity);
  }
  groupBarrier();
  for (int k = thread; k < patch.links; k += threads) {
    const Link link = links[k];
    const float3 r =
        separation(memory->states[link.ends.first].position, memory->states[link.ends.second].position, box.toLength);
    memory->bonds[k] = withW(r, link.squaredLength - inner(r, r));
    memory->multipliers[k] = 0;
    memory->ends[k] = link.ends;
  }
  int sweep = 0;
  bool sound = relaxPatch(job, patch, colourEnds, memory, thread, threads, &sweep);
  if (job->task.virialScale != 0) sumLinks(job, patch, links, memory, thread, threads);
  if (addsNoise(job)) {
    groupBarrier();
    for (int k = thread; k < patch.members; k += threads) {
      const float4 before =
          velocityOf(job, memory->states[k].velocity, solvedMove(job, members[k].index, memory->moves[k]));
      memory->states[k].velocity = before;
      memory->moves[k] = driftOf(job, meanOverImpulse(job, members[k].index, before));
    }
    sound = relaxPatch(job, patch, colourEnds, memory, thread, threads, &sweep) && sound;
  }

  for (int k = thread; k < patch.owned; k += threads) {
    const MemberState state = memory->states[k];
    const float4 move = solvedMove(job, members[k].index, memory->moves[k]);
    const float4 mean = velocityOf(job, state.velocity, move);
    const int4 position = displaced(state.position, xyz(move), box.toFraction);
    memory->states[k].position = position;
    Triangle kinetic = {0, 0, 0, 0, 0, 0};
    const bool plausible = storeAtom(job, k, members[k].index, position,
                                     addsNoise(job) ? afterImpulse(state.velocity, mean) : mean, xyz(move), &kinetic);
    if (job->task.sumKinetic) addTensorSum(job->sums, k, kSumKinetic, kinetic);
    if (!plausible || (!sound && k == 0)) reportAtom(job, members[k].index);
  }
  if (!has(job, kCarriedSites)) return;
  groupBarrier();
  for (int k = thread; k < patch.owned; k += threads) {
    if (members[k].parents > 0) finishCarriedSite(job, members + k, memory->states + k, box);
  }
}

/// Per patch. The host runs the same code as a group of one thread.
#if !DEVICE_CODE
DEVICE
#endif
GROUP_KERNEL(updateNetworks, UPDATE_PARAMETERS, int isStaged, GLOBAL const Patch* RESTRICT patches,
             GLOBAL const Member* RESTRICT members, GLOBAL const MemberState* RESTRICT staged,
             GLOBAL const Link* RESTRICT links, GLOBAL const int* RESTRICT colourEnds, GLOBAL float4* scratch) {
#if DEVICE_CODE
  BEGIN_GROUP;
  const int threads = GROUP_SIZE;
#else
  float4 localMemory[PATCH_LENGTH(kPatchMembers, kPatchLinks)];
  const int thread = 0, threads = 1;
#endif
  const UpdateJob job = UPDATE_ARGUMENTS;
  const Patch patch = patches[group];
#if !DEVICE_CODE
  const PatchMemory memory =
      patchMemoryAt(patch.scratch < 0 ? localMemory : scratch + patch.scratch, patch.members, patch.links);
#elif defined(WHOLE_NETWORKS)
  const PatchMemory memory = patchMemoryAt(scratch + patch.scratch, patch.members, patch.links);
#else
  const PatchMemory memory = patchMemoryAt(localMemory, kPatchMembers, kPatchLinks);
#endif
  updatePatch(&job, *cell, patch, members + patch.firstMember, staged, isStaged, links + patch.firstLink,
              colourEnds + patch.firstColour, &memory, thread, threads);
}

END_KERNELS
