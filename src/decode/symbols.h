/*
 * Strings of words, phones or characters, and the edits between two of them.
 *
 * A string starts as all zeros, and owns what it holds.
 */
#ifndef DECODE_SYMBOLS_H
#define DECODE_SYMBOLS_H

#include <stdio.h>

#include "base/names.h"
#include "base/options.h"

struct symbol {
    int32_t id;          /* its place in some list of names */
    uint64_t start, end; /* in the model's output rows; known only where it was heard */
};

struct symbols {
    struct symbol *at;
    size_t count, capacity;
};

struct edits {
    uint64_t substitutions, deletions, insertions;
    uint64_t length; /* of the references */
};

int symbols_add(struct symbols *string, struct symbol symbol);
void symbols_reverse(struct symbols *string);
void symbols_ignore(struct symbols *string, const struct names *names,
                    const struct option_list *ignored);
/* Adds to `total` the fewest edits that turn `reference` into `guess`. */
int symbols_compare(const struct symbols *reference, const struct symbols *guess,
                    struct edits *total);
void symbols_free(struct symbols *string);

/* For a `unit` of "word": word_error_rate and words, and `in_detail` each kind of edit. */
void edits_print(FILE *stream, const char *unit, struct edits edits, bool in_detail);

#endif
