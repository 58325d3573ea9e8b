#include "tensor/categories.h"

#include <string.h>

#include "base/error.h"

const char *category_entry(struct buffer *room, size_t column, const char *name)
{
    /* This is done for every cell, where printf() would take longer than all the rest. */
    char prefix[24], *end = prefix + sizeof prefix, *start = end;
    *--start = ':';
    for (size_t number = column + 1; number; number /= 10)
        *--start = (char)('0' + number % 10);
    room->size = 0;
    if (buffer_append(room, start, (size_t)(end - start)) < 0 ||
        buffer_append(room, name, strlen(name) + 1) < 0)
        return NULL;
    return room->bytes;
}

int categories_add(struct names *categories, const struct record *record)
{
    const char *entry = record->payload, *end = entry + record->size;
    if (record->type != DTYPE_U8 || (record->size && end[-1] != '\0'))
        return failure("the record 'categories' is not a list of names");
    for (size_t column; entry < end; entry += strlen(entry) + 1) {
        if (!category_parse(entry, &column))
            return failure("the record 'categories' lists '%s', which names no column", entry);
        if (names_add(categories, entry) < 0)
            return -1;
    }
    return 0;
}
