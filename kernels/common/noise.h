/*
 * The random choices made inside a step: which rows, which units drop out, how an image moves.
 *
 * Each is a pure function of a key and a place, in 32-bit arithmetic that vectorises, so every
 * back end and thread count makes the same choices and nothing needs to be stored.
 */
#ifndef COMMON_NOISE_H
#define COMMON_NOISE_H

#include "common/shared.h"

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
 * four; following it until it comes back below `count` leaves a permutation of just those.
 */
SHARED uint32_t shuffled(uint32_t key, uint32_t place, uint32_t count)
{
    uint32_t half = 2;
    while (half < 16 && count > 1u << 2 * half)
        half++;
    uint32_t mask = (1u << half) - 1;
    do {
        uint32_t left = place >> half, right = place & mask;
        for (uint32_t round = 0; round < 3; round++) {
            left ^= noise(key, right << 3 | 2 * round) & mask;
            right ^= noise(key, left << 3 | (2 * round + 1)) & mask;
        }
        place = left << half | right;
    } while (place >= count);
    return place;
}

#endif
