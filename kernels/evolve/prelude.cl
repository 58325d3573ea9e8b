/*
 * What common/shared.h is to C. The Makefile joins this file, the common headers without their
 * #include lines, and evolve.cl into one program.
 */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
/* A device then rounds as the CPU does, outside the maths library. */
#pragma OPENCL FP_CONTRACT OFF

#define IN_OPENCL
#define SHARED static inline __attribute__((always_inline))
#define uint32_t uint
#define uint64_t ulong

SHARED uint32_t bit_length(uint32_t number)
{
    return 32 - clz(number);
}
