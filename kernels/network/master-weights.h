/*
 * A float as its nearest bf16 and a 16-bit remainder, with nothing lost. Products read the first
 * half alone, so an fp32 master weight and its bf16 copy take four bytes together, not six: the
 * update is bound by memory, and moves that much less.
 */
#ifndef NETWORK_MASTER_WEIGHTS_H
#define NETWORK_MASTER_WEIGHTS_H

#include "kernels/common/shared.h"

SHARED uint16_t split_rounded(float value)
{
    return (uint16_t)((bits_of_float(value) + 0x8000u) >> 16);
}

SHARED int16_t split_remainder(float value)
{
    return (int16_t)bits_of_float(value);
}

SHARED float split_joined(uint16_t rounded, int16_t remainder)
{
    return float_of_bits(((uint32_t)rounded << 16) + (uint32_t)remainder);
}

#endif
