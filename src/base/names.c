#include "base/names.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

/* The slot that holds `name`, or else the free one where it would go. */
static int32_t *slot_of(const struct names *names, const char *name)
{
    for (size_t at = hash_bytes(0, name, strlen(name));; at++) {
        int32_t *slot = &names->slots[at & (names->slot_count - 1)];
        if (*slot == 0 || strcmp(names->name[*slot - 1], name) == 0)
            return slot;
    }
}

static void rehash(struct names *names)
{
    memset(names->slots, 0, names->slot_count * sizeof *names->slots);
    for (size_t i = 0; i < names->count; i++)
        *slot_of(names, names->name[i]) = (int32_t)i + 1;
}

int32_t names_find(const struct names *names, const char *name)
{
    return names->count ? *slot_of(names, name) - 1 : -1;
}

int32_t names_add(struct names *names, const char *name)
{
    int32_t place = names_find(names, name);
    if (place >= 0)
        return place;
    if (2 * names->count >= names->slot_count) {
        size_t slot_count = larger(2 * names->slot_count, 32);
        int32_t *slots = allocate(slot_count, sizeof *slots);
        if (!slots)
            return -1;
        free(names->slots);
        names->slots = slots;
        names->slot_count = slot_count;
        rehash(names);
    }
    if (RESERVE(names->name, names->capacity, names->count + 1) < 0)
        return -1;
    char *copy = duplicate(name);
    if (!copy)
        return -1;
    place = (int32_t)names->count++;
    names->name[place] = copy;
    *slot_of(names, name) = place + 1;
    return place;
}

static int compare_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
    if (names->count == 0)
        return;
    qsort(names->name, names->count, sizeof *names->name, compare_bytes);
    rehash(names);
}

void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->name[i]);
    free(names->name);
    free(names->slots);
    *names = (struct names){0};
}
