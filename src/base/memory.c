#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

struct arena_block {
    struct arena_block *next;
};

static int out_of_memory(size_t count, size_t size)
{
    return failure("out of memory (%.0f bytes wanted)", (double)count * (double)size);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(larger(count, 1), larger(size, 1));
    if (!memory)
        out_of_memory(count, size);
    return memory;
}

char *duplicate(const char *text)
{
    char *copy = strdup(text);
    if (!copy)
        out_of_memory(strlen(text), 1);
    return copy;
}

int reserve(void *array_address, size_t *capacity, size_t needed, size_t size)
{
    void *array;
    memcpy(&array, array_address, sizeof array);
    if (array && needed <= *capacity)
        return 0;
    size_t count = larger(larger(needed, 16), *capacity + *capacity / 2);
    array = reallocarray(array, count, size);
    if (!array)
        return out_of_memory(count, size);
    memcpy(array_address, &array, sizeof array);
    *capacity = count;
    return 0;
}

void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (RESERVE(buffer->bytes, buffer->capacity, buffer->size + size) < 0)
        return NULL;
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

int buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    void *end = buffer_extend(buffer, size);
    if (!end)
        return -1;
    if (size)
        memcpy(end, bytes, size);
    return 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    struct arena_block *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
        block = calloc(1, sizeof *block + CACHE_LINE + bytes);
    if (!block) {
        out_of_memory(count, size);
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;

    char *memory = (char *)(block + 1);
    memory += -(uintptr_t)memory % CACHE_LINE;
    /* Arenas hold weights and activations, which are swept whole: spare them the TLB misses. */
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (bytes >= lead + HUGE_PAGE)
        madvise(memory + lead, (bytes - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->failed = false;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}
