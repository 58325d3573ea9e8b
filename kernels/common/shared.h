/*
 * What lets one scalar function serve both the C compiler and nvcc.
 */
#ifndef COMMON_SHARED_H
#define COMMON_SHARED_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED static __host__ __device__ __forceinline__
#else
#define SHARED static inline __attribute__((always_inline))
#endif

SHARED uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SHARED int32_t clamped(int32_t value, int32_t least, int32_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* Of a number that is not 0. */
SHARED uint32_t bit_length(uint32_t number)
{
#ifdef __CUDA_ARCH__
    return 32 - __clz(number);
#else
    return 32 - __builtin_clz(number);
#endif
}

/* A GPU's exact division and root are subroutines; these are single instructions, within 2 ulp. */
SHARED float quotient(float dividend, float divisor)
{
#ifdef __CUDA_ARCH__
    return __fdividef(dividend, divisor);
#else
    return dividend / divisor;
#endif
}

SHARED float square_root(float value)
{
#ifdef __CUDA_ARCH__
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return sqrtf(value);
#endif
}

#endif
