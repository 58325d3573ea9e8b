/*
 * Allocation that records its own failure, growing arrays, and arenas.
 *
 * What allocate(), duplicate() and reserve() return belongs to the caller, who passes it to
 * free(). Buffers and arenas start as all zeros.
 */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

/* Zeroed. NULL always means failure, even for no elements. */
void *allocate(size_t count, size_t size);
char *duplicate(const char *text);

/* Makes room for `needed` elements in the array whose pointer is at `array_address`. */
int reserve(void *array_address, size_t *capacity, size_t needed, size_t size);
#define RESERVE(array, capacity, needed) reserve(&(array), &(capacity), needed, sizeof *(array))

struct buffer {
    char *bytes;
    size_t size, capacity;
};

/* Adds `size` bytes to the end, and returns them for the caller to fill. */
void *buffer_extend(struct buffer *buffer, size_t size);
int buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_free(struct buffer *buffer);

/* Many allocations with one lifetime, and one check of `failed` after the last of them. */
struct arena {
    struct arena_block *blocks;
    bool failed;
};

/* Zeroed, and aligned to a cache line. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
void arena_free(struct arena *arena);

#endif
