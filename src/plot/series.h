/*
 * A table of figures that one of our tools wrote, such as a trainer's log, read for drawing. It is
 * known by a column that it must have, and may since have been through a spreadsheet.
 *
 * A series borrows its path, and owns the rest.
 */
#ifndef PLOT_SERIES_H
#define PLOT_SERIES_H

#include "base/names.h"

enum { MOST_SERIES_VALUES = 1 << 27 };

struct series {
    const char *name;
    struct names columns; /* in lower case */
    double *values;       /* rows by columns; NaN where a figure is missing */
    size_t rows, capacity;
};

/* Free the series even on failure. Errors name the file. */
int series_read(struct series *series, const char *path, const char *known_column);
/* The place of a column that has at least one figure, or -1. */
int32_t series_find(const struct series *series, const char *column);
void series_free(struct series *series);

static inline double series_value(const struct series *series, size_t row, size_t column)
{
    return series->values[row * series->columns.count + column];
}

#endif
