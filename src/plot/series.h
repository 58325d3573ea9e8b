/*
 * A table of figures that one of our tools wrote, read for drawing. Its kind is known by the column
 * that runs across, and it may since have been through a spreadsheet.
 *
 * A series borrows its path, and owns the rest.
 */
#ifndef PLOT_SERIES_H
#define PLOT_SERIES_H

#include "base/names.h"

enum { MOST_SERIES_VALUES = 1 << 27 };

/* The column that runs across: in a trainer's log, and in nn-hat's table of Allan variances. */
#define LOG_ACROSS "epoch"
#define ALLAN_ACROSS "tau"

enum series_kind { SERIES_LOG, SERIES_ALLAN };

struct series {
    const char *name;
    enum series_kind kind;
    struct names sources; /* an Allan table's column "source" holds places among these */
    struct names columns; /* in lower case */
    double *values;       /* rows by columns; NaN where a figure is missing */
    size_t rows, capacity;
};

/* Free the series even on failure. Errors name the file. */
int series_read(struct series *series, const char *path);
/* The place of a column that has at least one figure, or -1. */
int32_t series_find(const struct series *series, const char *column);
void series_free(struct series *series);

static inline double series_value(const struct series *series, size_t row, size_t column)
{
    return series->values[row * series->columns.count + column];
}

#endif
