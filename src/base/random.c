#include "base/random.h"

#include <math.h>
#include <string.h>

/* The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

uint64_t random_bits(uint64_t key, uint64_t counter)
{
    return mix(mix(key) + (counter + 1) * 0x9e3779b97f4a7c15u);
}

double random_uniform(uint64_t key, uint64_t counter)
{
    return ((double)(random_bits(key, counter) >> 12) + 0.5) * 0x1p-52;
}

double random_normal(uint64_t key, uint64_t counter)
{
    double radius = sqrt(-2 * log(random_uniform(key, 2 * counter)));
    return radius * cos(2 * M_PI * random_uniform(key, 2 * counter + 1));
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t word;
    hash = random_bits(hash, size);
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash ^ word);
    }
    word = 0;
    if (size)
        memcpy(&word, at, size);
    return mix(hash ^ word);
}
