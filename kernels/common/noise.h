/*
 * The random choices made inside a step: which rows, which units drop out, how an image moves.
 *
 * Each is a pure function of a key and a place, in 32-bit arithmetic that vectorises, so every
 * back end and thread count makes the same choices and nothing needs to be stored.
 */
#ifndef COMMON_NOISE_H
#define COMMON_NOISE_H

#include "kernels/common/shared.h"

/* The MurmurHash3 finaliser: a bijection in which every input bit reaches every output bit. */
SHARED uint32_t scramble(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}

SHARED uint32_t noise(uint32_t key, uint32_t place)
{
    return scramble(scramble(place) + key);
}

/*
 * Where `place` goes in a shuffle of `count` things. A Feistel network permutes the next power of
 * two; following it until it comes back below `count` leaves a permutation of just those.
 */
SHARED uint32_t shuffled(uint32_t key, uint32_t place, uint32_t count)
{
    uint32_t bits = bit_length((count - 1) | 15), low_bits = bits / 2;
    uint32_t low_mask = (1u << low_bits) - 1, high_mask = (1u << (bits - low_bits)) - 1;
    do {
        uint32_t high = place >> low_bits, low = place & low_mask;
        for (uint32_t round = 0; round < 6; round += 2) {
            high ^= scramble(noise(key, round) + low) & high_mask;
            low ^= scramble(noise(key, round + 1) + high) & low_mask;
        }
        place = high << low_bits | low;
    } while (place >= count);
    return place;
}

#endif
