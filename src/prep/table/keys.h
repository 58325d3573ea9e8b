/*
 * Columns that tell the rows apart and say nothing about them: counters, keys and free text. A
 * network could only learn its training rows by heart from one.
 *
 * A `wholes` starts as all zeros, and owns its list.
 */
#ifndef PREP_TABLE_KEYS_H
#define PREP_TABLE_KEYS_H

#include <stdbool.h>

#include "base/names.h"

/* A column of numbers, as far as it may be a key. */
struct wholes {
    bool fractions;
    double least, most;
    uint64_t count;
    uint64_t compared; /* the first so many, whose distinct values are in `seen` */
    struct names seen;
};

/* The more `columns` are watched at once, the fewer cells of each are compared. */
int wholes_add(struct wholes *wholes, const char *cell, double value, size_t columns);
/* `name` is the column's. */
bool wholes_are_keys(const struct wholes *wholes, const char *name);
bool texts_are_keys(uint64_t count, uint64_t distinct, const char *name);

#endif
