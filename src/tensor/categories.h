/*
 * The categories of typed data. A cell holds a hash of its category's name, so that streams which
 * were prepared apart agree with no table between them. The names travel beside the rows, in a
 * list whose entries are "COLUMN:NAME", with the column's number from 1.
 *
 * The caller owns every list and buffer.
 */
#ifndef TENSOR_CATEGORIES_H
#define TENSOR_CATEGORIES_H

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/names.h"
#include "tensor/record.h"

/* The low 52 bits of the name's 64-bit FNV-1a, which a double holds exactly. */
static inline double category_code(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
    return (double)(hash & ((1ull << 52) - 1));
}

/* The name in an entry, with its column from 0; NULL if it is no entry. */
static inline const char *category_parse(const char *entry, size_t *column)
{
    char *rest;
    *column = strtoull(entry, &rest, 10) - 1;
    return *rest == ':' && *column != SIZE_MAX ? rest + 1 : NULL;
}

/* Makes the entry for a name, in a column from 0. It lasts until `room` is used again. */
const char *category_entry(struct buffer *room, size_t column, const char *name);
/* Adds those of a record's entries that are new. */
int categories_add(struct names *categories, const struct record *record);

#endif
