/*
 * What any CUDA kernel may use: the warp, and quick division.
 */
#ifndef COMMON_WARP_CUH
#define COMMON_WARP_CUH

#include <algorithm>
#include <cstdint>

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1203
#error "CUDA 12.3 or later is needed"
#endif

#define DEVICE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

constexpr uint32_t WARP = 32, ALL_LANES = ~0u;

constexpr __host__ __device__ uint32_t ceil_div(uint32_t total, uint32_t part)
{
    return (total + part - 1) / part;
}

/* Over each group of `lanes` neighbours, a power of two. All of them get the sum. */
template <class T> DEVICE T sum_of_lanes(T value, uint32_t lanes = WARP)
{
    for (uint32_t distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* Division by a multiplication and a shift, after Granlund and Montgomery; exact below 2^31. */
struct Divisor {
    uint32_t value, multiplier, shift = 0;

    Divisor(uint32_t divisor) : value(divisor)
    {
        while (uint64_t(1) << shift < value)
            shift++;
        multiplier = uint32_t((((uint64_t(1) << shift) - value) << 32) / value + 1);
    }
    /* Leaves the quotient in `number`, and returns the remainder. */
    DEVICE uint32_t peel(uint32_t &number) const
    {
        uint32_t quotient = (__umulhi(number, multiplier) + number) >> shift;
        uint32_t remainder = number - quotient * value;
        number = quotient;
        return remainder;
    }
};

#endif
