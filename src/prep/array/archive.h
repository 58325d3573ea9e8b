/*
 * A Kaldi archive, binary or text: a series of keys, each with a matrix or a list of labels.
 *
 * An archive owns what it holds, and what it gives lasts until the next read. Its errors name the
 * key, and not the file.
 */
#ifndef PREP_ARRAY_ARCHIVE_H
#define PREP_ARRAY_ARCHIVE_H

#include "base/input.h"

enum { MOST_KEY_BYTES = 4096 };

struct archive {
    /* The last entry. A vector is one row, and labels are one column. */
    char key[MOST_KEY_BYTES];
    size_t rows, columns;
    double *values;

    struct input input;
    struct buffer raw;
    size_t capacity;
};

/* Close it even on failure. */
int archive_open(struct archive *archive, const char *path);
/* Each gives 1, or 0 at the end. */
int archive_next_matrix(struct archive *archive);
int archive_next_labels(struct archive *archive);
void archive_close(struct archive *archive);

#endif
