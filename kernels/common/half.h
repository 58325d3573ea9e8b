/*
 * IEEE binary16, in integer arithmetic that any compiler has and can vectorise.
 */
#ifndef COMMON_HALF_H
#define COMMON_HALF_H

#include "kernels/common/shared.h"

#define HALF_EXPONENT 0x7c00u
#define HALF_OVERFLOW 65520.0f /* the least value that rounds to infinity */

SHARED float half_to_float(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffu, exponent = half & HALF_EXPONENT;
    uint32_t rebias = exponent == HALF_EXPONENT ? 255 - 31 : 127 - 15;
    uint32_t normal = (magnitude << 13) + (rebias << 23);
    uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24f);
    return float_of_bits((exponent ? normal : subnormal) | (uint32_t)(half & 0x8000u) << 16);
}

/* To nearest, ties to even. */
SHARED uint16_t float_to_half(float value)
{
    uint32_t bits = bits_of_float(value) & 0x7fffffffu, sign = bits_of_float(value) >> 16 & 0x8000u;
    float magnitude = float_of_bits(bits);
    if (!(magnitude < HALF_OVERFLOW))
        return (uint16_t)(sign | HALF_EXPONENT | (bits > 0x7f800000u ? 0x200u : 0));
    /* Beside 0.5 a float's last place is 2^-24, a subnormal half's: the addition rounds for us. */
    if (magnitude < 0x1p-14f)
        return (uint16_t)(sign | (bits_of_float(magnitude + 0.5f) - bits_of_float(0.5f)));
    bits += 0xfffu + (bits >> 13 & 1);
    return (uint16_t)(sign | (bits - ((127u - 15u) << 23)) >> 13);
}

#endif
