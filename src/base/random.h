/*
 * Counter-based random numbers, and hashes.
 *
 * A number is a pure function of a key and a counter, so there is no state to save in a
 * checkpoint or to share between threads. A number may serve as the key of another sequence.
 */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

uint64_t random_bits(uint64_t key, uint64_t counter);
/* In (0, 1). */
double random_uniform(uint64_t key, uint64_t counter);
double random_normal(uint64_t key, uint64_t counter);

/* Tells contents apart; it is no defence against a forger. Chain calls through `hash`. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

#endif
