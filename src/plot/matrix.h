/*
 * A confusion matrix as a picture, in the format that its path names. The caller owns everything.
 */
#ifndef PLOT_MATRIX_H
#define PLOT_MATRIX_H

#include "base/names.h"

enum { MOST_DRAWN_CLASSES = 300 };

/* Fails early if the path cannot be written or names no format, or the classes are too many. */
int matrix_probe(const char *path, size_t classes);
/* `counts` has a row for each of `classes`, and a column for each of the first `columns`. */
int matrix_draw(const char *path, const struct names *classes, size_t columns,
                const uint64_t *counts);

#endif
