/*
 * A list of distinct strings, with a hash table to find each one's place: classes, keys, columns.
 *
 * A list starts as all zeros, and owns copies of its strings.
 */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include <stddef.h>
#include <stdint.h>

struct names {
    char **name;
    size_t count, capacity;
    int32_t *slots; /* place + 1, or 0 where free */
    size_t slot_count;
};

/* The place of `name`, or -1 where it is absent. */
int32_t names_find(const struct names *names, const char *name);
/* The place of `name`, which goes to the end if it is new; -1 on failure. */
int32_t names_add(struct names *names, const char *name);
/* Into byte order, which changes the places. */
void names_sort(struct names *names);
void names_free(struct names *names);

#endif
