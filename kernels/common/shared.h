/*
 * What lets one scalar function serve both the C compiler and nvcc.
 */
#ifndef COMMON_SHARED_H
#define COMMON_SHARED_H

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

#endif
