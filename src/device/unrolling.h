// The dialect's hints for loops, for the compilers that build device code.
#pragma once

#define NO_UNROLL _Pragma("unroll 1")
#if CPU_DEVICE  // Code for all lanes is long enough there, and unrolled it takes minutes to compile.
#define UNROLL NO_UNROLL
#define UNROLL_BY_4 NO_UNROLL
#define UNROLL_BY_8 NO_UNROLL
#else
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define UNROLL_BY_8 _Pragma("unroll 8")
#endif
