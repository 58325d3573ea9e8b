/*
 * What a command gave for each set of values: in memory, and in a file if the user names one.
 *
 * It holds no state of a search. A search repeats itself, so one that starts again finds its way
 * back through these answers, and a search with other settings can only be told what is true.
 * A journal starts as all zeros, borrows its path, and owns the rest until journal_close().
 */
#ifndef EVOLVE_JOURNAL_H
#define EVOLVE_JOURNAL_H

#include <stdio.h>

#include "base/names.h"

struct journal {
    struct names keys; /* the parameters' values, with tabs between */
    double *values;    /* for each key; NaN where the command failed, or has yet to end */
    size_t capacity;
    const char *path;
    FILE *stream;
};

/* Creates or reads the file, and locks it. One from another command or parameters is refused. */
int journal_open(struct journal *journal, const char *path, char *const *words, size_t word_count,
                 const struct names *parameters);
/* The place of a key, which goes to the end if it is new; -1 on failure. */
int32_t journal_place(struct journal *journal, const char *key);
/* It is on the disk when this returns. `cause` is why the command failed, or "". */
int journal_record(struct journal *journal, size_t place, double value, const char *cause);
void journal_close(struct journal *journal);

#endif
